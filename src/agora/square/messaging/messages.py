"""Storing a message on its thread's chain, delivering it, and finding it again."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from agora import durations
from agora.record import chain
from agora.record.transaction import Row
from agora.refusal import Refusal, Step
from agora.square import names
from agora.square.call import SQUARE, Call
from agora.square.messaging import seen, threads
from agora.square.seats.identity import all_handles
from agora.text import counted

TYPES = ("announce", "ask", "discuss", "decide", "reply", "note")
COLUMNS = (
    "m.thread, m.seq, m.author, m.type, m.recipients, m.body, m.reply_to, m.created_at, m.data"
)
_ROUTINE = ("released", "expired", "created")  # events that never wait on the person
_OLD_RUN = 1000  # old messages in a row, before which no recent one is looked for
_STATUS = {"ask": "open", "reply": "reply", "decide": "resolved"}


class Message(NamedTuple):
    """One entry of a thread.

    Only the square's operations fill `data`, so no prose can pose as what it records.
    """

    id: str
    thread: str
    seq: int
    author: str
    type: str
    to: list[str]
    body: str
    reply_to: str | None
    created_at: float
    data: dict[str, Any]


class Page(NamedTuple):
    """Some messages, the oldest first, and how many more there are.

    In an inbox the first `pinned` lead out of turn, and `owed` has the id of each ask that you owe.
    """

    messages: list[Message]
    more: int
    pinned: int = 0
    owed: tuple[str, ...] = ()


def from_row(row: Row) -> Message:
    thread, seq, author, type, to, body, reply_to, created_at, data = row
    return Message(
        f"{thread}#{seq}",
        thread,
        seq,
        author,
        type,
        to=to.split(),
        body=body,
        reply_to=reply_to,
        created_at=created_at,
        data=_data(data),
    )


def select(call: Call, rest: str, *values: object) -> list[Message]:
    """List messages. `rest` is the query after `FROM messages m`."""
    return [from_row(r) for r in call.db.each(f"SELECT {COLUMNS} FROM messages m {rest}", *values)]


def at(call: Call, thread: str, seq: int) -> Message:
    """Return the message that another table points to, without an access check."""
    return select(call, "WHERE thread = ? AND seq = ?", thread, seq)[0]


def find(call: Call, id: str, thread: str = "") -> Message:
    """Return the message with this id, or refuse if the caller may not read it."""
    thread, seq = names.split_id(id, thread)
    thread = threads.for_reading(call, thread)
    if found := select(call, "WHERE thread = ? AND seq = ?", thread, seq):
        return found[0]
    held = counted(seen.length(call, thread), "message")
    raise Refusal(
        "no_such_message",
        f"There is no {thread}#{seq}: {thread} has {held}.",
        Step("read", thread=thread),
    )


def position(call: Call, message: Message) -> int:
    """Return the message's place in the order of the whole square."""
    sql = "SELECT position FROM messages WHERE thread = ? AND seq = ?"
    return int(call.db.value(sql, message.thread, message.seq))


def recent(call: Call, since: float, thread: str = "") -> tuple[str, list[object]]:
    """Build an SQL condition, with its values, for the `messages m` of the last `since` seconds."""
    return from_time(call, call.now - durations.seconds(since), thread)


def from_time(call: Call, start: float, thread: str = "") -> tuple[str, list[object]]:
    """Build an SQL condition, with its values, for the `messages m` from a time on.

    Times have no index, and are out of order where a clock was set back. So it goes back in
    doubling steps until it meets a long run of older messages, and bounds the query there.
    """
    if thread:
        place, values, floor = "m.thread = ? AND m.seq", [thread], seen.length(call, thread)
    else:
        place, values = "m.position", []
        floor = call.db.value("SELECT COALESCE(MAX(position), 0) FROM messages")
    probe = f"SELECT MAX(m.created_at) FROM messages m WHERE {place} BETWEEN ? AND ?"
    step = _OLD_RUN
    while floor > 0 and (call.db.value(probe, *values, floor - _OLD_RUN + 1, floor) or 0) >= start:
        floor, step = floor - step, step * 2
    return f"{place} > ? AND m.created_at >= ?", [*values, floor, start]


def append(
    call: Call,
    thread: str,
    type: str,
    body: str,
    *,
    to: Sequence[str] = (),
    reply_to: str | None = None,
    data: dict[str, Any] | None = None,
    key: str | None = None,
    author: str = "",
) -> Message:
    """Chain, index and deliver a message. The caller must have checked that it may be posted."""
    from agora.record import index

    author = author or call.seat or SQUARE
    kind, seq, head = call.db.rows(
        "SELECT kind, count + 1, head FROM threads WHERE name = ?", thread
    )[0]
    row = {
        "thread": thread,
        "seq": seq,
        "author": author,
        "type": type,
        "recipients": " ".join(to),
        "body": body,
        "reply_to": reply_to,
        "created_at": float(call.now),
        "data": json.dumps(data or {}, ensure_ascii=False, allow_nan=False),
    }
    message = from_row(tuple(row.values()))
    head = chain.link(head, thread, ledger_entry(message))
    place = call.db.value("SELECT COALESCE(MAX(position), 0) + 1 FROM messages")
    call.db.insert("messages", position=place, key=key, hash=head, **row)
    call.db.write(
        "UPDATE threads SET count = ?, head = ?, updated_at = ? WHERE name = ?",
        seq,
        head,
        call.now,
        thread,
    )
    index.add(call.db, place, text(message))
    if message.data.get("critical") and not to:  # then it is for everyone
        to = [seat for seat in all_handles(call) if threads.may_read(call, thread, seat)]
    deliver(call, message, place, to)
    if author != SQUARE and call.seat in to:
        seen.mark(call, thread, seq, seq)
    elif author != SQUARE:
        seen.mark_new(call, thread, seq)
    if kind == "public":
        call.copies.append(message._asdict())
    call.said += 1
    if type == "ask" or (type == "system" and message.data.get("event") not in _ROUTINE):
        call.needs_person = True
    return message


def event(
    call: Call,
    thread: str,
    event: str,
    body: str,
    *,
    to: Sequence[str] = (),
    reply_to: str | None = None,
    author: str = "",
    **facts: object,
) -> Message:
    """Put a change of state on the chain, in words and as data."""
    data = {"event": event, **facts}
    return append(call, thread, "system", body, to=to, reply_to=reply_to, data=data, author=author)


def notice(
    call: Call,
    about: Message,
    happened: str,
    body: str,
    to: Sequence[str],
    *,
    author: str = "",
    **facts: object,
) -> Message:
    """Post an event in reply to a message, for the other seats in `to` that can still read it."""
    others = [seat for seat in dict.fromkeys(to) if seat and seat not in (call.seat, SQUARE)]
    readers = [seat for seat in others if threads.may_read(call, about.thread, seat)]
    data = {"event": happened, **facts}
    return append(
        call, about.thread, "system", body, to=readers, reply_to=about.id, data=data, author=author
    )


def text(message: Message) -> str:
    """Return all that a message's author wrote: the body, then the text in `data`."""
    return _text(message.body, message.data)


def stored_text(body: str, data: str) -> str:
    """Return the same as `text`, from a message's stored body and data."""
    try:
        return _text(body, json.loads(data))
    except (ValueError, AttributeError):  # an edited row is copied too, and its chain shows it
        return body


def ledger_entry(message: Message) -> chain.Entry:
    """Convert a message to a ledger entry. Stored hashes depend on this, so never change it."""
    data = message.data
    return {
        "id": message.id,
        "seq": message.seq,
        "sender": message.author,
        "kind": "system" if message.type == "system" else "message",
        "status": "blocked" if data.get("blocking") else _STATUS.get(message.type, "fyi"),
        "urgency": data.get("urgency", "inbox"),
        "critical": int(bool(data.get("critical"))),
        "downgraded": int(bool(data.get("downgraded"))),
        "to": message.to,
        "title": "",
        "body": message.body,
        "data": {"type": message.type, **data},
        "reply_to": message.reply_to,
        "created_at": message.created_at,
    }


def _data(stored: str) -> dict[str, Any]:
    try:
        if isinstance(data := json.loads(stored), dict):
            return data
    except ValueError:
        pass
    # Without its id: a deadline may have reached a message that the caller cannot read.
    fact = "The record is damaged (a message's data is not a JSON object)."
    raise Refusal("damaged_record", fact, Step("doctor"))


def _text(body: str, data: dict[str, Any]) -> str:
    lines = [
        *(f"{n}. {question['text']}" for n, question in enumerate(data.get("questions", ()), 1)),
        *([f"Default: {data['default']}"] if "default" in data else []),
        *([f"Scope: {data['scope']}"] if "scope" in data else []),
        *(f"Left open: {item}" for item in data.get("open", ())),
    ]
    return "\n".join(filter(None, [body.removesuffix("\n"), *lines])) if lines else body


def deliver(call: Call, message: Message, position: int, to: Sequence[str]) -> None:
    """Put a message into its recipients' inboxes."""
    critical = int(bool(message.data.get("critical")))
    for seat in to:
        wakes = int(seat != message.author and _wakes(message))
        call.db.insert(
            "deliveries", recipient=seat, position=position, critical=critical, wakes=wakes
        )
        call.flags_to_clear.add(seat)
        line = f"{message.created_at:.0f} {message.id} {message.author} {message.type}"
        call.delivered.setdefault(seat, []).append(line)


def _wakes(message: Message) -> bool:
    """Return whether a message should wake its recipients.

    An agent's reply that answers nothing does not, or two polite agents would thank each other for
    ever. Nor does the end of a claim that its idle holder, or a seat that shared it, has no more
    use for. Nor does an overlap, which still merges.
    """
    data = message.data
    if message.type == "reply":
        matters = any(map(data.get, ("answers", "declines", "late", "objects", "operator")))
        return matters or data.get("urgency") == "interrupt"
    if data.get("event") == "collision":
        return data.get("kind") != "overlap"
    return data.get("event") not in ("expired", "share_ended")
