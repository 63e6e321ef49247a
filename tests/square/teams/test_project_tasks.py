"""What is different about a task in a project."""

import pytest

from agora.square.call import internal, writes
from agora.square.teams import backoff, projects, schedule
from agora.square.work import tasks

from support import refused
from support.projects import start_project


@pytest.fixture
def seat(machine):
    return lambda handle: machine.client(handle, env={"AGORA_SESSION": f"worker:{handle}"})


def tick(person):
    """The live jobs by kind and subject, once all that are due have begun. None gets a process."""
    return {(j.kind, j.subject): j for j in person.call(schedule.start_due_jobs, "shop").jobs}


def whys(person):
    return [task.why_not_running for task in person.tasks().tasks]


@writes
@internal
def rest(call, worker, seconds):
    backoff.record_failure(
        call, projects.find(call, "shop"), "worker", worker, "No quota.", seconds
    )


@writes
@internal
def fail(call, number):
    tasks.move(call, number, "running", "Begun.")
    tasks.send_back(call, number, "The check failed.")


def test_a_worker_gives_its_own_failed_task_no_more_attempts(machine, person, seat):
    project = start_project(machine, person)
    seat("dev").create_task("Add a cart")
    for _ in range(3):
        seat(projects.own_seat(project.name)).call(fail, 1)

    for worker in (seat("dev"), seat("lea")):
        with refused("not_for_workers"):
            worker.update_task(1, unblock=True)
        with refused("not_for_workers"):
            worker.block_task(1, "Never mind.")

    assert "has failed 3 times" in person.owed().owed[0].text
    assert person.update_task(1, unblock=True).attempts == 0


def test_no_agents_word_completes_it_and_the_persons_does(machine, person, ada, seat):
    start_project(machine, person)
    ada.create_task("Add a cart", project="shop", assignee="dev")
    ada.create_task("Add a till", project="shop", parents=[1])
    with refused("supervised"):
        seat("dev").take_task(1)
    tick(person)

    assert seat("dev").close_task(1, "complete", "Done.").state == "review"

    for agent in (ada, seat("dev"), seat("rev"), seat("lea")):
        with refused("not_your_task"):
            agent.close_task(1, "complete")
    assert whys(person) == ["its work job is ending", "waits for parent 1"]
    assert person.close_task(1).state == "done"
    assert "merged or checked" in person.warned[-1]


def test_a_run_that_has_ended_can_neither_close_nor_block_it(machine, person, seat):
    start_project(machine, person)
    person.create_task("Add a cart", project="shop", assignee="dev")
    person.call(schedule.end_job, tick(person)["work", "1"].number)

    with refused("not_your_task", "your run has ended"):
        seat("dev").close_task(1)
    with refused("not_your_task"):
        seat("dev").close_task(1, "cancel")
    with refused("not_your_task"):
        seat("dev").block_task(1, "Too late.")
    assert person.show_task(1).state == "running"


def test_a_workers_tasks_go_to_its_own_project_and_team(machine, person, ada, seat):
    start_project(machine, person)
    start_project(machine, person, name="blog", roles={"bea": "leader"})

    assert seat("dev").create_task("Fix the total").project == "shop"
    with refused("not_for_workers"):
        seat("dev").create_task("Write a post", project="blog")
    with refused("not_in_team"):
        seat("lea").create_task("Write a post", assignee="ada")
    with refused("no_such_role"):
        seat("lea").create_task("Write a post", role="poet")
    assert [task.number for task in ada.tasks(project="blog").tasks] == []


def test_the_list_says_what_the_supervisor_waits_for(machine, person, ada):
    start_project(machine, person, allow_unattended=False, parallel=1)
    for owner in ({"assignee": "dev"}, {"assignee": "dev"}, {}, {"role": "writer"}):
        person.create_task("A change", project="shop", **owner)
    assert set(whys(person)) == {"shop may not work unattended, so its workers cannot write"}

    person.update_project("shop", allow_unattended=True)
    assert whys(person)[0] == "ready, for the supervisor to start"
    tick(person)
    assert whys(person) == [
        "",
        "no free worker: dev is busy",
        "shop runs 1 at a time",
        "the team has no writer",
    ]

    person.call(rest, "dex", (120,))
    assert whys(person)[2] == "no free worker: dev is busy, dex cools down for another 2 min"
    ada.update_worker("dex", "cmd:true")
    assert whys(person)[2].endswith("dex waits for the person to approve its command")


def test_it_goes_on_after_a_motion_and_is_archived_with_its_project(machine, person, seat):
    start_project(machine, person)
    person.create_task("Store sessions", project="shop")
    tick(person)
    motion = seat("dev").raise_motion("Redis or SQLite?")
    seat("dev").block_task(1, "It needs a decision.", awaits=motion.thread)
    assert whys(person) == ["waits for the motion motion-1"]

    person.close_motion(motion.thread, "SQLite.")
    task = person.show_task(1)
    assert (task.ready, task.assignee, task.resumed_after) == (True, "dev", "motion-1")

    person.stop_project("shop")
    assert person.tasks().tasks == []
    assert person.tasks(closed=True).tasks[0].why_not_running == "archived with shop"
    with refused("task_closed", "archived"):
        person.close_task(1)
    with refused("not_active"):
        person.create_task("More", project="shop")
