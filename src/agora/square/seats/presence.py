"""Who can be reached: what each seat's hooks and listener have reported."""

from typing import NamedTuple

from agora.square import limits
from agora.square.call import Call, for_guests, reads
from agora.square.deciding.debts import owed_by
from agora.square.seats.identity import ACTIVE

HEARTBEAT = 30  # seconds between a listener's signs of life
STALE = 3 * HEARTBEAT
BELIEVED = 3600  # seconds for which a hook's report holds: a killed session reports no end


class Presence(NamedTuple):
    """`state` is working, idle, active or offline, and `listener` is armed, stale or none.

    `stranded` says that the seat is offline and owes answers.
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
    """`claims` and `questions` count those that are open in the whole square."""

    handle: str | None
    square: str
    claims: int
    questions: int
    seats: list[Presence]


@reads
@for_guests
def who(call: Call) -> list[Presence]:
    """Every seat, the last seen first: whether it is here, can be woken, and owes answers."""
    found = []
    # A worker need not call the square while its job runs.
    at_work = call.db.column("SELECT worker FROM jobs WHERE ended_at IS NULL")
    for handle, kind, harness, branch, worktree, seen_at, session in call.db.rows(
        "SELECT handle, kind, harness, branch, worktree, seen_at, session FROM seats"
        " WHERE run IS NULL ORDER BY seen_at DESC, handle"
    ):
        state, listener = _reach(call, handle, session, seen_at)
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
    """The square at a glance: who is here, and how much is held and unanswered."""
    from agora.square.work.claims import claims

    asks = call.db.rows("SELECT thread, seq FROM obligations WHERE state = 'open'")
    held = len(claims(call))
    return Status(call.seat or None, call.caller.square, held, len(set(asks)), who(call))


def report(call: Call, **columns: object) -> None:
    """Set these columns for the caller's session."""
    limits.check_found(*map(str, columns.values()))
    session = call.caller.session
    call.db.write(
        "INSERT INTO presence (session, seat) VALUES (?, ?) ON CONFLICT DO NOTHING",
        session,
        call.seat,
    )
    settings = "".join(f", {column} = ?" for column in columns)
    sql = f"UPDATE presence SET seat = ?{settings} WHERE session = ?"
    call.db.write(sql, call.seat, *columns.values(), session)


def reported(call: Call, column: str) -> int:
    sql = f"SELECT {column} FROM presence WHERE session = ?"
    return int(call.db.value(sql, call.caller.session) or 0)


def shares_checkout(call: Call) -> bool:
    """Whether another agent that is still there works in the caller's worktree."""
    others = call.db.rows(
        "SELECT handle, session, seen_at FROM seats"
        " WHERE machine = ? AND worktree = ? AND handle <> ? AND kind = 'member' AND run IS NULL",
        call.caller.machine,
        call.caller.worktree,
        call.seat,
    )
    return any(_reach(call, *other)[0] != "offline" for other in others)


def _reach(call: Call, handle: str, last_session: str, seen_at: float) -> tuple[str, str]:
    sql = "SELECT session, state, listener, listened_at FROM presence WHERE seat = ?"
    rows = call.db.rows(sql, handle)
    states = {session: state for session, state, *_ in rows}
    beats = [beat for *_, token, beat in rows if token]
    listener = "none" if not beats else "armed" if call.now - max(beats) < STALE else "stale"
    for state in ("working", "idle"):
        if state in states.values() and call.now - seen_at < BELIEVED:
            return state, listener
    gone = not last_session or (states.get(last_session) == "ended" and listener != "armed")
    return "offline" if gone or call.now - seen_at > ACTIVE else "active", listener
