"""Storing what each seat's hooks and listener report, and judging from it who can be reached."""

from agora.square import limits
from agora.square.call import Call
from agora.square.seats.identity import ACTIVE

HEARTBEAT = 30  # seconds between a listener's signs of life
STALE = 3 * HEARTBEAT
REPORT_TTL = 3600  # seconds for which a hook's report holds: a killed session reports no end


def report(call: Call, **columns: object) -> None:
    """Set these columns of the `presence` row for the caller's session."""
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
    """Return whether another agent that is not offline works in the caller's worktree."""
    others = call.db.rows(
        "SELECT handle, session, seen_at FROM seats"
        " WHERE machine = ? AND worktree = ? AND handle <> ? AND kind = 'member' AND run IS NULL",
        call.caller.machine,
        call.caller.worktree,
        call.seat,
    )
    return any(reachability(call, *other)[0] != "offline" for other in others)


def reachability(call: Call, handle: str, last_session: str, seen_at: float) -> tuple[str, str]:
    """Return a seat's state and its listener's, as `Presence` names them."""
    sql = "SELECT session, state, listener, listened_at FROM presence WHERE seat = ?"
    rows = call.db.rows(sql, handle)
    states = {session: state for session, state, *_ in rows}
    beats = [beat for *_, token, beat in rows if token]
    listener = "none" if not beats else "armed" if call.now - max(beats) < STALE else "stale"
    for state in ("working", "idle"):
        if state in states.values() and call.now - seen_at < REPORT_TTL:
            return state, listener
    gone = not last_session or (states.get(last_session) == "ended" and listener != "armed")
    return "offline" if gone or call.now - seen_at > ACTIVE else "active", listener
