"""Which seats their sessions have left, and which of them a new session takes over."""

from agora.square.call import Call
from agora.square.seats import recent
from agora.system import liveness

ABANDONED = 12 * 3600  # seconds of silence after which a session of an unknown process has ended
_AGENTS = (
    "kind = 'member' AND harness <> '' AND run IS NULL"
    " AND handle NOT IN (SELECT handle FROM workers) AND handle NOT IN (SELECT handle FROM keys)"
)
_BY_PROCESS = {True: "alive", False: "dead", None: "unknown"}
# The `||` keeps the query off the worktree's index, which has every seat that ever sat there.
_HERE = f"machine = '' AND worktree || '' = ? AND {recent.INVOLVED}"
_HAS_TASK = f"handle IN ({recent.HOLDERS})"
_STARTED = "handle IN (SELECT handle FROM agents)"


def is_vacant(call: Call, handle: str) -> bool:
    """Return whether this is an agent's seat whose session has ended, died or left."""
    return _fates(call, "handle = ?", handle).get(handle) in ("ended", "dead")


def is_unattached(call: Call, handle: str) -> bool:
    """Return whether this is a vacant seat that a session in any worktree may have.

    One that died is kept for its own worktree, where its work lies.
    """
    return _fates(call, "handle = ?", handle).get(handle) == "ended"


def left_here(call: Call) -> str:
    """Find the seat that a new session in the caller's worktree takes over, or give "".

    It is one whose process has died lately, or that ended with its task unfinished, or that Agora
    started. The last also passes to a new conversation in its own process.
    """
    caller = call.caller
    if not caller.harness or caller.key:
        return ""
    here, place = f"SELECT handle FROM seats WHERE {_HERE}", (caller.worktree, recent.since(call))
    started = call.db.column(f"{here} AND {_STARTED}", *place)
    busy = call.db.column(f"{here} AND {_HAS_TASK}", *place)
    own = "SELECT 1 FROM presence WHERE seat = ? AND pid = ? AND pid > 0"
    for handle, fate in _fates(call, _HERE, *place).items():
        if fate == "dead" or (fate == "ended" and handle in (*started, *busy)):
            return handle
        if handle in started and call.db.row(own, handle, caller.pid):
            return handle
    return ""


def perhaps_left(call: Call) -> list[str]:
    """List the other seats in the caller's worktree that hold work, and are not known to live.

    A caller that has chosen its handle is somebody else, and gets none.
    """
    sql = "SELECT state FROM sessions WHERE session = ?"
    if not call.caller.harness or call.db.value(sql, call.caller.session) != "made":
        return []
    holds = f"{_HERE} AND ({_HAS_TASK} OR handle IN (SELECT owner FROM claims))"
    fates = _fates(call, holds, call.caller.worktree, recent.since(call))
    return [handle for handle, fate in fates.items() if fate != "alive" and handle != call.seat]


def offer(handle: str) -> str:
    """Word the offer to take over a seat that `perhaps_left` has found."""
    return (
        f"{handle} sat in your worktree, and may have gone. If it was an earlier session of yours,"
        f" take over its seat, task and claims: agora join {handle} --take"
    )


def _fates(call: Call, where: str, *values: object) -> dict[str, str]:
    """Judge agents' seats as alive, ended, dead or unknown.

    Those of the caller's harness come first, and then the last seen.
    """
    rows = call.db.rows(
        f"SELECT handle, session, seen_at FROM seats WHERE {_AGENTS} AND {where}"
        " ORDER BY harness = ? DESC, seen_at DESC",
        *values,
        call.caller.harness,
    )
    return {handle: _fate(call, handle, last, seen_at) for handle, last, seen_at in rows}


def _fate(call: Call, handle: str, last_session: str, seen_at: float) -> str:
    if not last_session:
        return "ended"
    fates = {}  # AGORA_HANDLE can give one seat several sessions
    sql = "SELECT session, state, host, pid FROM presence WHERE seat = ?"
    for session, state, host, pid in call.db.rows(sql, handle):
        if state or session == last_session:
            known = _BY_PROCESS[liveness.lives(host, pid)]
            fates[session] = "ended" if state == "ended" else known
    last = fates.setdefault(last_session, "unknown")
    if "alive" in fates.values():
        return "alive"
    if "unknown" in fates.values():
        return "ended" if call.now - seen_at > ABANDONED else "unknown"
    return last
