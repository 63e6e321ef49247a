"""Agora's git hooks, under the real tools that write git's hooks anew."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from agora.client.git_hooks import GUARD, Hook

from support import bodies, tool_folder

pytestmark = pytest.mark.slow

OWN = 'echo ran >> "$HOME/ran"'
PRE_COMMIT = {"id": "own", "name": "own", "entry": f"sh -c '{OWN}'", "language": "system"}
FILES = {
    "husky": {".husky/pre-commit": f"{OWN}\n"},
    "pre-commit install": {
        ".pre-commit-config.yaml": json.dumps({"repos": [{"repo": "local", "hooks": [PRE_COMMIT]}]})
    },
    "lefthook install -f": {"lefthook.yml": f"pre-commit:\n  jobs:\n  - run: {OWN}\n"},
    "simple-git-hooks": {
        "package.json": "{}",
        ".simple-git-hooks.json": json.dumps({"pre-commit": OWN}),
    },
}


@pytest.fixture(autouse=True)
def held(machine, ada, bo):
    tools, node = tool_folder("hook-managers"), Path(shutil.which("node")).parent
    machine.env["PATH"] += f":{tools}/bin:{tools}/node_modules/.bin:{node}"
    ada.claim("README.md")


def generate(machine, command, cwd=None):
    subprocess.run(command.split(), cwd=cwd or machine.repo, env=machine.env, check=True)


def adopt(machine, command):
    machine.commit(FILES[command])
    generate(machine, command)


def change_readme(machine, cwd=None, **env):
    with ((cwd or machine.repo) / "README.md").open("a") as file:
        file.write("More.\n")
    return machine.git("commit", "-m", "Mine", "README.md", cwd=cwd, check=False, **env)


def guarded(machine, cwd=None):
    done = change_readme(machine, cwd, AGORA_SESSION="bo")
    machine.git("checkout", "-q", "HEAD", "README.md", cwd=cwd)
    return done.returncode != 0 and "ada holds README.md" in done.stdout + done.stderr


def status(machine, cwd=None):
    return machine.git("status", "--porcelain", cwd=cwd).stdout.splitlines()


def assert_once_and_beside_their_own(machine, ada):
    (machine.home / "ran").unlink(missing_ok=True)
    assert change_readme(machine, AGORA_SESSION="bo", AGORA_COMMIT_ANYWAY="Now.").returncode == 0
    assert bodies(ada.inbox()) == ["bo bypassed the guard to commit README.md: Now."]
    assert (machine.home / "ran").read_text() == "ran\n"


def assert_harmless_in_a_clone(machine, command):
    machine.git("clone", "-q", machine.repo, mate := machine.root / "mate")
    generate(machine, command, mate)
    assert change_readme(machine, mate, AGORA_SESSION="bo").returncode == 0
    machine.git("worktree", "add", "-q", machine.root / "mates-other", cwd=mate)


@pytest.mark.parametrize("command", ["husky", "pre-commit install"])
@pytest.mark.parametrize(
    ("install", "remove"),
    [("guard install", "guard uninstall"), ("setup --harness claude", "setup --remove")],
)
def test_the_guard_outlasts_the_tool_and_can_be_removed(machine, ada, command, install, remove):
    adopt(machine, command)
    earlier = machine.worktree("earlier")
    machine.run(*install.split())

    generate(machine, command)

    later = machine.worktree("later")
    machine.git("worktree", "add", "-q", last := machine.root / "last", cwd=later)
    for worktree in (earlier, later, last):
        assert (guarded(machine, worktree), status(machine, worktree)) == (True, [])
        assert (worktree / ".mcp.json").exists() == install.startswith("setup")
    assert guarded(machine)
    assert_once_and_beside_their_own(machine, ada)
    machine.run("doctor")

    machine.run(*remove.split())
    assert status(machine) == []
    assert not (later / ".husky/_").exists()
    assert not [f for f in (machine.repo / ".git/hooks").iterdir() if b"agora-" in f.read_bytes()]
    assert not guarded(machine)


def test_with_husky_a_worktree_needs_the_commit_and_doctor_says_so(machine):
    adopt(machine, "husky")
    assert (
        "Commit .husky/post-checkout, .husky/pre-commit" in machine.run("guard", "install").stderr
    )
    side = machine.worktree("side")

    generate(machine, "husky", side)

    report = machine.run("doctor", code=1).stdout
    assert f"{side}/.husky/pre-commit, so the commit guard does not run" in report
    machine.commit({})
    machine.git("merge", "main", cwd=side)
    assert guarded(machine, side)
    assert "Commit" not in machine.run("doctor").stdout
    assert_harmless_in_a_clone(machine, "husky")


def test_removing_setup_keeps_the_lines_that_a_teammate_committed(machine):
    adopt(machine, "husky")
    machine.run("setup", "--harness", "claude")
    machine.commit({})
    machine.git("clone", "-q", machine.repo, mate := machine.root / "mate")
    generate(machine, "husky", mate)

    machine.run("setup", "--harness", "claude", cwd=mate)
    machine.run("setup", "--remove", cwd=mate)

    assert status(machine, mate) == []


@pytest.mark.parametrize(
    ("command", "hook"),
    [("husky", ".husky/_/pre-commit"), ("pre-commit install", ".git/hooks/pre-commit")],
)
def test_a_guard_of_the_first_release_holds_and_is_moved(machine, ada, command, hook):
    adopt(machine, command)
    machine.run("guard", "install")
    script = (machine.repo / ".git/agora-guard").read_text().partition("\n")[2]
    machine.run("guard", "uninstall")
    machine.write({".git/agora-guard": script})
    Hook(machine.repo / hook, GUARD.block).install()
    assert guarded(machine)

    machine.run("guard", "install")

    assert_once_and_beside_their_own(machine, ada)
    generate(machine, command)
    assert guarded(machine)


@pytest.mark.parametrize("command", FILES)
def test_a_tool_that_comes_later_is_noticed_unless_it_keeps_the_guard(machine, command):
    machine.run("setup", "--harness", "claude")

    adopt(machine, command)

    kept = command == "pre-commit install"
    assert guarded(machine) == kept
    report = machine.run("doctor", code=0 if kept else 1).stdout
    assert ("so the commit guard does not run" in report) != kept
    gone = command in ("husky", "simple-git-hooks")
    assert ("so the post-checkout hook does not run" in report) == gone

    machine.run("setup", "--harness", "claude")
    assert guarded(machine)
    machine.run("doctor")
    machine.run("setup", "--remove")
    assert not [f for f in (machine.repo / ".git/hooks").iterdir() if b"agora-" in f.read_bytes()]


def advised(machine):
    steps = machine.run("setup", "--harness", "claude", "--json").json["steps"]
    return [step.partition("\n")[2] for step in steps if step.startswith("git: ")]


def assert_the_advice_holds(machine, ada, command):
    generate(machine, command)
    assert advised(machine) == []
    later = machine.worktree("later")
    assert (guarded(machine), guarded(machine, later)) == (True, True)
    assert (later / ".mcp.json").exists()
    assert_once_and_beside_their_own(machine, ada)
    machine.run("doctor")
    assert_harmless_in_a_clone(machine, command)


def test_the_lines_for_lefthooks_settings_hold(machine, ada):
    own = f"    own:\n      run: {OWN}\n"
    machine.commit(
        {"lefthook.yml": f"pre-commit:\n  commands:\n{own}post-checkout:\n  commands:\n"}
    )
    generate(machine, "lefthook install")
    guard, links = advised(machine)
    assert guarded(machine)

    machine.commit({"lefthook.yml": f"{guard}\n{own}{links}\n"})

    assert_the_advice_holds(machine, ada, "lefthook install -f")


def test_the_lines_for_simple_git_hooks_settings_hold(machine, ada):
    adopt(machine, "simple-git-hooks")
    guard, links = map(json.loads, advised(machine))
    assert guarded(machine)

    settings = {"pre-commit": guard + OWN, "post-checkout": links}
    machine.commit({".simple-git-hooks.json": json.dumps(settings)})

    assert_the_advice_holds(machine, ada, "simple-git-hooks")
