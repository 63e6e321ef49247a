"""A worker that blocks its task on a design decision raises a motion."""

import pytest

from agora.square.teams.board import block_task

from support.projects import Script, start_project
from support.supervisor import APPROVE, DONE, NOTHING, Stepper, adds, plan
from support.task_jobs import Team

REASON = "This needs a design decision: Redis or SQLite?"


@pytest.fixture
def team(machine, person):
    return Team(machine, person)


def at_work(team):
    """The seat of the worker whose job has task 1."""
    (work,) = team.due()
    team.machine.clients.append(seat := work.seat(work.job.worker))
    return work, seat


def block(seat, reason=REASON, **options):
    return seat.call(block_task, 1, reason, **options)


@pytest.mark.slow
@pytest.mark.scenario
@pytest.mark.local
def test_the_motions_conclusion_reaches_the_task_and_no_leader_wakes_for_the_block(machine, person):
    script = Script(machine).on("lead", plan("A"), NOTHING).on("review", APPROVE)
    blocks = {"run": f"agora task block $AGORA_TASK -m '{REASON}'", "answer": DONE}
    adopt = {"answer": {"ballot": "adopt"}}
    chair = [
        {"action": "continue", "speaker": "dev"},
        {"action": "vote"},
        {"conclusion": "SQLite."},
    ]
    script.on("work", blocks, adds("store.py"))
    script.on("lea motion", *({"answer": answer} for answer in chair), adopt)
    script.on("dev motion", {"answer": {"speech": "Either."}}, adopt)
    start_project(machine, person, script, roles={"lea": "leader", "dev": "developer"})

    jobs = Stepper(machine, person).settle()

    assert jobs[:4] == ["lead", "work 1", "motion motion-1", "work 1"]
    (motion,) = person.motions(all=True)
    assert (motion.author, motion.task, motion.state) == ("dev", 1, "adopted")
    assert REASON in motion.question
    assert "Adopted:\nSQLite." in script.runs(job="work")[1]["prompt"]
    assert (person.show_task(1).state, person.show_task(1).attempts) == ("done", 0)


@pytest.mark.parametrize(
    ("reason", "motions"),
    [
        (REASON, 1),
        ("Raise a MOTION on the store.", 1),
        ("The disk is full.", 0),
        ("The promotion page is missing.", 0),
        ("What motion-7 adopted cannot be built.", 0),
        ("framer-motion is not installed.", 0),
        ("I cannot read src/motion/ or motion.ts.", 0),
        ("The import of `motion` fails.", 0),
        ("This needs a motion.", 1),
    ],
)
def test_only_a_design_decision_raises_one_and_only_once(team, person, reason, motions):
    team.start("A")
    _, worker = at_work(team)

    block(worker, reason)
    task = block(worker, f"{reason} Really.")

    assert len(person.motions()) == motions
    assert (task.state, task.awaits) == ("blocked", "motion-1" * motions)


def test_a_block_by_another_seat_or_with_its_own_wait_raises_none(team, person):
    team.start("A")
    _, worker = at_work(team)
    ask = person.post("task-1", "Which?", type="ask", to=["lea"])

    assert block(worker, awaits=ask.id).awaits == ask.id
    assert block(person).awaits == ""
    assert not person.motions()


def test_a_motion_that_adopts_nothing_frees_the_task_and_the_fourth_goes_to_the_person(
    team, person
):
    team.start("A")
    for number in (1, 2, 3):
        work, worker = at_work(team)
        assert block(worker).awaits == f"motion-{number}"
        team.do(work)
        person.close_motion(str(number), "Choose yourself.")

    assert block(at_work(team)[1]).awaits.startswith("task-1#")
    assert REASON in person.owed().owed[0].text


def test_in_a_light_team_the_person_is_asked(team, person):
    team.start(light=True)
    work, worker = at_work(team)

    task = block(worker)
    team.do(work)
    assert not person.motions()
    person.post("task-1", "SQLite, please.", reply_to=task.awaits)
    team.on("work", adds("store.py")).on("review", APPROVE)
    team.settle()

    assert "SQLite, please." in team.prompts()[-1]
    assert team.standing() == ("done", 0)
