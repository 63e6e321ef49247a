"""Reading the chains a stretch at a time, for the programs that look after the record's folder.

These see every thread, so they are no operations, and run only where the database is at hand.
"""

from typing import NamedTuple

from agora.record.verifier import verify
from agora.square.call import Call
from agora.square.messaging import messages
from agora.square.messaging.messages import Message
from agora.square.talk.ledger import entries


class Chain(NamedTuple):
    """A thread's chain. `ends_right` says that its last message has its count and head."""

    thread: str
    public: bool
    length: int
    ends_right: bool


def chains(call: Call) -> list[Chain]:
    rows = call.db.rows(
        "SELECT name, kind, count, head, (SELECT MAX(seq) FROM messages WHERE thread = name),"
        " (SELECT hash FROM messages WHERE thread = name AND seq = count)"
        " FROM threads ORDER BY name"
    )
    return [
        Chain(name, kind == "public", count, (count, head) == (last or 0, hash or ""))
        for name, kind, count, head, last, hash in rows
    ]


def length(call: Call, thread: str) -> int:
    """Count the messages of a public thread. Any other has none that get a copy."""
    sql = "SELECT count FROM threads WHERE name = ? AND kind = 'public'"
    return int(call.db.value(sql, thread) or 0)


def newest(call: Call, count: int) -> dict[str, int]:
    """Find where in each thread the square's newest messages begin."""
    rest = "ORDER BY position DESC LIMIT ?"
    return dict(call.db.rows(f"SELECT thread, seq FROM messages {rest}", count))


def older(call: Call, thread: str, time: float) -> int:
    """Count a thread's messages before the first that is not older than a time."""
    sql = "SELECT seq FROM messages WHERE thread = ? AND created_at >= ? ORDER BY seq LIMIT 1"
    return int(call.db.value(sql, thread, time) or length(call, thread) + 1) - 1


def said(call: Call, thread: str, seqs: range) -> list[Message]:
    rest = "WHERE thread = ? AND seq >= ? AND seq < ? ORDER BY seq"
    return messages.select(call, rest, thread, seqs.start, seqs.stop)


def verifies(call: Call, thread: str, seqs: range) -> bool:
    """Return whether each of these messages follows from the stored hash of the one before it."""
    sql = "SELECT hash FROM messages WHERE thread = ? AND seq = ?"
    before, head = (call.db.value(sql, thread, seq - 1) or "" for seq in (seqs.start, seqs.stop))
    turns = entries(call, thread, "seq >= ? AND seq < ? ORDER BY seq", seqs.start, seqs.stop)
    notices = []
    if any(turn.get("retracted") for turn in turns):
        later = "seq >= ? AND type = 'system' AND reply_to IS NOT NULL AND data LIKE '%retracts%'"
        notices = entries(call, thread, later, seqs.stop)
    return verify(thread, turns, seqs.stop - 1, head, (seqs.start - 1, before), notices).verified


def last_retraction(call: Call, thread: str, after: int) -> int:
    """Give the number of the thread's last notice of a retraction after a message, or 0."""
    found = messages.select(call, "WHERE thread = ? AND seq > ? AND type = 'system'", thread, after)
    return max((notice.seq for notice in found if "retracts" in notice.data), default=0)
