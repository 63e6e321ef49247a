"""What one side did to the base, line by line: what it added, what it changed, what it deleted."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agora.shipping.resolve.diff import MAX_PAIRS, Span, gaps, matches, slides
from agora.shipping.resolve.outline import (
    CLAUSE,
    CLOSER,
    Line,
    continues,
    depth_of,
    introduces,
    open_brackets,
)

MAX_WRAPPED_LINES = 60


class Edit(NamedTuple):
    """`lines` take the place of the base's lines from `start` up to `end`."""

    start: int
    end: int
    lines: list[Line]
    reach: range = range(0)  # the other places at which an addition could be read to stand

    @property
    def adds(self) -> bool:
        return self.start == self.end

    @property
    def rewords(self) -> bool:
        """Whether it turns one statement into a later form of the same statement."""
        return len(self.lines) == 1 and self.lines[0].origin is not None


def apply(base: Sequence[Line], edits: Sequence[Edit], start: int, end: int) -> list[Line]:
    """Return `base[start:end]` with the edits made."""
    lines: list[Line] = []
    for edit in edits:
        lines += [*base[start : edit.start], *edit.lines]
        start = edit.end
    return [*lines, *base[start:end]]


def edits_between(base: list[str], side: list[str]) -> list[Edit]:
    """List the edits that turn the base into a side, in order."""
    stripped = ([line.strip() for line in base], [line.strip() for line in side])
    matched = matches(base, side, stripped)
    same = [(i, j) for i, j in matched if base[i] == side[j]]
    reindented = {i: j for i, j in matched if base[i] != side[j]}
    spans = join_across_blanks(base, list(gaps(same, Span(0, len(base), 0, len(side)))))
    edits: list[Edit] = []
    for number, span in enumerate(spans):
        if span.start == span.end:
            lowest = edits[-1].end if edits else 0
            highest = spans[number + 1].start if number + 1 < len(spans) else len(base)
            edits += additions(side, span, lowest, highest)
            continue
        anchors = [(i, reindented[i]) for i in range(span.start, span.end) if i in reindented]
        found = [Edit(i, i + 1, [Line(side[j], i)]) for i, j in anchors]
        for gap in gaps(anchors, span):
            found += split_replacement(base, side, gap)
        edits += sorted(found, key=lambda edit: (edit.start, edit.end))
    return edits


def join_across_blanks(base: list[str], spans: list[Span]) -> list[Span]:
    """Join the changes that only blank lines part, since those match by chance."""
    joined: list[Span] = []
    for span in spans:
        last = joined[-1] if joined else None
        if (
            last
            and (last.start < last.end or span.start < span.end)
            and not "".join(base[last.end : span.start]).strip()
        ):
            joined[-1] = Span(last.start, span.end, last.new_start, span.new_end)
        else:
            joined.append(span)
    return joined


def additions(side: list[str], span: Span, lowest: int, highest: int) -> Iterator[Edit]:
    """Yield an insertion as additions of whole statements, between two lines of the base.

    A statement at the end of a block and a new block after it look like one insertion, which
    starts inside the old block and borrows its closing bracket for the new one.
    """
    while True:
        places = slides(side, span, lowest, highest)
        start, _, first, last = places[-1]
        closer = side[last] if start < highest else ""
        cut = first
        while cut < last and (not side[cut].strip() or depth_of(side[cut]) > depth_of(closer)):
            cut += 1
        if not (CLOSER.match(closer) and first < cut < last and side[cut] == closer):
            yield whole_addition(side, places)
            return
        yield whole_addition(side, slides(side, Span(start, start, first, cut), lowest, start))
        span, lowest = Span(start + 1, start + 1, cut + 1, last + 1), start + 1


def whole_addition(side: list[str], places: list[Span]) -> Edit:
    """Choose the place at which added lines are whole statements."""
    added = side[places[0].new_start : places[0].new_end]
    level = min((depth_of(line) for line in added if line.strip()), default=0)

    def text_from(index: int, step: int) -> str:
        while 0 <= index < len(side) and not side[index].strip():
            index += step
        return side[index] if 0 <= index < len(side) else ""

    def awkwardness(place: Span) -> tuple[int, bool, int]:
        first, after = text_from(place.new_start, 1), text_from(place.new_end, 1)
        cuts = [
            depth_of(first) > level or continues(first),
            depth_of(after) > level or bool(CLAUSE.match(after)),
            introduces(text_from(place.new_start - 1, -1)),
            introduces(text_from(place.new_end - 1, -1)),
        ]
        at_blank = not (side[place.new_start].strip() and side[place.new_end - 1].strip())
        return sum(cuts), not at_blank, -place.start

    start, _, first, last = min(places, key=awkwardness)
    reach = range(places[0].start, places[-1].start + 1)
    return Edit(start, start, [Line(text) for text in side[first:last]], reach)


def split_replacement(base: list[str], side: list[str], span: Span) -> Iterator[Edit]:
    """Tell the reworded statements in a replacement from what was added or deleted around them."""
    start, new_start = span.start, span.new_start
    for pair in reworded(base, side, span):
        yield from plain_edits(base, side, Span(start, pair.start, new_start, pair.new_start))
        text = "".join(side[pair.new_start : pair.new_end])
        if text != "".join(base[pair.start : pair.end]):
            yield Edit(pair.start, pair.end, [Line(text, pair.start)])
        start, new_start = pair.end, pair.new_end
    yield from plain_edits(base, side, Span(start, span.end, new_start, span.new_end))


def plain_edits(base: list[str], side: list[str], span: Span) -> Iterator[Edit]:
    """Yield the edits for lines that are not alike."""
    start, end, first, last = span
    while start < end and first < last and base[start] == side[first]:
        start, first = start + 1, first + 1
    while start < end and first < last and base[end - 1] == side[last - 1]:
        end, last = end - 1, last - 1
    added = [Line(text) for text in side[first:last]]
    texts = [index for index in range(start, end) if base[index].strip()] or [start - 1]
    # Deleted blank lines are edits of their own, so that the other side may add beside them.
    core = range(max(start, texts[0]), texts[-1] + 1)
    if len(core) == len(added) == 1 and side[first].strip():
        added = [Line(side[first], core.start)]
    yield from (Edit(index, index + 1, []) for index in range(start, core.start))
    if core or added:
        yield Edit(core.start, core.stop, added)
    yield from (Edit(index, index + 1, []) for index in range(core.stop, end))


def reworded(base: list[str], side: list[str], span: Span) -> list[Span]:
    """Pair the statements that share most of their words, in order.

    One line may pair with the several that it was wrapped into, and the reverse.
    """
    if not 0 < (span.end - span.start) * (span.new_end - span.new_start) <= MAX_PAIRS:
        return []
    old = Statements(base[span.start : span.end])
    new = Statements(side[span.new_start : span.new_end])
    scored = []
    for i, old_open in enumerate(old.open):
        for j, new_open in enumerate(new.open):
            brackets = min(old_open, new_open)
            end, old_words = old.starting(i, brackets)
            new_end, new_words = new.starting(j, brackets)
            shared = len(old_words & new_words)
            if shared and 2 * shared >= len(old_words):
                likeness = shared / len(old_words | new_words)
                scored.append((-likeness, abs(i - j), Span(i, end, j, new_end)))
    pairs: list[Span] = []
    for *_, pair in sorted(scored):
        if all(precedes(pair, other) or precedes(other, pair) for other in pairs):
            pairs.append(pair)
    return [
        Span(span.start + i, span.start + end, span.new_start + j, span.new_start + new_end)
        for i, end, j, new_end in sorted(pairs)
    ]


def precedes(one: Span, other: Span) -> bool:
    return one.end <= other.start and one.new_end <= other.new_start


class Statements:
    """The words of the statements that start on each of some lines."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.words = [
            set(re.findall(r"\w+", line) or re.findall(r"[)\]}]", line)) for line in lines
        ]
        self.open = [open_brackets(line) for line in lines]
        self.known: dict[tuple[int, int], tuple[int, set[str]]] = {}

    def starting(self, start: int, brackets: int) -> tuple[int, set[str]]:
        """Return the end and the words of the lines from `start` that leave so many brackets open.

        There are no words if no such lines follow.
        """
        if (start, brackets) not in self.known:
            end, depth = start + 1, self.open[start]
            while depth > brackets and end < min(len(self.open), start + MAX_WRAPPED_LINES):
                end, depth = end + 1, depth + self.open[end]
            words = set().union(*self.words[start:end]) if depth == brackets else set()
            self.known[start, brackets] = end, words
        return self.known[start, brackets]
