"""One of a project's own worktrees. Each step can be cut short by a kill, and then done again."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from agora.git.command import Git
from agora.git.repository import Repository, find_repository
from agora.git.trees import Quiet
from agora.team import rule_files

# What running a project leaves behind, for repositories that do not ignore it.
_LITTER = [
    f"--exclude={pattern}"
    for pattern in ("__pycache__/", "node_modules/", ".venv/", ".DS_Store", ".????????.draft")
]
_WHOLE = "agora-whole"  # in its git folder, unless a checkout is under way


def move(git: Git, branch: str, new: str, *old: str) -> None:
    """For one of the project's branches, under its lock. Git's own is then a killed job's."""
    if place := find_repository(git.folder):
        with suppress(FileNotFoundError, NotADirectoryError):
            Path(place.common, "refs/heads", f"{branch}.lock").unlink()
    git("update-ref", "--create-reflog", f"refs/heads/{branch}", new, *old)


class Worktree:
    def __init__(self, folder: str, repository: Git) -> None:
        self.folder = folder
        self.repository = repository
        # Should its `.git` be lost, git must not take a repository further up for this one.
        above = os.path.dirname(folder)
        self.git = Quiet(folder, repository.env, GIT_CEILING_DIRECTORIES=above)

    @property
    def place(self) -> Repository | None:
        """None unless the folder is a worktree of the project's repository."""
        found, main = find_repository(self.folder), find_repository(self.repository.folder)
        if found and main and (found.worktree, found.common) == (self.folder, main.common):
            return found
        return None

    @property
    def whole(self) -> bool:
        """Whether its files are somebody's work, and not the half of a checkout."""
        return bool(self.place) and self._inner(_WHOLE).exists()

    @property
    def has_submodules(self) -> bool:
        """Their commits would be deleted with it."""
        return self._inner("modules").exists()

    def show(self, commit: str, branch: str = "") -> None:
        """Have exactly this commit's files, on the branch if one is given. Edits are dropped."""
        if not self.place:
            self._set_aside()
            add = ("worktree", "add", "--force", "--force", "--detach", "--no-checkout")
            self.repository(*add, self.folder, commit)
        for inherited in ("config.worktree", "info/sparse-checkout"):  # a task needs every file
            self._inner(inherited).unlink(missing_ok=True)
        self._inner(_WHOLE).unlink(missing_ok=True)
        self.point(commit, branch)
        self.git("read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
        self._inner(_WHOLE).touch()

    def point(self, commit: str, branch: str = "") -> None:
        """Move the head and leave the files. Nobody else may be at work here."""
        for lock in ("index.lock", "HEAD.lock"):
            self._inner(lock).unlink(missing_ok=True)
        if branch:
            move(self.git, branch, commit)
            self.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        else:
            self.git("update-ref", "--no-deref", "HEAD", commit)
        for unfinished in ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"):
            self._inner(unfinished).unlink(missing_ok=True)
        for unfinished in ("rebase-merge", "rebase-apply", "sequencer"):
            shutil.rmtree(self._inner(unfinished), ignore_errors=True)
        if self._inner("index").exists():
            self._reveal(self.git)

    def untracked(self, git: Git | None = None) -> list[str]:
        """New files, and with a closing slash the repositories that lie inside."""
        listing = (git or self.git)("ls-files", "-z", "--others", "--exclude-standard", *_LITTER)
        return listing.split("\0")[:-1]

    def edited(self) -> list[str]:
        """The committed files that are no longer as they were, litter aside."""
        harmless = set(self.git("ls-files", "-z", "--cached", "--ignored", *_LITTER).split("\0"))
        changed = self.git("diff", "--name-only", "-z", "--ignore-submodules=dirty", "HEAD", "--")
        return [path for path in changed.split("\0") if path not in harmless]

    def tree(self) -> str:
        """The files as they are, without the block."""
        with tempfile.TemporaryDirectory(prefix="agora-") as folder:
            git = Quiet(self.folder, self.git.env, GIT_INDEX_FILE=os.path.join(folder, "index"))
            with suppress(FileNotFoundError):
                shutil.copy2(self._inner("index"), git.env["GIT_INDEX_FILE"])
            self._reveal(git)
            self._unlink_repositories(git)
            git("add", "--update", "--sparse")
            new = "".join(f"{path}\0" for path in self.untracked(git) if not path.endswith("/"))
            if new:
                git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", input=new)
            for path in rule_files.paths(self.folder):
                self._stage_own_text(git, path)
            return git("write-tree")

    def put(self, block: str) -> None:
        """Git is told to overlook the files first, so that no `git add` ever finds the block."""
        paths = rule_files.wanted(self.folder, self.git.env)
        hidden = self._hidden(self.git)
        if visible := [path for path in paths if path not in hidden]:
            for path in visible:
                if not Path(self.folder, path).exists():
                    Path(self.folder, path).touch()
            # A worker's git may hold the index. What it then commits is cleaned when it is taken.
            self.git.run("add", "--intent-to-add", "--force", "--", *visible)
            self.git.run("update-index", "--skip-worktree", "--", *visible)
        for path in paths:
            rule_files.put(self.folder, path, block)

    def remove(self) -> None:
        if self.place:
            self._inner(_WHOLE).unlink(missing_ok=True)
            self.repository.run("worktree", "remove", "--force", "--force", self.folder)

    def _unlink_repositories(self, git: Git) -> None:
        """`git add` takes a repository inside for a submodule, and none of its files."""
        entries = git("ls-files", "-z", "--stage").split("\0")
        for path in (entry.partition("\t")[2] for entry in entries if entry.startswith("160000")):
            named = ("config", "-f", ".gitmodules", "--fixed-value", "--get-regexp", "path$", path)
            if any(Path(self.folder, path).glob("*")) and not git.ask(*named):
                git("update-index", "--force-remove", "--", path)

    def _stage_own_text(self, git: Git, path: str) -> None:
        text = rule_files.content(self.folder, path)
        if (own := rule_files.own(text)) == text and text:
            return
        if not (text or os.path.lexists(os.path.join(self.folder, path))):
            return
        if not own and git.ask("cat-file", "-s", f"HEAD:{path}") != "0":
            git("update-index", "--force-remove", "--", path)
        elif mode := git("ls-files", "--stage", "--", path)[:6]:
            blob = git("hash-object", "-w", "--stdin", f"--path={path}", input=os.fsdecode(own))
            git("update-index", "--cacheinfo", f"{mode},{blob},{path}")

    def _hidden(self, git: Git) -> list[str]:
        paths = (*rule_files.NAMES, *rule_files.paths(self.folder))
        entries = git("ls-files", "-z", "-t", "--", *paths).split("\0")
        return [entry[2:] for entry in entries if entry.startswith("S ")]

    def _reveal(self, git: Git) -> None:
        if hidden := self._hidden(git):
            git("update-index", "--no-skip-worktree", "--", *hidden)

    def _set_aside(self) -> None:
        """What lies in the way may be work, as when a project moves to another repository."""
        if os.path.isdir(self.folder) and os.listdir(self.folder):
            aside = f"{self.folder}.kept-{os.urandom(3).hex()}"
            os.rename(self.folder, aside)
            if os.path.isfile(os.path.join(aside, ".git")):
                Quiet(aside, self.git.env).run("worktree", "repair")

    def _inner(self, name: str) -> Path:
        place = self.place
        assert place
        return Path(place.git_dir, name)
