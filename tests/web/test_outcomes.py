"""What the page says of an action is what happened, and what it shows of the past still holds."""

import html
import re

import pytest

from agora.debate import leader, plan
from agora.refusal import Refusal
from agora.speakers.rounds import locked
from agora.speakers.run_config import RunConfig
from agora.square.teams import projects as records
from agora.square.work.guard import before_edit
from agora.team import projects

from support import bodies, eventually
from support.projects import start_project
from support.task_jobs import Team, done
from support.web_client import Site

pytestmark = [pytest.mark.scenario, pytest.mark.local]


@pytest.fixture
def site(machine):
    return Site(machine)


@pytest.fixture
def sam(site, person):
    return site.visit(person)


def woken(client):
    wake = client.listen(once=True, max_wait=0)
    return wake and wake.messages


def settings_form(visitor):
    """The fields of "Change the project", as a browser would send them untouched."""
    form = visitor.page("/projects/shop").partition('<details id="settings"')[2]
    inputs = [dict(re.findall(r'(\w+)(?:="(.*?)")?', t)) for t in re.findall("<input(.*?)>", form)]
    fields = {
        given["name"]: given.get("value", "")
        for given in inputs
        if given.get("type") not in ("radio", "checkbox") or "checked" in given
    }
    areas = re.findall(r'<textarea name="(\w+)"[^>]*>(.*?)</textarea>', form, re.DOTALL)
    return fields | {name: html.unescape(text).replace("\n", "\r\n") for name, text in areas}


def save(visitor, form, **edits):
    return visitor.send("/do/update-project?name=shop", **(form | edits))


def test_an_answer_that_comes_after_the_default_says_so_and_wakes_the_asker(sam, ada, clock):
    ada.post("design", "@sam which port?", default="80", within=60)
    answer = sam.offers()["answer"]
    clock.advance(minutes=2)
    assert woken(ada) == ["design#2"]

    told = sam.do(answer, body="8443.")

    assert told["said"] == "Posted design#3 to ada."
    assert "had gone ahead with its default" in told["warnings"][0]
    assert woken(ada) == ["design#3"]


def test_an_agents_late_answer_wakes_too_but_not_one_to_a_withdrawn_ask(ada, bo, clock):
    ada.post("design", "@bo which port?", default="80", within=60)
    ada.resolve(ada.post("design", "@bo which host?", type="ask").id)
    clock.advance(minutes=2)
    woken(ada)

    bo.post("design", "Ours.", reply_to="2")
    assert ("design#2 was withdrawn" in bo.warned[-1], woken(ada)) == (True, None)
    late = bo.post("design", "8443.", reply_to="1")
    assert woken(ada) == [late.id]


def test_a_persons_reply_wakes_the_agent(sam, ada):
    ada.post("design", "I went with Redis.")

    sam.do("post", thread="design", body="No, use files.", reply_to="design#1")

    assert woken(ada) == ["design#2"]


def test_a_warning_is_not_lost_by_going_to_another_page(sam, ada):
    told = sam.do("post", thread="@ada", body="Ask @adda.", open=1)

    assert (told["go"], told["said"]) == ("", "Posted dm:ada+sam#1 to ada.")
    assert "Did you mean ada?" in told["warnings"][0]


def test_a_question_for_anyone_is_dismissed_for_oneself_alone(site, sam, ada, bo):
    ada.post("design", "Who knows the port?", type="ask")

    told = sam.do(sam.offers()["dismiss"], body="")

    assert "stays open for the others" in told["warnings"][0]
    assert (sam.waiting(), site.visit(bo).waiting()) == (0, 1)
    assert bo.post("design", "8443.", reply_to="1").data == {"answers": [0]}


def test_dismissing_the_part_for_anyone_leaves_ones_own_part_owed(sam, person, ada):
    ada.post("design", "Two things.", questions=["@sam why?", "When?"])

    sam.do(sam.offers()["dismiss"])

    assert (sam.waiting(), [debt.parts for debt in person.owed().owed]) == (1, [[1]])


def test_a_ballot_is_shown_to_its_voter_and_to_nobody_else(machine, site, sam, person, ada, bo):
    vote = ada.open_vote("design", "Which?", ["Redis", "Files"], voters=["sam", "bo", "ada"])
    bo.cast_vote(vote.id, "fil > red")

    assert sam.do("vote", id=vote.id, choice="Redis")["said"] == "You voted: Redis."

    for path in ("/", "/threads/design"):
        assert "You chose: Redis." in sam.reads(path)
        assert "You chose: Files > Redis." in site.visit(bo).reads(path)
        assert "You chose" not in site.visit(ada).reads(path)
    assert [c.show_vote(vote.id).choice for c in (person, bo, ada)] == [
        ["Redis"],
        ["Files", "Redis"],
        [],
    ]
    for poser in (machine.client(acting_as="bo"), machine.client("bo")):
        assert poser.show_vote(vote.id).choice == []
        assert "You chose" not in site.visit(poser).reads()


@pytest.mark.slow
def test_a_task_that_waits_on_a_question_offers_its_answer(machine, sam, person):
    team = Team(machine, person)
    team.on("work", {"answer": {"outcome": "ask", "question": "Which port?"}})
    team.start("A")
    team.step()

    assert sam.do(sam.offers("/tasks/1")["answer"], body="8443.")["said"].startswith("Answered")

    assert team.standing() == ("open", 0)
    assert "answer" not in sam.offers("/tasks/1")


def test_a_leader_is_not_said_to_wake_without_its_supervisor(machine, sam, person):
    start_project(machine, person)

    told = sam.do("trigger-project", name="shop")

    assert told["said"] == "lea is called."
    assert "lea cannot wake yet: its supervisor is dead" in told["warnings"][0]
    assert "woke" not in " ".join(bodies(person.read("project-shop")))


def test_a_form_that_changes_nothing_says_so(machine, sam, person):
    start_project(machine, person, check="true")
    form = settings_form(sam)

    assert save(sam, form).json["said"] == "Nothing was edited."
    assert save(sam, form, parallel="2").json["warnings"] == ["That changes nothing in shop."]
    assert save(sam, form, goal="").refusal == (400, "empty_text")
    assert save(sam, form, heartbeat="5").refusal == (400, "bad_duration")
    assert save(sam, form, heartbeat="5m").json["said"] == "In shop, the heartbeat is 5 min."


def test_saving_one_setting_leaves_all_else_as_it_is(machine, sam, person, ada):
    start_project(machine, person, allow_unattended=False)
    goal = "Sell tea\xadpots.\nAnd cups.\n"
    projects.update(ada, "shop", goal=goal, allow_unattended=True)
    form = settings_form(sam)
    projects.update(ada, "shop", stop_condition="It sells.")

    save(sam, form, parallel="3")

    (now,) = person.projects()
    assert (now.goal, now.stop_condition) == (goal, "It sells.")
    assert (now.parallel, now.asked) == (3, {"allow_unattended": True})
    save(sam, form, goal=form["goal"].replace("cups", "mugs"))
    assert person.projects()[0].goal == "Sell tea\xadpots.\nAnd mugs."


def test_the_thread_says_which_way_a_setting_went(machine, sam, person, ada):
    start_project(machine, person, check="true")

    save(sam, settings_form(sam), permission="read", no_check="on")

    said = "sam changed shop: there is no check, workers only read and plan."
    assert (bodies(person.read("project-shop"))[-1], person.projects()[0].check) == (said, "")
    assert save(sam, settings_form(sam), check="true", no_check="on").status == 400


@pytest.mark.parametrize("how", ["page", "setting"])
def test_a_request_that_is_refused_is_on_the_record(machine, sam, person, ada, how):
    start_project(machine, person, allow_unattended=False)
    projects.update(ada, "shop", allow_unattended=True)

    if how == "page":
        ada.update_worker("dev", "cmd:run-it")
        sam.do(sam.offers()["refuse-project"])
    else:
        projects.update(person, "shop", allow_unattended=False)

    assert "approve-project" not in sam.offers()
    assert not person.projects()[0].allow_unattended
    assert "sam dropped the request for unattended work." in bodies(person.read("project-shop"))


@pytest.mark.parametrize("ended", [False, True])
def test_a_new_project_cannot_take_the_name_of_another(machine, sam, person, ended):
    start_project(machine, person)
    if ended:
        projects.stop(person, "shop")
    form = {"name": "Shop", "goal": "Buy.", "stop_condition": "Bought.", "speaker": "cmd:true"}

    try:
        assert sam.send("start-project", **form).refusal == (409, "name_taken")
        assert person.call(records.show_project, "shop").goal == "Sell things."
    finally:
        projects.stop(person, "shop")


def test_what_had_happened_already_is_not_claimed_as_done_now(machine, sam, person, ada):
    start_project(machine, person)
    vote = ada.open_vote("design", "Which?", ["Redis", "Files"], voters=["ada"])
    ada.cast_vote(vote.id, "Redis")
    person.create_thread("plans", private=True)

    assert "had closed already" in sam.do("close-vote", id=vote.id)["warnings"][0]
    for action, form, said in (
        ("invite", {"thread": "plans", "handles": "ada"}, "In plans: ada, sam."),
        ("raise-motion", {"name": "shop", "question": "Cents?"}, "motion-1 is open."),
        ("close-motion", {"motion": "motion-1"}, "motion-1 is closed."),
        ("stop-project", {"name": "shop"}, "shop is stopped."),
    ):
        first, again = sam.do(action, **form), sam.do(action, **form)
        assert (first["said"], first["warnings"], again["said"]) == (said, [], said)
        assert "already" in again["warnings"][0]


def test_a_kick_says_that_it_frees_claims_and_needs_a_unit_of_time(sam, person, ada):
    ada.claim(["a.py", "b.py"])
    assert "frees its 2 claims" in sam.reads("/seats")
    kick = sam.offers("/seats")["kick"]

    assert sam.send(kick, reason="Too loud.", ttl="15").refusal == (400, "bad_duration")
    told = sam.do(kick, reason="Too loud.", ttl="15m")

    assert told["said"] == "Kicked ada for 15 min."
    assert told["warnings"] == ["That has freed the claims of ada: a.py, b.py."]


def test_the_seats_are_not_said_to_know_of_a_collision_during_a_pause(machine, sam, person, ada):
    ada.claim("README.md")
    machine.write({"README.md": "A store.\n"}, machine.worktree("one"))
    person.pause()

    assert sam.send("tell").refusal == (423, "paused")
    person.resume()
    assert sam.do("tell")["said"] == "The radar found 1 collision, and ada has been told."


@pytest.mark.slow
def test_a_task_is_not_credited_with_the_work_that_was_merged_before_it(machine, sam, person, ada):
    team = Team(machine, person)
    team.on("work 1", done({"first.py": "a"}))
    team.on("work 2", done({"second.py": "b"}))
    team.start("A")
    team.settle()
    team.add("B")
    team.step()
    ada.claim("first.py")

    eventually(lambda: "second.py changed in agora/shop-task-2" in sam.reads("/files"), 90)

    assert "first.py changed" not in sam.reads("/files")
    assert (person.radar().collisions, ada.changed_elsewhere(["first.py"])) == ([], [])


def test_a_change_is_put_down_only_to_a_seat_that_is_known_to_have_made_it(machine, sam, ada):
    ada.call(before_edit, ["hers.py"])
    machine.write({"hers.py": "", "the-persons.py": ""})

    eventually(lambda: "hers.py changed in main by ada" in sam.reads("/files"), 90)

    assert sam.reads("/files").endswith("the-persons.py changed in main")


def debate(client):
    frame = plan.Frame(question="Which store?", options=plan.options_from(["Redis", "Files"]))
    return leader.start(client, frame, plan.default_roles(), RunConfig(speakers=["mock"]), seed=1)


@pytest.mark.slow
def test_a_debate_shows_that_its_decision_was_superseded(machine, sam, ada):
    thread = debate(ada)
    decision = leader.lead(ada, thread, RunConfig(), out=machine.root / "out").message
    assert "decision · in force" in sam.reads(f"/threads/{thread}")

    later = ada.decide("design", "We use neither.", supersedes=decision)

    assert re.search(f"· superseded .* Superseded by {later.id}", sam.reads(f"/threads/{thread}"))
    leader.lead(ada, thread, RunConfig(), out=machine.root / "out")
    assert f"{decision} is superseded" in ada.warned[-1]


@pytest.mark.slow
def test_a_debate_shows_that_it_has_stopped_for_as_long_as_that_holds(machine, sam, ada):
    thread = debate(ada)
    with pytest.raises(Refusal):
        leader.lead(ada, thread, RunConfig(max_calls=4), out=machine.root / "out")

    seen = sam.reads(f"/threads/{thread}")
    assert f"{thread} has stopped, and can be resumed." in seen
    assert "has not ended" not in seen
    with locked(ada, thread):
        ada.lead_run(thread)
        assert "has not ended" in sam.reads(f"/threads/{thread}")
    assert "its process has ended" in sam.reads(f"/threads/{thread}")  # as after a kill


def test_archived_tasks_have_titles_and_every_motion_can_be_reached(machine, sam, person):
    start_project(machine, person)
    for number in range(1, 22):
        person.create_task(f"Shelf {number}.", project="shop")
        person.close_motion(person.raise_motion(f"Price {number}?").thread)
    projects.stop(person, "shop")

    seen = sam.reads("/projects/shop")
    assert re.search(r"Motions 21 .* Price 21\? .* Archived tasks 21 Shelf 21\.", seen)
    links = re.findall(r'href="([^"]*)">1 earlier', sam.page("/projects/shop"))
    for link, text in zip(links, ("Price 1?", "Shelf 1."), strict=True):
        assert text not in seen
        assert text in sam.reads(html.unescape(link).partition("#")[0])
