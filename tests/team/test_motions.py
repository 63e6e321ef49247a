"""Motions, with scripted workers as real processes."""

import os
import threading
from pathlib import Path

import pytest

from agora.speakers import turns
from agora.speakers.backends import processes
from agora.square.call import internal, reads
from agora.square.teams import ending, motions, project_control, projects, schedule
from agora.team.job_context import own_client
from agora.team.jobs import motion as chairing

from support import eventually, refused
from support.projects import Script, job_context, start_project

QUESTION = "Where do sessions live?"
VOTE = {"answer": {"action": "vote"}}
PLAN = [
    {"title": "Add the store", "description": "A table of sessions.", "owner": "dev"},
    {"title": "Use it at login", "owner": "dex", "after": [1]},
]
DRAFT = {"answer": {"conclusion": "In SQLite.", "tasks": PLAN}}
SPEECH = {"answer": {"speech": "SQLite will do."}}
ADOPT, REJECT, ABSTAIN = ({"answer": {"ballot": b}} for b in ("adopt", "reject", "abstain"))
LIMIT = {"print": "You've hit your usage limit."}


def calls(speaker, action="continue", say=""):
    return {"answer": {"action": action, "speaker": speaker, "say": say}}


@reads
@internal
def _due(call):
    return motions.due(call, projects.find(call, "shop"))


class Hall:
    """A project of lea, who chairs, dev and dex, with one motion."""

    def __init__(self, machine, person):
        self.machine, self.person, self.script = machine, person, Script(machine)

    def open(self, roles=None, **settings):
        roles = roles or {"lea": "leader", "dev": "developer", "dex": "developer"}
        self.project = start_project(
            self.machine, self.person, self.script, roles=roles, **settings
        )
        self.person.raise_motion(QUESTION)
        return self

    def says(self, **steps):
        for worker, own in steps.items():
            self.script.on(worker, *own)
        return self

    def job(self):
        return job_context(self.machine, self.person, self.project, "motion", "motion-1", "lea")

    def sit(self, context=None):
        chairing.run(context := context or self.job())
        context.client.call(schedule.end_job, context.job.number)
        return self.person.motion_result("motion-1")

    def due(self):
        return self.person.call(_due)

    def said(self):
        return self.person.motion_messages("motion-1", limit=500).messages

    def speakers(self):
        return [
            m.author for m in self.said() if "speech" in m.data.get("turn", {}).get("answer", ())
        ]

    def block(self):
        return Path(self.person.path(), "projects/shop/integration/AGENTS.md").read_text()


@pytest.fixture
def hall(machine, person, monkeypatch):
    monkeypatch.setattr(turns, "BACKOFF", (0, 0, 0))
    return Hall(machine, person)


def usual(hall, **changes):
    steps = {
        "lea": [calls("dev"), calls("dex"), VOTE, DRAFT, ADOPT],
        "dev": [SPEECH, ADOPT],
        "dex": [SPEECH, REJECT],
    }
    return hall.says(**steps | changes)


@pytest.mark.scenario
@pytest.mark.local
@pytest.mark.slow
def test_an_adopted_conclusion_becomes_tasks(hall, person):
    findings = {"run": "cat AGENTS.md > ../seen", "answer": {"findings": "db.py:3 has SQLite."}}
    chair = [calls("dev", "dispatch", "What is in use?"), calls("dex"), VOTE, DRAFT, ADOPT]

    motion = usual(hall, lea=chair, dev=[findings, ADOPT]).open().sit()

    assert motion.state == "adopted"
    assert motion.result.startswith("Adopted: 2 for, 1 against, 0 abstained.")
    assert motion.conclusion.startswith("In SQLite.")
    first, second = (person.show_task(number) for number in motion.tasks)
    assert (first.assignee, first.description, first.motion) == (
        "dev",
        PLAN[0]["description"],
        "motion-1",
    )
    assert (second.assignee, second.parents) == ("dex", [first.number])
    roll_call = {"dev": ["adopt"], "dex": ["reject"], "lea": ["adopt"]}
    assert person.show_vote(motion.vote).roll_call == roll_call
    said = hall.said()
    assert [m.author for m in said[:7]] == ["sam", "lea", "dev", "lea", "dex", "lea", "lea"]
    assert [m.author for m in said if m.data.get("event") == "ballot"] == list(roll_call)
    assert "What is in use?" in hall.script.runs(handle="dev")[0]["prompt"]
    assert "> db.py:3 has SQLite." in hall.script.runs(handle="dex")[0]["prompt"]
    assert not any("Ballot: " in run["prompt"] for run in hall.script.runs())
    assert QUESTION in Path(person.path(), "projects/shop/seen").read_text()
    assert QUESTION not in hall.block()
    assert not hall.due()
    unread = hall.machine.client("dex").inbox(unread=True).messages
    assert [message.thread for message in unread] == [second.thread]


@pytest.mark.parametrize(
    ("ballots", "verdict"),
    [((REJECT, REJECT), "Rejected: 1 for, 2 against"), ((REJECT, ABSTAIN), "Rejected on a tie")],
)
@pytest.mark.slow
def test_the_chair_cannot_outvote_the_team(hall, person, ballots, verdict):
    motion = usual(hall, dev=[SPEECH, ballots[0]], dex=[SPEECH, ballots[1]]).open().sit()

    assert (motion.state, motion.tasks) == ("rejected", [])
    assert motion.result.startswith(verdict)
    assert not person.tasks().tasks


def test_everyone_is_heard_before_a_close_which_adopts_nothing(hall, person):
    close = {"answer": {"action": "close", "say": "Adopted by all.", "tasks": PLAN}}

    motion = usual(hall, lea=[VOTE, close]).open().sit()

    assert hall.speakers() == ["dev", "dex"]
    assert (motion.state, motion.vote) == ("closed", None)
    assert motion.result.splitlines() == [
        "Closed with nothing adopted. The chair closed it at step 3.",
        "A committee can settle it: agora debate --motion motion-1",
    ]
    assert "Everyone is heard before a vote. dev speaks next." in [m.body for m in hall.said()]
    assert not person.tasks().tasks


@pytest.mark.slow
def test_a_nonsense_choice_falls_back_and_the_cap_holds(hall, monkeypatch):
    monkeypatch.setattr(chairing, "STEPS", 4)
    picks = [calls("TERMINATE"), calls("zed"), calls("dex, dev"), calls("@DEV")]
    speeches = {"dev": [SPEECH] * 3 + [ADOPT], "dex": [SPEECH, ADOPT]}

    motion = hall.says(lea=[*picks, DRAFT, ADOPT], **speeches).open().sit()

    assert hall.speakers() == ["dev", "dex", "dev", "dev"]
    assert "The discussion reached its limit of 4 steps." in motion.result


@pytest.mark.slow
def test_the_last_steps_go_to_the_unheard_and_old_words_are_shortened(hall, monkeypatch):
    monkeypatch.setattr(chairing, "STEPS", 4)
    long = {"answer": {"speech": "word " * 1000}}

    usual(hall, lea=[calls("dev")] * 4 + [DRAFT, ADOPT], dev=[long] * 3 + [ADOPT]).open().sit()

    assert hall.speakers() == ["dev", "dev", "dev", "dex"]
    assert 1000 <= hall.script.runs(handle="dex")[0]["prompt"].count("word ") < 1100


@pytest.mark.slow
def test_one_survivor_is_no_quorum(hall, person, monkeypatch):
    """The chair and dex time out, and rev talks nonsense."""
    hall.says(lea=[{"wait": "never"}], dex=[{"wait": "never"}], rev=[{"print": "Bananas."}])
    hall.says(dev=[SPEECH, DRAFT, ADOPT])
    voice = chairing.Floor._voice

    def hurried(floor, handle, searching=False):  # the others must not time out on a busy machine
        speaker = voice(floor, handle, searching)
        speaker.time_limit = 0.01 if handle in ("lea", "dex") else speaker.time_limit
        return speaker

    monkeypatch.setattr(chairing.Floor, "_voice", hurried)
    roles = {"lea": "leader", "dev": "developer", "dex": "developer", "rev": "reviewer"}

    motion = hall.open(roles).sit()

    assert motion.result.startswith("No quorum: 1 of 4 ballots")
    assert motion.result.endswith("agora debate --motion motion-1")
    assert "The chair drafted no conclusion, so dev did." in motion.result
    assert motion.state == "closed"
    assert not person.tasks().tasks
    assert any("dex on cmd:python" in m.body and "(timeout)" in m.body for m in hall.said())


@pytest.mark.parametrize(
    ("settings", "chair", "member"),
    [
        ({"time_limit": 500}, 500, 500),
        ({"time_limit": 500, "speak_timeout": 100}, 500, 100),
        ({"time_limit": 500, "speak_timeout": 900, "chair_timeout": 7000}, 7000, 900),
    ],
)
@pytest.mark.slow
def test_the_chair_and_the_members_have_time_limits_of_their_own(
    hall, monkeypatch, settings, chair, member
):
    say, given = processes.Command.say, set()

    def noted(voice, role, prompt, schema, timeout):
        given.add(timeout)
        return say(voice, role, prompt, schema, timeout)

    monkeypatch.setattr(processes.Command, "say", noted)

    assert usual(hall).open(**settings).sit().state == "adopted"
    assert given == {chair, member}


@pytest.mark.slow
def test_a_member_that_passes_its_time_limit_is_missing_and_the_chair_may_take_longer(hall, person):
    slow_chair = [
        calls("dev") | {"run": "sleep 1.5"},
        VOTE,
        {"answer": {"conclusion": "So."}},
        ADOPT,
    ]
    hall.says(lea=slow_chair, dev=[{"wait": "never"}])

    motion = hall.open({"lea": "leader", "dev": "developer"}, speak_timeout=1).sit()

    timed_out = [m.body for m in hall.said() if "(timeout)" in m.body]
    assert timed_out
    assert all("dev on" in body for body in timed_out)
    assert motion.conclusion == "So."
    assert person.update_project("shop", speak_timeout=0).speak_timeout == 0


@pytest.mark.slow
def test_a_plan_with_a_stranger_or_a_cycle_is_sent_back(hall):
    tasks = [{"title": "A", "owner": "zed"}, {"title": "B", "owner": "dev", "after": [2]}]
    faulty = {"answer": {"conclusion": "So.", "tasks": tasks}}

    motion = usual(hall, lea=[VOTE, VOTE, VOTE, faulty, DRAFT, ADOPT]).open().sit()

    again = hall.script.runs(handle="lea")[4]["prompt"]
    assert "owner of task 1" in again
    assert "Task 2 can only come after" in again
    assert len(motion.tasks) == 2


@pytest.mark.slow
def test_a_rate_limit_pauses_a_motion_and_no_turn_is_paid_twice(hall, person, clock):
    motion = usual(hall, dex=[LIMIT, SPEECH, LIMIT, ADOPT]).open().sit()

    for _ in range(2):
        assert (motion.state, motion.paused_for, hall.due()) == ("open", ["dex"], [])
        clock.advance(minutes=5)
        assert hall.due() == ["motion-1"]
        motion = hall.sit()

    assert motion.result.startswith("Adopted: 3 for")
    assert [len(hall.script.runs(handle=h)) for h in ("lea", "dev", "dex")] == [5, 2, 4]
    assert not any("Missing" in m.body for m in hall.said())


@pytest.mark.slow
def test_a_spent_budget_pauses_a_motion_until_the_project_is_reactivated(hall, person):
    assert usual(hall).open(max_runs=5).sit().state == "open"
    client = own_client(person, hall.project)
    hall.machine.clients.append(client)
    assert client.call(schedule.start_due_jobs, "shop").project.state == "stopped"

    person.call(project_control.reactivate_project, "shop")

    assert hall.sit().state == "adopted"
    assert len(hall.script.runs()) == 9


@pytest.mark.slow
def test_a_job_that_dies_after_any_write_resumes_and_makes_its_tasks_once(hall, person):
    class Killed(BaseException):
        pass

    usual(hall).open()
    deaths = 0
    while hall.due():
        context = hall.job()
        call, length = context.client.call, len(hall.said())

        def dying(operation, *args, call=call, length=length, **kwargs):
            result = call(operation, *args, **kwargs)
            if operation.__name__ == "save_motion_turn" or len(hall.said()) > length:
                raise Killed
            return result

        context.client.call = dying
        try:
            chairing.run(context)
        except Killed:
            deaths += 1
        call(schedule.end_job, context.job.number)

    assert deaths > 12
    assert len(hall.script.runs()) == 9
    assert len(person.tasks().tasks) == 2
    assert QUESTION not in hall.block()


def test_closing_a_motion_ends_the_speaker_and_frees_the_task_that_waits(hall, person):
    usual(hall, dev=[{"wait": "never"}]).open()
    task = person.create_task("Log in", project="shop").number
    person.block_task(task, "It needs a decision.", awaits="motion-1")
    (job := threading.Thread(target=hall.sit)).start()
    (run,) = eventually(lambda: hall.script.runs(handle="dev"))

    person.close_motion("1", "We use no sessions.")

    job.join(60)
    assert not job.is_alive()
    eventually(lambda: not os.path.exists(f"/proc/{run['pid']}/cwd"))
    assert person.motion_result("motion-1").conclusion == "We use no sessions."
    assert person.show_task(task).ready
    assert not hall.due()


@pytest.mark.scenario
@pytest.mark.local
@pytest.mark.slow
def test_the_person_is_heard_and_a_banned_worker_is_not(hall, person):
    usual(hall).open()
    person.post("motion-1", "We cannot host Redis.")
    person.ban("dex", reason="Off topic.")

    motion = hall.sit()

    assert "sam: We cannot host Redis." in hall.script.runs(handle="dev")[0]["prompt"]
    assert not hall.script.runs(handle="dex")
    assert person.show_vote(motion.vote).voters == ["dev", "lea"]


def test_a_retracted_question_closes_its_motion(hall, person):
    hall.open()
    person.retract("motion-1#1")

    assert "was retracted" in hall.sit().result
    assert not hall.script.runs()


def test_a_worker_called_leader_speaks_from_its_own_seat(hall):
    motion = hall.says(leader=[VOTE, DRAFT | {"answer": {"conclusion": "So."}}, ADOPT])
    motion = motion.open({"leader": "leader"}).sit()

    assert motion.result.startswith("Adopted: 1 for")
    assert hall.said()[1].author == "leader"


@pytest.mark.scenario
@pytest.mark.local
def test_who_may_raise_and_close(hall, person, ada, bo):
    with refused("no_project"):
        ada.raise_motion("Why?")
    hall.open()

    assert ada.raise_motion(f"{QUESTION}\n").thread == "motion-1"
    assert ada.raise_motion("Tabs?").thread == "motion-2"
    with refused("not_owner", "Only ada, lea, sam"):
        bo.close_motion("motion-2")
    assert ada.close_motion("motion-2") == bo.close_motion("motion-2")
    assert [len(bo.motions()), len(bo.motions("shop", all=True))] == [1, 2]
    with refused("no_such_motion", "Did you mean motion-"):
        bo.motion_result("motoin-1")
    for number in range(9):
        ada.raise_motion(f"Question {number}?")
    with refused("too_large", "10 open motions"):
        ada.raise_motion("One more?")
    with refused("no_such_role"):  # not even an operator speaks for a worker
        person.save_turn("motion-1", person.lead_run("motion-1").term, "k", "dev", "I agree.")

    person.call(ending.stop_project, "shop")

    assert not bo.motions()
    with refused("project_ended"):
        ada.raise_motion("Why?", project="shop")


@pytest.mark.parametrize("way", ["hub"])
def test_the_commands_through_a_hub(machine, ada, bo):
    hall = usual(Hall(machine, machine.admin)).open()
    hall.sit()

    def run(seat, *words, code=0):
        return machine.run("motion", *words, code=code, AGORA_SESSION=seat)

    assert ada.remote
    assert run("ada", "raise", "Tabs?", "--json").json["author"] == "ada"
    assert "motion-2 | shop | open | ada | Tabs?" in run("bo", "list").stdout
    assert "> SQLite will do." in run("bo", "messages", "1").stdout
    assert "Adopted:\nIn SQLite." in run("bo", "result", "1").stdout
    assert "Only ada, lea" in run("bo", "close", "2", code=1).stderr
    assert "Closed by ada" in run("ada", "close", "2").stdout


def test_a_worker_spends_no_other_teams_budget_on_a_motion(hall, machine, person):
    hall.open()
    start_project(machine, person, name="blog", roles={"bea": "leader"})
    bea = machine.client("bea", env={"AGORA_SESSION": "worker:bea"})

    with refused("not_for_workers", "another team's project"):
        bea.raise_motion("Tabs?", project="shop")
    assert bea.raise_motion("Tabs?").project == "blog"


@pytest.mark.slow
def test_the_commands(hall, machine):
    usual(hall).open().sit()

    assert (
        "motion-2 is open in shop"
        in machine.run("motion", "raise", "-m", "-", input="\x1b[2JTabs?").stdout
    )
    listing = machine.run("motion", "list", "--all").stdout
    assert "motion-1 | shop | adopted | sam" in listing
    assert "\x1b" not in listing + machine.run("motion", "result", "2", code=3).stdout
    assert "Adopted:\nIn SQLite." in machine.run("motion", "result", "motion-1").stdout
    assert "> SQLite will do." in machine.run("motion", "messages", "motion-1").stdout
    assert machine.run("motion", "close", "2", "--json").json["state"] == "closed"
