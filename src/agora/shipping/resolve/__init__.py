"""Merging a file that git could not, where that needs no understanding of the work.

Both sides' additions are kept, each whole, and edits of different words of one statement are
combined. Nothing here chooses between two changes of the same words. These are pure functions:
whether a result is good is for the repository's check to say.
"""

from collections.abc import Iterator
from typing import NamedTuple

from agora.shipping.resolve.additions import is_listing
from agora.shipping.resolve.diff import three_way
from agora.shipping.resolve.edits import Edit, apply
from agora.shipping.resolve.outline import Line, text_of
from agora.shipping.resolve.regions import Merge
from agora.shipping.resolve.syntax import Judge, is_prose

__all__ = ["Hunk", "Resolution", "candidates", "with_markers"]

MAX_BYTES = 1_000_000
MAX_HUNKS = 200
# Trying hunks one at a time parses the file for each, up to so many characters in all.
MAX_PARSED = 3_000_000
BOM = "\ufeff"
DELETED = "\n"  # stands for a hunk that resolves to nothing, since "" is one that did not resolve

# The lines for each disputed region, by its index. One that is missing stays in conflict.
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


def candidates(path: str, base: bytes, ours: bytes, theirs: bytes) -> list[Resolution]:
    """List up to three distinct safe merges of a file, the likeliest first.

    `ours` is the trunk, and `base` is empty if both sides added the file.
    """
    if not all(map(is_small_text, (base, ours, theirs))):
        return []
    conflict = Conflict(path, base, ours, theirs)
    return [conflict.render(choice) for choice in conflict.complete_choices()]


def with_markers(
    path: str, base: bytes, ours: bytes, theirs: bytes, labels: tuple[str, str]
) -> Resolution:
    """Resolve the hunks that are safe, and leave git's conflict markers at the others.

    A binary file cannot hold markers, so it stays as ours, with one empty hunk.
    """
    if any(b"\0" in content for content in (base, ours, theirs)):
        return Resolution(ours, [Hunk(1, "", "", "", "")])
    conflict = Conflict(path, base, ours, theirs)
    choice: Choice = {}
    if all(map(is_small_text, (base, ours, theirs))):
        choice = next(conflict.complete_choices(), None) or conflict.partial_choice()
    return conflict.render(choice, labels)


def is_small_text(content: bytes) -> bool:
    if len(content) > MAX_BYTES or b"\0" in content:
        return False
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


class Encoding(NamedTuple):
    """What is taken off a file before it is merged, and put back afterwards."""

    bom: bool
    crlf: bool
    final_newline: bool

    def encode(self, text: str) -> bytes:
        text = text if self.final_newline else text.removesuffix("\n")
        text = text.replace("\n", "\r\n") if self.crlf else text
        return (BOM * self.bom + text).encode(errors="surrogateescape")


def decode(*versions: bytes) -> tuple[list[str], Encoding]:
    """Return the base, ours and theirs as plain lines, and how to encode their merge."""
    texts = [content.decode(errors="surrogateescape") for content in versions]
    mixed = any(0 < text.count("\r\n") < text.count("\n") for text in texts)
    found = [
        Encoding(text.startswith(BOM), "\r\n" in text and not mixed, text[-1:] in ("", "\n"))
        for text in texts
    ]
    texts = [text.removeprefix(BOM) for text in texts]
    texts = [text if mixed else text.replace("\r\n", "\n") for text in texts]
    texts = [text if text[-1:] in ("", "\n") else text + "\n" for text in texts]
    return texts, Encoding(*map(three_way, *found))


class Conflict:
    """One file's three versions, and the ways to resolve the regions that both sides edited."""

    def __init__(self, path: str, base: bytes, ours: bytes, theirs: bytes) -> None:
        texts, self.encoding = decode(base, ours, theirs)
        self.merge = Merge(*texts, prose=is_prose(path))
        self.judge = Judge(path, *texts)
        self.size = max(map(len, texts))
        self.settled = [self.merge.undisputed(region) for region in self.merge.regions]
        self.disputed = [index for index, lines in enumerate(self.settled) if lines is None]

    def complete_choices(self) -> Iterator[Choice]:
        """Yield the distinct ways to resolve every region that pass the cheap tests."""
        seen = set()
        for choice in self.attempts():
            if len(choice) < len(self.disputed):
                return
            lines = self.lines(choice)
            text = text_of(lines)
            if text not in seen and self.merge.keeps_all_blocks(lines) and self.judge.accepts(text):
                yield choice
            seen.add(text)

    def attempts(self) -> Iterator[Choice]:
        """Yield ours first everywhere, theirs first everywhere, and then a mixture.

        One order everywhere keeps parameters in step with the arguments that are passed to them.
        """
        yield self.in_order(ours_first=True)
        yield self.in_order(ours_first=False)
        yield self.partial_choice()

    def in_order(self, *, ours_first: bool) -> Choice:
        """Resolve the regions that can be, with one side's additions before the other's."""
        if len(self.disputed) > MAX_HUNKS or not (self.merge.base or self.can_concatenate()):
            return {}
        found = {i: self.merge.resolve(self.merge.regions[i], ours_first) for i in self.disputed}
        return {index: lines for index, lines in found.items() if lines is not None}

    def can_concatenate(self) -> bool:
        """Say whether two new files of one name can be one: not if both are unknown programs."""
        _, ours, theirs = self.merge.versions(self.merge.whole)
        return self.merge.prose or self.judge.parses or all(map(is_listing, (ours, theirs)))

    def partial_choice(self) -> Choice:
        """Resolve as many regions as pass the cheap tests together."""
        preferred = self.in_order(ours_first=True)
        if self.is_sound(preferred):
            return preferred
        reverse = self.in_order(ours_first=False)
        choice: Choice = {}
        for index in list(preferred)[: MAX_PARSED // (4 * self.size)]:
            trials = (choice | {index: one[index]} for one in (preferred, reverse) if index in one)
            choice = next(filter(self.is_sound, trials), choice)
        return choice

    def is_sound(self, choice: Choice) -> bool:
        """Say whether a choice passes the cheap tests, with either side where it is open."""
        if len(choice) == len(self.disputed):
            lines = self.lines(choice)
            return self.merge.keeps_all_blocks(lines) and self.judge.accepts(text_of(lines))
        versions = {i: self.merge.versions(self.merge.regions[i]) for i in self.disputed}
        filled = ({i: found[side] for i, found in versions.items()} | choice for side in (1, 2))
        return any(self.judge.accepts(text_of(self.lines(one))) for one in filled)

    def lines(self, choice: Choice) -> list[Line]:
        """Return the file's lines, given a choice for every disputed region."""
        edits = [
            Edit(region.start, region.end, choice[index] if lines is None else lines)
            for index, (region, lines) in enumerate(
                zip(self.merge.regions, self.settled, strict=True)
            )
        ]
        return apply(self.merge.base, edits, 0, len(self.merge.base))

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
            settled = self.settled[index]
            if settled is not None:
                text = text_of(settled)
            elif index in choice:
                text = text_of(choice[index])
                hunks.append(Hunk(line, base, ours, theirs, text or DELETED))
            else:
                text = f"<<<<<<< {labels[0]}\n{ours}=======\n{theirs}>>>>>>> {labels[1]}\n"
                hunks.append(Hunk(line, *map(printable, (base, ours, theirs)), ""))
            parts.append(text)
            line += text.count("\n")
        parts.append(text_of(self.merge.base[done:]))
        return Resolution(self.encoding.encode("".join(parts)), hunks)


def printable(text: str) -> str:
    """Replace the bytes that were not UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="replace")
