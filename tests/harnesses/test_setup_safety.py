"""Setup hides no file of the person's from git, and keeps out of submodules."""

import json
import shutil

import pytest

from agora.git.layout import Layout
from agora.harnesses.harness import load_all
from agora.harnesses.setup import exclusions, run

FILES = sorted({str(file.path) for harness in load_all() for file in harness.files()})
MINE = '{"mcpServers": {"my-db": {"command": "db-tool"}}}\n'
SKILL = ".agents/skills/agora/SKILL.md"


def untracked(machine, cwd=None):
    return machine.git("ls-files", "--others", "--exclude-standard", cwd=cwd).stdout.splitlines()


def pull_a_teammates(machine, name):
    machine.git("clone", "-q", machine.repo, mate := machine.root / "mate")
    machine.commit({name: "{}\n"}, cwd=mate)
    return machine.git("pull", "--ff-only", mate, "main", check=False)


def set_up_as_the_first_release_did(machine, monkeypatch, harness):
    """It excluded every untracked file that it used, and did not know of submodules."""
    monkeypatch.setattr(exclusions, "_is_theirs", lambda *_: False)
    monkeypatch.setattr(Layout, "submodule", lambda *_: None)
    run.setup(machine.client(), harnesses=[harness])


def test_a_pull_does_not_overwrite_the_persons_own_settings(machine):
    machine.write({".mcp.json": MINE})

    out = machine.run("setup", "--harness", "claude").stdout

    assert "git is not told to ignore .mcp.json" in out
    assert "would be overwritten" in pull_a_teammates(machine, ".mcp.json").stderr
    machine.run("setup", "--remove")
    assert (machine.repo / ".mcp.json").read_text() == MINE


@pytest.mark.parametrize("where", ["main", "side"])
def test_no_file_of_any_harness_that_was_there_first_is_hidden(machine, where):
    side = machine.worktree("side")
    folder = side if where == "side" else machine.repo
    machine.write({name: "{}" if name.endswith(".json") else "# Mine.\n" for name in FILES}, folder)

    machine.run("setup", "--harness", "all")

    assert untracked(machine, folder) == FILES


def test_a_file_that_cannot_be_merged_or_lies_beside_a_skill_is_not_hidden(machine):
    files = {".agents/skills/agora/notes.md": "Mine.\n", ".codex/config.toml": "broken ="}
    machine.write(files)

    machine.run("setup", "--harness", "codex", code=1)

    assert set(files) <= set(untracked(machine))


@pytest.mark.slow
def test_worktrees_get_a_link_to_the_persons_file_only_once_they_ignore_it(machine):
    machine.write({".mcp.json": MINE})
    earlier = machine.worktree("earlier")

    assert "other worktrees get no link" in machine.run("setup", "--harness", "claude").stdout

    later = machine.worktree("later")
    assert untracked(machine, earlier) == untracked(machine, later) == []
    assert "conflict |" not in machine.run("radar").stdout
    assert "other worktrees lack .mcp.json" in machine.run("doctor", code=1).stdout

    with (machine.repo / ".git/info/exclude").open("a") as exclude:
        exclude.write("/.mcp.json\n")
    assert "told to ignore" not in machine.run("setup", "--harness", "claude").stdout
    for worktree in (earlier, later, machine.worktree("last")):
        assert (worktree / ".mcp.json").samefile(machine.repo / ".mcp.json")
    machine.run("doctor")


def test_what_the_first_release_hid_is_shown_again(machine, monkeypatch):
    machine.write({".mcp.json": MINE, ".git/info/exclude": "/mine\n", "mine": ""})
    set_up_as_the_first_release_did(machine, monkeypatch, "claude")
    assert untracked(machine) == []
    assert "git ignores .mcp.json, so a pull" in machine.run("doctor", code=1).stdout

    machine.run("setup", "--harness", "claude")

    assert untracked(machine) == [".mcp.json"]
    machine.run("doctor")


def test_a_file_of_setups_becomes_the_persons_once_they_add_to_it(machine):
    machine.run("setup", "--harness", "claude")
    path = machine.repo / ".mcp.json"
    settings = json.loads(path.read_text())
    path.write_text(json.dumps(settings))  # only its layout differs
    machine.run("doctor")

    settings["mcpServers"]["my-db"] = {"command": "db-tool"}
    path.write_text(json.dumps(settings))
    assert "git ignores .mcp.json, so a pull" in machine.run("doctor", code=1).stdout
    machine.run("setup", "--harness", "claude")

    assert untracked(machine) == [".mcp.json"]
    assert "would be overwritten" in pull_a_teammates(machine, ".mcp.json").stderr


def add_submodule(machine, path, cwd=None):
    machine.git("config", "--global", "protocol.file.allow", "always")
    machine.git("submodule", "-q", "add", machine.new_repo("shared"), path, cwd=cwd)
    machine.commit({}, cwd=cwd)


def check_out(machine, worktree, path):
    """Git refuses this if anything lies in the folder."""
    machine.git("submodule", "-q", "update", "--init", cwd=worktree)
    return sorted(file.name for file in (worktree / path).iterdir())


@pytest.mark.parametrize(
    ("path", "harness", "code"),
    [
        (".agents", "codex", 0),
        (".claude", "claude", 1),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                (".agents/skills", "gemini", 0),
                (".agents/skills/agora", "pi", 0),
                (".claude/skills", "claude", 0),
                (".codex", "codex", 1),
                (".cursor/rules", "cursor", 1),
                (".gemini", "gemini", 1),
                (".opencode", "opencode", 1),
                (".pi", "pi", 1),
            ]
        ),
    ],
)
def test_a_submodule_is_left_alone_in_every_worktree(machine, path, harness, code):
    add_submodule(machine, path)
    earlier = machine.worktree("earlier")

    done = machine.run("setup", "--harness", harness, "--trust", code=code)

    said = done.stderr if code else done.stdout
    assert str(machine.repo / path) in said
    assert ".git/agora-skipped" in said
    for worktree in (machine.repo, earlier, machine.worktree("later")):
        assert check_out(machine, worktree, path) == [".git", "README.md"]


@pytest.mark.slow
def test_setup_is_content_once_the_submodule_has_what_was_skipped(machine):
    add_submodule(machine, ".claude")
    machine.run("setup", "--harness", "claude", code=1)
    assert "lies in the submodule" in machine.run("doctor", code=1).stdout

    inner, skipped = machine.repo / ".claude", machine.repo / ".git/agora-skipped"
    shutil.copytree(skipped / ".claude", inner, dirs_exist_ok=True)
    machine.commit({}, cwd=inner)

    assert "submodule" not in machine.run("setup", "--harness", "claude").stdout
    assert not skipped.exists()
    machine.run("doctor")
    machine.run("setup", "--remove")
    assert machine.git("status", "--porcelain", cwd=inner).stdout == ""


def test_a_link_does_not_lead_setup_into_a_submodule(machine):
    (machine.repo / ".agents").symlink_to("vendor/shared")
    add_submodule(machine, "vendor/shared")

    assert "is a submodule" in machine.run("setup", "--harness", "codex").stdout

    assert check_out(machine, machine.repo, "vendor/shared") == [".git", "README.md"]


@pytest.mark.parametrize("path", [".agents", "our skills"])
def test_a_submodule_that_only_another_branch_has_is_left_alone(machine, path):
    side = machine.worktree("side")
    if path != ".agents":
        (side / ".agents").symlink_to(path)
    add_submodule(machine, path, cwd=side)

    assert f"{side / path} is a submodule" in machine.run("setup", "--harness", "codex").stdout
    later = machine.root / "later"
    said = machine.git("worktree", "add", "--detach", later, "side").stderr

    assert ".agents/skills/agora lies in a submodule" in said
    assert (later / ".codex/config.toml").exists()
    for worktree in (side, later):
        assert check_out(machine, worktree, path) == [".git", "README.md"]


@pytest.mark.parametrize("committed", [False, True])
def test_what_the_first_release_put_into_a_submodule_is_taken_out(machine, monkeypatch, committed):
    add_submodule(machine, ".agents")
    side = machine.worktree("side")
    set_up_as_the_first_release_did(machine, monkeypatch, "codex")
    assert (side / SKILL).exists()
    if committed:
        machine.commit({}, cwd=machine.repo / ".agents")

    machine.run("setup", "--harness", "codex")

    assert (machine.repo / SKILL).exists() == committed
    assert machine.git("status", "--porcelain", cwd=machine.repo / ".agents").stdout == ""
    assert machine.git("status", "--porcelain", cwd=side).stdout == ""
    assert check_out(machine, side, ".agents") == [".git", "README.md"]


def test_hooks_in_a_submodule_are_left_alone(machine):
    add_submodule(machine, ".husky")
    machine.git("config", "core.hooksPath", ".husky/_")

    assert "is a submodule, so add" in machine.run("setup", "--harness", "claude").stdout
    assert "is a submodule, so add" in machine.run("guard", "install").stderr

    assert check_out(machine, machine.repo, ".husky") == [".git", "README.md"]
