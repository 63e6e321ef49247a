"""Detecting cheaply that a screen may have changed, even by a write that rings no doorbell."""

from agora.square.call import Call
from agora.square.talk import relay

_SILENT_WRITES = (
    "SELECT session, seat, state, listener FROM presence ORDER BY session",
    "SELECT seat, stall, since FROM activity WHERE stall <> '' ORDER BY seat",
    "SELECT handle, state FROM agents ORDER BY handle",
    "SELECT handle, branch, session FROM seats WHERE run IS NULL ORDER BY handle",
    "SELECT worktree, path, owner FROM quiet_claims ORDER BY worktree, path",
    "SELECT COUNT(*), SUM(LENGTH(paths)) FROM collisions",
    "SELECT COUNT(*), MAX(reported_at) FROM changes",
)


def stamp(call: Call) -> object:
    """Return a value that changes whenever something is said, or a seat or a radar reports."""
    return relay.end(call), [call.db.rows(sql) for sql in _SILENT_WRITES]
