"""The desk, the threads, the files and the seats, and every action on them."""

import re
import sqlite3
from contextlib import closing
from html.parser import HTMLParser

import pytest

from agora.debate import leader, plan
from agora.speakers.run_config import RunConfig
from agora.square.talk import runs
from agora.web.catalog import ACTIONS

from support import bodies, eventually
from support.web_client import Site

pytestmark = [pytest.mark.scenario, pytest.mark.local]


@pytest.fixture
def site(machine):
    return Site(machine)


@pytest.fixture
def sam(site, person):
    return site.visit(person)


def test_a_question_waits_until_it_is_answered_or_declined(sam, ada):
    ada.post("design", "@sam which store?", type="ask")
    ada.post("design", "@sam two more.", questions=["Why?", "When?"], blocking=True)
    assert sam.waiting() == 2
    assert re.search(r"blocking .* Why\? When\? .* which store\?", sam.reads())

    sam.do(sam.offers()["answer"], body="Not mine to say.", decline=1)
    sam.do(sam.offers()["answer"], body="Redis.")

    assert [m.data for m in ada.inbox().messages] == [
        {"operator": True, "declines": [1, 2]},
        {"operator": True, "answers": [0]},
    ]
    assert sam.waiting() == 0
    assert "The desk is clear" in sam.reads()


def test_a_stuck_debt_can_be_pressed_or_withdrawn(site, sam, ada, bo, cy, clock):
    ada.post("design", "@bo is it done?", type="ask")
    assert sam.waiting() == 0
    clock.advance(minutes=11)
    assert "Owed by seats that are offline 1" in sam.reads()
    clock.advance(minutes=50)
    bo.whoami()
    assert "Overdue answers 1" in sam.reads()
    assert sam.waiting() == 1

    sam.do(sam.offers()["remind"])
    assert bodies(bo.inbox())[-1] == "Please answer design#1."
    bystander = site.visit(cy)
    assert "withdraw" not in bystander.offers()
    assert bystander.send(sam.offers()["withdraw"]).refusal == (403, "not_author")
    sam.do(sam.offers()["withdraw"], body="It is.")
    assert (sam.waiting(), bo.owed().owed) == (0, [])


def test_a_ballot_stays_sealed_until_the_vote_closes(sam, ada, bo, cy):
    vote = ada.open_vote("design", "Which?", ["Redis", "Files"], voters=["sam", "bo", "cy"])
    bo.cast_vote(vote.id, "fil > red")
    assert sam.waiting() == 1

    sam.do(sam.offers()["vote"], choice="Redis")

    assert sam.waiting() == 0
    assert "Your ballot is sealed. 2 of 3 voted" in sam.reads()
    assert all("fil > red" not in sam.reads(path) for path in ("/", "/threads/design"))
    sam.do(sam.offers()["close-vote"])
    assert ada.show_vote(vote.id).roll_call["sam"] == ["Redis"]
    assert "Open votes" not in sam.reads()


def test_a_pending_decision_can_be_stopped_and_one_in_force_is_set_apart(sam, ada):
    ada.decide("design", "We use Redis.", within=600)
    sam.do(sam.offers()["object"], body="Too costly.")
    ada.read("design")
    ada.decide("design", "We use files.")
    ada.prove("design", ["false"])

    seen = sam.reads("/threads/design")
    assert re.search(r"decision · objected .* decision · in force .* proof · failed", seen)


def test_the_composer_says_asks_replies_and_stores_a_retry_once(sam, ada):
    assert sam.do("create-thread", name="Plans", private="on")["go"] == "/threads/plans"
    sam.do(sam.offers("/threads/plans")["invite"], handles="ada")
    composer, key = sam.offers("/threads/plans")["post"], {"Idempotency-Key": "one"}
    for _ in range(2):
        sam.do(composer, body="@ada ready?\n\n  Ünïcode & + kept ", type="ask", headers=key)
    assert [debt.text for debt in ada.owed().owed] == ["@ada ready?\n\n  Ünïcode & + kept "]

    ada.post("plans", "Yes.", reply_to="3")
    warned = sam.do(composer, body="Thanks, @adda.", type="", reply_to="plans#4")["warnings"]
    assert "Did you mean ada?" in warned[0]
    assert "↳ ada : Yes. Thanks" in sam.reads("/threads/plans")
    direct = sam.do("post", thread="@ada", body="Psst.", open=1)["go"]
    assert "Psst." in sam.reads(direct)


def test_bad_input_is_refused_in_words(sam, ada):
    ada.post("design", "Hello.")

    assert sam.send("post", thread="design", body=" ").refusal == (400, "empty_text")
    assert sam.send("post", thread="design", body="a\0").refusal == (400, "not_text")
    assert sam.send("post", thread="design", body=b"\xff").refusal == (400, "not_text")
    assert sam.send("post", thread="design", body="a" * 70_000).refusal == (413, "too_large")
    assert "Did you mean design?" in sam.get("/threads/desing").text
    for query in ("first=x", "last=-1", f"at={'9' * 30}"):
        assert sam.get(f"/threads/design?{query}").status == 400
    for query in ("first=9", "last=0", f"at={'9' * 15}", "first=5&last=2"):
        assert "Hello." in sam.reads(f"/threads/design?{query}")
    assert sam.get(f"/tasks/{'9' * 15}").status == 404


@pytest.mark.slow
def test_every_action_refuses_an_empty_or_a_senseless_form_without_a_bug(sam, ada):
    fields = ("id", "thread", "name", "handle", "path", "number", "motion", "ids", "ttl", "role")
    for name in ACTIONS:
        for form in ({}, dict.fromkeys(fields, "#?/"), dict.fromkeys(fields, "7")):
            assert sam.send(name, **form).status < 500, (name, form)


def test_a_private_thread_shows_on_no_screen_of_an_outsider(sam, ada, bo, clock):
    ada.create_thread("hush", private=True, purpose="walrus")
    ada.invite_to_thread("hush", ["bo"])
    ada.post("hush", "@bo walrus?", type="ask", attach=[("walrus.txt", b"walrus")])
    ada.decide("hush", "walrus", within=86400)
    ada.open_vote("hush", "walrus?", ["yes", "no"], closes_in=86400)
    ada.claim("README.md", "walrus", thread="hush", ttl=86400)
    ada.dm("bo", "walrus")
    clock.advance(hours=3)

    for path in ("/", "/threads", "/files", "/seats", "/projects", "/threads/square"):
        assert not re.search("walrus|hush", sam.page(path)), path
    assert "No message holds" in sam.reads("/threads?q=walrus")
    for path in ("/threads/hush", "/threads/dm:ada+bo", "/threads/hush/file?name=walrus.txt"):
        assert sam.get(path).status == 404
    assert sam.send("verify", thread="hush").status == 404


@pytest.mark.usefixtures("unlimited")
def test_a_thread_is_shown_a_page_at_a_time(sam, ada):
    for number in range(1, 121):
        ada.post("long", f"Word{number}")

    def shown(query=""):
        found = re.findall(r"Word(\d+)", sam.reads(f"/threads/long{query}"))
        return int(found[0]), int(found[-1])

    assert shown() == (71, 120)
    assert shown("?last=70") == (21, 70)
    assert shown("?at=30") == (5, 55)
    assert 'data-live="/threads/long?first=71"' in sam.page("/threads/long")
    ada.post("long", "Word121")
    assert shown("?first=71") == (71, 121)
    assert "long#7" in sam.reads("/threads?q=word7&in=long")


@pytest.mark.sqlite
def test_the_ledger_is_verified_when_asked(sam, ada):
    ada.post("design", "We use Redis.")
    verify = sam.offers("/threads/design")["verify"]
    assert sam.do(verify)["said"].startswith("Ledger verifies: 1 message")

    with closing(sqlite3.connect(f"{ada.path()}/record.db")) as db, db:
        db.execute("UPDATE messages SET body = 'We use files.'")

    told = sam.do(verify)
    assert "BROKEN" in told["said"]
    assert "broken at 1" in told["warnings"][0]


def test_an_attachment_is_saved_and_never_shown(sam, ada):
    ada.post("design", "See this.", attach=[("plan.html", b"<script>alert(1)</script>")])
    assert "plan.html&amp;version=1" in sam.page("/threads/design")

    file = sam.get("/threads/design/file?name=plan.html&version=1")

    assert file.text == "<script>alert(1)</script>"
    assert file.headers["Content-Type"] == "application/octet-stream"
    assert file.headers["Content-Disposition"].startswith("attachment")


HOSTILE = "\"'><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}\u202e\x1b[2J&#x202e;"


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.found = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def test_markup_in_any_seats_text_stays_text(sam, person, ada, bo):
    ada.create_thread("design", purpose=HOSTILE)
    ada.post("design", f"@sam {HOSTILE}", questions=[HOSTILE], default=HOSTILE, within=60)
    ada.decide("design", HOSTILE, scope=HOSTILE, open=[HOSTILE], within=60)
    ada.open_vote("design", HOSTILE, ["<img src=x onerror=alert(1)>", "no"], voters=["sam"])
    ada.prove("design", ["echo", HOSTILE])
    ada.claim(HOSTILE.replace("/", ""), HOSTILE)
    ada.block_task(ada.create_task(HOSTILE, HOSTILE).number, HOSTILE)
    person.kick("bo", HOSTILE)
    person.pause(HOSTILE)

    paths = "/ /threads /threads/design /threads?q=alert /files /seats /projects /tasks/1"
    for page in map(sam.page, paths.split()):
        assert "&lt;script&gt;" in page
        assert not re.search("[\u202e\x1b]", page)
        for tag, attributes in Tags(page).found:
            assert not [name for name in attributes if name.startswith("on") or name == "style"]
            assert tag not in ("script", "img") or attributes["src"].startswith("/static/")
    sam.do(sam.offers("/files")["release"])
    assert ada.claims() == []


def test_a_debate_is_shown_round_by_round_as_far_as_it_has_come(machine, sam, ada):
    frame = plan.Frame(question="Which store?", options=plan.options_from(["Redis", "Files"]))
    thread = leader.start(ada, frame, plan.default_roles(), RunConfig(speakers=["mock"]), seed=1)
    assert "The debate has not ended" in sam.reads(f"/threads/{thread}")
    assert len(ada.read(thread).messages) == 1

    outcome = leader.lead(ada, thread, RunConfig(), out=machine.root / "out")

    seen = sam.reads(f"/threads/{thread}")
    assert re.search(r"was a mock.* Round 1, blind .* devil's advocate .* Final vote", seen)
    assert outcome.headline in seen
    assert "I choose" in sam.reads(f"/threads/{thread}?transcript=1")
    ada.retract(f"{thread}#2")
    assert "Retracted." in sam.reads(f"/threads/{thread}")


def test_a_run_that_poses_as_a_debate_or_a_person_is_shown_for_what_it_is(sam, ada):
    thread = ada.start_run("debate", "Look.", roles=["sam"], plan={"frame": 1}).thread
    term = ada.lead_run(thread).term
    for key in ("said", "sealed"):
        ada.call(runs.save_turn, thread, term, key, "sam", f"I {key} it.")
    ada.close_round(thread, term, ["said"])

    seen = sam.reads(f"/threads/{thread}")
    assert re.search(f"{thread}:sam .* I said it", seen)
    assert "I sealed it" not in seen


def test_the_files_show_claims_changes_and_a_conflict_until_it_is_gone(machine, site, sam):
    one, two = machine.worktree("one"), machine.worktree("two")
    ada, bo = machine.agent("ada", cwd=one), machine.agent("bo", cwd=two)
    machine.write({"README.md": "A store.\n", "src/deep/new.py": ""}, one)
    machine.write({"README.md": "A stall.\n"}, two)
    ada.claim("src/", "Moving things")
    member = site.visit(bo)

    eventually(lambda: "one and two conflict in README.md" in sam.reads(), 90)
    tree = r"src/ held by ada Moving things .* deep/ new.py changed in one README.md conflict"
    assert re.search(tree, sam.reads("/files"))
    assert (member.waiting(), bo.whoami().unread) == (0, 0)  # looking tells nobody
    sam.do(sam.offers("/files")["tell"])
    assert (sam.waiting(), member.waiting()) == (1, 1)
    sam.do(sam.offers()["post"], body="Who goes first?")
    assert [debt.text for debt in bo.owed().owed] == ["Who goes first?"]

    release = sam.offers("/files")["release"]
    assert "release" not in member.offers("/files")
    assert member.send(release).refusal == (409, "not_held")
    machine.write({"README.md": "A shop.\n"}, two)
    sam.do(release)
    assert ada.claims() == []
    eventually(lambda: "Collisions" not in sam.reads() + member.reads(), 90)


def test_a_crowded_folder_is_folded_unless_something_in_it_collides(machine, sam, ada):
    ada.claim([f"src/{number}.py" for number in range(21)])
    assert "src/ 21 paths, with claims of ada" in sam.reads("/files")

    machine.write({"src/7.py": ""}, machine.worktree("one"))
    sam.do("tell")

    eventually(lambda: "7.py on a claim" in sam.reads("/files"), 90)
    assert "<details" not in sam.page("/files")


def test_seats_are_kicked_banned_let_back_in_and_paused(sam, person, ada):
    assert re.search("ada agent active .* none on main", sam.reads("/seats"))

    sam.do(sam.offers("/seats")["kick"], reason="Too loud.", ttl="5m")
    assert "Kicked from the square for another 5 min. Too loud." in sam.reads("/seats")
    sam.do(sam.offers("/seats")["ban"], reason="Louder.")
    assert [block.until for block in person.blocks()] == [None]
    sam.do(sam.offers("/seats")["unban"])
    assert person.blocks() == []

    sam.do("pause", reason="Lunch.")
    assert "The square is paused. Lunch." in sam.reads("/files")
    sam.do(sam.offers()["resume"])
    assert ada.post("design", "Back.")


def test_a_post_and_a_deadline_reach_an_open_page_by_themselves(sam, ada, clock):
    ada.claim("README.md", ttl=60)
    with sam.listen() as socket:
        ada.post("design", "Hello.")
        eventually(lambda: socket.recv(30) and "Hello." in sam.reads("/threads"))

        clock.advance(minutes=2)
        with ada.database() as record:  # no call, since any call would settle it
            record.ring()

        def expired():
            with ada.database() as record, record.transaction(writing=False) as db:
                return not db.rows("SELECT 1 FROM claims")

        eventually(expired)
