"""A thread's transcript, in a form that anyone can verify."""

from hashlib import sha256
from typing import NamedTuple

from agora.record.chain import Entry
from agora.record.transaction import Row
from agora.record.verifier import verify
from agora.refusal import Refusal
from agora.square.call import Call, for_guests, reads
from agora.square.messaging import messages, threads

DISGUISE = "private:"


class Ledger(NamedTuple):
    channel: str
    count: int  # type: ignore[assignment]  # the format's name for it, though tuples have one too
    head: str
    verified: bool
    broken_at: int | None
    turns: list[Entry]


class Head(NamedTuple):
    """The length and the last hash of a thread's chain.

    `label` is the thread's name if it is public, and else its disguise.
    """

    label: str
    length: int
    hash: str


@reads
@for_guests
def ledger(call: Call, thread: str) -> Ledger:
    """Get and verify a thread's whole chain, in the format agora/0.4.

    If the chain is broken, a warning says why.
    """
    thread = threads.for_reading(call, thread)
    turns = entries(call, thread)
    count, head = call.db.rows("SELECT count, head FROM threads WHERE name = ?", thread)[0]
    verdict = verify(thread, turns, count, head)
    if not verdict.verified:
        call.warn(f"{thread} is broken at {verdict.broken_at}: {verdict.reason}.")
    return Ledger(thread, count, head, verdict.verified, verdict.broken_at, turns)


@reads
@for_guests
def ledger_heads(call: Call, lengths: dict[str, int] | None = None) -> dict[str, Head]:
    """Get each chain's head, now or at the length that `lengths` gives for its name or label."""
    found, lengths = {}, lengths or {}
    for name, kind, count, _ in _chains(call):
        label = name if kind == "public" else disguised(name)
        key = name if threads.may_read(call, name, call.seat) else label
        count = max(
            0, min([count, *(lengths[known] for known in (key, label) if known in lengths)])
        )
        sql = "SELECT hash FROM messages WHERE thread = ? AND seq = ?"
        found[key] = Head(label, count, call.db.value(sql, name, count) or "")
    return found


@reads
@for_guests
def broken_chains(call: Call) -> list[str]:
    """List the threads that do not verify, private ones under their disguise."""
    return [
        name if threads.may_read(call, name, call.seat) else disguised(name)
        for name, _, count, head in _chains(call)
        if not verify(name, entries(call, name), count, head).verified
    ]


def disguised(thread: str) -> str:
    """Return the hashed label that replaces the name of a thread that not everyone may list."""
    return DISGUISE + sha256(thread.encode()).hexdigest()[:16]


def _chains(call: Call) -> list[Row]:
    """List the chains that the caller may know of.

    A guessed name can be checked against its disguise, so a caller with a key gets only those that
    it may read.
    """
    rows = call.db.rows("SELECT name, kind, count, head FROM threads ORDER BY name")
    return [r for r in rows if not call.caller.key or threads.may_read(call, r[0], call.seat)]


def entries(
    call: Call, thread: str, rest: str = "1 = 1 ORDER BY seq", *values: object
) -> list[Entry]:
    sql = f"SELECT {messages.COLUMNS}, hash FROM messages m WHERE thread = ? AND {rest}"
    return [_entry(row) for row in call.db.each(sql, thread, *values)]


def _entry(row: Row) -> Entry:
    try:
        message = messages.from_row(row[:-1])
        turn = messages.ledger_entry(message) | {"hash": row[-1]}
    except (Refusal, AttributeError):  # someone has edited the row into nonsense
        return {"seq": row[1]}
    return turn | {"retracted": True} if message.data.get("retracted") else turn
