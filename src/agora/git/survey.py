"""Looking at all of a repository's worktrees at once."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from typing import NamedTuple, TypeVar

from agora.git import worktrees
from agora.git.command import can_merge
from agora.git.trees import Merge, Scratch
from agora.git.trunk import find_trunk
from agora.git.worktrees import Work, may_collide

Item = TypeVar("Item")
Result = TypeVar("Result")


class Trial(NamedTuple):
    """A trial merge of two worktrees, or of one with the trunk."""

    works: tuple[Work, ...]
    conflicts: set[str]
    overlaps: set[str]
    merge: Merge | None = None


class Survey:
    """What every worktree has changed since it forked from the trunk.

    With `sample`, large untracked files are not read in full, so no snapshot may be checked out. A
    git that has no trial `merges` finds what each worktree has changed, and no trials.
    """

    def __init__(
        self, scratch: Scratch, trunk: str, only: Sequence[str] = (), *, sample: bool = False
    ) -> None:
        self.merges = can_merge(scratch.git)
        self.scratch = scratch
        self.base = find_trunk(scratch, trunk)
        self.works = [
            Work(scratch, self.base, *found, self.merges) for found in worktrees.listed(scratch)
        ]
        _each(lambda work: work.look(only), self.works)
        if sample:
            whole = {work: work.changes.keys() - work.large for work in self.works}
            for work in self.works:
                others = (paths for other, paths in whole.items() if other is not work)
                work.compared = set().union(*others)

    def busy(self) -> list[Work]:
        """The worktrees that have changes."""
        return [work for work in self.works if work.changes]

    def weigh(self, works: Iterable[Work]) -> None:
        """Take these worktrees' snapshots, so that their changes are exact."""
        _each(Work.weigh, set(works))

    def trials(self) -> list[Trial]:
        """Trial-merge the worktrees that may collide.

        Snapshots are taken only of worktrees whose paths come near another's.
        """
        # These come first: a rename on the trunk changes which paths a worktree touches.
        self.weigh(work for work in self.busy() if may_collide(work.changes, work.moved()))
        if not self.merges:
            return []
        self.weigh(work for pair in self._near() for work in pair)
        alone = [Trial((work,), work.conflicts, work.overlaps, work.merge) for work in self.works]
        tried = [*_each(self._together, self._near()), *alone]
        return [trial for trial in tried if trial.conflicts or trial.overlaps]

    def _near(self) -> list[tuple[Work, Work]]:
        return [
            (a, b) for a, b in combinations(self.busy(), 2) if may_collide(a.changes, b.changes)
        ]

    def _together(self, pair: tuple[Work, Work]) -> Trial:
        """Trial-merge two worktrees.

        Each is tried as landed, so that neither is blamed for what the trunk did.
        """
        one, other = pair
        if not (one.landed and other.landed):
            return Trial(pair, set(), set())
        both = one.apart_from(other) & other.apart_from(one)
        overlaps = {path for path in both if one.changes[path] != other.changes[path]}
        merge = self.scratch.merge(one.landed, other.landed)
        if merge.clean:
            return Trial(pair, set(), overlaps)
        # One change that both carry, and that conflicts with the trunk, leaves markers
        # with different labels in each.
        alike = {
            path
            for path in one.conflicts & other.conflicts
            if path not in both or one.own.get(path) == other.own.get(path)
        }
        return Trial(pair, (merge.conflicts or both) - alike, overlaps - alike, merge)


def _each(action: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(action, items))
