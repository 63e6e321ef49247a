"""Lay out the picture of who answered whom: speakers on a circle, and an arrow for each pair."""

import cmath
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from agora.forum.thread_file import Thread, Turn
from agora.text import one_line

MAX_SPEAKERS = 16  # speakers in the picture: more names would overlap
LONGEST_NAME = 11  # characters
WIDEST_NAME = 84  # units of the picture, between a dot at its side and the edge of its card
RADIUS = 112
DOT = 13


class Exchange(NamedTuple):
    """All of one speaker's answers to another. `to` is a turn of that other."""

    answers: list[Turn]
    to: Turn


class Dot(NamedTuple):
    """A speaker's place in the picture.

    `turn` is the speaker's first. `anchor` says which end of the name lies at `label`.
    """

    turn: Turn
    turns: int
    at: complex
    label: complex
    anchor: str


class Arrow(NamedTuple):
    """The arrow for one speaker's answers to another. `stance` is the one that they took most."""

    line: str
    head: str
    width: float
    stance: str


class ReplyMap(NamedTuple):
    exchanges: list[Exchange]
    dots: list[Dot]
    arrows: list[Arrow]
    left_out: int


def reply_map(thread: Thread) -> ReplyMap:
    exchanges = _exchanges(thread)
    spoken = Counter(turn.speaker for turn in thread.turns)
    first = {turn.speaker: turn for turn in reversed(thread.turns)}
    shown = sorted(dict(spoken.most_common(MAX_SPEAKERS)), key=lambda id: first[id].n)
    dots = {id: _dot(first[id], spoken[id], i / len(shown)) for i, id in enumerate(shown)}
    arrows = [
        _arrow(dots[answers[0].speaker].at, dots[to.speaker].at, answers)
        for answers, to in exchanges
        if answers[0].speaker in dots and to.speaker in dots
    ]
    return ReplyMap(exchanges, list(dots.values()), arrows, len(spoken) - len(shown))


def short_names(names: Iterable[str]) -> list[str]:
    """Shorten names to fit the picture, each keeping the part that tells it from the others."""
    whole = [one_line(name) for name in names]
    short = [_shortened(name, whole[:i] + whole[i + 1 :]) for i, name in enumerate(whole)]
    alike = Counter(name.casefold() for name in short)
    return [
        f"{one_line(name, LONGEST_NAME - 3)} {n}" if alike[name.casefold()] > 1 else name
        for n, name in enumerate(short, 1)
    ]


def is_wide(name: str) -> bool:
    """Estimate whether a name must be squeezed to fit. The reader's font is not known."""

    def width(letter: str) -> float:
        if letter in "MWmw…@" or unicodedata.east_asian_width(letter) in "WF":
            return 14
        return 5 if letter in "fijlrt I.-" else 10 if letter.isupper() else 9

    return sum(map(width, name)) > WIDEST_NAME


def _shortened(name: str, others: list[str]) -> str:
    shared = max((_same_start(name, other) for other in others), default=0)
    if len(name) <= LONGEST_NAME or shared < LONGEST_NAME - 3:
        return one_line(name, LONGEST_NAME)
    differs = min(shared, len(name) - 1)
    word = max(name.rfind(mark, 0, differs + 1) for mark in " -_") + 1
    end = one_line(name[word if differs - word < 6 else differs - 2 :], LONGEST_NAME - 4)
    return f"{name[: LONGEST_NAME - 1 - len(end)].rstrip()}…{end}"


def _same_start(one: str, other: str) -> int:
    """Count the characters with which both names begin."""
    same = [a.lower() == b.lower() for a, b in zip(one, other, strict=False)]
    return [*same, False].index(False)


def _exchanges(thread: Thread) -> list[Exchange]:
    by_number: dict[int | None, Turn] = {turn.n: turn for turn in thread.turns}
    pairs = defaultdict[tuple[str, str], list[Turn]](list)
    for turn in thread.turns:
        if (to := by_number.get(turn.reply_to)) and to.speaker != turn.speaker:
            pairs[turn.speaker, to.speaker].append(turn)
    found = [Exchange(answers, by_number[answers[0].reply_to]) for answers in pairs.values()]
    return sorted(found, key=lambda exchange: -len(exchange.answers))


def _dot(turn: Turn, turns: int, way_round: float) -> Dot:
    outward = cmath.rect(1, cmath.tau * (way_round - 0.25))
    anchor = "middle" if abs(outward.real) < 0.1 else "start" if outward.real > 0 else "end"
    gap = 11 if anchor == "middle" else 5
    return Dot(turn, turns, outward * RADIUS, outward * (RADIUS + DOT + gap), anchor)


def _arrow(source: complex, target: complex, answers: list[Turn]) -> Arrow:
    # Drawn towards the centre and bent to its right, so that an answer back takes another path.
    bend = (source + target) * 0.28 + _unit(target - source) * 14j
    inward = _unit(target - bend)
    start, tip = source + _unit(bend - source) * DOT, target - inward * (DOT + 2)
    neck = tip - inward * 8
    return Arrow(
        line=f"M{_xy(start)} Q{_xy(bend)} {_xy(neck)}",
        head=" ".join(map(_xy, [tip, neck + inward * 4j, neck - inward * 4j])),
        width=min(0.5 + len(answers), 4.5),
        stance=Counter(turn.stance for turn in answers).most_common(1)[0][0],
    )


def _unit(vector: complex) -> complex:
    return vector / abs(vector)


def _xy(point: complex) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"
