"""Waking a seat: one listener a session, one wake a message, and a limit for each peer."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from agora.square import limits, names
from agora.square.call import SQUARE, Call, for_guests, reads, writes
from agora.square.deciding.debts import owed_by
from agora.square.messaging import messages, seen
from agora.square.messaging.messages import Message
from agora.square.seats import identity, presence

MAX_WAKES, WINDOW = 8, 600  # wakes by one peer, in so many seconds
# A turn that the person interrupts reports no end. Mail that no hook has fetched in this many
# seconds wakes a seat that still counts as working.
FETCH_TIMEOUT = 120


class Wake(NamedTuple):
    """The messages that a seat is woken for.

    `messages` are ids, the oldest first, and `flags` say what kinds are among them.
    """

    handle: str
    messages: list[str]
    flags: list[str]
    owed: int


class Heard(NamedTuple):
    """The result of a listener's check for a wake.

    `dismissed` says that another listener has taken over, or that the session has ended.
    """

    wake: Wake | None
    dismissed: bool


@reads
def arm_listener(call: Call, token: str) -> None:
    """Register `token` as the session's listener, in place of any other."""
    presence.report(call, listener=token, listened_at=call.now)
    call.rings = True


@writes
@for_guests
def disarm_listener(call: Call, token: str) -> None:
    """Note that this listener has ended."""
    call.db.write("UPDATE presence SET listener = '' WHERE listener = ?", token)


@reads
@for_guests
def hear_wake(call: Call, token: str, *, when_idle: bool = False) -> Heard:
    """Check what should wake you now. With `when_idle`, mail is left to the hooks during a turn."""
    row = call.db.row(
        "SELECT state, listened_at FROM presence WHERE session = ? AND listener = ?",
        call.caller.session,
        token,
    )
    if not (row and call.seat):
        return Heard(None, True)
    if abs(call.now - row[1]) > presence.HEARTBEAT:
        presence.report(call, listened_at=call.now)
    found = waiting(call)
    if not found or (
        when_idle and row[0] == "working" and call.now - found[0].created_at < FETCH_TIMEOUT
    ):
        return Heard(None, False)
    flags = sorted({flag for message in found for flag in _flags(message)})
    ids = [message.id for message in found]
    return Heard(Wake(call.seat, ids, flags, len(owed_by(call, call.seat))), False)


@writes
def note_woken(call: Call, ids: Sequence[str]) -> None:
    """Note that these messages have woken you. They stay unread."""
    limits.at_most(limits.PAGE, len(ids), "messages to mark")
    call.in_batches(ids, _note_woken)


def _note_woken(call: Call, ids: Sequence[str]) -> None:
    peers = set()
    for id in ids:
        for position, author in call.db.rows(
            "SELECT position, author FROM messages WHERE thread = ? AND seq = ?",
            *names.split_id(id),
        ):
            sql = "UPDATE deliveries SET wakes = 0 WHERE recipient = ? AND position = ?"
            if call.db.write(sql, call.seat, position):
                peers.add(author)
    call.db.write("DELETE FROM wakes WHERE woke_at <= ?", call.now - WINDOW)
    for peer in peers:
        call.db.insert("wakes", seat=call.seat, peer=peer, woke_at=call.now)


def waiting(call: Call) -> list[Message]:
    """List the unread messages that may wake the caller now, the oldest first."""
    sql = "SELECT peer FROM wakes WHERE seat = ? AND woke_at > ?"
    spent = [
        peer
        for peer, count in Counter(call.db.column(sql, call.seat, call.now - WINDOW)).items()
        if count >= MAX_WAKES and peer != SQUARE and not identity.is_operator(call, peer)
    ]
    return messages.select(
        call,
        "JOIN deliveries d ON d.position = m.position WHERE d.recipient = ? AND d.seen_at IS NULL"
        f" AND d.wakes = 1{' AND m.author <> ?' * len(spent)}{seen.unblocked(call)}"
        " ORDER BY m.created_at, m.position LIMIT ?",
        call.seat,
        *spent,
        limits.PAGE,
    )


def _flags(message: Message) -> list[str]:
    get = message.data.get
    kinds = {
        "ask": message.type == "ask",
        "blocking": get("blocking"),
        "answer": get("answers") or get("declines"),
        "escalated": get("event") == "escalated",
        "critical": get("critical"),
    }
    return [kind for kind, holds in kinds.items() if holds] or ["addressed"]
