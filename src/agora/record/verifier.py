"""Verifying a ledger without the record. `scripts/verify_ledger.py` does the same without Agora."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from agora.record.chain import Entry, link


class Verdict(NamedTuple):
    """The result of verifying a ledger.

    `unchecked` lists the tombstones of another hub, which no hash vouches for.
    """

    verified: bool
    broken_at: int | None
    reason: str
    unchecked: list[int]


def broken(seq: int, reason: str) -> Verdict:
    return Verdict(False, seq, reason, [])


def verify(
    thread: str,
    turns: list[Entry],
    count: int,
    head: str,
    after: tuple[int, str] = (0, ""),
    later: Sequence[Entry] = (),
) -> Verdict:
    """Recompute a thread's hash chain, and compare it with the stated count and head.

    For a stretch of it, `after` is the number and hash of the turn before, and `later` has the
    retractions that follow.
    """
    ours = any(turn.get("id") == f"{thread}#{turn.get('seq')}" for turn in turns)
    seals = {seal for turn in (*turns, *later) if (seal := _seal(turn))}
    (start, previous), unchecked = after, []
    for seq, turn in enumerate(turns, start + 1):
        try:
            stated, computed = turn["hash"], link(previous, thread, turn)
        except (KeyError, ValueError):
            return broken(seq, "a field is missing or is not a finite number")
        if turn["seq"] != seq or not isinstance(stated, str):
            return broken(seq, "a turn is missing, out of order or without a hash")
        if not turn.get("retracted"):
            if computed != stated:
                return broken(seq, "the turn does not match its hash")
        elif not ours:
            unchecked.append(seq)
        elif turn["body"] or (turn["id"], stated, computed) not in seals:
            return broken(seq, "the turn is not a tombstone that a retraction names")
        previous = stated
    if (count, head or "") != (start + len(turns), previous):
        return broken(start + len(turns) + 1, "the chain does not end at its count and head")
    return Verdict(True, None, "", unchecked)


def _seal(turn: Entry) -> tuple[Any, ...] | None:
    """Return what a retraction vouches for, or None if the turn is not one.

    That is the retracted turn's id, its original hash, and its hash as a tombstone.
    """
    data = turn.get("data")
    if turn.get("kind") != "system" or turn.get("retracted") or not isinstance(data, dict):
        return None
    return tuple(str(data.get(name)) for name in ("retracts", "hash", "tombstone"))
