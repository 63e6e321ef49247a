"""What the person does to a task or a worker reaches the team, and stops what it should."""

import re
import time

import pytest

from agora.square.talk import posting
from agora.team import projects
from agora.team.jobs import work

from support import bodies, eventually, refused
from support.supervisor import DECLARE, NOTHING, Stepper, is_gone, plan
from support.task_jobs import NO_REVIEWER, Team, done

ASKS = {"answer": {"outcome": "ask", "question": "Which port?"}}


@pytest.fixture
def team(machine, person):
    return Team(machine, person)


def owed(client):
    return [debt.text for debt in client.owed().owed]


@pytest.mark.slow
def test_the_instruction_given_with_an_unblock_reaches_the_worker(team, person):
    team.on("work", done(), done(), done(), done({"a.py": "a"}))
    team.start("A")
    team.settle()
    assert team.standing() == ("blocked", 3)

    person.update_task(1, unblock=True, reason="Put it in a.py.")
    team.settle()

    assert "Put it in a.py." in team.prompts()[-1]
    assert (team.standing(), owed(person)) == (("done", 0), [])


@pytest.mark.slow
def test_each_reason_for_steering_a_task_is_in_its_prompt_once(team, person):
    team.on("work", done({"a.py": "a"}))
    team.start("A")
    person.block_task(1, "Wait for the designs.")
    person.update_task(1, unblock=True, assignee="dev")
    person.update_task(1, assignee="dex", reason="You know the till.")
    team.step()
    person.update_task(1, send_back=True, reason="Use cents.")
    team.step()

    said = re.findall("Wait for the designs|You know the till|Use cents", team.prompts()[-1])
    assert sorted(said) == ["Use cents", "Wait for the designs", "You know the till"]
    assert "works on task" not in team.prompts()[-1]


@pytest.mark.parametrize("end", ["cancel", "complete", "unblock", "stop"])
def test_a_question_is_withdrawn_when_its_task_no_longer_waits_for_it(team, person, end):
    team.on("work", ASKS)
    team.start("A")
    team.step()
    assert owed(person) == ["Which port?"]

    if end == "unblock":
        person.update_task(1, unblock=True, reason="8443.")
    elif end == "stop":
        person.stop_project("shop")
    else:
        person.close_task(1, end)

    assert owed(person) == []


@pytest.mark.scenario
@pytest.mark.local
@pytest.mark.parametrize("end", ["cancel", "stop"])
def test_a_cancelled_task_takes_along_all_that_its_worker_has_asked(team, person, ada, clock, end):
    team.start("A")
    ada.post("design", "@sam unrelated?", type="ask")
    clock.advance(1)
    (job,) = team.due()
    with job.seat("dev") as dev:
        for thread in ("design", "project-shop", "task-1"):
            dev.call(posting.post, thread, "@sam which port?", type="ask")

    person.close_task(1, "cancel") if end == "cancel" else person.stop_project("shop")

    assert owed(person) == ["@sam unrelated?"]


@pytest.mark.scenario
def test_a_question_that_another_task_awaits_outlives_a_cancelled_one(person, ada):
    ask = ada.post("design", "@sam which port?", type="ask")
    for title in "AB":
        ada.block_task(ada.create_task(title).number, "No port.", awaits=ask.id)

    ada.close_task(1, "cancel")
    assert owed(person) == ["@sam which port?"]
    ada.close_task(2, "cancel")
    assert owed(person) == []


@pytest.mark.slow
@pytest.mark.parametrize("thread", [None, "project-shop", "task-1"])
def test_a_kicked_worker_stops_and_goes_on_when_the_kick_has_run_out(team, person, clock, thread):
    team.on("work", done({"a.py": "a"}))
    team.start("A")
    (job,) = team.due()

    person.kick("dev", "Off course.", ttl=600, thread=thread)

    assert "task 1" in person.warned[-1]
    with refused("job_ended"):
        work.run(job)
    assert (team.due(), team.standing()) == ([], ("open", 0))
    assert "dev is kicked" in person.show_task(1).why_not_running
    clock.advance(minutes=11)
    team.settle()
    assert (team.standing(), team.merged()) == (("done", 0), ["README.md", "a.py"])


@pytest.mark.slow
@pytest.mark.parametrize("steps", [1, 2])
def test_what_a_kicked_worker_has_handed_in_waits_until_it_is_let_back_in(team, person, steps):
    team.on("work", done({"a.py": "a"}))
    team.start("A")
    for _ in range(steps):
        team.step()
    assert team.due()[0].job.kind == ("review", "merge")[steps - 1]

    person.kick("dev", "Off course.")
    team.settle()

    assert team.merged() == ["README.md"]
    assert "dev is kicked" in person.show_task(1).why_not_running
    person.unban("dev")
    team.settle()
    assert (team.standing(), team.merged()) == (("done", 0), ["README.md", "a.py"])


@pytest.mark.slow
def test_a_banned_workers_task_is_blocked_and_another_can_take_it_over(team, person):
    team.on("work", done({"a.py": "a"}))
    team.on("dex work", done({"a.py": "b"}))
    team.start("A", roles=NO_REVIEWER)
    team.step()

    person.ban("dev", "Deletes tests.")
    team.settle()

    assert (team.standing(), team.merged()) == (("blocked", 0), ["README.md"])
    person.update_task(1, unblock=True)
    team.settle()
    assert (person.show_task(1).holder, team.standing()) == ("dex", ("done", 0))


@pytest.mark.slow
def test_a_kicked_reviewer_is_waited_for_and_never_skipped(team, person):
    team.on("work", done({"a.py": "a"}))
    team.start("A")
    team.step()
    assert team.due()[0].job.worker == "rev"

    person.kick("rev", "Asleep.")

    assert (team.due(), team.standing()) == ([], ("review", 0))
    assert "rev is kicked" in person.show_task(1).why_not_running


@pytest.mark.slow
@pytest.mark.scenario
@pytest.mark.local
def test_a_kicked_leader_is_not_woken_and_a_trigger_says_so(machine, team, person, clock):
    team.on("lead", NOTHING)
    team.start()
    person.kick("lea", "Off course.", ttl=600)
    supervisor = Stepper(machine, person)

    person.trigger_project("shop")

    assert any("lea cannot wake yet: it is kicked" in warning for warning in person.warned)
    assert supervisor.settle() == []
    assert not any("stands still" in body for body in bodies(person.inbox()))
    assert any("lea is kicked" in holdup for holdup in person.project_status("shop").holdups)
    clock.advance(minutes=11)
    assert supervisor.settle() == ["lead"]


@pytest.mark.slow
def test_a_banned_worker_is_not_asked_whether_the_project_is_complete(machine, team, person):
    team.on("lead", DECLARE).on("finish", {"answer": {"holds": True}})
    team.start()
    person.ban("dex", "Deletes tests.")

    Stepper(machine, person).settle()

    assert person.projects()[0].state == "completed"
    assert team.script.runs(handle="dex") == []


@pytest.mark.slow
def test_the_supervisor_ends_the_process_of_a_kicked_worker(machine, team, person):
    machine.clock.now = time.time()
    team.on("lead", plan("Add a till"), NOTHING)
    team.on("work", done({"a.py": "a"}) | {"wait": "never"}, done())
    settings = {"speaker": team.script.speaker, "allow_unattended": True}
    try:
        person.start_project("shop", "Sell.", "It sells.", **settings)
        (run,) = eventually(lambda: team.script.runs(job="work"), 120)

        person.kick(run["handle"], "Off course.")

        eventually(lambda: is_gone(run["pid"]), 120)
        assert (team.standing(), team.merged()) == (("open", 0), ["README.md"])
    finally:
        stopped = projects.stop(person, "shop")
    assert [task.title for task in stopped.archived] == ["Add a till"]
