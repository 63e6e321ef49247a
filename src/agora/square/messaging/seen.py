"""Tracking what each seat has seen: ranges of a thread's messages, and its own deliveries."""

from collections.abc import Iterator

from agora.square.call import Call

# Runs never overlap, so the latest that starts by a number is the only one that can reach it.
_LATEST = (
    "SELECT first_seq, last_seq FROM seen WHERE seat = ? AND thread = ? AND first_seq <= ?"
    " ORDER BY first_seq DESC LIMIT 1"
)
# A condition on `messages m`, whose parameter is the seat.
UNSEEN = (
    "m.seq > COALESCE((SELECT last_seq FROM seen WHERE seat = ? AND seen.thread = m.thread"
    " AND first_seq <= m.seq ORDER BY first_seq DESC LIMIT 1), 0)"
)


def length(call: Call, thread: str) -> int:
    return int(call.db.value("SELECT count FROM threads WHERE name = ?", thread))


def mark(call: Call, thread: str, first: int, last: int) -> None:
    """Note that the caller has seen the messages `first` to `last`."""
    mine = (call.seat, thread)
    before = call.db.row(_LATEST, *mine, first)
    if before and before[1] >= last:
        return
    after = call.db.row(_LATEST, *mine, last + 1)
    start = before[0] if before and before[1] >= first - 1 else first
    end = max(last, after[1]) if after else last
    within = "WHERE seat = ? AND thread = ? AND"
    call.db.write(f"DELETE FROM seen {within} first_seq BETWEEN ? AND ?", *mine, start, end)
    call.db.insert("seen", seat=call.seat, thread=thread, first_seq=start, last_seq=end)
    call.db.write(f"DELETE FROM peeks {within} seq BETWEEN ? AND ?", *mine, first, last)
    call.db.write(
        "UPDATE deliveries SET seen_at = ? WHERE recipient = ? AND seen_at IS NULL AND position IN"
        " (SELECT position FROM messages WHERE thread = ? AND seq BETWEEN ? AND ?)",
        call.now,
        *mine,
        first,
        last,
    )


def mark_new(call: Call, thread: str, seq: int) -> None:
    """Mark a message as seen that has just been made and is not addressed to the caller."""
    before = call.db.row(_LATEST, call.seat, thread, seq)
    call.db.write(
        "INSERT INTO seen (seat, thread, first_seq, last_seq) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (seat, thread, first_seq) DO UPDATE SET last_seq = excluded.last_seq",
        call.seat,
        thread,
        before[0] if before and before[1] == seq - 1 else seq,
        seq,
    )


def has_seen(call: Call, seat: str, thread: str, seq: int) -> bool:
    last = call.db.value(
        "SELECT last_seq FROM seen WHERE seat = ? AND thread = ? AND first_seq <= ?"
        " ORDER BY first_seq DESC LIMIT 1",
        seat,
        thread,
        seq,
    )
    return last is not None and bool(last >= seq)


def gaps(call: Call, thread: str) -> Iterator[range]:
    """Yield the ranges of a thread's messages that the caller has not seen, the oldest first."""
    start = 1
    for first, last in call.db.each(
        "SELECT first_seq, last_seq FROM seen WHERE seat = ? AND thread = ? ORDER BY first_seq",
        call.seat,
        thread,
    ):
        if first > start:
            yield range(start, first)
        start = last + 1
    yield range(start, length(call, thread) + 1)


def unread(call: Call, thread: str) -> int:
    seen = call.db.value(
        "SELECT SUM(last_seq - first_seq + 1) FROM seen WHERE seat = ? AND thread = ?",
        call.seat,
        thread,
    )
    return length(call, thread) - int(seen or 0)


def unread_mail(call: Call) -> int:
    sql = "SELECT COUNT(*) FROM deliveries d WHERE recipient = ? AND seen_at IS NULL"
    return int(call.db.value(sql + unblocked(call), call.seat))


def unblocked(call: Call) -> str:
    """Build an SQL condition on `deliveries d` that hides a thread's mail while a block lasts."""
    if not call.blocked:
        return ""
    session = " OR b.session = (SELECT session FROM seats WHERE handle = d.recipient)"
    return (
        " AND NOT EXISTS (SELECT 1 FROM blocks b JOIN messages held ON held.thread = b.thread"
        f" WHERE (b.seat = d.recipient{session if call.followed else ''})"
        " AND held.position = d.position)"
    )
