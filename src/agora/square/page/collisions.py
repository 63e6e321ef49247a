"""Reading what the radars have reported: the current collisions, and who has changed what."""

import json
from typing import NamedTuple

from agora.square import limits
from agora.square.authority import gate
from agora.square.call import Call, internal, reads
from agora.square.work import collisions
from agora.square.work.collisions import KINDS


class KnownCollision(NamedTuple):
    """A collision as the record keeps it. `clone` is `machine:git folder`.

    The record has no `summary` of it.
    """

    repo: str
    clone: str
    kind: str
    seats: list[str]
    paths: list[str]
    summary: str = ""


class Changed(NamedTuple):
    """One worktree's changes. `clone` is as for a collision."""

    repo: str
    clone: str
    branch: str
    seats: list[str]
    paths: list[str]


def standing(call: Call) -> list[KnownCollision]:
    """List the current collisions, the most serious first.

    Every seat can read about these in the radar's thread.
    """
    rows = call.db.rows(
        "SELECT repo, clone, kind, seats, paths FROM collisions"
        " ORDER BY kind = 'overlap', repo, clone, pair LIMIT ?",
        limits.WORKTREES,
    )
    found = [
        KnownCollision(row[0], row[1], row[2], json.loads(row[3]), json.loads(row[4]))
        for row in rows
    ]
    return sorted(found, key=lambda collision: KINDS.index(collision.kind))


@reads
@internal
def reported_changes(call: Call) -> list[Changed]:
    """List the changes that each machine's radar last reported.

    A member gets an empty list, since it may learn only of its own overlaps.
    """
    if not gate.in_charge(call):
        return []
    return [
        Changed(repo, f"{machine}:{clone}", branch or "detached", seats, json.loads(paths))
        for repo, machine, clone, worktree, branch, paths in call.db.rows(
            "SELECT repo, machine, clone, worktree, branch, paths FROM changes"
            " WHERE reported_at > ? ORDER BY repo, machine, clone, worktree LIMIT ?",
            call.now - collisions.REPORT_TTL,
            limits.WORKTREES,
        )
        for seats in [collisions.seats_in(call, machine, worktree)]
    ]
