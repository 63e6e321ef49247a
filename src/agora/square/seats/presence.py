"""Storing what each seat's hooks and listener report, and judging from it who can be reached."""

from agora.square import limits
from agora.square.call import Call
from agora.square.seats import recent
from agora.system import liveness

ACTIVE = 600  # seconds for which a seat counts as here, and its handle as in use
HEARTBEAT = 30  # seconds between a listener's signs of life
STALE = 3 * HEARTBEAT
REPORT_TTL = 3600  # seconds for which a hook's report holds, unless its process is known


def report(call: Call, **columns: object) -> None:
    """Set these columns of the `presence` row for the caller's session."""
    report_for(call, call.caller.session, call.seat, **columns)


def report_for(call: Call, session: str, seat: str, **columns: object) -> None:
    limits.check_found(*map(str, columns.values()))
    sql = "INSERT INTO presence (session, seat) VALUES (?, ?) ON CONFLICT DO NOTHING"
    if call.db.write(sql, session, seat) and call.caller.key:
        _forget_surplus(call, session, seat)
    settings = "".join(f", {column} = ?" for column in columns)
    sql = f"UPDATE presence SET seat = ?{settings} WHERE session = ?"
    call.db.write(sql, seat, *columns.values(), session)


def _forget_surplus(call: Call, session: str, seat: str) -> None:
    """Keep a key's seat to so many sessions, since it names them freely. The ended go first."""
    sql = "SELECT session FROM presence WHERE seat = ? AND session <> ?"
    order = "ORDER BY state = 'ended', listener = '', listened_at DESC, session"
    for surplus in call.db.column(f"{sql} {order}", seat, session)[limits.SESSIONS - 1 :]:
        call.db.write("DELETE FROM presence WHERE session = ?", surplus)


def is_open(call: Call, session: str) -> bool:
    """Return whether there is such a session, and it has not reported its end."""
    sql = "SELECT 1 FROM presence WHERE session = ? AND state = 'ended'"
    return bool(session) and not call.db.row(sql, session)


def report_process(call: Call) -> None:
    """Note the process of the caller's harness, or that it is not known.

    In an agent that Agora started, it is the one that was started.
    """
    sql = "SELECT host, pid FROM agents WHERE handle = ? AND state = 'running'"
    known = [*call.db.rows(sql, call.seat), (liveness.host(), call.caller.pid)]
    host, pid = next((each for each in known if liveness.lives(*each)), ("", 0))
    report(call, host=host, pid=pid)


def lives(call: Call, session: str) -> bool | None:
    """Return whether a session's process is still there, or None if that is not known."""
    row = call.db.row("SELECT host, pid FROM presence WHERE session = ?", session)
    return liveness.lives(*row) if row else None


def reported(call: Call, column: str) -> int:
    sql = f"SELECT {column} FROM presence WHERE session = ?"
    return int(call.db.value(sql, call.caller.session) or 0)


def shares_checkout(call: Call) -> bool:
    """Return whether another agent that is not offline works in the caller's worktree."""
    others = call.db.rows(
        "SELECT handle, session, seen_at FROM seats"
        " WHERE machine = ? AND worktree = ? AND handle <> ? AND kind = 'member' AND run IS NULL"
        " AND seen_at > ?",
        call.caller.machine,
        call.caller.worktree,
        call.seat,
        recent.since(call),
    )
    return any(reachability(call, *other)[0] != "offline" for other in others)


def reachability(call: Call, handle: str, last_session: str, seen_at: float) -> tuple[str, str]:
    """Return a seat's state and its listener's, as `Presence` names them."""
    sql = "SELECT session, state, listener, listened_at, host, pid FROM presence WHERE seat = ?"
    states, beats, current = {}, [], set()
    for session, state, token, beat, host, pid in call.db.rows(sql, handle):
        alive = liveness.lives(host, pid)
        states[session] = "ended" if alive is False else state
        beats += [beat] if token and alive is not False else []
        if alive or call.now - seen_at < REPORT_TTL:
            current.add(states[session])
    listener = "none" if not beats else "armed" if call.now - max(beats) < STALE else "stale"
    for state in ("working", "idle"):
        if state in current:
            return state, listener
    gone = not last_session or (states.get(last_session) == "ended" and listener != "armed")
    return "offline" if gone or call.now - seen_at > ACTIVE else "active", listener
