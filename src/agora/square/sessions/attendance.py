"""Who is here: whether each seat is at work, can be woken, and owes answers."""

from typing import NamedTuple

from agora.square.call import Call, for_guests, reads
from agora.square.deciding.debts import owed_by
from agora.square.seats.presence import reachability
from agora.square.seats.recent import INVOLVED, RAN_AT, RETIRED, since
from agora.square.work.claims import claims


class Presence(NamedTuple):
    """Whether a seat is here, can be woken, and owes answers.

    `state` is working, idle, active or offline, and `listener` is armed, stale or none. `stranded`
    says that the seat is offline and owes answers. `ran_at` is when it last ran as a worker, and
    `retired` says that it is one whose projects have ended, and so is gone whatever its `state`.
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
    machine: str = ""
    ran_at: float = 0.0
    retired: bool = False


class Status(NamedTuple):
    """A summary of the square.

    `claims` and `questions` count those that are open in the whole square. `left_out` says that
    there are more seats than `seats`.
    """

    handle: str | None
    square: str
    claims: int
    questions: int
    seats: list[Presence]
    left_out: bool = False


@reads
@for_guests
def who(call: Call, *, recent: bool = False) -> list[Presence]:
    """List every seat, the last seen first: whether it is here, can be woken, and owes answers.

    `recent` leaves out those that left over a week ago and the workers of finished projects,
    unless they still owe or hold something.
    """
    return select(call, INVOLVED, since(call)) if recent else select(call, "1 = 1")


@reads
@for_guests
def status(call: Call, *, recent: bool = False) -> Status:
    """Summarise the square: who is here, and how many claims and questions are open.

    `recent` is as for `who`.
    """
    asks = call.db.rows("SELECT thread, seq FROM obligations WHERE state = 'open'")
    seats = who(call, recent=recent)
    counts = (len(claims(call)), len(set(asks)))
    return Status(call.seat or None, call.caller.square, *counts, seats, has_more(call, len(seats)))


def has_more(call: Call, count: int) -> bool:
    """Return whether the square has more than so many seats."""
    return bool(call.db.row("SELECT 1 FROM seats WHERE run IS NULL LIMIT 1 OFFSET ?", count))


def select(call: Call, where: str, *values: object) -> list[Presence]:
    """List the seats that meet a condition, the last seen first."""
    found = []
    # A worker need not call the square while its job runs.
    at_work = call.db.column("SELECT worker FROM jobs WHERE ended_at IS NULL")
    for handle, kind, session, called_at, retired, *place in call.db.rows(
        f"SELECT handle, kind, session, seen_at, {RETIRED}, harness, branch, worktree,"
        f" seen_at, machine, {RAN_AT} FROM seats WHERE run IS NULL AND {where}"
        " ORDER BY seen_at DESC, handle",
        *values,
    ):
        state, listener = reachability(call, handle, session, called_at)
        state = "working" if handle in at_work else state
        retired = bool(retired) and handle not in at_work
        sql = "SELECT COUNT(*) FROM deliveries WHERE recipient = ? AND seen_at IS NULL"
        unread, owed = call.db.value(sql, handle), len(owed_by(call, handle))
        stranded = state == "offline" and owed > 0
        seat = Presence(handle, kind, state, listener, unread, owed, stranded, *place)
        found.append(seat._replace(retired=retired))
    return found
