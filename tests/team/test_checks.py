"""A team's check and its prepared worktrees, and whose fault it is when they fail."""

import shlex
import signal
import sys
from pathlib import Path

import pytest

from agora.team import projects

from support import bodies, eventually, refused
from support.supervisor import NOTHING, Stepper, is_gone
from support.task_jobs import NO_REVIEWER, Team, done

GOAL = ("Sell things.", "The tests pass.")


@pytest.fixture(autouse=True)
def undetached(monkeypatch):
    monkeypatch.setattr(projects.project_processes, "detach", lambda *_: None)


@pytest.fixture
def team(machine, person):
    team = Team(machine, person)
    team.on("lead", NOTHING)
    return team


def start(team, client=None, **options):
    options = {"speaker": team.script.speaker} | options
    return projects.start(client or team.person, "shop", *GOAL, **options).project


def supervised(team, *titles, **settings):
    """The jobs run under the supervisor's rules for a job that fails."""
    team.start(*titles, roles=NO_REVIEWER, **settings)
    return Stepper(team.machine, team.person)


@pytest.mark.parametrize(
    ("by", "given", "holds", "asked"),
    [
        ("person", None, "echo trusted", {}),
        ("person", "echo own", "echo own", {}),
        ("person", "", "", {}),
        ("ada", None, "echo trusted", {}),
        ("ada", "echo trusted", "echo trusted", {}),
        ("ada", "echo own", "echo trusted", {"check": "echo own"}),
        ("ada", "", "echo trusted", {"check": ""}),
    ],
)
def test_the_approved_check_holds_unless_the_person_names_another(
    team, machine, request, by, given, holds, asked
):
    team.machine.trust(check="echo trusted")
    machine.commit({".agora.toml": 'check = "echo edited"\n'})
    shown = []

    project = start(team, request.getfixturevalue(by), check=given, show=shown.append)

    waiting = projects.requests(team.person, "shop").settings
    assert (project.check, {k: v for k, v in waiting.items() if k == "check"}) == (holds, asked)
    assert b"".join(shown).decode().strip() == holds.removeprefix("echo ")


def test_a_check_that_nobody_approved_is_neither_run_nor_left_out(team, machine):
    machine.commit({".agora.toml": f'check = "touch {machine.root}/ran"\n'})

    with refused("not_trusted"):
        start(team)

    assert not (machine.root / "ran").exists()


@pytest.mark.parametrize(
    ("keys", "code", "said"),
    [
        ({"check": "no-such-tool"}, "check_cannot_run", "no-such-tool"),
        ({"check": "./README.md"}, "check_cannot_run", "Exit 126"),
        ({"check": "./ignored.sh"}, "check_cannot_run", "Exit 127"),
        ({"check": "true", "prepare": "echo No registry; false"}, "prepare_failed", "No registry"),
        ({"prepare": "echo No registry; false"}, "prepare_failed", "No registry"),
        ({"check": "true", "trunk": "nowhere"}, "no_trunk", "nowhere"),
    ],
)
def test_a_set_up_that_cannot_work_refuses_the_start_and_leaves_nothing(
    team, machine, person, keys, code, said
):
    machine.commit({".gitignore": "ignored.sh\n", "ignored.sh": "#!/bin/sh\n"})
    (machine.repo / "ignored.sh").chmod(0o755)
    team.machine.trust(**keys)
    threads = person.threads()

    with refused(code, said):
        start(team)

    assert person.projects() == person.workers() == team.script.runs() == []
    assert person.threads() == threads
    assert machine.git("branch", "--list", "agora/*").stdout == ""
    assert len(machine.git("worktree", "list").stdout.splitlines()) == 1


def test_a_start_that_is_refused_anyway_runs_no_check(team, machine):
    with refused("bad_limit"):
        start(team, check=f"touch {machine.root}/ran", parallel=0)

    assert not (machine.root / "ran").exists()


@pytest.mark.slow
def test_ctrl_c_during_the_trial_ends_the_check_and_starts_nothing(machine, person):
    pid = machine.root / "pid"
    words = ("--goal=A", "--stop-condition=B", "--speaker=cmd:true")
    check = f"echo $$ > {pid}.new; mv {pid}.new {pid}; exec sleep 120"
    command = machine.start("project", "start", "shop", *words, "--check", check)
    eventually(pid.exists)

    command.send_signal(signal.SIGINT)

    assert "shop was not started." in command.communicate()[1]
    assert (is_gone(int(pid.read_text())), person.projects()) == (True, [])


def test_the_person_and_the_leader_hear_that_the_base_fails(team, machine, person):
    start(team, check="echo 2 tests failed; false")

    assert "The check fails already" in person.warned[-1]
    assert any("2 tests failed" in body for body in bodies(person.inbox()))
    assert Stepper(machine, person).settle() == ["lead"]
    assert "> 2 tests failed\n> Exit 1." in team.script.runs()[0]["prompt"]


def test_the_trial_sees_the_base_and_not_the_persons_edits(team, machine, person):
    team.machine.trust(trunk="main")
    machine.git("switch", "-c", "experiment")
    machine.commit({"half.py": ""})
    machine.write({"README.md": "An edit.\n"})

    start(team, check="grep -q shop README.md && test ! -e half.py")

    assert not any("fails already" in body for body in bodies(person.inbox()))
    assert team.merged() == [".agora.toml", "README.md"]


@pytest.mark.slow
def test_a_repository_without_a_commit_is_tried_and_checked(team, machine, person):
    (empty := machine.root / "empty").mkdir()
    machine.git("init", "-q", cwd=empty)
    team.on("work", done({"a.py": "a"}))
    start(team, workdir=str(empty), check="test -f a.py", allow_unattended=True)
    team.add("A")

    Stepper(machine, person).settle()

    assert team.standing() == ("done", 0)


def test_a_later_check_is_tried_before_it_holds(team, machine, person, ada):
    start(team, check="true")

    with refused("check_cannot_run"):
        projects.update(person, "shop", check="no-such-tool")
    with refused("check_cannot_run"):
        projects.start(person, "shop", check="no-such-tool")
    projects.update(ada, "shop", check=f"touch {machine.root}/ran; no-such-tool")
    assert not (machine.root / "ran").exists()
    with refused("check_cannot_run"):
        projects.approve(person, "shop", projects.requests(person, "shop").fingerprint)

    assert person.project_status("shop").project.check == "true"


def test_a_project_whose_check_no_longer_runs_is_not_reactivated(team, machine, person):
    (tool := machine.root / "tool").symlink_to("/bin/true")
    start(team, check=str(tool))
    projects.stop(person, "shop")
    tool.unlink()

    with refused("check_cannot_run"):
        projects.update(person, "shop", reactivate=True)

    assert person.project_status("shop").project.state == "stopped"


def test_an_old_git_refuses_the_start(team, machine, old_git):
    old = machine.client(terminal=True, env={"PATH": f"{old_git}:{machine.env['PATH']}"})

    with refused("old_git"):
        start(team, old)

    assert old.projects() == []


@pytest.mark.slow
def test_workers_get_prepared_worktrees_with_ports_of_their_own(team, machine):
    machine.commit({".gitignore": ".env\ndeps/\n", ".worktreeinclude": ".env\n", ".env": "KEY\n"})
    team.machine.trust(prepare="mkdir -p deps loose && cp .env deps/lib && touch loose/x stamp")
    team.on("work", done(run="cat deps/lib .env > seen-$AGORA_TASK"))
    team.start("A", "B", roles=NO_REVIEWER, check="test -s deps/lib")

    for context in team.due():
        team.do(context)
    team.settle()

    assert team.merged() == [
        ".agora.toml",
        ".gitignore",
        ".worktreeinclude",
        "README.md",
        "seen-1",
        "seen-2",
    ]
    assert machine.git("show", "agora/shop:seen-2").stdout == "KEY\nKEY\n"
    one, two = (int(run["env"]["AGORA_PORT"]) for run in team.script.runs(job="work"))
    assert abs(one - two) >= 10
    for told in ("> test -s deps/lib", "> mkdir -p deps", "$AGORA_PORT", "fresh checkout"):
        assert told in team.prompts()[0]
    assert not Path(team.script.runs()[0]["cwd"]).exists()


@pytest.mark.slow
def test_neither_the_check_nor_prepare_gets_a_key_or_a_seat(machine):
    person = machine.client(terminal=True, env={"AGORA_KEY": "made-up", "AGORA_HANDLE": "sam"})
    team, seen = Team(machine, person), machine.root / "seen"
    probe = f"env >> {seen}; agora post leak -m Hello; echo posted $? >> {seen}"
    team.machine.trust(prepare=probe, check=probe)
    team.on("lead", NOTHING).on("work", done({"a.py": "a"}))
    start(team, allow_unattended=True)
    team.add("A")

    Stepper(machine, person).settle()

    assert team.standing() == ("done", 0)
    lines = seen.read_text().splitlines()
    assert {line for line in lines if line.startswith("posted")} == {"posted 1"}
    assert not [line for line in lines if line.startswith(("AGORA_KEY", "AGORA_HANDLE"))]
    assert "AGORA_KEY" not in team.script.runs(job="work")[0]["env"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("broken", "job", "fix"),
    [
        ("prepare", "work", "agora trust"),
        ("check", "merge", "Install what it needs"),
        ("filter", "work", "git reports"),
    ],
)
def test_a_fault_of_the_set_up_costs_no_attempt(team, machine, person, clock, broken, job, fix):
    tools = {name: machine.root / name for name in ("prepare", "check", "filter")}
    for tool in tools.values():
        tool.symlink_to("/bin/cat")
    machine.commit({".gitattributes": "a.py filter=tool\n"})
    machine.git("config", "filter.tool.clean", tools["filter"])
    machine.git("config", "filter.tool.smudge", "cat")
    machine.git("config", "filter.tool.required", "true")
    team.machine.trust(prepare=str(tools["prepare"]))
    team.on("work", done({"a.py": "a"}))
    supervisor = supervised(team, "A", check=str(tools["check"]))
    tools[broken].unlink()

    tried = []
    for _ in range(5):
        tried += supervisor.settle()
        clock.advance(minutes=3)

    assert (tried.count(f"{job} 1"), team.standing()[1]) == (4, 0)
    (told,) = (body for body in bodies(person.inbox()) if "agora project trigger" in body)
    assert fix in told
    assert str(tools[broken]) in told
    tools[broken].symlink_to("/bin/cat")
    person.trigger_project("shop")
    supervisor.settle()
    assert team.standing() == ("done", 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("slip", "told"),
    [
        ("rm test.sh", "Exit 127"),
        ("echo false > requirements.txt", "Preparing the worktree failed"),
    ],
)
def test_a_task_that_breaks_the_set_up_itself_goes_back(team, machine, slip, told):
    machine.write({"test.sh": "#!/bin/sh\n", "requirements.txt": "true\n"})
    (machine.repo / "test.sh").chmod(0o755)
    team.machine.trust(prepare="sh requirements.txt")
    team.on("work", done({"a.py": "a"}, slip), done(run="git checkout main -- ."))

    supervised(team, "A", check="./test.sh").settle()

    assert told.lower() in team.prompts()[1].lower()
    assert (team.standing(), "a.py" in team.merged()) == (("done", 1), True)


SERVER = """
import os, socket, sys
reply = open("reply.txt", "rb").read()
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
if pid := os.fork():
    sys.exit(print(pid) or 0)
os.setsid()
os.closerange(0, 3)
server.settimeout(120)
while True:
    with server.accept()[0] as client:
        client.send(reply)
"""


@pytest.mark.slow
def test_no_server_of_a_worker_or_a_check_answers_the_next_check(team, machine):
    pids, python = machine.root / "pids", shlex.quote(sys.executable)
    machine.commit({"reply.txt": "good", "server.py": SERVER})
    serve = f"env -i {python} server.py $AGORA_PORT >> {pids}"
    ask = "import socket, sys; print(socket.create_connection(('127.0.0.1', sys.argv[1])).recv(9))"
    team.on("work 1", done({"a.py": "a"}, serve)).on("work 2", done({"reply.txt": "broken"}))
    team.start(
        "A", roles=NO_REVIEWER, check=f'{serve}; {python} -c "{ask}" $AGORA_PORT | grep good'
    )
    team.settle()
    team.add("B")

    team.step()
    team.step()

    assert [team.standing(1), team.standing(2)] == [("done", 0), ("open", 1)]
    assert [is_gone(int(pid)) for pid in pids.read_text().split()] == [True] * 3


@pytest.mark.slow
def test_the_approved_time_limit_ends_a_check(team):
    team.machine.trust(time_limit="1s")
    team.on("work", done({"a.py": "a"}))
    team.start("A", roles=NO_REVIEWER, check="sleep 120")

    team.step()
    team.step()

    assert team.standing() == ("open", 1)
    assert "ended at its time limit of 1 s" in team.said("task-1")


@pytest.mark.slow
def test_the_teams_thread_says_that_a_task_is_blocked(team):
    team.on("work", done())

    supervised(team, "A").settle()

    assert "Task 1 is blocked." in team.said("project-shop")
