"""One sweep of the radar: from what git finds to collisions between seats."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from agora.client.base import Client
from agora.git.survey import Survey
from agora.git.worktrees import Work
from agora.square.sessions.joining import roster
from agora.square.work.collisions import KINDS, Collision, Report, claim_holders
from agora.text import storable

if TYPE_CHECKING:  # a hook runs no check, and so does not load that
    from agora.shipping.blame import Checker
    from agora.shipping.config import Config


class Sweep:
    """Turns one survey of the worktrees into collisions between seats."""

    def __init__(self, client: Client, survey: Survey) -> None:
        self.client = client
        self.survey = survey
        machine = client.caller().machine
        seats = client.call(roster, recent=True)
        self.roster = sorted(seat for seat in seats if seat.machine == machine)

    def collisions(self, config: "Config | None", checker: "Checker | None") -> list[Collision]:
        """Find the collisions. With a `config`, each conflict says what of it looks resolvable."""
        found = [*self._merges(config), *self._claims()]
        found += self._checks(checker) if checker else ()
        return sorted(found, key=lambda collision: KINDS.index(collision.kind))

    def reports(self) -> list[Report]:
        return [
            Report(folder(work), storable(work.branch), sorted(map(storable, work.changes)))
            for work in self.survey.busy()
        ]

    def changed_elsewhere(self, paths: Sequence[str]) -> list[Collision]:
        here = self.client.workspace.worktree
        mine = next((work for work in self.survey.works if work.worktree.worktree == here), None)
        others = [w for w in self.survey.works if w is not mine and w.changes.keys() & set(paths)]
        self.survey.weigh(others)
        found = []
        for work in others:
            if changed := work.apart_from(mine).intersection(paths):
                found.append(self._collision("overlap", [work], changed))
        return found

    def _merges(self, config: "Config | None") -> Iterator[Collision]:
        for works, conflicts, overlaps, merge in self.survey.trials():
            kind = "conflict" if conflicts else "overlap"
            found = self._collision(kind, works, conflicts or overlaps, base=len(works) == 1)
            if conflicts and merge and config:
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


def folder(work: Work) -> str:
    """The worktree as the record spells it."""
    return storable(work.worktree.worktree)
