"""The radar across machines. No git sees them all, so each reports the files that it changed."""

import json
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from agora.durations import UNITS
from agora.square import limits
from agora.square.authority.keys import square_id
from agora.square.call import Call, for_guests, reads, unmetered
from agora.square.work.collisions import Collision, tell_news

LASTS = UNITS["d"]  # a machine that has been silent for this long is left out
RENEWED = UNITS["h"]
COMPARED = 1000  # worktrees; each is compared with every other
HUB = "hub"  # what the others call the record's own machine


class Report(NamedTuple):
    worktree: str
    branch: str
    paths: list[str]


@reads
@for_guests
@unmetered
def report_changes(
    call: Call, clone: str, reports: Sequence[Report], *, notify: bool = False
) -> list[Collision]:
    """Say what a clone's worktrees have changed, and get their overlaps with other clones'.

    With `notify`, the seats are told of each overlap once, whichever machine finds it first.
    """
    if not square_id(call):
        return []  # no key was ever made, so there is no other machine
    limits.at_most(limits.WORKTREES, len(reports), "worktrees a clone")
    for report in reports:
        limits.check_found(clone, report.worktree, report.branch, *report.paths)
    _store(call, clone, reports)
    rows = call.db.rows(
        "SELECT machine, clone, worktree, branch, paths FROM changes"
        " WHERE repo = ? AND reported_at > ? ORDER BY machine, clone, worktree",
        call.caller.repo,
        call.now - LASTS,
    )
    changed = {row[:4]: set(json.loads(row[4])) for row in rows}
    found = {
        (one, other): _overlap(call, (one, other), shared)
        for one, other in combinations(changed, 2)
        if one[:2] != other[:2] and (shared := changed[one] & changed[other])
    }
    if notify:
        tell_news(call, "", list(found.values()))
    here = (call.caller.machine, clone)
    return [overlap for pair, overlap in found.items() if here in (pair[0][:2], pair[1][:2])]


def _store(call: Call, clone: str, reports: Sequence[Report]) -> None:
    place = (call.caller.repo, call.caller.machine, clone)
    where = "WHERE repo = ? AND machine = ? AND clone = ?"
    new = {r.worktree: (r.branch, json.dumps(r.paths[: limits.REPORTED])) for r in reports}
    sql = f"SELECT worktree, branch, paths, reported_at FROM changes {where}"
    rows = call.db.rows(sql, *place)
    if new != {row[0]: row[1:3] for row in rows} or any(call.now - r[3] > RENEWED for r in rows):
        call.db.write(f"DELETE FROM changes {where}", *place)
        for worktree, (branch, paths) in new.items():
            values = (*place, worktree, branch, paths, call.now)
            call.db.write("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", *values)
        call.db.write("DELETE FROM changes WHERE reported_at <= ?", call.now - LASTS)
        held = call.db.value("SELECT COUNT(*) FROM changes WHERE repo = ?", call.caller.repo)
        limits.at_most(COMPARED, held, "reported worktrees a repository")


def _overlap(call: Call, pair: Sequence[tuple[str, ...]], paths: set[str]) -> Collision:
    sql = "SELECT handle FROM seats WHERE machine = ? AND worktree = ? AND run IS NULL ORDER BY 1"
    return Collision(
        "overlap",
        seats=[seat for side in pair for seat in call.db.column(sql, side[0], side[2])],
        worktrees=[f"{machine or HUB}:{worktree}" for machine, _, worktree, _ in pair],
        paths=sorted(paths),
        branches=[branch for *_, branch in pair],
        merged=False,
    )
