"""One sweep of the radar: from what git finds to collisions between seats."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from agora.client.base import Client
from agora.git.repository import Repository
from agora.git.snapshots import Snapshots
from agora.git.survey import Survey
from agora.git.worktrees import Work
from agora.square.sessions.joining import roster
from agora.square.work.collisions import KINDS, Collision, Report, claim_holders
from agora.text import storable
from agora.workspace.workspace import labelled

if TYPE_CHECKING:  # a hook runs no check, and so does not load that
    from agora.shipping.blame import Checker
    from agora.shipping.config import Config


class Sweep:
    """Turns one survey of the worktrees into collisions between seats."""

    def __init__(self, client: Client, survey: Survey) -> None:
        self.client = client
        self.survey = survey
        self._works = {folder(work): work for work in survey.works}
        machine = client.caller().machine
        seats = client.call(roster, recent=True)
        self.roster = sorted(seat for seat in seats if seat.machine == machine)

    def collisions(
        self, config: "Config | None", checker: "Checker | None", told: Sequence[Collision] = ()
    ) -> list[Collision]:
        """Find the collisions.

        With a `config`, each conflict says what of it looks resolvable, unless it was `told` as is.
        """
        found = [*self._merges(config, {old.key: old.paths for old in told}), *self._claims()]
        found += self._checks(checker) if checker else ()
        return sorted(found, key=lambda collision: KINDS.index(collision.kind))

    def reports(self) -> list[Report]:
        return [
            Report(folder(work), storable(work.branch), sorted(map(storable, paths)))
            for work in self.survey.busy()
            if (paths := work.authored())
        ]

    def changed_elsewhere(self, paths: Sequence[str]) -> list[Collision]:
        here = self.client.workspace.worktree
        mine = next((work for work in self.survey.works if work.worktree.worktree == here), None)
        others = [w for w in self.survey.works if w is not mine and w.changes.keys() & set(paths)]
        if any(work.recalled for work in self.survey.works):
            others = [work for work in others if work.recalled]  # the caller edits in the rest
        self.survey.weigh(others)
        found = []
        for work in others:
            if changed := work.apart_from(mine).intersection(paths):
                found.append(self._collision("overlap", [work], changed))
        return found

    def against(
        self, told: Sequence[Collision], found: Sequence[Collision]
    ) -> tuple[list[Collision], list[Collision]]:
        """Compare what a look at its own worktrees has found with what the seats were told.

        Returns the collisions to report, and those of `told` that are sure to be gone. Where a
        snapshot may lack a worktree's part in a collision, that stays as it was told.
        """
        now, gone = {collision.key: collision for collision in found}, []
        for old in told:
            if self._has_judged(old):
                gone += [] if old.key in now else [old]
            elif new := now.get(old.key):
                now[old.key] = new._replace(paths=sorted({*old.paths, *new.paths}))
            elif old.kind == "conflict":
                now.pop(old._replace(kind="overlap").key, None)
        return list(now.values()), gone

    def _has_judged(self, collision: Collision) -> bool:
        """Whether this survey would have found all that is left of the collision."""
        if not all(place in self._works for place in collision.worktrees):
            return True  # a worktree is gone
        works, paths = [self._works[place] for place in collision.worktrees], collision.paths
        tried = self.survey.merges and not all(work.recalled for work in works)
        if collision.kind == "check" or not (tried or collision.kind == "claim"):
            return False
        return all(w.knows(paths) for w in works) or any(w.is_clear_of(paths) for w in works)

    def _merges(
        self, config: "Config | None", told: dict[tuple[str, str], list[str]]
    ) -> Iterator[Collision]:
        for works, conflicts, overlaps, merge in self.survey.trials():
            kind = "conflict" if conflicts else "overlap"
            found = self._collision(kind, works, conflicts or overlaps, base=len(works) == 1)
            if conflicts and merge and config and told.get(found.key) != found.paths:
                from agora.shipping.merging import resolvable

                paths = conflicts.intersection(resolvable(self.survey.scratch, merge, config))
                found = found._replace(resolvable=sorted(map(storable, paths)))
            yield found

    def _claims(self) -> Iterator[Collision]:
        for work in self.survey.busy():
            files = list(map(storable, work.changes))
            for holder, held in sorted(
                self.client.call(claim_holders, files, self._seats(work)).items()
            ):
                work.weigh()
                # A branch that builds on the holder's carries the holder's own commits.
                home = next((w for w in self.survey.works if holder in self._seats(w)), None)
                if paths := set(map(storable, work.apart_from(home))).intersection(held):
                    found = self._collision("claim", [work], paths)
                    yield found._replace(seats=[*found.seats, holder], holder=holder)

    def _checks(self, checker: "Checker") -> Iterator[Collision]:
        for works, output in checker.failures(self.survey):
            paths = {path for work in works for path in work.changes}
            collision = self._collision("check", works, paths, base=not works)
            yield collision._replace(output=storable(output))

    def _seats(self, work: Work) -> list[str]:
        return [seat.handle for seat in self.roster if seat.worktree == folder(work)]

    def _collision(
        self, kind: str, works: Sequence[Work], paths: Iterable[str], *, base: bool = False
    ) -> Collision:
        branches = [work.branch for work in works] + [self.survey.base.branch] * base
        return Collision(
            kind,
            seats=[seat for work in works for seat in self._seats(work)],
            worktrees=list(map(folder, works)),
            paths=sorted(map(storable, paths)),
            branches=list(map(storable, branches)),
        )


def snapshots(client: Client, repository: Repository) -> Snapshots:
    """A clone's snapshots. They lie in the square's folder, which a sandbox lets an agent write."""
    if not os.path.isdir(above := os.path.join(client.path(), "snapshots")):
        client.call(roster, recent=True)  # a new square takes only an empty folder for its own
    return Snapshots(os.path.join(above, labelled(repository.folder_name, repository.common)))


def folder(work: Work) -> str:
    """The worktree as the record spells it."""
    return storable(work.worktree.worktree)
