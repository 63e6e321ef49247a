"""A `--workdir` that is missing or empty becomes a repository."""

import shutil

import pytest

from agora.team import projects

from support import refused
from support.mcp_client import serving
from support.projects import Script
from support.supervisor import APPROVE, adds

GOAL = {"goal": "Add a till.", "stop_condition": "It rings.", "speaker": "cmd:true"}


@pytest.fixture(autouse=True)
def no_identity(machine):
    (machine.home / ".gitconfig").unlink()


@pytest.fixture
def unsupervised(monkeypatch):
    monkeypatch.setattr(projects.project_processes, "detach", lambda *_: None)


@pytest.fixture
def anyio_backend():
    return "asyncio"


def files(machine):
    return {path for path in machine.root.rglob("*") if not path.name.endswith(("-wal", "-shm"))}


@pytest.mark.slow
@pytest.mark.parametrize("start_in", ["home", "repo"])
def test_a_team_works_in_a_new_folder_to_the_end_and_its_work_lands(machine, start_in):
    script = Script(machine).on("work", adds("till.py")).on("review", APPROVE)
    folder = machine.root / "new/café shop"
    words = ("--goal", "Add a till.", "--stop-condition", "It rings.", "--speaker", script.speaker)
    words += ("--workdir", "../new/café shop", "--check", "test -f till.py", "--light")
    words += ("--allow-unattended", "--foreground")

    for _ in ("first", "after it was deleted"):
        shutil.rmtree(folder, ignore_errors=True)
        done = machine.run("project", "start", "till", *words, cwd=getattr(machine, start_in))

        assert "is now a git repository" in done.stderr
        assert (f"cd '{folder}' && agora land" in done.stdout) == (start_in == "repo")
        assert "till is completed" in machine.run("project", "status", "till", cwd=folder).stdout
        machine.run("land", "till", cwd=folder, AGORA_HANDLE="sam")
        assert (folder / "till.py").exists()
        assert machine.git("status", "-sb", cwd=folder).stdout == "## main\n"


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize("exists", [False, True])
def test_it_is_a_repository_of_its_own_in_the_callers_square(
    machine, person, unsupervised, inside, exists
):
    folder = (machine.repo if inside else machine.root) / "app"
    if exists:
        folder.mkdir()
    machine.git("config", "--global", "init.defaultBranch", "trunk")

    project = person.start_project("app", workdir=str(folder), **GOAL).project

    assert (project.workdir, project.check) == (str(folder), "")
    assert machine.git("log", "--format=%s", "trunk", cwd=folder).stdout == "Start the repository\n"
    assert machine.git("branch", "--list", "agora/*").stdout == ""
    assert machine.client(cwd=folder).path() == person.path()
    assert (f"inside {machine.repo}" in person.warned[0]) == inside
    assert "no check" in person.warned[1]


def test_a_folder_that_a_repository_tracks_stays_a_part_of_it(machine, person, unsupervised):
    head = machine.git("rev-parse", "HEAD").stdout.strip()
    machine.git("update-index", "--add", "--cacheinfo", f"160000,{head},vendor")
    (machine.repo / "vendor").mkdir()

    assert person.start_project("a", workdir="vendor", **GOAL).project.workdir == str(machine.repo)
    assert not list((machine.repo / "vendor").iterdir())


@pytest.mark.parametrize("start_in", ["home", "repo"])
def test_a_refused_start_leaves_no_file_behind(machine, person, start_in):
    machine.write({"full/notes.txt": "Mine.\n"}, cwd=machine.root)
    (machine.root / "empty").mkdir()
    caller = machine.client(terminal=True, cwd=getattr(machine, start_in))
    before = files(machine)

    for code, workdir, given in (
        ("no_goal", "a/b", {"goal": None}),
        ("no_such_team", "a/b", {"team": "core"}),
        ("bad_limit", "empty", {"parallel": 0}),
        ("check_cannot_run", "a/b", {"check": "./check.sh"}),
        ("no_repository", "full", {}),
        ("no_repository", "full/notes.txt", {}),
        ("no_repository", "full/notes.txt/app", {}),
    ):
        with refused(code):
            caller.start_project("app", workdir=f"../{workdir}", **GOAL | given)

        assert files(machine) == before, (code, workdir)


def test_an_active_project_keeps_its_folder(machine, person, unsupervised):
    person.start_project("shop", **GOAL)

    with refused("already_running"):
        person.start_project("shop", workdir="../other")

    assert not (machine.root / "other").exists()


@pytest.mark.anyio
async def test_a_session_outside_any_repository_goes_on_in_the_new_square(machine, unsupervised):
    async with serving(machine, "team", cwd=machine.home) as tools:
        await tools.start_project(name="app", workdir="~/app", **GOAL)

        assert "app is active" in await tools.project_status(name="app")
