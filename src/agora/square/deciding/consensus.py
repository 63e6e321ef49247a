"""Measuring how far a committee agrees. All seats count, so a silent one lowers the agreement."""

from collections.abc import Collection, Sequence
from fractions import Fraction
from typing import NamedTuple

from agora.square.deciding.counting import NO_QUORUM, Ranking, majority, tally

STRONG, WORKING, PARTIAL, NONE = "strong", "working", "partial", "none"
TWO_THIRDS = Fraction(2, 3)


class Consensus(NamedTuple):
    """How far a committee agrees, and on what.

    `leader` is None where no option leads. `first` and `second` count the choices.
    """

    level: str
    leader: str | None
    heard: int
    seats: int
    first: dict[str, int]
    second: dict[str, int]


def consensus(options: Sequence[str], rankings: Collection[Ranking], seats: int) -> Consensus:
    """Measure the agreement, given one ranking for each seat that was heard."""
    counted = tally(options, [ranking[:1] for ranking in rankings], majority(seats))
    first = counted.counts
    second = tally(options, [ranking[1:2] for ranking in rankings]).counts
    support = {option: (first[option], second[option]) for option in options}
    leader, *tied = (o for o in options if support[o] == max(support.values()))
    share = Fraction(first[leader], seats)
    if counted.outcome == NO_QUORUM or tied:
        level = NO_QUORUM if counted.outcome == NO_QUORUM else NONE
        return Consensus(level, None, len(rankings), seats, first, second)
    level = STRONG if share == 1 else WORKING if share >= TWO_THIRDS else PARTIAL
    return Consensus(level, leader, len(rankings), seats, first, second)


def contenders(found: Consensus) -> list[str]:
    """List the options for a tie-break: the two with most first choices, and any tied with them."""
    runner_up = max(1, sorted(found.first.values())[-2])
    return [option for option, count in found.first.items() if count >= runner_up]
