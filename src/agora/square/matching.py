"""Matching many paths against many patterns inside an operation.

That can take long, so beyond a counted amount it is done outside the writers' lock.
"""

from collections.abc import Sequence

from agora.square import limits, patterns
from agora.square.call import Call, Spend


def overlapping(
    call: Call, ours: Sequence[str], theirs: Sequence[str], *, case_blind: bool | None = None
) -> list[tuple[int, int]]:
    """List the index pairs of patterns that overlap. Case counts as on the caller's disk."""
    if not (ours and theirs):
        return []
    blind = call.caller.case_blind if case_blind is None else case_blind
    found = call.outside_lock(
        ("overlapping", tuple(ours), tuple(theirs), blind),
        lambda spend: list(patterns.overlapping(ours, theirs, case_blind=blind, spend=spend)),
    )
    if call.db.writing:  # the caller goes through them all
        advice = "Name fewer paths at a time."
        limits.at_most(limits.MATCHES, len(found), "pairs of paths that overlap", advice)
    return found


def containing(
    call: Call, outers: Sequence[str], inners: Sequence[str]
) -> tuple[dict[str, str], set[str]]:
    """Map each of `inners` that one of `outers` contains to the last such.

    Also returns those of `outers` that contain any.
    """

    def work(spend: Spend) -> tuple[dict[str, str], set[str]]:
        inside, used = {}, set()
        for i, j in patterns.overlapping(
            outers, inners, case_blind=call.caller.case_blind, spend=spend, test=patterns.contains
        ):
            inside[inners[j]] = outers[i]
            used.add(outers[i])
        return inside, used

    key = ("containing", tuple(outers), tuple(inners))
    return call.outside_lock(key, work) if outers and inners else ({}, set())
