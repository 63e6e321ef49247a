"""What a collision is, and who has yet to hear of it. Nothing here touches the record."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from agora.record.transaction import Row
from agora.square import limits
from agora.text import listed, one_line

TOLD_AT_ONCE = 25  # messages of one call; the next call tells the rest
Subject = tuple[object, str]  # a kind of collision, and a path


class Collision(NamedTuple):
    """A clash between the changes of worktrees, or with a claim.

    `branches` follows `worktrees`, with "" for a detached head. Where the default branch takes
    part, it comes last in `branches` and has no worktree. `holder` is set for a claim, and
    `output`, the command's last lines, for a check. `merged` is false between machines, where only
    the paths are known, and a worktree is `machine:path`. `resolvable` are the paths of a conflict
    that a landing would try to merge by itself.
    """

    kind: str
    seats: list[str]
    worktrees: list[str]
    paths: list[str]
    branches: list[str]
    holder: str = ""
    output: str = ""
    merged: bool = True
    resolvable: Sequence[str] = ()

    @property
    def looks_resolvable(self) -> bool:
        return self.kind == "conflict" and set(self.paths) <= set(self.resolvable)

    @property
    def key(self) -> tuple[str, str]:
        """What makes it the same collision, whatever its paths."""
        return self.kind, json.dumps([*sorted(self.worktrees), self.holder])

    def sides(self) -> list[str]:
        """Return a name for each side: its branch, or else its folder."""
        folders = [*(path.rpartition("/")[2] for path in self.worktrees), ""]
        return [one_line(name or folders[n], 80) for n, name in enumerate(self.branches)]

    def summary(self) -> str:
        """Describe the collision in a sentence, without the full stop."""
        sides = self.sides()
        who = _joined(sides)
        if self.kind == "check":
            who = who if len(sides) == 2 else listed(sides, 8)
            if not self.worktrees:
                return f"The check already fails on {who}, without any worktree's changes"
            return f"The check fails on {who} {'together' if sides[1:] else 'alone'}"
        paths = listed([one_line(path) for path in self.paths])
        if self.kind == "claim":
            return f"{who} change{'' if sides[1:] else 's'} {paths}, which {self.holder} holds"
        both = "both" if len(sides) == 2 else "all"
        if self.kind == "conflict":
            easy = ", which `agora land` looks able to resolve" * self.looks_resolvable
            if len(sides) > max(2, len(self.worktrees)):
                return f"{_joined(sides[:-1])} conflict with {sides[-1]} in {paths}{easy}"
            return f"{who} conflict in {paths}{easy}"
        if not self.merged:
            return f"{who} {both} change {paths}, in different clones, so no merge was tried"
        return f"{who} {both} change {paths}, and still merge cleanly"


class News(NamedTuple):
    """The messages that a report calls for, and the rows to store and to delete."""

    messages: list[tuple[Collision, list[str]]]
    stored: list[tuple[str, ...]]
    gone: list[tuple[str, str]]


def from_row(row: Row) -> Collision:
    """Make a collision of what the record keeps of it, which has no branches."""
    kind, pair, seats, paths = row
    *worktrees, holder = json.loads(pair)
    return Collision(kind, json.loads(seats), worktrees, json.loads(paths), [], holder)


def news(found: Sequence[Collision], rows: Sequence[Row], gone: list[tuple[str, str]]) -> News:
    """Work out who has yet to hear of what.

    All the collisions of one kind on one file are one subject. Subjects with the same worktrees
    share a message, which goes to the seats that have not heard of one of them.
    """
    forgotten = set(gone)
    before = {row[:2]: row[2:] for row in rows if row[:2] not in forgotten}
    now = {collision.key: collision for collision in found}
    heard: dict[Subject, set[str]] = {}  # seats and worktrees
    for (kind, pair), (seats, paths) in before.items():
        old = from_row((kind, pair, seats, paths))
        if kind == "overlap":  # one that spreads is no news
            old.paths.extend(now.get((kind, pair), old).paths)
        for subject in _subjects(old):
            heard.setdefault(subject, set()).update(old.seats, old.worktrees)
    parts: dict[Subject, list[Collision]] = {}
    for collision in now.values():
        for subject in _subjects(collision):
            parts.setdefault(subject, []).append(collision)
    bundles: dict[object, list[Subject]] = {}
    for subject, among in parts.items():
        places = frozenset(place for collision in among for place in collision.worktrees)
        bundles.setdefault((subject[0], places), []).append(subject)
    messages: list[tuple[Collision, list[str]]] = []
    untold: set[Subject] = set()
    for subjects in bundles.values():
        whole = _combined([parts[s] for s in subjects], [path for _, path in subjects])
        told = set.intersection(*(heard.get(subject, set()) for subject in subjects))
        if subjects[0] in heard and told.issuperset([*whole.seats, *whole.worktrees]):
            continue
        if len(messages) < TOLD_AT_ONCE:
            messages.append((whole, [seat for seat in whole.seats if seat not in told]))
        else:
            untold.update(subjects)
    stored: list[tuple[str, ...]] = []
    for key, collision in now.items():
        left = {path for subject, path in _subjects(collision) if (subject, path) in untold}
        if len(left) < len(_subjects(collision)):
            # A seat that steps into another worktree and back has still been told.
            seats = [*json.loads(before.get(key, ("[]",))[0]), *collision.seats]
            paths = [path for path in collision.paths if path not in left]
            if (row := (json.dumps([*dict.fromkeys(seats)]), json.dumps(paths))) != before.get(key):
                stored.append((*key, *row))
    return News(messages, stored, gone)


def _subjects(collision: Collision) -> list[Subject]:
    if collision.kind == "check":
        return [(collision.key, "")]
    what = (collision.kind, collision.holder, len(collision.worktrees))  # one meets the trunk
    return [(what, path) for path in dict.fromkeys(collision.paths) or [""]]


def _combined(parts: Sequence[Sequence[Collision]], paths: list[str]) -> Collision:
    """Make one collision of all those on these paths. `parts` has those on each path."""
    among = list({id(collision): collision for each in parts for collision in each}.values())
    first = among[0]
    if first.kind == "check":
        return first
    sides = {
        place: name for c in among for place, name in zip(c.worktrees, c.branches, strict=False)
    }
    places = list(sides)[: limits.WORKTREES]
    easy = {id(collision): set(collision.resolvable) for collision in among}
    return first._replace(
        seats=list(dict.fromkeys(seat for collision in among for seat in collision.seats)),
        worktrees=places,
        branches=[*map(sides.__getitem__, places), *first.branches[len(first.worktrees) :]],
        paths=sorted(filter(None, paths)),
        resolvable=[
            path
            for path, each in zip(paths, parts, strict=True)
            if all(path in easy[id(collision)] for collision in each)
        ],
    )


def _joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
