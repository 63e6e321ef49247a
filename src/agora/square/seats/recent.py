"""Which seats still matter: those that were here lately, and those with unfinished business.

Seats are never deleted, so whatever runs every day looks only at these.
"""

from agora.durations import UNITS
from agora.square.call import Call

LONG_AGO = 7 * UNITS["d"]
# When a row of `seats` last ran as a worker, which need not call the square. 0 if it never has.
RAN_AT = (
    "COALESCE((SELECT COALESCE(r.ended_at, r.started_at) FROM worker_runs r WHERE r.number ="
    " (SELECT MAX(number) FROM worker_runs WHERE worker = seats.handle)), 0.0)"
)
_PROJECTS = "SELECT 1 FROM team_members JOIN projects USING (team) WHERE worker = seats.handle"
# Whether a row of `seats` is a worker that was removed, or whose projects have all ended.
RETIRED = (
    f"((EXISTS ({_PROJECTS}) AND NOT EXISTS ({_PROJECTS} AND projects.state = 'active'))"
    " OR EXISTS (SELECT 1 FROM former_workers f WHERE f.handle = seats.handle))"
)
# A condition on `seats`, whose parameter is `since(call)`.
LATELY = f"seen_at > ? AND run IS NULL AND NOT {RETIRED}"
HOLDERS = "SELECT holder FROM tasks WHERE archived = 0 AND state NOT IN ('done', 'cancelled')"
_AROUND = (
    f"SELECT handle FROM seats WHERE {LATELY}"
    " UNION ALL SELECT handle FROM seats WHERE kind = 'operator'"
    " UNION ALL SELECT worker FROM team_members"
    " WHERE team IN (SELECT team FROM projects WHERE state = 'active')"
    " UNION ALL SELECT handle FROM agents"
)
# Two more such conditions. The first has the seats that were here lately, the people, the workers
# of active projects and the started agents. The second adds whoever owes or holds something.
AROUND = f"handle IN ({_AROUND})"
INVOLVED = (
    f"handle IN ({_AROUND} UNION ALL SELECT debtor FROM obligations WHERE state = 'open'"
    f" UNION ALL SELECT owner FROM claims UNION ALL {HOLDERS})"
)


def since(call: Call) -> float:
    return call.now - LONG_AGO


def handles(call: Call) -> list[str]:
    """List the handles to suggest in place of a mistyped one."""
    sql = "SELECT handle FROM seats WHERE run IS NULL ORDER BY seen_at DESC LIMIT 200"
    return sorted(call.db.column(sql))
