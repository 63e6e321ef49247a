"""The supervisor and its real jobs, when one hangs or the disk fills up."""

import shlex
import subprocess
import time

import psutil
import pytest

from agora.square.teams.jobs import unsettled_jobs
from agora.team import project_processes, projects, supervisor
from agora.team.supervisor import Supervisor

from support import Sandbox, eventually
from support.projects import Script
from support.supervisor import APPROVE, NOTHING, adds, is_gone, plan, stop_all
from support.task_jobs import NO_REVIEWER, Team, done

pytestmark = pytest.mark.slow
LONG = 120  # seconds; it only stops a hang
LIMIT = 600


class Watched(Team):
    """Its jobs have processes, and its supervisor looks only when the test says so."""

    def begin(self, *titles, **settings):
        self.on("lead", NOTHING)
        self.start(*titles, roles=NO_REVIEWER, time_limit=LIMIT, **settings)
        self.supervisor = Supervisor(self.person, "shop")
        self.machine.clients.append(self.supervisor.client)

    def jobs(self):
        return {job.kind: job for job in self.client.call(unsettled_jobs, "shop")}

    def until(self, condition):
        eventually(lambda: self.supervisor._step() is not None and condition(), LONG)


@pytest.fixture
def team(machine, monkeypatch):
    monkeypatch.setattr(project_processes, "LOCK_TIMEOUT", 0.1)
    sam = machine.client(terminal=True, clock=time.time, env={"AGORA_KEY": "made-up"})
    sam.whoami()
    yield (team := Watched(machine, sam))
    stop_all(sam)
    for child in team.supervisor.children.values():
        child.wait()


@pytest.fixture
def stuck(machine):
    """Git hangs on `a.py` for the first who adds it. This file then has the filter's pid."""
    pid = machine.root / "stuck"
    hang = f"test -e {pid} && exec cat; echo $$ > {pid}.new; mv {pid}.new {pid}; exec sleep 300"
    machine.commit({".gitattributes": "a.py filter=slow\n"})
    machine.git("config", "filter.slow.clean", hang)
    return pid


def test_a_job_that_hangs_in_git_is_ended_and_costs_no_attempt(team, stuck, monkeypatch):
    team.on("work", done({"a.py": "a"}))
    team.begin("A")
    team.until(lambda: stuck.exists() and list(team.jobs()) == ["work"])
    job = team.jobs()["work"]
    team.supervisor._beat_at = 0  # a heartbeat is due, and the job has the lock on git
    team.supervisor.tick()

    with monkeypatch.context() as patch:
        patch.setattr(supervisor, "SLACK", 0.001 - LIMIT)
        eventually(lambda: team.supervisor.tick() and is_gone(job.pid))

    assert is_gone(int(stuck.read_text()))
    assert "It made no progress for" in team.said("project-shop")
    team.until(lambda: team.standing() == ("done", 0))


def test_a_stop_does_not_wait_for_a_job_that_hangs_in_git(team, machine, stuck):
    team.on("work 1", done({"b.py": "b"}) | {"wait": "never"})
    team.on("work 2", done({"a.py": "a"}) | {"wait": "go"})
    team.begin("B", "A")
    team.until(lambda: len(team.script.runs(job="work")) == 2)
    team.script.let("go")
    team.until(stuck.exists)

    projects.stop(team.person, "shop")

    assert machine.git("show", "agora/shop-task-1:b.py", "agora/shop-task-2:a.py").stdout == "ba"


def test_a_job_is_a_new_program_and_has_time_for_a_long_check(team, machine, monkeypatch):
    began, go = machine.root / "began", machine.root / "go"
    team.machine.trust(time_limit="2h")
    team.on("work", done({"a.py": "a"}))
    team.begin("A", check=f"touch {began}; until test -e {go}; do sleep 0.05; done")
    team.until(lambda: began.exists() and list(team.jobs()) == ["merge"])
    job = psutil.Process(team.jobs()["merge"].pid)

    with monkeypatch.context() as patch:
        patch.setattr(supervisor, "SLACK", -LIMIT)
        team.supervisor.tick()

    assert "agora.team.job_runner" in job.cmdline()
    assert "AGORA_KEY" not in job.environ()
    go.touch()
    team.until(lambda: team.standing() == ("done", 0))
    assert "no progress" not in team.said("project-shop")


@pytest.mark.parametrize("chair_timeout", [0, LIMIT * 10])
def test_a_motions_job_has_time_for_the_longest_turn(team, monkeypatch, chair_timeout):
    team.on("motion", {"wait": "never"})
    team.begin(chair_timeout=chair_timeout)
    team.person.raise_motion("Redis?")
    team.until(lambda: team.script.runs(job="motion"))
    job = team.jobs()["motion"]

    with monkeypatch.context() as patch:
        patch.setattr(supervisor, "SLACK", -LIMIT * 2)
        team.supervisor.tick()

    assert (team.jobs().get("motion") == job) == bool(chair_timeout)


@pytest.mark.parametrize(
    ("stage", "leaving"), [("work", 2000), ("review", 2000), ("check", 2000), ("work", 0)]
)
def test_a_supervisor_waits_out_a_full_disk_and_says_so(machine, stage, leaving):
    """With some KiB left, a command fails for lack of room. With none, so do Agora's writes."""
    sandbox, script, said = Sandbox(machine), Script(machine), machine.root / "said"
    sandbox.small_home()
    began, go = machine.root / "began", machine.root / "go"
    gate = f"touch {began}; until test -e {go}; do sleep 0.05; done"
    if leaving:
        gate += "; head -c 3000000 /dev/zero > ~/big || { rm ~/big; kill $PPID; }; rm ~/big"
    script.on("lead", plan("Cart"), NOTHING)
    script.on("work", adds("cart.py", run=gate if stage == "work" else "true"))
    script.on("review", APPROVE | {"run": gate if stage == "review" else "true"})
    check = gate.replace("kill $PPID", "exit 1") if stage == "check" else "true"
    words = ["agora", "project", "start", "shop", "--goal=A", "--stop-condition=B", "--foreground"]
    words += ["--allow-unattended", f"--speaker={script.speaker}"]
    words += [f"--check=if test -e cart.py; then {check}; fi"]
    shell = f"cd {machine.repo}; exec {shlex.join(words)} > {said} 2>&1"
    env = machine.env | {"AGORA_HANDLE": "ada"}
    running = subprocess.Popen([*sandbox.enter, "sh", "-c", shell], env=env)
    machine.processes.append(running)
    try:
        eventually(began.exists, LONG)
        sandbox.fill(leaving)
        eventually(lambda: "is full. No job starts." in said.read_text(), LONG)
        assert "is full" in sandbox.sh("agora project status shop", code=None)
        jobs = [job for job in psutil.Process(running.pid).children() if job.children()]
        go.touch()
        eventually(lambda: all(is_gone(j.pid) or not (leaving or j.children()) for j in jobs), LONG)

        sandbox.sh("rm ~/filler")

        eventually(lambda: '"state": "done"' in sandbox.sh("agora task show 1 --json"), LONG)
        assert '"attempts": 0' in sandbox.sh("agora task show 1 --json")
        told = sandbox.sh("agora read project-shop --limit 100")
        assert "The disk was full for" in told
        assert "failed. The disk was full." in told or not leaving
        assert running.poll() is None
    finally:
        sandbox.sh("rm -f ~/filler; agora project stop shop", code=None)
