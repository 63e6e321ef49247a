"""Comparing two sequences, of lines or of words, without quadratic time on long ones."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple, TypeVar

T = TypeVar("T")
Match = tuple[int, int]

# A stretch with no unique element is compared pair by pair up to this size, and else is one change.
MAX_PAIRS = 40_000
MAX_DEPTH = 12
MAX_SLIDE = 100


class Span(NamedTuple):
    """`old[start:end]` became `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int

    def shifted(self, by: int) -> "Span":
        return Span(*(index + by for index in self))


def three_way(base: T, ours: T, theirs: T) -> T:
    """Return the value that changed, and ours if both did."""
    return theirs if ours == base else ours


def is_subsequence(part: Iterable[T], whole: Iterable[T]) -> bool:
    remaining = iter(whole)
    return all(element in remaining for element in part)


def matches(
    old: Sequence[Hashable],
    new: Sequence[Hashable],
    loose: tuple[Sequence[Hashable], Sequence[Hashable]] | None = None,
) -> list[Match]:
    """Pair the elements that stayed, in order, by patience diff.

    `loose` gives both sequences in a looser form, such as lines without their indentation.
    Elements that are unique in that form match even if they differ in the exact one.
    """
    found: list[Match] = []
    loose_old, loose_new = loose or (old, new)
    pending = [(Span(0, len(old), 0, len(new)), 0)]
    while pending:
        (i, end, j, new_end), depth = pending.pop()
        trim = depth > 0 or not loose  # lines that stayed for sure come before those that may have
        while trim and i < end and j < new_end and old[i] == new[j]:
            found.append((i, j))
            i, j = i + 1, j + 1
        while trim and i < end and j < new_end and old[end - 1] == new[new_end - 1]:
            end, new_end = end - 1, new_end - 1
            found.append((end, new_end))
        if i == end or j == new_end or depth == MAX_DEPTH:
            continue
        unique = unique_matches(loose_old[i:end], loose_new[j:new_end])
        if unique or not trim:
            anchors = [(i + a, j + b) for a, b in unique]
            found += anchors
            pending += [(gap, depth + 1) for gap in gaps(anchors, Span(i, end, j, new_end))]
        elif (end - i) * (new_end - j) <= MAX_PAIRS:
            matcher = SequenceMatcher(None, old[i:end], new[j:new_end], autojunk=False)
            for a, b, size in matcher.get_matching_blocks():
                found += [(i + a + k, j + b + k) for k in range(size)]
    return sorted(found)


def unique_matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Match]:
    """Return the longest ordered series of elements that occur once in each sequence."""
    in_old, in_new = Counter(old), Counter(new)
    place = {element: j for j, element in enumerate(new) if in_new[element] == 1}
    ends: list[Match] = []
    previous: dict[Match, Match | None] = {}
    for i, element in enumerate(old):
        if in_old[element] == 1 and element in place:
            match = (i, place[element])
            length = bisect_left(ends, match[1], key=lambda end: end[1])
            previous[match] = ends[length - 1] if length else None
            ends[length : length + 1] = [match]
    series = []
    last = ends[-1] if ends else None
    while last:
        series.append(last)
        last = previous[last]
    return series[::-1]


def gaps(matched: Sequence[Match], within: Span) -> Iterator[Span]:
    """Yield what lies between the matches."""
    start, new_start = within.start, within.new_start
    for i, j in [*matched, (within.end, within.new_end)]:
        if i > start or j > new_start:
            yield Span(start, i, new_start, j)
        start, new_start = i + 1, j + 1


def slides(new: Sequence[Hashable], insertion: Span, lowest: int, highest: int) -> list[Span]:
    """List, in order, the places between two bounds at which an insertion gives the same result.

    A function added after another that ends in `}` can be read as starting with that `}`.
    """
    start, _, first, last = insertion
    up = down = 0
    while up < min(start - lowest, MAX_SLIDE) and new[first - up - 1] == new[last - up - 1]:
        up += 1
    while down < min(highest - start, MAX_SLIDE) and new[first + down] == new[last + down]:
        down += 1
    return [insertion.shifted(by) for by in range(-up, down + 1)]
