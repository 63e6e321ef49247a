"""Reading the square's messages in order, for callers that keep their own cursor."""

from typing import NamedTuple

from agora.square import limits
from agora.square.call import Call, for_guests, reads
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Message
from agora.square.messaging.threads import require_unblocked


class Feed(NamedTuple):
    messages: list[Message]
    cursor: int


@reads
@for_guests
def feed(
    call: Call, thread: str | None = None, *, cursor: int | None = None, limit: int = 500
) -> Feed:
    """Get the messages after `cursor`, and the cursor to pass next. It marks nothing.

    0 is the start of the square, and None is now. The thread need not exist yet.
    """
    limits.check_page(limit)
    if thread:
        require_unblocked(call, thread := threads.stored_name(call, thread))
    end = call.db.value("SELECT COALESCE(MAX(position), 0) FROM messages")
    # The `||` keeps the query off the thread's index, which would walk the thread from its start.
    found = messages.select(
        call,
        f"WHERE position > ? AND thread NOT IN {threads.HIDDEN}"
        " AND thread || '' = COALESCE(?, thread) ORDER BY position LIMIT ?",
        end if cursor is None else min(cursor, end),
        *threads.reader(call),
        thread or None,
        limit,
    )
    return Feed(found, messages.position(call, found[-1]) if len(found) == limit else end)
