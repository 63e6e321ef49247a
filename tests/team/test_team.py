"""The whole team, with the real detached supervisor and real kills."""

import os
import subprocess
import time
from functools import partial

import psutil
import pytest

from agora.cli.demo.team import CHECK, GOAL, SPEAKER
from agora.square.teams.jobs import unsettled_jobs
from agora.square.teams.projects import bookkeeping
from agora.team import projects

from support import bodies, eventually, refused
from support.projects import Script
from support.supervisor import (
    APPROVE,
    NOTHING,
    adds,
    is_gone,
    kill,
    kill_supervisor,
    plan,
    stop_all,
)

LONG = 240  # seconds; it only stops a hang


@pytest.fixture
def sam(machine):
    """The person, on the real clock as the supervisor is."""
    client = machine.client(terminal=True, clock=time.time)
    client.whoami()
    yield client
    stop_all(client)


def start(sam, speaker):
    """In this process, which has the code loaded. The supervisor detaches all the same."""
    projects.start(sam, "shop", *GOAL[1::2], speaker=speaker, allow_unattended=True)


@pytest.mark.slow
def test_the_demo_tells_the_story(machine):
    told = machine.run("demo", "--team").stdout

    for step in (
        "scripted agents: no model runs",
        "motion-1: Adopted",
        "Task 2 goes back. The change conflicts with what was merged meanwhile, in README.md.",
        "Task 3 goes back. The check failed",
        "The project shop is completed.",
        "Ran 3 tests",
        "proof passed",
    ):
        assert step in told
        told = told[told.index(step) :]


def has_no_job(client, kind):
    return kind not in [job.kind for job in client.call(unsettled_jobs, "shop")]


@pytest.mark.slow
@pytest.mark.scenario
@pytest.mark.local
def test_killed_at_each_stage_it_finishes_and_runs_nothing_twice(machine, sam):
    machine.write({"README.md": "My edit.\n", "mine.txt": "Untracked.\n"})
    (gates := machine.root / "gates").mkdir()
    # The first command of each kind of job waits at a gate. Only a check has no AGORA_JOB.
    hold = (
        f"gate={gates}/${{AGORA_JOB:-merge}};"
        " mkdir $gate 2>/dev/null && until test -e $gate/open; do sleep 0.2; done; "
    )
    check = f"if test -d {gates}/lead; then {hold} fi; {CHECK}"  # its trial on the base goes by
    words = ("--speaker", SPEAKER.replace("cmd:", f"cmd:{hold}"), "--check", check)
    machine.run("project", "start", "shop", *GOAL, *words, "--allow-unattended")

    for stage in ("lead", "motion", "work", "review", "merge", "finish"):
        eventually((gates / stage).exists, LONG)
        kill_supervisor(sam)
        assert "Resume it: agora project start shop" in projects.status(sam, "shop").holdups[0]
        if stage in ("lead", "merge"):  # these end with nobody watching, and the rest are adopted
            (gates / stage / "open").touch()
            eventually(lambda: any("Resume it" in body for body in bodies(sam.inbox())), LONG)
            eventually(partial(has_no_job, sam, stage), LONG)
        projects.start(sam, "shop")
        (gates / stage / "open").touch()

    eventually(partial(is_gone, sam.call(bookkeeping, "shop").pid), LONG)
    status = sam.project_status("shop")
    assert status.project.state == "completed"
    # A run of the worker and one of the reviewer for each attempt, and no more.
    assert {task: cost.runs for task, cost in status.spend.by_task.items()} == {
        "1": 2,
        "2": 4,
        "3": 4,
    }
    assert machine.git("rev-list", "--count", "--first-parent", "main..agora/shop").stdout == "3\n"
    assert (machine.repo / "README.md").read_text() == "My edit.\n"
    assert machine.git("status", "--porcelain").stdout == " M README.md\n?? mine.txt\n"
    merged = machine.root / "merged"
    machine.git("worktree", "add", "--detach", merged, "agora/shop")
    checked = subprocess.run(CHECK, shell=True, cwd=merged, env=machine.env, capture_output=True)
    assert (checked.returncode, b"Ran 3 tests" in checked.stderr) == (0, True)


@pytest.fixture
def at_work(machine, sam):
    """A project whose worker has claimed a file, begun it, started a child, and now waits."""
    script = Script(machine).on("lead", plan("Cart"), NOTHING).on("review", APPROVE)
    begun = "agora claim cart.py; setsid sleep 120 & echo $! > ../new; mv ../new ../child"
    script.on("work", adds("cart.py", run=f"{begun}; sleep 120"), adds("more.py"))
    start(sam, script.speaker)
    eventually(lambda: os.path.exists(f"{sam.path()}/projects/shop/child"), LONG)
    with open(f"{sam.path()}/projects/shop/child") as child:
        script.family = [script.runs(job="work")[0]["pid"], int(child.read())]
    return script


@pytest.mark.slow
def test_a_killed_job_loses_its_worker_before_another_starts(machine, sam, at_work):
    with refused("already_running"):
        projects.start(sam, "shop")
    (job,) = (job for job in sam.call(unsettled_jobs, "shop") if job.kind == "work")

    kill(job.pid, job.pid_started)

    eventually(lambda: len(at_work.runs(job="work")) == 2, LONG)
    eventually(lambda: all(map(is_gone, at_work.family)))
    eventually(lambda: sam.show_task(1).state == "done", LONG)
    assert machine.git("ls-tree", "--name-only", "agora/shop").stdout.split() == [
        "README.md",
        "cart.py",
        "more.py",
    ]
    assert "(work 1, by shop-dev1) has died" in projects.logs(sam, "shop").text
    assert "It is there." in machine.run("project", "logs", "shop", "--run", "3").stdout


@pytest.mark.slow
@pytest.mark.parametrize("supervised", [True, False])
def test_stopping_ends_the_workers_and_loses_nothing(machine, sam, at_work, supervised):
    supervisor = sam.call(bookkeeping, "shop").pid
    assert [claim.path for claim in sam.claims()] == ["cart.py"]

    if supervised:
        sam.pause("Something is wrong.")
        told = projects.stop(sam, "shop", "No time.").outcome
    else:
        kill_supervisor(sam)
        told = machine.run("project", "stop", "shop", "-m", "No time.").stdout

    eventually(lambda: all(map(is_gone, [supervisor, *at_work.family])))
    assert "stopped it. No time." in told
    assert "The unmerged work of task 1 stays on agora/shop-task-1." in told
    assert machine.git("show", "agora/shop-task-1:cart.py").stdout == "x = 1\n"
    assert sam.claims() == sam.tasks().tasks == []


@pytest.mark.slow
def test_a_cancelled_task_loses_its_worker(sam, at_work):
    sam.close_task(1, "cancel")

    eventually(lambda: all(map(is_gone, at_work.family)), LONG)
    assert sam.claims() == []


def test_python_starts_a_project_and_sees_its_supervisor_die(machine, sam):
    speaker = Script(machine).on("lead", {"answer": {}}).speaker
    started = sam.start_project("shop", *GOAL[1::2], speaker=speaker, max_runs=7)
    assert (started.supervisor, started.project.max_runs) == ("running", 7)

    kill_supervisor(sam)

    status = sam.project_status("shop")
    printed = machine.run("project", "status", "shop", "--json").json
    assert status.supervisor == printed["supervisor"] == "dead"
    assert status.holdups[0] == printed["holdups"][0]
    assert sam.stop_project("shop").state == "stopped"


@pytest.mark.slow
def test_the_spare_process_takes_a_job_may_die_and_ends_with_its_supervisor(machine, sam):
    script = Script(machine).on("lead", NOTHING)
    start(sam, script.speaker)
    supervisor = psutil.Process(sam.call(bookkeeping, "shop").pid)

    def spare_after(runs):
        eventually(lambda: len(script.runs()) == runs and has_no_job(sam, "lead"), LONG)
        eventually(lambda: sum(not is_gone(c.pid) for c in supervisor.children()) == 1, LONG)
        return next(child for child in supervisor.children() if not is_gone(child.pid))

    used = spare_after(1)
    sam.trigger_project("shop")
    killed = spare_after(2)
    assert is_gone(used.pid)
    killed.kill()
    eventually(lambda: is_gone(killed.pid))
    sam.trigger_project("shop")
    left = spare_after(3)

    kill_supervisor(sam)

    eventually(lambda: is_gone(left.pid), LONG)
    assert "has died" not in projects.logs(sam, "shop").text
