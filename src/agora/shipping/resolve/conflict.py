"""One file in conflict: the ways to resolve its hunks, and which of them pass the cheap tests."""

from functools import cached_property
from typing import NamedTuple

from agora.shipping.resolve.additions import is_listing
from agora.shipping.resolve.edits import Edit, apply
from agora.shipping.resolve.encoding import decode, printable
from agora.shipping.resolve.outline import Line, guessed_name, statements, text_of
from agora.shipping.resolve.regions import Merge
from agora.shipping.resolve.syntax import Judge, is_prose

MAX_HUNKS = 200
# Trying hunks one at a time parses the file for each, until it has parsed so many characters.
MAX_PARSED = 3_000_000
DELETED = "\n"  # stands for a hunk that resolves to nothing, since "" is one that did not resolve

# The lines for some regions, by their index.
Choice = dict[int, list[Line]]


class Hunk(NamedTuple):
    """A place that both sides edited."""

    line: int  # where it starts in the result, from 1
    base: str
    ours: str
    theirs: str
    merged: str  # empty if it stays in conflict


class Resolution(NamedTuple):
    content: bytes
    hunks: list[Hunk]


class Conflict:
    """One file's three versions, and the ways to resolve the regions that both sides edited."""

    def __init__(self, path: str, base: bytes, ours: bytes, theirs: bytes) -> None:
        self.path = path
        self.texts, self.encoding = decode(base, ours, theirs)
        self.merge = Merge(*self.texts, prose=is_prose(path))
        undisputed = enumerate(map(self.merge.undisputed, self.merge.regions))
        self.settled: Choice = {index: lines for index, lines in undisputed if lines is not None}
        self.parsed = 0

    @property
    def disputed(self) -> list[int]:
        return [index for index in range(len(self.merge.regions)) if index not in self.settled]

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.path, *self.texts)

    @cached_property
    def orders(self) -> list[Choice]:
        """The regions that can be resolved, with ours first and with theirs first.

        One order everywhere keeps parameters in step with the arguments that are passed to them.
        """
        orders: list[Choice] = [{}, {}]
        if len(self.disputed) <= MAX_HUNKS and (self.merge.base or self.can_concatenate()):
            for choice, ours_first in zip(orders, (True, False), strict=True):
                for index in self.disputed:
                    lines = self.merge.resolve(self.merge.regions[index], ours_first)
                    if lines is not None:
                        choice[index] = lines
        return orders

    def can_concatenate(self) -> bool:
        """Say whether two new files of one name can be one: not if both are unknown programs."""
        _, ours, theirs = self.merge.versions(self.merge.whole)
        return not self.judge.guesses or is_listing(statements(ours) + statements(theirs))

    def complete_choices(self) -> list[Choice]:
        """List the distinct ways to resolve every region that pass the cheap tests."""
        if any(len(choice) < len(self.disputed) for choice in self.orders):
            return []
        first, second = self.orders
        differ = any(text_of(lines) != text_of(second[index]) for index, lines in first.items())
        sound = list(filter(self.is_sound, self.orders if differ else [first]))
        if differ and not sound and len(first) > 1:
            mixed = self.one_by_one(give_up=True)
            if len(mixed) == len(self.disputed):
                return [mixed]
        return sound

    def partial_choice(self) -> Choice:
        """Resolve as many regions as pass the cheap tests together."""
        if len(self.disputed) > MAX_HUNKS:
            return {}
        self.open_faulty_regions()
        return self.orders[0] if self.is_sound(self.orders[0]) else self.one_by_one(give_up=False)

    def open_faulty_regions(self) -> None:
        """Leave open each region whose lines an edit elsewhere displaces or repeats."""
        strays = [
            {id(line) for line in self.merge.misplaced(self.merge.whole, lines)}
            for lines in self.filled(self.orders[0])
        ]
        displaced = set.intersection(*strays)
        repeated = set.intersection(*(self.faults(lines, False) for lines in self.filled({})))
        for index, region in enumerate(self.merge.regions):
            lines = [line for edit in region.edits for line in edit.lines]
            added = {guessed_name(line.text) for line in lines if line.origin is None}
            if added & repeated or any(id(line) in displaced for line in lines):
                for choice in (self.settled, *self.orders):
                    choice.pop(index, None)

    def one_by_one(self, *, give_up: bool) -> Choice:
        """Take each region in the first order that passes. `give_up` stops at one that has none."""
        choice: Choice = {}
        for count, index in enumerate(self.orders[0]):
            if self.parsed > MAX_PARSED or (give_up and len(choice) < count):
                break
            trials = (choice | {index: order[index]} for order in self.orders if index in order)
            choice = next(filter(self.is_sound, trials), choice)
        return choice

    def is_sound(self, choice: Choice) -> bool:
        """Say whether a choice passes the cheap tests, with either side where it is open."""
        filled = self.filled(choice)
        complete = len(filled) == 1
        if complete and self.merge.misplaced(self.merge.whole, filled[0]):
            return False
        return any(not self.faults(lines, complete) for lines in filled)

    def faults(self, lines: list[Line], complete: bool) -> set[str]:
        text = text_of(lines)
        self.parsed += len(text)
        return self.judge.faults(text, complete=complete)

    def filled(self, choice: Choice) -> list[list[Line]]:
        """Return the file's lines: twice if a region is open, with ours there and with theirs."""
        merge, chosen = self.merge, self.settled | choice
        files = []
        for side in (1,) if len(chosen) == len(merge.regions) else (1, 2):
            edits = [
                Edit(region.start, region.end, chosen.get(index, merge.versions(region)[side]))
                for index, region in enumerate(merge.regions)
            ]
            files.append(apply(merge.base, edits, 0, len(merge.base)))
        return files

    def render(self, choice: Choice, labels: tuple[str, str] = ("ours", "theirs")) -> Resolution:
        """Write out the file, with markers at the regions that the choice leaves open."""
        parts: list[str] = []
        hunks: list[Hunk] = []
        done, line = 0, 1
        for index, region in enumerate(self.merge.regions):
            parts.append(text_of(self.merge.base[done : region.start]))
            line += region.start - done
            done = region.end
            base, ours, theirs = map(text_of, self.merge.versions(region))
            if index in self.settled:
                text = text_of(self.settled[index])
            elif index in choice:
                text = text_of(choice[index])
                hunks.append(Hunk(line, base, ours, theirs, text or DELETED))
            else:
                text = f"<<<<<<< {labels[0]}\n{ours}=======\n{theirs}>>>>>>> {labels[1]}\n"
                hunks.append(Hunk(line, printable(base), printable(ours), printable(theirs), ""))
            parts.append(text)
            line += text.count("\n")
        parts.append(text_of(self.merge.base[done:]))
        return Resolution(self.encoding.encode("".join(parts)), hunks)
