"""A repository's worktrees, and what each worktree would bring to the trunk."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice

from agora.git.repository import Repository, find_repository, real_path
from agora.git.snapshots import MAX_BYTES, MAX_PATHS, History, Snapshot, Snapshots
from agora.git.trees import DELETED, UNREAD, Changes, Merge, Pending, Scratch, large_untracked
from agora.git.trunk import Trunk
from agora.refusal import Refusal
from agora.system import folders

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

    `look` finds the paths cheaply, and may find too many; `recall` takes them from what was last
    stored in `snapshots`. `weigh` takes the snapshot and tries it on the trunk; from then on
    `changes` is exactly what merging it there would change. With a git that has no trial `merges`,
    it is its changes less those that the trunk has had too.
    """

    def __init__(
        self,
        scratch: Scratch,
        base: Trunk,
        worktree: Repository,
        head: str,
        merges: bool,
        snapshots: Snapshots | None = None,
    ) -> None:
        self.snapshots = snapshots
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
        self.recalled = False  # whether it is known only from its commits and its last snapshot
        self.removed: list[str] = []  # by the trunk since the fork; known only with `snapshots`
        self._pending: Pending | None = None
        self._stored: Snapshot | None = None

    def look(self, only: Sequence[str] = ()) -> None:
        """Find the changed paths cheaply.

        With `only`, nothing but those paths is sure to be found.
        """
        try:
            committed, pending = self._committed(), Pending({}, [], [], [])
            if not (self.rebasing or self.fault):
                pending = self.scratch.pending(self.worktree, only)
        except Refusal as refusal:
            self.fault = refusal.message
            return
        self._note(committed, pending)
        self._pending = None if only else pending
        if self.snapshots and not (only or self.fault):
            self._store_paths(self.snapshots, pending)

    def recall(self) -> None:
        """Take the changed paths from its last snapshot, or if its head has moved, from that."""
        self.recalled = True
        stored = self.snapshots and self.snapshots.load(self.worktree)
        if stored and stored.heads == self.heads and not self.rebasing:
            self._stored = stored
        else:
            self.heads = self.heads[:1]  # what a merge under way brings in is not committed yet
        self._pending = self._stored.pending if self._stored else Pending({}, [], [], [])
        try:
            self._note(self._committed(), self._pending)
        except Refusal as refusal:
            self.fault = refusal.message

    def store(self) -> None:
        """Add the files' content to the paths that `look` has stored, if it is small enough."""
        stored, pending = self._stored, self._pending
        if not (self.snapshots and stored and pending) or stored.commit or self.recalled:
            return
        sampled = self._sampled(pending)
        sizes = (stored.stamps.get(path) for path in pending.unstaged if path not in sampled)
        if pending == stored.pending and sum(stamp[1] for stamp in sizes if stamp) <= MAX_BYTES:
            with suppress(Refusal):  # `weigh` says so, if the snapshot is needed
                commit = self._take(pending)
                pack = b"" if commit in self.heads else self.scratch.pack(commit, *self.heads)
                whole = stored._replace(sampled=sorted(sampled), commit=commit)
                self.snapshots.save(self.worktree, whole, pack)

    def knows(self, paths: Collection[str]) -> bool:
        """Whether it is seen as it is now in these paths."""
        if self.fault or not self.recalled:
            return not self.fault
        return bool(self._stored and self._stored.stamps.keys() >= set(paths))

    def is_clear_of(self, paths: Collection[str]) -> bool:
        """Whether none of its changes can have a part in a collision on these paths."""
        # A folder that either side has moved takes a file to a path that neither has changed.
        names = {path.rpartition("/")[2] for path in self.changes}
        return not (
            self.recalled
            or self.fault
            or DELETED in self.changes.values()
            or any(path.rpartition("/")[2] in names for path in paths)
            or may_collide(self.changes, dict.fromkeys(paths, UNREAD))
        )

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

    def _committed(self) -> Changes:
        """Find the fork, and what its commits have changed since."""
        scratch, base = self.scratch, self.base.commit
        if self.heads == [""] and not scratch.git("ls-tree", base):
            self.heads = [base]
        if self.heads == [base]:
            self.fork = base
            return {}
        known = self.snapshots and self.snapshots.history(self.worktree)
        if known and known.of == [base, *self.heads]:
            self.fork, self.commits, self.removed = known.fork, set(known.commits), known.removed
            return known.changes
        self.fork = self._find_fork()
        if not self.fork:
            self.fault = f"It shares no history with {self.base.branch}."
            return {}
        changes = scratch.changes(self.fork, self.heads[0])
        if self.snapshots:
            self.removed = [path for path, state in self.moved().items() if state == DELETED]
            facts = (self.fork, sorted(self.commits), changes, self.removed)
            self.snapshots.save_history(self.worktree, History([base, *self.heads], *facts))
        return changes

    def _note(self, committed: Changes, pending: Pending) -> None:
        if not self.fault:
            self.dirty, self._uncommitted = len(pending.changes), set(pending.changes)
            self.large = large_untracked(self.worktree, pending)
            self.changes = committed | pending.changes

    def _store_paths(self, snapshots: Snapshots, pending: Pending) -> None:
        """Store the paths before any other snapshot is read.

        Of two hooks that run at once, at least one then sees the other's changes.
        """
        listed = dict(islice(pending.changes.items(), MAX_PATHS))
        unstaged, untracked = (
            [path for path in paths if path in listed]
            for paths in (pending.unstaged, pending.untracked)
        )
        stamps = self._stamps(islice(dict.fromkeys(chain(listed, self.changes)), MAX_PATHS))
        pending = Pending(listed, unstaged, pending.nested, untracked)
        self._stored = Snapshot(self.heads, pending, stamps, [], "")
        if (last := snapshots.load(self.worktree)) and last[:3] == self._stored[:3]:
            self._stored = last
        else:
            snapshots.save(self.worktree, self._stored)

    def _stamps(self, paths: Iterable[str]) -> dict[str, list[int]]:
        top = self.worktree.worktree
        return {path: list(folders.stamp(f"{top}/{path}") or ()) for path in paths}

    def _take(self, pending: Pending) -> str:
        """Make the snapshot from the files, once."""
        if self.snapshot:
            return self.snapshot
        if (pending.changes or len(self.heads) > 1) and not self.rebasing:
            tree = self.scratch.snapshot(self.worktree, pending, self._sampled(pending))
            self.snapshot = self.scratch.commit(tree, *self.heads)
        else:
            self.snapshot = self.heads[0]
        return self.snapshot

    def _restore(self, snapshots: Snapshots, stored: Snapshot) -> None:
        """Use the stored snapshot. If it lacks the files as they are now, read the listed ones."""
        now = self._stamps(stored.stamps)
        edited = [path for path, stamp in stored.stamps.items() if stamp != now[path]]
        pending = stored.pending
        if stored.commit and not edited and set(stored.sampled) == self._sampled(pending):
            pack = snapshots.pack(self.worktree, stored.commit)
            if stored.commit in self.heads or (pack and self.scratch.unpack(pack)):
                self.snapshot = stored.commit
                return
        changes = pending.changes | dict.fromkeys(edited, UNREAD)
        self._take(pending._replace(changes=changes, unstaged=[*{*pending.unstaged, *edited}]))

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
        if self.recalled and self.snapshots and self._stored:
            self._restore(self.snapshots, self._stored)
        else:
            self._take(self._pending or scratch.pending(self.worktree))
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
    above = {folder for path in other for folder in _folders(path)}
    left = {folder for path, state in one.items() if state == DELETED for folder in _folders(path)}
    return not (one.keys().isdisjoint(other) and above.isdisjoint(one.keys() | left))


def _folders(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts))]
