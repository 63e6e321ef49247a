"""Being told that the trunk has changed a file since the worktree forked."""

import shutil
import subprocess
import time

import pytest

from agora.known_harnesses import HARNESSES

from support import AGORA, Sandbox
from support.hook_sessions import EDITS, Session


@pytest.fixture
def folder(machine):
    """A worktree that forked before main changed src/a.py."""
    machine.commit({"src/a.py": "a\n", "b.py": "b\n"})
    folder = machine.worktree("work")
    machine.commit({"src/a.py": "a, on main\n"})
    return folder


@pytest.fixture
def bo(machine, folder):
    return machine.agent("bo", cwd=folder)


def told(client, path):
    client.warned.clear()
    client.claim(path)
    return "".join(client.warned)


def fake_git(machine, script):
    """A PATH whose git runs this first."""
    git = machine.root / "fake/git"
    machine.write({git: f'#!/bin/sh\n{script}\nexec {shutil.which("git")} "$@"\n'})
    git.chmod(0o755)
    return f"{git.parent}:{machine.env['PATH']}"


@pytest.mark.scenario
def test_claim_and_why_say_it_until_the_worktree_has_synced(machine, folder, bo):
    for path in ("src/a.py", "src/", "**/a.*"):
        assert told(bo, path).startswith("main has changed src/a.py since this worktree forked.")
    assert told(bo, "b.py") == ""
    assert machine.run("why", "src/a.py", cwd=folder).stderr.endswith(": agora sync\n")
    machine.commit({"b.py": "b, on main\n"})
    assert "b.py" in told(bo, "b.py")

    bo.sync()

    assert told(bo, ".") == ""


def test_the_branchs_own_squashed_work_is_not_news(machine, folder, bo):
    machine.commit({"b.py": "b, mine\n", "new.py": ""}, folder)
    machine.git("merge", "--squash", "work")
    machine.git("commit", "-m", "Squashed")
    machine.commit({"b.py": "b, mine again\n"}, folder)
    assert told(bo, ["b.py", "new.py"]) == ""

    machine.commit({"b.py": "b, theirs\n"})

    assert "has changed b.py since" in told(bo, ["b.py", "new.py"])


def test_the_approved_trunk_counts_and_a_missing_one_is_passed_over(machine, folder, bo):
    machine.commit({"b.py": "b, on develop\n"}, machine.worktree("develop"))
    assert told(bo, "b.py") == ""

    machine.trust(trunk="develop")
    assert told(bo, "b.py").startswith("develop has changed b.py")

    machine.git("branch", "-m", "develop", "gone")
    assert told(bo, "b.py") == ""


def test_a_fetched_trunk_counts(machine):
    machine.git("clone", "-q", machine.repo, clone := machine.root / "clone")
    machine.git("switch", "-c", "work", cwd=clone)
    bo = machine.agent("bo", cwd=clone)
    assert told(bo, "README.md") == ""

    machine.commit({"README.md": "Newer.\n"})
    machine.git("fetch", cwd=clone)

    assert told(bo, "README.md").startswith("origin/main has changed README.md")


@pytest.mark.slow
def test_git_starts_only_after_a_ref_has_moved(machine, folder, bo):
    log = machine.root / "git.log"
    env = machine.env | {"PATH": fake_git(machine, f"touch {log}"), "AGORA_SESSION": "bo"}

    def starts_git(cwd):
        log.unlink(missing_ok=True)
        done = subprocess.run(
            [AGORA, "claim", "src/a.py"],
            cwd=cwd,
            env=env | {"PYTHONPROFILEIMPORTTIME": "1"},
            capture_output=True,
            text=True,
            check=True,
        )
        assert ("agora sync" in done.stderr) == (cwd == folder)
        assert (" subprocess\n" in done.stderr) == log.exists()
        return log.exists()

    assert [starts_git(cwd) for cwd in (machine.repo, folder, folder)] == [False, True, False]
    machine.git("pack-refs", "--all")
    assert not starts_git(folder)
    for moved in (machine.repo, folder):
        machine.commit({f"{moved.name}.py": ""}, moved)
        assert [starts_git(folder), starts_git(folder)] == [True, False]


@pytest.mark.slow
def test_nothing_is_said_in_the_middle_of_a_merge(machine, folder, bo):
    machine.commit({"src/a.py": "a, mine\n"}, folder)
    assert told(bo, "src/a.py")

    machine.git("merge", "main", cwd=folder, check=False)

    assert told(bo, "src/a.py") == ""


@pytest.mark.slow
def test_a_failing_git_does_not_stop_a_claim(machine, folder):
    done = machine.run("claim", "src/a.py", cwd=folder, PATH=fake_git(machine, "exit 128"))

    assert done.stdout == "You hold src/a.py for 2 h.\n"
    assert "git" not in done.stderr


def test_a_damaged_cache_is_replaced(machine, bo):
    told(bo, "src/a.py")
    (cache,) = (machine.home / ".agora/.remembered/behind").iterdir()

    for damage in ("{", "[]", '{"named": ""}'):
        cache.write_text(damage)
        assert told(bo, "src/a.py")


def test_refs_that_are_not_in_files_are_passed_over(machine, folder, bo):
    (machine.repo / ".git/worktrees/work/HEAD").write_text("ref: refs/heads/.invalid\n")

    assert told(bo, "src/a.py") == ""


def test_an_old_git_can_tell(machine, folder, old_git):
    done = machine.run("claim", "src/a.py", cwd=folder, PATH=f"{old_git}:{machine.env['PATH']}")

    assert "agora sync" in done.stderr


def test_a_read_only_git_folder_can_tell(machine, folder):
    sandbox = Sandbox(machine)
    sandbox.read_only(machine.repo / ".git")

    assert "agora sync" in sandbox.sh(f"cd {folder}; agora claim src/a.py")


def edit(session, path):
    """What the hooks before and after an edit tell the agent."""
    if session.harness == "codex":
        tool, arguments = "apply_patch", {"command": f"*** Update File: {path}\n"}
    else:
        tool, arguments = EDITS[session.harness][0], {EDITS[session.harness][1]: path}
    return session.context("PreToolUse", tool_name=tool, tool_input=arguments), session.context()


@pytest.mark.parametrize("harness", HARNESSES)
@pytest.mark.slow
def test_an_edit_is_told_once_for_each_commit_of_the_trunk(machine, folder, harness):
    machine.clock = time.time
    bo = Session(machine, harness, cwd=folder).named("bo")
    later = harness in ("codex", "gemini", "cursor")

    for text in ("again\n", "and again\n"):
        said = edit(bo, "src/a.py")
        assert "Agora: main has changed src/a.py" in said[later]
        assert "agora sync" not in said[not later]
        assert edit(bo, "src/a.py") == edit(bo, "b.py") == ("", "")
        machine.commit({"src/a.py": text})


@pytest.mark.scenario
def test_a_later_change_of_the_trunk_brings_a_new_briefing(machine, folder):
    machine.clock = time.time
    bo = Session(machine, "gemini", cwd=folder).named("bo")
    assert edit(bo, "b.py") == ("", "")

    machine.commit({"b.py": "b, on main\n"})

    assert "main has changed b.py" in edit(bo, "b.py")[1]


@pytest.mark.scenario
def test_an_edit_is_told_and_not_denied(machine, folder):
    machine.clock = time.time
    bo = Session(machine, cwd=folder).named("bo")

    reply = bo.fire("PreToolUse", tool_name="Write", tool_input={"file_path": "src/a.py"})

    assert reply["hookSpecificOutput"].keys() == {"hookEventName", "additionalContext"}
    assert edit(bo, "src/a.py")[0] == ""
