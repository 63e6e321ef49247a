"""A repository's worktrees, and what each worktree would bring to the trunk."""

import os
import re
from collections.abc import Sequence
from functools import cached_property

from agora.git.repository import Repository, find_repository, real_path
from agora.git.trees import DELETED, Changes, Merge, Pending, Scratch, large_untracked
from agora.git.trunk import Trunk
from agora.refusal import Refusal

# In a project's folder, beside its lock: checkouts of work that is in its tasks' worktrees. Only
# release 0.1.0 makes `check`.
PROJECT_LOCK = "git.lock"
PROJECT_COPIES = ("integration", "check")
INTEGRATION = PROJECT_COPIES[0]
_TASK_BRANCH = re.compile(r"(agora/.+)-task-\d+(?:\.\d+)?")  # the group is its project's branch
# Git before 2.36 has no -z for this listing, and a folder's name may hold a newline.
_LISTED = re.compile(r"^worktree (.*?)\n(?:HEAD ([0-9a-f]+)|bare)$", re.MULTILINE | re.DOTALL)


def listed(scratch: Scratch) -> list[tuple[Repository, str]]:
    """Each worktree that somebody can work in, and its head: empty before its first commit."""
    found = []
    here = scratch.repository
    records = _LISTED.findall(scratch.git("worktree", "list", "--porcelain"))
    for number, (path, head) in enumerate(records):
        folder = real_path(path)
        if number == 0 and head and folder == here.common:
            # Of a submodule, git lists the git folder in place of the main checkout.
            moved = scratch.git_in(folder).ask("rev-parse", "--show-toplevel")
            folder = here.worktree if here.git_dir == here.common else moved or folder
        above, name = os.path.split(folder)
        if name in PROJECT_COPIES and os.path.exists(os.path.join(above, PROJECT_LOCK)):
            continue
        worktree = find_repository(folder)
        if head and worktree and (worktree.worktree, worktree.common) == (folder, here.common):
            found.append((worktree, head if head.strip("0") else ""))
    return found


class Work:
    """What one worktree has changed since it forked.

    `look` finds the paths cheaply, and may find too many. `weigh` takes the snapshot and tries it
    on the trunk; from then on `changes` is exactly what merging it there would change. With a git
    that has no trial `merges`, it is its changes less those that the trunk has had too.
    """

    def __init__(
        self, scratch: Scratch, base: Trunk, worktree: Repository, head: str, merges: bool
    ) -> None:
        self.merges = merges
        self.scratch = scratch
        self.base = base
        self.worktree = worktree
        self.branch = worktree.branch
        # Half-way through a rebase the files lack the commits that are still to be replayed.
        self.rebasing = worktree.rebased_from
        self.heads = [self.rebasing or head, *worktree.merging]
        self.fork = ""
        self.commits: set[str] = set()  # those that the trunk lacks
        self.dirty = 0  # uncommitted files
        self._uncommitted: set[str] = set()
        self.changes: Changes = {}
        self.own: Changes = {}  # exactly, since the fork
        self.fault = ""  # why it is left out
        self.snapshot = ""  # a commit of the files as they are
        self.landed = ""  # a commit of that, merged with the trunk
        self.merge: Merge | None = None  # with the trunk
        self.conflicts: set[str] = set()
        self.overlaps: set[str] = set()
        self.large: set[str] = set()  # untracked files
        # The paths of which another worktree has more than a sample. With None, none is sampled.
        self.compared: set[str] | None = None
        self._pending: Pending | None = None

    def look(self, only: Sequence[str] = ()) -> None:
        """Find the changed paths cheaply.

        With `only`, nothing but those paths is sure to be found.
        """
        scratch, base = self.scratch, self.base.commit
        if self.heads == [""] and not scratch.git("ls-tree", base):
            self.heads = [base]
        self.fork = base if self.heads == [base] else self._find_fork()
        if not self.fork:
            self.fault = f"It shares no history with {self.base.branch}."
            return
        try:
            pending = Pending({}, [], [], [])
            if not self.rebasing:
                pending = scratch.pending(self.worktree, only)
            self.dirty, self._uncommitted = len(pending.changes), set(pending.changes)
            self.large = large_untracked(self.worktree, pending)
            self._pending = None if only else pending
            self.changes = scratch.changes(self.fork, self.heads[0]) | pending.changes
        except Refusal as refusal:
            self.fault = refusal.message

    def moved(self) -> Changes:
        """What the trunk has changed since the fork."""
        return self.scratch.changes(self.fork, self.base.commit)

    def behind(self) -> int:
        """The number of the trunk's commits since the fork."""
        return self.scratch.distance(self.fork, self.base.commit)

    def weigh(self) -> None:
        if self.landed or self.fault:
            return
        try:
            self._weigh()
        except Refusal as refusal:
            self.fault, self.changes = refusal.message, {}

    def authored(self) -> set[str]:
        """Its changed paths, less those that it has only from its project's merged work."""
        return self.changes.keys() - self._inherited

    def apart_from(self, other: "Work | None") -> set[str]:
        """Its authored paths, less those that only commits shared with the other have changed."""
        if not (self.changes and other and self.commits & other.commits):
            return self.authored()
        shared = self.scratch.git("merge-base", self.snapshot, *other.heads)
        return self.authored().intersection(self.scratch.changes(shared, self.snapshot))

    @cached_property
    def _inherited(self) -> set[str]:
        """The paths that a task's branch has changed only by building on its project's."""
        if not (self.commits and (task := _TASK_BRANCH.fullmatch(self.branch))):
            return set()
        scratch, ref = self.scratch, f"refs/heads/{task[1]}"
        merged = scratch.resolve(f"{ref}+ahead") or scratch.resolve(ref)
        if not (shared := merged and scratch.git.ask("merge-base", merged, self.heads[0])):
            return set()
        own = self._uncommitted.union(scratch.changes(shared, self.heads[0]))
        return scratch.changes(self.fork, shared).keys() - own

    def _find_fork(self) -> str:
        """Note its own commits. Where they all rest on one of the trunk's, that is the fork."""
        git, base = self.scratch.git, self.base.commit
        listed = (git.ask("rev-list", "--boundary", *self.heads, f"^{base}") or "").split()
        self.commits = {commit for commit in listed if commit[0] != "-"}
        if len(listed) == len(self.commits) + 1 and len(self.heads) == 1:
            return listed[-1][1:]
        return git.ask("merge-base", base, *self.heads) or ""

    def _weigh(self) -> None:
        scratch, base = self.scratch, self.base.commit
        pending = self._pending or scratch.pending(self.worktree)
        if (pending.changes or len(self.heads) > 1) and not self.rebasing:
            tree = scratch.snapshot(self.worktree, pending, self._sampled(pending))
            self.snapshot = scratch.commit(tree, *self.heads)
        else:
            self.snapshot = self.heads[0]
        own = self.own = scratch.changes(self.fork, self.snapshot)
        if self.fork == base:
            self.landed, self.changes = self.snapshot, own
            return
        if not self.merges:
            self.landed = self.snapshot
            self.changes = dict(own.items() - scratch.history(self.fork, base))
            return
        merge = self.merge = scratch.merge(base, self.snapshot)
        # A branch that was squashed in conflicts with whatever was done to its lines since.
        if not merge.clean and own.items() <= scratch.history(self.fork, base):
            self.landed, self.changes = base, {}
            return
        moved = self.moved()
        self.landed = scratch.commit(merge.tree, base, self.snapshot)
        self.conflicts = set() if merge.clean else merge.conflicts or set(own)
        self.changes = {path: own[path] for path in self.conflicts & own.keys()}
        self.changes |= scratch.changes(base, merge.tree)
        self.overlaps = self.authored().intersection(moved)

    def _sampled(self, pending: Pending) -> set[str]:
        """The large untracked files whose content no merge needs."""
        if self.compared is None or not (large := large_untracked(self.worktree, pending)):
            return set()
        compared = self.compared | self.moved().keys()
        if any(pending.changes.get(path) == DELETED for path in compared):
            return set()  # one may be that file under a new name, which git tells by its content
        return large - compared


def may_collide(one: Changes, other: Changes) -> bool:
    """Whether two sets of changes need a trial merge.

    False only where a merge is sure to be clean, so that it need not be tried.
    """
    return _reaches(one, other) or _reaches(other, one)


def _reaches(one: Changes, other: Changes) -> bool:
    """Whether one set of changes touches a path of the other.

    That is the same path, a file where the other has a folder, or a folder that may have moved.
    """
    folders = {folder for path in other for folder in _folders(path)}
    left = {folder for path, state in one.items() if state == DELETED for folder in _folders(path)}
    return not (one.keys().isdisjoint(other) and folders.isdisjoint(one.keys() | left))


def _folders(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts))]
