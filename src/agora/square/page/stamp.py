"""Detecting cheaply that a screen may have changed, even by a write that rings no doorbell."""

from agora.square.call import Call
from agora.square.seats import recent
from agora.square.talk import relay

_LATELY = "IN (SELECT handle FROM seats WHERE seen_at > ?)"
_OF_SEATS = (
    f"SELECT session, seat, state, listener FROM presence WHERE seat {_LATELY} ORDER BY session",
    f"SELECT seat, stall, since FROM activity WHERE stall <> '' AND seat {_LATELY} ORDER BY seat",
    f"SELECT handle, branch, session FROM seats WHERE handle {_LATELY} ORDER BY handle",
)
_SILENT_WRITES = (
    "SELECT handle, state FROM agents ORDER BY handle",
    "SELECT worktree, path, owner FROM quiet_claims ORDER BY worktree, path",
    "SELECT COUNT(*), SUM(LENGTH(paths)) FROM collisions",
    "SELECT COUNT(*), MAX(reported_at) FROM changes",
)


def stamp(call: Call) -> object:
    """Return a value that changes whenever something is said, or a seat or a radar reports."""
    seats = [call.db.rows(sql, recent.since(call)) for sql in _OF_SEATS]
    return relay.end(call), seats, [call.db.rows(sql) for sql in _SILENT_WRITES]
