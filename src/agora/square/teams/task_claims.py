"""A worker's claims last as long as its task.

While its job lives, they are all those that belong to no other task. When the job ends they are
announced anew in the task's thread, which ties them to it while the worker does other things.
"""

from agora.square.authority.settings import setting
from agora.square.call import Call
from agora.square.messaging import messages
from agora.square.work import claims

_LIVE = "SELECT thread FROM tasks WHERE project <> '' AND archived = 0"
_LIVE += " AND state NOT IN ('done', 'cancelled')"
_AT_WORK = "SELECT worker FROM jobs WHERE ended_at IS NULL AND kind = 'work'"
_WORKERS = "owner IN (SELECT handle FROM workers)"


def renew(call: Call) -> None:
    """Those that would expire now."""
    call.db.write(
        "UPDATE claims SET until = ? WHERE until <= ?"
        f" AND (owner IN ({_AT_WORK}) OR ({_WORKERS} AND thread IN ({_LIVE})))",
        call.now + setting(call, "claim_ttl"),
        call.now,
    )


def tie(call: Call, task: int, thread: str, worker: str) -> None:
    groups: dict[tuple[str, str], list[str]] = {}
    for held in claims.select(call, f"owner = ? AND thread NOT IN ({_LIVE})", worker):
        groups.setdefault((held.repo, held.reason), []).append(held.path)
    for (repo, reason), paths in groups.items():
        said = f"{worker} keeps {claims.named(paths)} for as long as task {task} lasts."
        told = messages.event(call, thread, "kept", said, paths=paths, repo=repo, reason=reason)
        for path in paths:
            sql = "UPDATE claims SET thread = ?, seq = ? WHERE repo = ? AND path = ?"
            call.db.write(sql, thread, told.seq, repo, path)


def free(call: Call, task: int, thread: str, why: str, *, but: str = "") -> None:
    """`why` is the start of a sentence in the square's own words. `but` keeps its claims."""
    loose = f"owner IN ({_AT_WORK} AND subject = ?) AND thread NOT IN ({_LIVE})"
    where = f"owner <> ? AND (({_WORKERS} AND thread = ?) OR ({loose}))"
    claims.end(call, claims.select(call, where, but, thread, str(task)), why)
