"""What one side did to the base, line by line: what it added, what it changed, what it deleted."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import product, zip_longest
from typing import NamedTuple

from agora.shipping.resolve.diff import Span, gaps, matches, slides
from agora.shipping.resolve.outline import (
    CLAUSE,
    CLOSER,
    Line,
    continues,
    depth_of,
    guessed_name,
    introduces,
    unmatched_brackets,
)

MAX_LINE_PAIRS = 10_000  # in one replacement, to be compared for likeness
MAX_WRAPPED_LINES = 60


class Edit(NamedTuple):
    """`lines` take the place of the base's lines from `start` up to `end`."""

    start: int
    end: int
    lines: list[Line]
    reach: range = range(0)  # the places at which an addition could be read to stand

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
    found = list(differences(base, side))
    touched = {index for span, _ in found for index in range(span.start, span.end)}
    edits: list[Edit] = []
    for (span, alike), following in zip_longest(found, found[1:]):
        start, end, first, last = span
        text = "".join(side[first:last])
        if start == end:
            highest = following[0].start if following else len(base)
            edits += additions(side, span, edits[-1].end if edits else 0, highest)
        elif alike and not is_replaced(base, start, text, touched):
            edits.append(Edit(start, end, [Line(text, start)]))
        else:
            edits.append(Edit(start, end, [*map(Line, side[first:last])]))
    return edits


def differences(base: list[str], side: list[str]) -> Iterator[tuple[Span, bool]]:
    """Yield each difference, and whether it seems to be two forms of one statement."""
    loose_base, loose_side = ([title(line) or line.strip() for line in one] for one in (base, side))
    matched = matches(base, side, (loose_base, loose_side))
    same = [(i, j) for i, j in matched if base[i] == side[j]]
    shifted = {
        i: j for i, j in matched if base[i] != side[j] and base[i].strip() == side[j].strip()
    }
    for span in join_across_blanks(base, list(gaps(same, Span(0, len(base), 0, len(side))))):
        anchors = [(i, shifted[i]) for i in range(span.start, span.end) if i in shifted]
        pairs = [Span(i, i + 1, j, j + 1) for i, j in anchors]
        pairs += [pair for gap in gaps(anchors, span) for pair in reworded(base, side, gap)]
        start, first = span.start, span.new_start
        for pair in sorted(pairs):
            yield from unlike(base, side, Span(start, pair.start, first, pair.new_start))
            if base[pair.start : pair.end] != side[pair.new_start : pair.new_end]:
                yield pair, True
            start, first = pair.end, pair.new_end
        yield from unlike(base, side, Span(start, span.end, first, span.new_end))


def title(line: str) -> str:
    """Return the name that a line defines, without any parameters, or else nothing."""
    return (guessed_name(line) or "").partition("(")[0]


def is_replaced(base: list[str], index: int, text: str, touched: set[int]) -> bool:
    """Say whether a definition gave way to another that looks like it, and was not just renamed."""
    old, new = title(base[index]), title(text)
    if old in new or new in old or old in re.findall(r"[\w.-]+", text):
        return False
    end = index + 1
    while end < len(base) and is_inside(base[end], base[index]):
        end += 1
    body = [line for line in range(index + 1, end) if base[line].strip()]
    return not body or not touched.isdisjoint(body)


def is_inside(line: str, outer: str) -> bool:
    return not line.strip() or depth_of(line) > depth_of(outer)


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


def unlike(base: list[str], side: list[str], span: Span) -> Iterator[tuple[Span, bool]]:
    """Yield the differences between lines that share too few words to pair by them.

    One line in the place of one line still counts as a later form of it. Each deleted blank line
    at either end is a difference of its own, so that the other side may add beside it.
    """
    start, end, first, last = span
    while start < end and first < last and base[start] == side[first]:
        start, first = start + 1, first + 1
    while start < end and first < last and base[end - 1] == side[last - 1]:
        end, last = end - 1, last - 1
    filled = [index for index in range(start, end) if base[index].strip()]
    top, bottom = (filled[0], filled[-1] + 1) if filled else (start, start)
    yield from ((Span(index, index + 1, first, first), False) for index in range(start, top))
    if top < bottom or first < last:
        one_for_one = bottom - top == last - first == 1 and bool(side[first].strip())
        yield Span(top, bottom, first, last), one_for_one
    yield from ((Span(index, index + 1, last, last), False) for index in range(bottom, end))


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
        while cut < last and is_inside(side[cut], closer):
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


def reworded(base: list[str], side: list[str], span: Span) -> list[Span]:
    """Pair the statements that share most of their words, the likest first.

    One line may pair with the several that it was wrapped into, and the reverse.
    """
    if not 0 < (span.end - span.start) * (span.new_end - span.new_start) <= MAX_LINE_PAIRS:
        return []
    old = Statements(base, range(span.start, span.end))
    new = Statements(side, range(span.new_start, span.new_end))
    scored = []
    for i, j in product(old.lines, new.lines):
        if old.brackets[i] == new.brackets[j] and old.words[i].isdisjoint(new.words[j]):
            continue
        for brackets in {old.brackets[i], new.brackets[j]}:
            end, old_words = old.starting(i, brackets)
            new_end, new_words = new.starting(j, brackets)
            shared = len(old_words & new_words)
            if shared and 2 * shared >= len(old_words):
                likeness = shared / len(old_words | new_words) + (old.heads[i] == new.heads[j])
                distance = abs((i - span.start) - (j - span.new_start))
                scored.append((-likeness, distance, Span(i, end, j, new_end)))
    pairs: list[Span] = []
    for *_, pair in sorted(scored):
        at = bisect(pairs, pair)
        fits_above = at == 0 or precedes(pairs[at - 1], pair)
        if fits_above and (at == len(pairs) or precedes(pair, pairs[at])):
            pairs.insert(at, pair)
    return pairs


def precedes(one: Span, other: Span) -> bool:
    return one.end <= other.start and one.new_end <= other.new_start


class Statements:
    """The words of the statements that start on each of some lines."""

    def __init__(self, texts: Sequence[str], lines: range) -> None:
        self.lines = lines
        self.words = {i: set(re.findall(r"\w+", texts[i]) or texts[i].strip()[:1]) for i in lines}
        self.heads = {i: title(texts[i]) or re.findall(r"[\w.]+|\S", texts[i])[:1] for i in lines}
        self.brackets = {i: unmatched_brackets(texts[i]) for i in lines}
        self.known: dict[tuple[int, str], tuple[int, set[str]]] = {}

    def starting(self, start: int, brackets: str) -> tuple[int, set[str]]:
        """Return the end and the words of the lines from `start` that leave these unmatched.

        There are no words if no such lines follow.
        """
        if (start, brackets) not in self.known:
            end, left = start + 1, self.brackets[start]
            limit = min(self.lines.stop, start + MAX_WRAPPED_LINES)
            while left != brackets and left.endswith(("(", "[", "{")) and end < limit:
                end, left = end + 1, unmatched_brackets(left + self.brackets[end])
            lines = range(start, end if left == brackets else start)
            self.known[start, brackets] = end, {word for i in lines for word in self.words[i]}
        return self.known[start, brackets]
