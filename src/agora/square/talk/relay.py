"""Following the square for many callers at once, as a hub does for its listeners."""

from collections.abc import Iterable
from typing import NamedTuple

from agora.refusal import Refusal
from agora.square import limits, names
from agora.square.authority import gate
from agora.square.call import Call, Caller, for_guests, internal, reads
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Message
from agora.square.seats import identity
from agora.square.talk.feed import feed

LENGTH = 200  # messages a batch
SIZE = 128 * 1024  # characters, after which a batch ends early


class Batch(NamedTuple):
    """The messages after the position `start`, up to `end`, each with its position.

    `readable` maps each caller to the threads in the batch that it may read, or to the refusal that
    says why it may not listen.
    """

    start: int
    end: int
    more: bool
    messages: list[tuple[int, Message]]
    readable: dict[Caller, set[str] | Refusal]

    @property
    def erased(self) -> bool:
        """Return whether an earlier batch may hold a text that has now been retracted."""
        return any("retracts" in message.data for _, message in self.messages)


def end(call: Call) -> int:
    return int(call.db.value("SELECT COALESCE(MAX(position), 0) FROM messages"))


def begin(
    call: Call, caller: Caller, thread: str | None, cursor: int | None
) -> tuple[str | None, int]:
    """Admit a listener, and return the stored name of its thread and its starting position."""
    limits.check_text(thread)
    listener, last = _listener(call, caller), end(call)
    name = threads.stored_name(listener, thread) if thread else None
    return name, last if cursor is None else min(cursor, last)


@reads
@internal
@for_guests
def attend(call: Call) -> None:
    """Do nothing but what every call does: note that its seat is here."""


def next_batch(call: Call, cursor: int | None, callers: Iterable[Caller]) -> Batch:
    """Return the messages after `cursor`, and who may read them. A cursor of None means now."""
    last, found, size = end(call), [], 0
    start = last if cursor is None else cursor
    sql = f"SELECT position, {messages.COLUMNS} FROM messages m WHERE position > ?"
    for row in call.db.each(f"{sql} ORDER BY position LIMIT ?", start, LENGTH):
        found.append((row[0], messages.from_row(row[1:])))
        if (size := size + sum(len(cell) for cell in row if isinstance(cell, str))) > SIZE:
            break
    spoken_in = {message.thread for _, message in found}
    reached = found[-1][0] if found else last
    readable = {caller: _readable(call, caller, spoken_in) for caller in callers}
    if last < start:
        said = "The record was replaced by an earlier one."
        readable = dict.fromkeys(readable, Refusal("restored", said, "Connect again."))
    return Batch(start, reached, reached < last, found, readable)


def retracted(call: Call, after: int) -> list[Message]:
    """List the tombstones of the messages that were retracted after this position."""
    notices = messages.select(
        call, "WHERE position > ? AND type = 'system' AND data LIKE ?", after, '%"retracts"%'
    )
    ids = (notice.data["retracts"] for notice in notices if "retracts" in notice.data)
    return [messages.at(call, *names.split_id(id)) for id in ids]


def _readable(call: Call, caller: Caller, spoken_in: set[str]) -> set[str] | Refusal:
    if not spoken_in:
        return set()  # whatever ends a right to listen is itself a message
    try:
        listener = _listener(call, caller)
    except Refusal as refusal:
        return refusal
    return {name for name in spoken_in if threads.may_read(listener, name, listener.seat)}


def _listener(call: Call, caller: Caller) -> Call:
    listener = Call(caller, call.now, call.db)
    listener.seat = identity.key_holder(listener, feed)
    gate.admit(listener, feed)
    return listener
