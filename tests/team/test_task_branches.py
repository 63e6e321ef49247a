"""A project's branches and worktrees, with real git."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from agora.team import branches, rule_files
from agora.team.branches import Branches
from agora.team.task_branch import TaskBranch

BLOCK = "# The project\n> Sell socks."


class Shop:
    def __init__(self, machine):
        self.machine = machine
        self.client = machine.client()
        self.project = SimpleNamespace(name="shop", workdir=str(machine.repo))

    def git(self, *words, **options):
        return self.machine.git(*words, **options).stdout.strip()

    def block(self, text=BLOCK):
        Branches(self.client, self.project).keep_block(text)

    def task(self, number, files=None):
        task = TaskBranch(self.client, self.project, number, "Socks")
        task.open("dev")
        task.path = Path(task.folder)
        if files:
            self.machine.write(files, task.path)
            task.collect("dev")
        return task

    def land(self, task):
        current = task.all.current()
        merged = task.all.merge(current, task.name, f"Merge\n\n{branches.TRAILER}: {task.name};")
        assert not merged.conflicts
        assert task.all.advance(task.all.commit_of(current), merged.commit)
        task.remove_worktree()
        task.remove_branch()

    def files(self, revision="agora/shop"):
        return self.git("ls-tree", "-r", "--name-only", revision).split("\n")

    def persons(self):
        """All of the person's checkout that could be touched."""
        repo = self.machine.repo
        files = {
            f: f.read_bytes() for f in repo.rglob("*") if f.is_file() and ".git" not in f.parts
        }
        inner = [(repo / ".git" / name).read_bytes() for name in ("HEAD", "index", "config")]
        return files, inner, self.git("rev-parse", "HEAD")


@pytest.fixture
def shop(machine):
    return Shop(machine)


def test_a_task_is_cut_from_all_that_is_merged_and_leaves_nothing_behind(shop, machine):
    machine.write({"README.md": "An edit.\n", "staged.txt": "Staged.\n", "loose.txt": "Loose.\n"})
    shop.git("add", "staged.txt")
    before = shop.persons()
    a, b = shop.task(1, {"lib.py": "a\n"}), shop.task(2, {"año 1.py": "b\n", "__pycache__/x": ""})
    assert "+b" in branches.diff(shop.client, shop.project, 2)

    shop.land(a)
    shop.land(b)

    assert sorted(os.listdir(shop.task(3).path)) == [".git", "README.md", "año 1.py", "lib.py"]
    assert Path(branches.start(shop.client, shop.project), "lib.py").read_text() == "a\n"
    assert not a.path.exists()
    assert shop.git("branch", "--list", "agora/*-task-[12]") == ""
    assert "año 1.py" in (patch := branches.diff(shop.client, shop.project, 2))
    assert "lib.py" not in patch
    assert shop.persons() == before


def test_a_tasks_diff_outlasts_the_projects_branch(shop):
    shop.land(shop.task(1, {"lib.py": "a\n"}))

    shop.git("merge", branch := f"agora/{shop.project.name}")
    shop.git("branch", "--delete", branch)

    assert "lib.py" in branches.diff(shop.client, shop.project, 1)


@pytest.mark.slow
def test_work_goes_on_while_the_person_has_the_integration_branch_checked_out(shop):
    first = shop.task(1, {"a.py": "a\n"})
    shop.git("switch", "agora/shop")
    before = shop.persons()

    shop.land(first)
    shop.land(shop.task(2, {"b.py": "b\n"}))

    assert shop.persons() == before
    assert branches.result_branch(shop.client, shop.project) == "agora/shop+ahead"
    shop.git("switch", "main")
    assert branches.result_branch(shop.client, shop.project) == "agora/shop"
    assert shop.files() == ["README.md", "a.py", "b.py"]


def test_a_commit_of_the_person_on_that_branch_is_not_overwritten(shop, machine):
    first = shop.task(1, {"a.py": "a\n"})
    shop.git("switch", "agora/shop")
    shop.land(first)
    machine.commit({"mine.py": "mine\n"})
    shop.git("switch", "main")

    assert "a.py" in shop.files(branches.result_branch(shop.client, shop.project))
    assert "mine.py" in shop.files()


def test_no_identity_hook_or_signing_program_is_needed_or_run(shop, machine):
    ran = machine.root / "ran"
    (hook := machine.root / "hook").write_text(f"#!/bin/sh\ntouch {ran}\nexit 1\n")
    hook.chmod(0o755)
    for name in ("pre-commit", "post-checkout", "reference-transaction", "post-index-change"):
        (machine.repo / ".git/hooks" / name).symlink_to(hook)
    (machine.home / ".gitconfig").write_text(
        f"[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n[gpg]\nprogram = {hook}\n"
        f"[core]\nfsmonitor = {hook}\n[merge]\nverifySignatures = true\n"
        "[log]\nshowSignature = true\n"
    )
    shop.block()

    shop.land(shop.task(1, {"a.py": "a\n"}))

    assert not ran.exists()
    assert shop.git("log", "-1", "--format=%an %s", "agora/shop^2") == "dev Task 1: Socks"


def test_a_conflict_is_resolved_by_editing_files(shop):
    ours, theirs = shop.task(1, {"README.md": "Red.\n"}), shop.task(2, {"README.md": "Blue.\n"})
    shop.land(ours)

    assert theirs.open("dev") == theirs.open("dev") == theirs.marked() == ["README.md"]
    assert (theirs.path / "README.md").read_text().count("<<<<<<<") == 1
    assert shop.git("status", "--porcelain", cwd=theirs.path) == ""
    (theirs.path / "README.md").write_text("Purple.\n")
    theirs.collect("dev")
    shop.land(theirs)

    assert shop.git("show", "agora/shop:README.md") == "Purple."
    assert "<<<<<<<" not in shop.git("log", "-p", "-m", "agora/shop")


@pytest.mark.parametrize("wandering", ["switch -c elsewhere", "switch --detach", "status"])
def test_the_workers_own_commits_count_wherever_it_made_them(shop, machine, wandering):
    task = shop.task(1)
    shop.git(*wandering.split(), cwd=task.path)
    machine.commit({"own.py": "own\n"}, cwd=task.path)
    own = shop.git("rev-parse", "HEAD", cwd=task.path)
    machine.write({"left.py": "left\n"}, task.path)
    Path(task.worktree.place.git_dir, "index.lock").touch()  # its git was killed
    (machine.repo / ".git/refs/heads/agora/shop.lock").touch()

    task.collect("dev")
    shop.land(task)

    assert shop.files() == ["README.md", "left.py", "own.py"]
    assert own in shop.git("rev-list", "agora/shop")


def test_a_checkout_that_was_cut_short_is_not_taken_for_work(shop):
    task = shop.task(1, {"a.py": "a\n"})
    Path(task.worktree.place.git_dir, "agora-whole").unlink()
    (task.path / "README.md").unlink()

    task.open("dev")

    assert task.changed() == ["a.py"]
    assert (task.path / "README.md").exists()


def test_a_worktree_with_unmerged_work_stays(shop, machine):
    task = shop.task(1, {"a.py": "a\n"})
    machine.write({"late.py": "late\n"}, task.path)

    shop.land(task)

    assert (task.path / "late.py").exists()


def test_another_square_with_the_same_project_keeps_the_old_branches(shop, machine):
    shop.land(shop.task(1, {"merged.py": "merged\n"}))
    shop.task(2, {"unmerged.py": "unmerged\n"})
    shop.client = machine.client(square="another")

    again = shop.task(2, {"new.py": "new\n"})

    assert shop.files(again.name) == ["README.md", "merged.py", "new.py"]
    assert "unmerged.py" in shop.files("agora/shop-task-2")


def test_a_new_start_moves_up_once_the_result_is_merged(shop, machine):
    shop.land(shop.task(1, {"a.py": "a\n"}))
    branches.retire(shop.client, shop.project)
    shop.git("merge", "agora/shop")
    machine.commit({"later.py": "later\n"})

    assert (shop.task(2).path / "later.py").exists()


def test_a_repository_without_a_commit_can_be_built_in(shop, machine):
    (empty := machine.root / "empty").mkdir()
    shop.git("init", "-q", cwd=empty)
    shop.project.workdir = str(empty)

    shop.land(shop.task(1, {"a.py": "a\n"}))

    shop.git("merge", "agora/shop", cwd=empty)
    assert (empty / "a.py").exists()


@pytest.mark.parametrize(
    "own", [None, b"", b"Be kind.\n", b"\xef\xbb\xbfBe kind.\r\nVery.\r\n", b"\nAs\xed, no end"]
)
def test_the_block_is_seen_and_never_committed(shop, machine, own):
    if own is not None:
        (machine.repo / "AGENTS.md").write_bytes(own)
        (machine.repo / "CLAUDE.md").symlink_to("AGENTS.md")
        machine.commit({})
    shop.block("Old.")
    task = shop.task(1)
    shop.block()

    seen = (task.path / "AGENTS.md").read_bytes()
    assert (seen.count(b"Sell socks."), rule_files.own(seen)) == (1, own or b"")
    assert (b"socks.\r\n" in seen) == (b"\r" in (own or b""))
    assert (task.path / "CLAUDE.md").is_symlink() == (own is not None)
    assert shop.git("status", "--porcelain", cwd=task.path) == ""
    proof = machine.client(cwd=task.path).prove("checks", "true").data["proof"]
    assert (proof["dirty"], proof["paths"]) == (False, [])
    machine.write({"README.md": "A slip.\n"}, task.path)
    shop.git("restore", ".", cwd=task.path)
    task.collect("dev")
    assert task.changed() == []

    machine.commit({"a.py": "a\n"}, cwd=task.path)
    assert shop.git("show", "--format=", "--name-only", cwd=task.path) == "a.py"
    task.collect("dev")
    assert task.changed() == ["a.py"]
    shop.land(task)
    assert not task.path.exists()


@pytest.mark.parametrize("own", ["", "Be kind.\n"])
def test_a_real_edit_lands_and_a_block_that_was_forced_in_does_not(shop, machine, own):
    machine.commit({"AGENTS.md" if own else "other.md": own})
    shop.block()
    task = shop.task(1)
    with (task.path / "AGENTS.md").open("a") as file:
        file.write("Use tabs.\n")
    task.collect("dev")
    assert shop.git("show", f"{task.name}:AGENTS.md") == f"{own}Use tabs."
    assert shop.git("status", "--porcelain", cwd=task.path) == ""

    shop.git("update-index", "--no-skip-worktree", "AGENTS.md", cwd=task.path)
    machine.commit({"a.py": "a\n"}, cwd=task.path)
    task.collect("dev")
    assert task.changed() == ["AGENTS.md", "a.py"]
    shop.land(task)

    assert shop.git("show", "agora/shop:AGENTS.md") == f"{own}Use tabs."
    assert "Sell socks" not in shop.git("log", "-p", "-m", "agora/shop")


@pytest.mark.slow
def test_two_edits_of_the_rules_conflict_and_are_resolved_beside_the_block(shop):
    shop.block()
    ours, theirs = shop.task(1, {"AGENTS.md": "Tabs.\n"}), shop.task(2, {"AGENTS.md": "Spaces.\n"})
    shop.land(ours)

    assert theirs.open("dev") == ["AGENTS.md"]
    seen = (file := theirs.path / "AGENTS.md").read_text()
    assert all(text in seen for text in ("Sell socks.", "Tabs.", "Spaces."))
    file.write_text(seen.partition("<<<<<<<")[0] + "Either.\n")
    theirs.collect("dev")
    shop.land(theirs)

    assert shop.git("show", "agora/shop:AGENTS.md") == "Either."


def test_a_sparse_checkout_a_submodule_and_autocrlf_make_no_change(shop, machine):
    shop.git("-c", "protocol.file.allow=always", "submodule", "add", machine.new_repo("lib"), "lib")
    machine.commit({"AGENTS.md": "Be kind.\n", "near/a.py": "a\n", "far/b.py": "b\n"})
    shop.git("sparse-checkout", "set", "near")
    shop.git("config", "core.autocrlf", "true")
    shop.block()
    task = shop.task(1)
    shop.git("reset", "--hard", cwd=task.path)

    task.collect("dev")

    assert (task.changed(), task.nested()) == ([], [])
    assert (task.path / "far/b.py").exists()
    assert b"Sell socks.\r\n" in (task.path / "AGENTS.md").read_bytes()


def test_a_piece_of_the_block_is_found(shop, machine):
    shop.block()
    task = shop.task(1)
    machine.write({"README.md": "Changed.\n"}, task.path)
    machine.write({"AGENTS.md": f"> Sell socks.\n{rule_files.END}\n"}, task.path)

    task.collect("dev")

    assert (task.changed(), task.marked()) == (["AGENTS.md", "README.md"], ["AGENTS.md"])


def test_a_link_that_leads_out_of_the_worktree_is_not_written_through(shop, machine):
    (outside := machine.root / "rules.md").write_text("Mine.\n")
    (machine.repo / "AGENTS.md").symlink_to(outside)
    machine.commit({"CLAUDE.md": "For Claude.\n"})
    shop.block()

    task = shop.task(1)
    task.collect("dev")

    assert (outside.read_text(), task.changed()) == ("Mine.\n", [])
    assert "Sell socks." in (task.path / "CLAUDE.md").read_text()
