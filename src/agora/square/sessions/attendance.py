"""Who is here: whether each seat is at work, can be woken, and owes answers."""

from typing import NamedTuple

from agora.square.call import Call, for_guests, reads
from agora.square.deciding.debts import owed_by
from agora.square.seats.presence import (
    reachability,
)
from agora.square.work.claims import claims


class Presence(NamedTuple):
    """Whether a seat is here, can be woken, and owes answers.

    `state` is working, idle, active or offline, and `listener` is armed, stale or none. `stranded`
    says that the seat is offline and owes answers.
    """

    handle: str
    kind: str
    state: str
    listener: str
    unread: int
    owed: int
    stranded: bool
    harness: str
    branch: str
    worktree: str
    seen_at: float


class Status(NamedTuple):
    """A summary of the square.

    `claims` and `questions` count those that are open in the whole square.
    """

    handle: str | None
    square: str
    claims: int
    questions: int
    seats: list[Presence]


@reads
@for_guests
def who(call: Call) -> list[Presence]:
    """List every seat, the last seen first: whether it is here, can be woken, and owes answers."""
    found = []
    # A worker need not call the square while its job runs.
    at_work = call.db.column("SELECT worker FROM jobs WHERE ended_at IS NULL")
    for handle, kind, harness, branch, worktree, seen_at, session in call.db.rows(
        "SELECT handle, kind, harness, branch, worktree, seen_at, session FROM seats"
        " WHERE run IS NULL ORDER BY seen_at DESC, handle"
    ):
        state, listener = reachability(call, handle, session, seen_at)
        state = "working" if handle in at_work else state
        sql = "SELECT COUNT(*) FROM deliveries WHERE recipient = ? AND seen_at IS NULL"
        unread, owed = call.db.value(sql, handle), len(owed_by(call, handle))
        stranded = state == "offline" and owed > 0
        place = (harness, branch, worktree, seen_at)
        found.append(Presence(handle, kind, state, listener, unread, owed, stranded, *place))
    return found


@reads
@for_guests
def status(call: Call) -> Status:
    """Summarise the square: who is here, and how many claims and questions are open."""
    asks = call.db.rows("SELECT thread, seq FROM obligations WHERE state = 'open'")
    held = len(claims(call))
    return Status(call.seat or None, call.caller.square, held, len(set(asks)), who(call))
