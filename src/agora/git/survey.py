"""Looking at all of a repository's worktrees at once."""

from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from typing import NamedTuple, TypeVar

from agora.git import worktrees
from agora.git.command import can_merge
from agora.git.snapshots import Snapshots
from agora.git.trees import DELETED, Merge, Scratch
from agora.git.trunk import find_trunk
from agora.git.worktrees import Work, may_collide
from agora.text import storable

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

    What it looks at is stored in `snapshots`. Given the folders of its `own` worktrees, it looks
    only at those, recalls the others from there, and tries only the merges in which its own take
    part.
    """

    def __init__(
        self,
        scratch: Scratch,
        trunk: str,
        only: Sequence[str] = (),
        *,
        sample: bool = False,
        snapshots: Snapshots | None = None,
        own: Collection[str] | None = None,
    ) -> None:
        self.merges = can_merge(scratch.git)
        self.scratch = scratch
        self.base = find_trunk(scratch, trunk)
        self.works = [
            Work(scratch, self.base, *found, self.merges, snapshots)
            for found in worktrees.listed(scratch)
        ]
        self.own = [w for w in self.works if own is None or storable(w.worktree.worktree) in own]
        _each(lambda work: work.look(only), self.own)
        _each(Work.recall, [work for work in self.works if work not in self.own])
        if sample:
            whole = {work: work.changes.keys() - work.large for work in self.works}
            for work in self.works:
                others = (paths for other, paths in whole.items() if other is not work)
                work.compared = set().union(*others) if work.large else set()
        if snapshots:
            _each(Work.store, self.own)
            snapshots.keep_only(work.worktree for work in self.works)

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
        self.weigh(filter(self._meets_trunk, self.busy()))
        if not self.merges:
            return []
        self.weigh(work for pair in self._near() for work in pair)
        alone = [Trial((work,), work.conflicts, work.overlaps, work.merge) for work in self.own]
        tried = [*_each(self._together, self._near()), *alone]
        return [trial for trial in tried if trial.conflicts or trial.overlaps]

    def _meets_trunk(self, work: Work) -> bool:
        if not work.recalled:
            return may_collide(work.changes, work.moved())
        # Of another's meeting with the trunk, only a rename that leads it to our paths matters.
        return may_collide(work.changes, dict.fromkeys(work.removed, DELETED)) and any(
            may_collide(own.changes, work.moved()) for own in self.own
        )

    def _near(self) -> list[tuple[Work, Work]]:
        return [
            (a, b)
            for a, b in combinations(self.busy(), 2)
            if not (a.recalled and b.recalled) and may_collide(a.changes, b.changes)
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
