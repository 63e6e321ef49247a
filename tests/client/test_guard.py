"""The guard, before real commits."""

import os
import sys
import unicodedata
from pathlib import Path

import pytest

from support import bodies

pytestmark = pytest.mark.scenario

FAILING_SHELL = '#!/usr/bin/env bash\nbasename "$0" > "$HOME/ran"\nexit 1'
FAILING_PYTHON = f"#!{sys.executable}\nimport os\nopen(os.path.expanduser('~/ran'), 'w')\nexit(1)\n"


@pytest.fixture
def guarded(machine, ada, bo):
    """A worktree of bo's, made after the guard went in. ada holds a.py and docs/año 1.md."""
    machine.commit({"a.py": "a\n", "b.py": "b\n", "docs/año 1.md": "uno\n"})
    machine.run("guard", "install")
    ada.claim(["a.py", "docs/año 1.md"], "Tidying")
    return machine.worktree("other")


def commit(machine, folder, *words, seat="bo", **env):
    env |= {"AGORA_SESSION": seat} if seat else {}
    return machine.git("commit", "-m", "A change", *words, cwd=folder, check=False, **env)


def test_guard_exits_1_only_for_another_seats_path(machine, guarded):
    machine.run("guard", "a.py", AGORA_SESSION="ada")
    machine.run("guard", "b.py", AGORA_SESSION="bo")

    assert "ada holds a.py" in machine.run("guard", "b.py", "a.py", code=1).stderr


@pytest.mark.parametrize(
    "change",
    [
        ("rm", "a.py"),
        ("mv", "a.py", "c.py"),
        ("mv", "docs/año 1.md", "docs/two.md"),
        ("mv", "-f", "b.py", "a.py"),
    ],
)
def test_a_deletion_or_a_rename_is_caught(machine, guarded, change):
    machine.git(*change, cwd=guarded)

    done = commit(machine, guarded)

    held = next(path for path in change if path in ("a.py", "docs/año 1.md"))
    assert (done.returncode, f"ada holds {held}" in done.stderr) == (1, True)


def test_an_edit_is_caught_however_it_is_staged(machine, guarded):
    machine.write({"a.py": "mine\n", "b.py": "mine\n"}, guarded)

    assert commit(machine, guarded, "-a").returncode == 1
    assert commit(machine, guarded / "docs", "../a.py").returncode == 1
    assert commit(machine, guarded, "-a", seat="stranger").returncode == 1
    assert commit(machine, guarded, "b.py").returncode == 0
    assert commit(machine, guarded, "-a", seat="ada").returncode == 0


def test_a_decomposed_name_is_the_same_name_and_a_star_is_no_glob(machine, guarded):
    machine.write({"*.py": "", os.fsdecode(b"caf\xe9"): ""}, guarded)
    machine.git("add", "-A", cwd=guarded)
    assert commit(machine, guarded, "-q").stderr == ""

    machine.write({unicodedata.normalize("NFD", "docs/año 1.md"): "dos\n"}, guarded)
    machine.git("add", "-A", cwd=guarded)
    assert "ada holds docs/año 1.md" in commit(machine, guarded).stderr


def test_the_person_is_only_warned(machine, guarded, person):
    for text, env in (("from an editor", {}), ("by handle", {"AGORA_HANDLE": "sam"})):
        machine.write({"a.py": text}, guarded)

        done = commit(machine, guarded, "-a", seat=None, **env)

        assert (done.returncode, "warning: ada holds a.py" in done.stderr) == (0, True)


def test_a_merge_passes(machine, guarded):
    machine.write({"a.py": "ada's\n"})
    commit(machine, machine.repo, "-a", seat="ada")
    machine.git("merge", "--no-ff", "--no-commit", "main", cwd=guarded)

    assert commit(machine, guarded).returncode == 0


@pytest.mark.slow
def test_a_kicked_seat_cannot_commit_anothers_file(machine, guarded, person, bo):
    person.kick("bo", "Noise")
    machine.write({"a.py": "mine\n", "b.py": "mine\n"}, guarded)

    assert "you are blocked" in commit(machine, guarded, "a.py").stderr
    assert commit(machine, guarded, "a.py", AGORA_COMMIT_ANYWAY="Please.").returncode == 1
    assert commit(machine, guarded, "b.py").returncode == 0


def test_the_way_round_is_shown_and_recorded(machine, guarded, ada):
    machine.write({"a.py": "mine\n"}, guarded)
    assert "AGORA_COMMIT_ANYWAY" in commit(machine, guarded, "-a").stderr

    assert commit(machine, guarded, "-a", AGORA_COMMIT_ANYWAY="The build is down.").returncode == 0

    assert bodies(ada.inbox()) == ["bo bypassed the guard to commit a.py: The build is down."]


@pytest.mark.parametrize("lost", ["the record", "agora"])
@pytest.mark.sqlite
def test_if_it_cannot_check_it_says_so_and_lets_the_commit_through(machine, guarded, ada, bo, lost):
    if lost == "agora":
        script = machine.repo / ".git/agora-guard"
        script.write_text(script.read_text().replace("from agora", "from gone"))
    else:
        ada.close(), bo.close()
        Path(ada.path(), "record.db").write_bytes(b"not a database" * 1000)
    machine.write({"a.py": "mine\n"}, guarded)

    done = commit(machine, guarded, "-a")

    assert (done.returncode, "goes through unchecked" in done.stderr) == (0, True)


@pytest.mark.parametrize("hooks_path", [None, ".githooks"])
@pytest.mark.parametrize("kind", ["shell", "python", "link"])
@pytest.mark.slow
def test_an_existing_hook_still_runs_and_comes_back_as_it_was(machine, ada, kind, hooks_path):
    folder = machine.repo / (hooks_path or ".git/hooks")
    folder.mkdir(exist_ok=True)
    if hooks_path:
        machine.git("config", "core.hooksPath", hooks_path)
    real = machine.root / "check" if kind == "link" else folder / "pre-commit"
    real.write_text(FAILING_PYTHON if kind == "python" else FAILING_SHELL)
    real.chmod(0o750)
    if kind == "link":
        (folder / "pre-commit").symlink_to(real)

    def state():
        return {f.name: (f.read_bytes(), f.lstat().st_mode) for f in folder.iterdir()}

    before = state()
    machine.run("guard", "install")
    installed = state()
    machine.run("guard", "install")
    assert state() == installed
    assert sys.prefix.encode() not in installed["pre-commit"][0]

    machine.write({"README.md": "changed"})
    assert commit(machine, machine.repo, "-a").returncode == 1
    assert (machine.home / "ran").exists()
    assert kind != "shell" or (machine.home / "ran").read_text() == "pre-commit\n"
    ada.claim("README.md")
    assert "ada holds" in commit(machine, machine.repo, "-a").stderr

    machine.run("guard", "uninstall")
    assert state() == before


@pytest.mark.slow
def test_uninstall_leaves_nothing_behind(machine, guarded):
    machine.run("guard", "uninstall", cwd=guarded)

    assert not (machine.repo / ".git/hooks/pre-commit").exists()
    assert not list((machine.repo / ".git").glob("agora*"))


@pytest.mark.parametrize("spoil", [Path.unlink, lambda hook: hook.chmod(0o644)])
@pytest.mark.sqlite
def test_doctor_fails_when_the_guard_has_gone_and_its_fix_brings_it_back(machine, guarded, spoil):
    spoil(machine.repo / ".git/hooks/pre-commit")

    [fault] = [check for check in machine.client().doctor() if not check.ok]

    assert ".git/hooks/pre-commit, so the commit guard does not run" in fault.found
    machine.run(*fault.fix.split()[1:])
    machine.write({"a.py": "mine\n"}, guarded)
    assert "ada holds a.py" in commit(machine, guarded, "-a").stderr
