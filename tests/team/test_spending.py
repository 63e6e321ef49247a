"""What a goal costs, with a light team and with a full one."""

import pytest

from support import bodies, refused
from support.projects import Script, start_project
from support.supervisor import APPROVE, DECLARE, DONE, NOTHING, Stepper, adds, plan

pytestmark = pytest.mark.slow
YES, NO = {"answer": {"holds": True}}, {"answer": {"holds": False, "reason": "It has no cart."}}


@pytest.fixture
def script(machine):
    script = Script(machine).on("lead", plan("Cart"), DECLARE).on("work", adds("cart.py"))
    return script.on("review", APPROVE).on("finish", YES)


@pytest.fixture
def begin(machine, person, script):
    def begin(**settings):
        start_project(machine, person, script, **settings)
        return Stepper(machine, person)

    return begin


def state(person):
    return person.project_status("shop").project.state


def runs(script):
    return [f"{run['handle']} {run['job']}" for run in script.runs()]


def test_a_full_team_spends_seven_runs_and_only_who_worked_or_reviewed_votes(begin, script, person):
    begin(check="test -f cart.py").settle()

    assert (state(person), person.project_status("shop").spend.runs) == ("completed", 7)
    assert runs(script)[:5] == ["lea lead", "dev work", "rev review", "lea lead", "lea lead"]
    (vote,) = (m for m in person.read("project-shop").messages if "stop condition of" in m.body)
    assert person.show_vote(vote.id).voters == ["dev", "rev"]


def test_one_of_two_voters_can_keep_the_project_open(begin, script, person):
    script.on("rev finish", NO).on("lead", plan("Cart"), DECLARE, DECLARE, NOTHING)

    begin().settle()

    assert state(person) == "active"
    assert "It has no cart." in script.runs(job="lead")[-1]["prompt"]


def test_where_nobody_had_to_work_the_reviewer_judges(begin, script, person):
    script.on("lead", DECLARE)

    begin().settle()

    assert (state(person), runs(script)) == ("completed", ["lea lead", "lea lead", "rev finish"])


@pytest.mark.scenario
@pytest.mark.local
@pytest.mark.parametrize("max_runs", [0, 2])
def test_a_light_team_spends_two_runs(machine, begin, script, person, max_runs):
    done = begin(light=True, check="test -f cart.py", max_runs=max_runs).settle()

    status = person.project_status("shop")
    assert done == ["work 1", "review 1", "merge 1", "finish"]
    assert (state(person), status.spend.runs) == ("completed", 2)
    assert person.show_task(1).title == "Sell things."
    assert "The tests pass." in person.show_task(1).description
    assert "the check passed in " in status.outcome
    assert machine.git("show", "agora/shop:cart.py").stdout == "x = 1\n"


def test_the_command_starts_a_light_team(machine, script):
    goal = ("--goal", "Add a cart", "--stop-condition", "It is there", "--speaker", script.speaker)

    told = machine.run(
        "project", "start", "p", *goal, "--light", "--allow-unattended", "--foreground"
    )

    assert "Spent: 2 runs" in told.stdout
    assert runs(script) == ["p-dev1 work", "p-reviewer review"]


def test_a_light_teams_questions_go_to_the_person_and_its_thread_to_the_task(begin, script, person):
    asks = {"answer": {"outcome": "needs_decision", "question": "Cents or floats?"}}
    script.on("work", asks, adds("cart.py"))
    supervisor = begin(light=True)
    assert supervisor.settle() == ["work 1"]
    with refused("light_project"):
        person.raise_motion("Floats?")

    person.post("project-shop", "Prices are in euros.")
    assert supervisor.settle() == []
    (ask,) = (m for m in person.read("task-1").messages if m.type == "ask")
    person.post("task-1", "Cents.", reply_to=ask.id)
    supervisor.settle()

    assert state(person) == "completed"
    assert "Prices are in euros." in script.runs(job="work")[1]["prompt"]


def test_a_new_goal_and_the_persons_task_are_done_before_a_light_team_ends(begin, script, person):
    script.on("work 2", adds("tax.py")).on("work 3", adds("refund.py"))
    supervisor = begin(light=True, allow_unattended=False, parallel=1)
    assert supervisor.settle() == []

    person.create_task("Add the tax", project="shop")
    person.update_project("shop", goal="Take returns.\n" + "é" * 30_000, allow_unattended=True)
    supervisor.settle()

    assert state(person) == "completed"
    tasks = [(task.title, task.state) for task in map(person.show_task, (2, 3))]
    assert tasks == [("Add the tax", "done"), ("Take returns.", "done")]


def test_a_cancelled_goal_is_not_complete_and_trigger_takes_it_up_again(begin, person):
    supervisor = begin(light=True, allow_unattended=False)
    supervisor.settle()
    person.close_task(1, "cancel")
    person.update_project("shop", allow_unattended=True)

    assert (supervisor.settle(), state(person)) == ([], "active")
    assert "shop stands still" in bodies(person.inbox())[-1]
    assert "agora project trigger shop" in person.project_status("shop").holdups[-1]

    person.trigger_project("shop")
    assert supervisor.settle() == ["work 2", "review 2", "merge 2", "finish"]


@pytest.mark.parametrize(("mends", "ends", "tasks"), [(True, "completed", 2), (False, "active", 3)])
def test_a_light_finish_that_fails_becomes_a_task_but_not_for_ever(
    machine, begin, script, person, mends, ends, tasks
):
    merges = {"run": "agora sync; echo both > cart.py", "answer": DONE}
    script.on("work", merges if mends else {"run": "touch $AGORA_TASK", "answer": DONE})
    supervisor = begin(light=True)
    script.on("work 1", adds("cart.py"))
    assert [supervisor.step() for _ in range(3)] == [["work 1"], ["review 1"], ["merge 1"]]
    machine.commit({"cart.py": "y = 2\n"})

    supervisor.settle()

    assert (state(person), len(script.runs(job="work"))) == (ends, tasks)
    assert "they conflict in cart.py" in person.show_task(2).description
    assert mends or any("could not be completed" in body for body in bodies(person.inbox()))


def test_a_light_project_can_be_given_its_leader(machine, begin, script, person):
    script.on("lead", DECLARE)
    supervisor = begin(light=True, allow_unattended=False)
    supervisor.settle()

    script.on("lead", NOTHING, DECLARE)
    machine.run("project", "update", "shop", "--full", "--allow-unattended")
    supervisor.settle()

    assert state(person) == "completed"
    assert "rev finish" in runs(script)
