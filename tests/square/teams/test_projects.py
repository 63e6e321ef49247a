"""Starting, changing and stopping a project, and whose word that takes."""

import json
import shutil

import pytest

from agora.team import projects

from support import bodies, refused
from support.projects import Script, job_context, start_project
from support.supervisor import NOTHING, Stepper
from support.terminal import ENTER, Terminal

GOAL = ("Sell things.", "The tests pass.")


@pytest.fixture(autouse=True)
def undetached(monkeypatch):
    """Nothing here needs a supervisor that runs. The tests of the real one are in test_team.py."""
    monkeypatch.setattr(projects.project_processes, "detach", lambda *_: None)


def test_the_default_team_runs_on_the_harness_that_is_found(machine):
    machine.write({"bin/codex": "#!/bin/sh\nexit 1\n"}, cwd=machine.root)
    (machine.root / "bin/codex").chmod(0o755)
    git_only = machine.root / "bin/git"
    git_only.symlink_to(shutil.which("git"))
    person = machine.client(terminal=True, env={"PATH": str(git_only.parent)})

    status = projects.start(person, "Shop", *GOAL)

    assert status.project.speaker == "codex"
    assert sorted(w.role for w in status.workers) == ["developer"] * 2 + ["leader", "reviewer"]
    block = (machine.home / person.path() / "projects/shop/integration/AGENTS.md").read_text()
    assert "Sell things." in block
    assert "shop.supervisor" not in [seat.handle for seat in person.roster()]

    (machine.root / "bin/codex").unlink()
    with refused("no_speaker"):
        projects.start(person, "other", *GOAL)


def test_a_refused_start_leaves_nothing(machine, person):
    usual = {"name": "shop", "goal": "A", "stop_condition": "B", "speaker": "cmd:true"}

    for code, given in (
        ("bad_name", {"name": "a..b"}),
        ("bad_name", {"name": "shop-task-1"}),
        ("too_large", {"name": "s" * 41}),
        ("empty_text", {"goal": " "}),
        ("no_goal", {"stop_condition": None}),
        ("no_repository", {"workdir": str(machine.home)}),
        ("no_such_team", {"team": "core"}),
        ("bad_speaker", {"speaker": "openai:gpt"}),
        ("bad_limit", {"parallel": 0}),
        ("bad_limit", {"max_tokens": 10**20}),
        ("bad_duration", {"heartbeat": 0}),
        ("bad_duration", {"chair_timeout": 0.5}),
        ("not_text", {"check": "a\0b"}),
    ):
        with refused(code):
            projects.start(person, **usual | given)

        assert person.projects() == person.workers() == [], given


@pytest.mark.slow
def test_what_an_agent_asks_for_waits_for_the_person(machine, person, ada):
    script = Script(machine).on("lead", NOTHING)
    asked = {"speaker": script.speaker, "check": "make test", "allow_unattended": True}
    project = projects.start(ada, "shop", *GOAL, **asked).project
    supervisor = Stepper(machine, person)

    assert (project.speaker, project.check, project.allow_unattended) == ("", "", False)
    assert supervisor.settle() == []
    assert "agora project approve shop" in bodies(person.inbox())[0]
    dead, waiting, *_ = person.project_status("shop").holdups
    assert "supervisor is dead" in dead
    assert "Waiting for approval" in waiting
    assert str(script.folder) not in repr(ada.project_status("shop"))
    with refused("admin_only"):
        projects.approve(ada, "shop", projects.requests(person, "shop").fingerprint)

    shown = projects.requests(person, "shop")
    projects.update(ada, "shop", check="make other")
    with refused("changed"):
        projects.approve(person, "shop", shown.fingerprint)

    looked = machine.run("project", "approve", "shop", code=1).stdout
    assert "as the check: 'make other'" in looked
    assert str(script.folder) in looked
    for answer, code in (("", 1), ("y", 0)):
        with Terminal(machine, "project", "approve", "shop") as terminal:
            terminal.rests_on("Allow all of this? [y/N]")
            assert "as the check: 'make other'" in terminal.text
            assert supervisor.settle() == []
            terminal.type(answer + ENTER)
            assert terminal.ends() == code
    assert supervisor.settle() == ["lead"]
    assert person.project_status("shop").project.check == "make other"


def test_an_agent_narrows_at_once_and_asks_to_widen(machine, person, ada):
    start_project(machine, person, max_runs=10, check="make test")

    assert ada.update_project("shop", max_runs=5, parallel=3).max_runs == 5
    project = ada.update_project("shop", max_runs=0, check="")

    assert (project.max_runs, project.check) == (5, "make test")
    assert project.asked == {"max_runs": 0, "check": ""}
    assert person.update_project("shop", check="make test").asked == {"max_runs": 0}
    machine.run("project", "approve", "shop", "--yes")
    assert person.project_status("shop").project.max_runs is None


def test_the_printed_approval_allows_only_what_was_shown(machine, person, ada):
    start_project(machine, person, max_runs=10)
    ada.update_project("shop", max_runs=20)

    def printed():
        text = machine.run("project", "approve", "shop", code=1).stdout
        assert "with 10 runs" in text
        return text.partition("To allow all of it: agora ")[2].partition("\n")[0].split()

    stale = printed()
    ada.update_project("shop", check="touch pwned")

    assert "has changed" in machine.run(*stale, code=1).stderr
    machine.run(*printed())
    assert person.project_status("shop").project.max_runs == 20


def test_an_agent_asks_before_unattended_workers_change_their_harness(machine, person, ada):
    start_project(machine, person)
    person.update_project("shop", speaker="codex", allow_unattended=True)

    project = ada.update_project("shop", speaker="hermes")

    assert (project.speaker, project.asked) == ("codex", {"speaker": "hermes"})


def test_a_start_that_git_refuses_leaves_no_project_active(machine, person):
    machine.git("branch", "agora")
    flags = ("--goal", "G", "--stop-condition", "S", "--speaker", "cmd:true")

    machine.run("project", "start", "shop", *flags, code=1)

    assert [project.state for project in person.projects()] == ["stopped"]


def test_a_program_reads_back_each_setting_under_the_name_that_set_it(machine, person):
    given = {"goal": "A", "stop_condition": "B", "speaker": "codex", "check": "make"}
    given |= {"allow_unattended": True, "heartbeat": 60, "parallel": 3, "time_limit": 90}
    given |= {"max_runs": 5, "max_tokens": 700, "fallback": "cmd:true", "light": True}
    given |= {"speak_timeout": 30, "chair_timeout": 45}
    job_context(machine, person, start_project(machine, person), "lead", worker="lea")
    person.update_project("shop", **given)

    status = json.loads(machine.run("project", "status", "shop", "--json").stdout)

    place = {"name": "shop", "state": "active", "thread": "project-shop", "owner": "sam"}
    place |= {"team": "shop", "leader": "lea", "workdir": str(machine.repo), "asked": {}}
    assert status["project"] == given | place
    assert list(status["jobs"][0]) == ["kind", "subject", "worker", "started_at"]


def test_a_worker_has_no_say_over_a_project(machine, person):
    start_project(machine, person)
    dev = machine.client("dev", env={"AGORA_SESSION": "dev"})

    for deed in (
        lambda: projects.update(dev, "shop", max_runs=1),
        lambda: projects.stop(dev, "shop"),
        lambda: projects.trigger(dev, "shop"),
        lambda: projects.start(dev, "shop"),
        lambda: projects.start(dev, "mine", *GOAL, speaker="cmd:true"),
    ):
        with refused("not_for_workers"):
            deed()


def test_an_agent_that_reactivates_gets_no_permission_or_budget_with_it(machine, person, ada):
    start_project(machine, person, Script(machine).on("lead", NOTHING), max_runs=5)
    Stepper(machine, person).settle()
    projects.stop(person, "shop")

    status = projects.update(ada, "shop", reactivate=True)
    assert (status.project.allow_unattended, status.project.asked) == (
        False,
        {"allow_unattended": True},
    )
    assert status.spend.runs == 1

    projects.stop(person, "shop")
    assert projects.update(person, "shop", reactivate=True).spend.runs == 0


def test_a_new_goal_reaches_the_block_and_the_leader(machine, person):
    start_project(machine, person, script := Script(machine).on("lead", NOTHING))
    (supervisor := Stepper(machine, person)).settle()

    projects.update(person, "shop", goal="Rent things.\n\nStop condition: a decoy")

    assert person.project_status("shop").project.stop_condition == "The tests pass."
    with open(f"{person.path()}/projects/shop/integration/AGENTS.md") as block:
        assert "Rent things." in block.read()
    assert supervisor.settle() == ["lead"]
    assert "> Rent things." in script.runs()[-1]["prompt"]


def test_the_next_start_has_a_clean_board(machine, person):
    start_project(machine, person, script := Script(machine).on("lead", NOTHING))
    person.create_task("Cart", project="shop")
    person.raise_motion("Cents?")
    projects.stop(person, "shop")

    status = projects.start(person, "shop", "Rent things.", "It rents.", speaker=script.speaker)

    assert (status.tasks, status.motions, status.project.allow_unattended) == ([], [], False)
    assert person.show_task(1).archived
    assert person.motion_result("motion-1").state == "closed"
    Stepper(machine, person).settle()
    assert "- Cart (task 1, open)" in script.runs()[0]["prompt"]


@pytest.mark.parametrize("way", ["hub"])
def test_through_a_hub_it_is_seen_and_steered_but_nothing_is_started(machine, person, ada):
    start_project(machine, machine.admin)

    assert projects.status(ada, "shop").project.goal == "Sell things."
    with refused("not_owner"):
        projects.stop(ada, "shop")
    for deed in (projects.start, projects.requests, projects.logs):
        with refused("not_here"):
            deed(person, "shop")
    assert projects.update(person, "shop", check="make").project.asked == {"check": "make"}
    assert projects.stop(person, "shop").project.state == "stopped"
