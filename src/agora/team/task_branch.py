"""A task's branch and worktree: cut, committed for its worker, brought up to date, and removed."""

import json
import os
import re
import tempfile
from pathlib import Path

from agora.client.base import Client
from agora.git.checkouts import move_branch
from agora.git.command import Git
from agora.git.trees import HooklessGit
from agora.refusal import Refusal
from agora.shipping import manifests, prepare
from agora.system import folders
from agora.system.files import save
from agora.team import commit_messages, rule_files
from agora.team.branches import Branches, Placed

_CATCH_UP = "Merge the work so far"
_CONFLICTED = f"{_CATCH_UP}, with conflicts"
# Those of a merge, or of a worker's own rebase or cherry-pick, and the ends of the block.
_MARKER = (
    r"^(<{7}|>{7}) ((refs/heads/)?agora/|[0-9a-f]{7,} \()"
    f"|^{rule_files.BEGIN}|^{rule_files.END}"
)
# Where a file meets a folder or a link of its name, git sets it aside under its branch's name.
_SET_ASIDE = re.compile(r"~refs_heads_agora_[^/]*\Z")


class TaskBranch:
    def __init__(self, client: Client, project: Placed, task: int, title: str = "") -> None:
        self.all = Branches(client, project)
        self.git = self.all.git
        self.subject = f"Task {task}: {title}".removesuffix(": ")
        self.worktree = self.all.worktree(f"task-{task}")
        self.folder = self.worktree.folder
        with self.all.locked():
            self.all.start()
            self.name = self.all.task_branch(task, choose=True)
        self._notes = Path(self.all.home, "branches", str(task))
        self._unmarked = Unmarked(self.git, self._notes.with_suffix(".unmarked"))

    @property
    def commit(self) -> str:
        return self.all.commit_of(self.name)

    def open(self, author: str) -> list[str]:
        """Make the worktree hold all that is merged by now. Gives the files that have markers."""
        with self.all.locked():
            self._collect(author)
            tip = self.all.commit_of(self.all.current())
            commit, marked = self.commit or tip, self._marked()
            if self.all.holds(tip, commit):
                commit = tip
            elif not (marked or self.all.holds(commit, tip)):
                commit, marked = self._catch_up(tip)
            if commit != self.commit or not self.worktree.whole:
                self.worktree.show(commit, self.name)
            self.all.add_block(self.worktree)
            return marked

    def prepare(self) -> str:
        """Make the worktree ready to run. Gives a failure that the task may have caused."""
        try:
            if place := self.worktree.place:
                prepare.prepare_worktree(self.all.clone, place, ours=True)
        except Refusal as refusal:
            changed = manifests.among(self.all.clone.config.prepare, self.changed())
            if not (changed and refusal.code == "prepare_failed"):
                raise
            return refusal.message
        return ""

    def unmarked(self) -> dict[str, str]:
        """The conflicts without markers that still lack the task's side, and the commit with it."""
        return self._unmarked.undone(self.commit) if self.commit else {}

    def restore(self) -> None:
        """Make the worktree again if it has been deleted."""
        with self.all.locked():
            if not self.worktree.whole:
                self.worktree.show(self.commit, self.name)
                self.all.add_block(self.worktree)

    def collect(self, author: str, summary: str = "") -> list[str]:
        """Commit what was left uncommitted. Gives the paths that no commit may hold."""
        with self.all.locked():
            self.all.put_back()
            return self._collect(author, summary)

    def hand_in(self) -> str:
        """Forget its unmarked conflicts, and give the commit that is to be reviewed."""
        self._unmarked.clear()
        return self.commit

    def handed_in(self, recorded: str) -> str:
        """The commit that was handed in.

        Release 0.1.0 kept that in a file, which counts while the record names none.
        """
        file = self._notes.with_suffix(".handed-in")
        return file.read_text() if not recorded and file.exists() else recorded

    def brings_trunk(self) -> bool:
        """Whether it has merged commits of the trunk that the project's branch lacks."""
        with self.all.locked():
            shared = self.git.ask("merge-base", self.commit, self.all.trunk().commit)
            return bool(shared and not self.all.holds(f"refs/heads/{self.all.current()}", shared))

    def changed(self) -> list[str]:
        with self.all.locked():
            return self._changed()

    def marked(self) -> list[str]:
        """The changed files that hold a conflict's markers, or a piece of the block."""
        with self.all.locked():
            return self._marked()

    def in_the_way(self) -> list[str]:
        """The person's ignored files that this task's change would overwrite."""
        changed = self.changed()
        touched = {*changed, *folders.parents(changed)}
        return [path for path in self.all.in_the_way(self.commit) if path in touched]

    def nested(self) -> list[str]:
        """Repositories inside the worktree, whose files no commit of this one can hold."""
        found = self.worktree.untracked() if self.worktree.whole else []
        return [path for path in found if path.endswith("/")]

    def lacks(self, paths: list[str]) -> list[str]:
        """List the paths that are neither in the commit nor deleted by it."""
        if not self.commit:
            return paths
        listing = self.git("ls-tree", "-r", "-t", "-z", "--name-only", self.commit).split("\0")
        known = {".", *listing, *self.changed()}
        inside = (os.path.relpath(os.path.join(self.folder, p), self.folder) for p in paths)
        return [path for path, relative in zip(paths, inside, strict=True) if relative not in known]

    def landed(self) -> str:
        """The commit that merged it, if it has no later work."""
        with self.all.locked():
            landing = self.all.landing(self.name)
            return landing if landing and self.all.holds(landing, self.commit or landing) else ""

    def remove_worktree(self) -> None:
        """Remove the worktree, unless it holds anything that is not merged."""
        with self.all.locked():
            if self._is_merged():
                self.worktree.remove()

    def remove_branch(self) -> None:
        with self.all.locked():
            if self.commit and self._is_merged() and not self.all.in_use(self.name):
                self.git("update-ref", "-d", f"refs/heads/{self.name}")

    def _is_merged(self) -> bool:
        if not self.all.holds(f"refs/heads/{self.all.current()}", self.commit):
            return False
        if not self.worktree.whole:
            return True
        if self.nested() or self.worktree.submodules_with_work(anywhere=True):
            return False
        return self.worktree.tree(self.commit)[0] == self._tree(self.commit)

    def _catch_up(self, tip: str) -> tuple[str, list[str]]:
        """A commit of this branch with the merged work in it, and its files that have markers."""
        own, theirs = self.commit, f"refs/heads/{self.all.current()}"
        why = f"{self.name} goes on from what {self.all.current()} has gained since it began."
        commit, paths = self.all.merge(self.name, theirs, commit_messages.message(_CATCH_UP, why))
        if not paths:
            return commit, []
        marked = [path for path in self._with_markers(commit) if path in paths]
        unmarked = [path for path in paths if path not in marked and path != "."]
        tree = keep_merged_side(self.git, self._tree(commit), unmarked, own, tip)
        commit = self.all.commit(tree, commit_messages.message(_CONFLICTED, why), own, tip)
        self._unmarked.add(real_paths(unmarked), own, commit)
        return commit, marked

    def _collect(self, author: str, summary: str = "") -> list[str]:
        worktree = self.worktree
        if not (worktree.whole and (place := worktree.place)):
            return []
        body = (
            summary.strip() or f"What {author or 'its worker'} left in the files, with no summary."
        )
        message = commit_messages.message(self.subject, body)
        head = worktree.git.ask("rev-parse", "--verify", "--quiet", "HEAD")
        tree, withheld = worktree.tree(self.all.fork(head or self.commit))
        # A worker may have left the branch or begun a merge. No commit of either side is dropped.
        heads, own = list(filter(None, (head, *place.merging))), self.commit
        if strayed := bool(own) and own != head and not any(self.all.holds(h, own) for h in heads):
            # The files lack some of the branch's commits, and would undo them.
            away = self.all.commit(tree, message, *heads)
            tree = self._tree(self.all.merge(self.name, away, self.subject).commit)
            heads.append(own)
        parents = self.git("merge-base", "--independent", *heads).split() if heads else []
        tip = f"refs/heads/{self.all.current()}"
        if parents and not self.git.ask("merge-base", tip, *parents):
            # The first commit was amended, and the queue merges nothing without a shared history.
            parents.append(self.git("rev-list", "--first-parent", "--max-parents=0", tip))
        if parents and (self._block_in(tip, parents) or self._any_in(tip, parents, withheld)):
            parents = self.git("merge-base", tip, *parents).split()
        elif len(parents) == 1 and tree != self._tree(parents[0]):
            facts = self.git("rev-list", "-1", "--format=%P%n%s", parents[0]).split("\n")
            if facts[-1] == _CONFLICTED:  # its markers need not stay in the history
                parents, message = facts[1].split(), commit_messages.message(_CATCH_UP, body)
        unchanged = len(parents) == 1 and tree == self._tree(parents[0])
        commit = (
            parents[0] if unchanged else self.all.commit(tree, message, *parents, author=author)
        )
        if strayed:
            move_branch(self.git, self.name, commit)  # first, since a checkout drops the edits
            worktree.show(commit, self.name)
            self.all.add_block(worktree)
        elif commit != head or place.branch != self.name or place.merging or place.rebased_from:
            worktree.point(commit, self.name)
            worktree.git("read-tree", "--reset", commit)
            self.all.add_block(worktree)
        return withheld

    def _any_in(self, tip: str, commits: list[str], paths: list[str]) -> bool:
        """Whether the commits touch these paths.

        A rebase or a bisect would check such a commit out, and replace the person's files.
        """
        if not paths:
            return False
        options = ("--format=", "--name-only", "-z", "-m", "--no-renames", "--no-show-signature")
        return not set(self.git("log", *options, *commits, f"^{tip}", "--").split("\0")).isdisjoint(
            paths
        )

    def _block_in(self, tip: str, commits: list[str]) -> bool:
        search = ("--format=%H", "--no-patch", "-m", "--text", f"-S{rule_files.BEGIN}")
        paths = rule_files.paths(self.folder)
        plain = ("--no-show-signature", "--no-textconv", "--no-follow")
        return bool(paths and self.git("log", *plain, *search, *commits, f"^{tip}", "--", *paths))

    def _changed(self, *options: str) -> list[str]:
        if not (commit := self.commit):
            return []
        compare = ("diff-tree", "-r", "-z", "--name-only", *options)
        return self.git(*compare, self.all.fork(commit), commit).split("\0")[:-1]

    def _marked(self) -> list[str]:
        if not (changed := set(self._changed("--text", f"-G{_MARKER}"))):
            return []
        return [path for path in self._with_markers(self.commit) if path in changed]

    def _with_markers(self, commit: str) -> list[str]:
        search = ("grep", "-z", "-l", "--text", "-E", "--no-color", "-e", _MARKER)
        found = (self.git.ask(*search, commit) or "").split("\0")[:-1]
        return [entry.partition(":")[2] for entry in found]

    def _tree(self, commit: str) -> str:
        return self.git("rev-parse", f"{commit}^{{tree}}")


class Unmarked:
    """The note of one task's conflicts that git cannot mark, kept until the task is handed in.

    Such a file, as a binary one or one that a side deleted, is given the side that is already
    merged, so that no finished work can be lost.
    """

    def __init__(self, git: Git, file: Path) -> None:
        self.git = git
        self.file = file

    def add(self, paths: list[str], own: str, commit: str) -> None:
        """Note new conflicts.

        `own` has the task's side of these paths, and `commit` what they were left as.
        """
        new = {path: [own, entry(self.git, commit, path)] for path in paths}
        # A file that conflicts again before it was redone still lacks what the first note names.
        kept = {path: [old, new[path][1]] for path, old in self.undone(own).items() if path in new}
        if new:
            save(str(self.file), json.dumps(self._read() | new | kept), durable=True)

    def undone(self, commit: str) -> dict[str, str]:
        """List those that the commit has as they were left, each with the task's own commit."""
        noted = self._read().items()
        return {path: own for path, (own, left) in noted if entry(self.git, commit, path) == left}

    def clear(self) -> None:
        self.file.unlink(missing_ok=True)

    def _read(self) -> dict[str, list[str]]:
        return json.loads(self.file.read_bytes()) if self.file.exists() else {}


def real_paths(paths: list[str]) -> list[str]:
    """The conflicts, each under the name that the two sides have for it."""
    return sorted({_SET_ASIDE.sub("", path) for path in paths})


def keep_merged_side(git: Git, tree: str, paths: list[str], own: str, merged: str) -> str:
    """The tree with these conflicts as the commit `merged` has them, where either side has them."""
    known = [p for p in real_paths(paths) if entry(git, own, p) or entry(git, merged, p)]
    if not known:
        return tree
    with tempfile.TemporaryDirectory(prefix="agora-") as folder:
        index = HooklessGit(git.folder, git.env, GIT_INDEX_FILE=os.path.join(folder, "index"))
        index("-c", "core.sparseCheckout=false", "read-tree", tree)
        dropped = index("ls-files", "-z", "--", *known, *filter(_SET_ASIDE.search, paths))
        gone = "".join(f"0 {'0' * len(tree)}\t{path}\0" for path in dropped.split("\0")[:-1])
        kept = git("ls-tree", "-r", "-z", "--full-tree", merged, "--", *known)
        index("update-index", "-z", "--index-info", input=gone + kept)
        return index("write-tree")


def entry(git: Git, commit: str, path: str) -> str:
    """The mode, type and hash of a path in a commit. Empty if it has none."""
    return git("ls-tree", "-z", "--full-tree", commit, "--", path).partition("\t")[0]
