"""Collisions between worktrees, and telling the seats of each one once.

Across machines no git sees them all, so each clone reports the files that it changed.
"""

import json
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

from agora.durations import UNITS
from agora.refusal import Refusal
from agora.square import limits
from agora.square.authority import rate_limit
from agora.square.authority.keys import square_id
from agora.square.call import SQUARE, Call, for_guests, internal, reads, unmetered, writes
from agora.square.messaging import threads
from agora.square.messaging.messages import Message, event
from agora.square.seats import recent
from agora.square.seats.identity import all_handles
from agora.square.work.guard import claimed_files
from agora.text import listed, one_line

KINDS = ("conflict", "check", "claim", "overlap")  # the gravest first
FAILURES = ("conflict", "check")
PATHS = 50  # in a message's data
REPORT_TTL = UNITS["d"]  # a machine that has been silent for this long is left out
REPORT_REFRESH = UNITS["h"]
MAX_COMPARED = 1000  # worktrees; each is compared with every other
HUB = "hub"  # what the others call the record's own machine


class Collision(NamedTuple):
    """A clash between the changes of worktrees, or with a claim.

    `branches` follows `worktrees`, with "" for a detached head. Where the default branch takes
    part, it comes last in `branches` and has no worktree. `holder` is set for a claim, and
    `output`, the command's last lines, for a check. `merged` is false between machines, where only
    the paths are known, and a worktree is `machine:path`. `resolvable` are the paths of a conflict
    that a landing would try to merge by itself.
    """

    kind: str
    seats: list[str]
    worktrees: list[str]
    paths: list[str]
    branches: list[str]
    holder: str = ""
    output: str = ""
    merged: bool = True
    resolvable: Sequence[str] = ()

    @property
    def looks_resolvable(self) -> bool:
        return self.kind == "conflict" and set(self.paths) <= set(self.resolvable)

    def sides(self) -> list[str]:
        """Return a name for each side: its branch, or else its folder."""
        folders = [*(path.rpartition("/")[2] for path in self.worktrees), ""]
        return [one_line(name or folders[n], 80) for n, name in enumerate(self.branches)]

    def summary(self) -> str:
        """Describe the collision in a sentence, without the full stop."""
        sides = self.sides()
        who = " and ".join(sides) if len(sides) == 2 else listed(sides, 8)
        if self.kind == "check":
            if not self.worktrees:
                return f"The check already fails on {who}, without any worktree's changes"
            return f"The check fails on {who} {'together' if sides[1:] else 'alone'}"
        paths = listed([one_line(path) for path in self.paths])
        if self.kind == "claim":
            return f"{who} changes {paths}, which {self.holder} holds"
        if self.kind == "conflict":
            easy = ", which `agora land` looks able to resolve" * self.looks_resolvable
            return f"{who} conflict in {paths}{easy}"
        if not self.merged:
            return f"{who} both change {paths}, in different clones, so no merge was tried"
        return f"{who} both change {paths}, and still merge cleanly"


class Report(NamedTuple):
    worktree: str
    branch: str
    paths: list[str]


@reads
@for_guests
def claim_holders(call: Call, files: Sequence[str], besides: Sequence[str]) -> dict[str, list[str]]:
    """Map each seat that holds some of the files, except those in `besides`, to those files."""
    held: dict[str, list[str]] = {}
    for path, claim in claimed_files(call, files, besides=besides, quiet=False):
        held.setdefault(claim.owner, []).append(path)
    return held


@writes
@for_guests
@unmetered
def report_collisions(
    call: Call,
    clone: str,
    collisions: Sequence[Collision],
    *,
    checked: bool = False,
    unread: Sequence[str] = (),
) -> list[Message]:
    """Report all that the radar found in a clone, and tell the seats what is new to them.

    A collision that is no longer found is forgotten, unless the radar did not look for it: it ran
    no check, or the worktree is among the `unread`.
    """
    limits.check_found(clone)
    handles = set(all_handles(call))
    for collision in collisions:
        _check(collision, handles)
    clone = f"{call.caller.machine}:{clone}"
    return notify_new_collisions(call, clone, collisions, checked=checked, unread=unread)


@reads  # it takes the write lock only when one has gone
@internal
@for_guests
@unmetered
def forget_collisions(
    call: Call,
    clone: str,
    found: Sequence[Collision],
    *,
    checked: bool = False,
    unread: Sequence[str] = (),
) -> None:
    """Forget the reported collisions that the radar has looked for and not found again."""
    where, place = "WHERE repo = ? AND clone = ?", (call.caller.repo, clone)
    standing = set(map(_key, found))
    for kind, pair in call.db.rows(f"SELECT kind, pair FROM collisions {where}", *place):
        looked = (checked or kind != "check") and set(unread).isdisjoint(json.loads(pair))
        if looked and (kind, pair) not in standing:
            sql = f"DELETE FROM collisions {where} AND kind = ? AND pair = ?"
            call.db.write(sql, *place, kind, pair)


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
        call.now - REPORT_TTL,
    )
    changed = {row[:4]: set(json.loads(row[4])) for row in rows}
    found = {
        (one, other): _overlap(call, (one, other), shared)
        for one, other in combinations(changed, 2)
        if one[:2] != other[:2] and (shared := changed[one] & changed[other])
    }
    if notify:
        notify_new_collisions(call, "", list(found.values()))
    here = (call.caller.machine, clone)
    return [overlap for pair, overlap in found.items() if here in (pair[0][:2], pair[1][:2])]


def notify_new_collisions(
    call: Call,
    clone: str,
    collisions: Sequence[Collision],
    *,
    checked: bool = False,
    unread: Sequence[str] = (),
) -> list[Message]:
    """Tell the seats of each collision that is new to them, and forget those that are gone.

    Collisions between clones stand under the clone "".
    """
    if call.paused:
        return []  # nothing is remembered either, so the first look after the pause tells them
    place = (call.caller.repo, clone)
    sql = "SELECT kind, pair, seats, paths FROM collisions WHERE repo = ? AND clone = ?"
    known = {(row[0], row[1]): row[2:] for row in call.db.rows(sql, *place)}
    handles = set(all_handles(call))
    told: list[Message] = []
    for collision in collisions:
        before = known.get(key := _key(collision))
        old_seats, old_paths = map(json.loads, before or ("[]", "[]"))
        seats = [seat for seat in collision.seats if seat in handles]
        newcomers = [seat for seat in seats if seat not in old_seats]
        grown = collision.kind in ("conflict", "claim") and set(collision.paths) - set(old_paths)
        if not before or grown or newcomers:
            if not told:
                rate_limit.stop_flood(call, SQUARE)
            limits.at_most(limits.COLLISIONS, len(told) + 1, "new collisions a report")
            told.append(_tell(call, collision, seats if grown else newcomers))
        # A seat that steps into another worktree and back has still been told.
        now = (json.dumps([*old_seats, *newcomers]), json.dumps(collision.paths))
        if now != before:
            call.db.write(
                "INSERT INTO collisions VALUES (?, ?, ?, ?, ?, ?)"
                " ON CONFLICT (repo, clone, kind, pair)"
                " DO UPDATE SET seats = excluded.seats, paths = excluded.paths",
                *place,
                *key,
                *now,
            )
    forget_collisions(call, clone, collisions, checked=checked, unread=unread)
    return told


def seats_in(call: Call, machine: str, worktree: str) -> list[str]:
    sql = f"SELECT handle FROM seats WHERE machine = ? AND worktree = ? AND {recent.LATELY}"
    return call.db.column(f"{sql} ORDER BY 1", machine, worktree, recent.since(call))


def changing_elsewhere(call: Call, paths: Sequence[str]) -> list[tuple[str, str]]:
    """Each other machine's worktree that last reported a change to one of these files."""
    rows = call.db.rows(
        "SELECT machine, worktree, paths FROM changes"
        " WHERE repo = ? AND machine <> ? AND reported_at > ?",
        call.caller.repo,
        call.caller.machine,
        call.now - REPORT_TTL,
    )
    return [row[:2] for row in rows if not set(paths).isdisjoint(json.loads(row[2]))]


def _key(collision: Collision) -> tuple[str, str]:
    return collision.kind, json.dumps([*sorted(collision.worktrees), collision.holder])


def _check(collision: Collision, handles: set[str]) -> None:
    kind, worktrees, branches = collision.kind, collision.worktrees, collision.branches
    limits.at_most(limits.WORKTREES, len(worktrees), "worktrees a collision")
    limits.check_found(*worktrees, *branches, *collision.paths, *collision.resolvable)
    if not (
        kind in KINDS
        and branches
        and len(branches) - len(worktrees) in (0, 1)
        and (collision.holder in handles if kind == "claim" else not collision.holder)
        and (kind == "check" or not collision.output)
    ):
        raise Refusal(
            "bad_collision", "That is not a valid collision report.", "Use `agora radar`."
        )


def _tell(call: Call, collision: Collision, seats: list[str]) -> Message:
    body = f"{collision.summary()}.\n{collision.output}".rstrip()
    # The square has not seen what a key reports, so it must not say it as its own.
    reporter = call.caller.key and (call.seat or "the admin")
    facts: dict[str, Any] = {"reporter": reporter} if reporter else {}
    if reporter:
        body = f"The radar of {reporter} reports: " + "\n> ".join(body.splitlines())
    limits.check_size(body)
    return event(
        call,
        threads.for_writing(call, threads.RADAR),
        "collision",
        body,
        to=seats[: limits.RECIPIENTS],
        author=SQUARE,
        kind=collision.kind,
        repo=call.caller.repo,
        worktrees=collision.worktrees,
        branches=collision.branches,
        paths=collision.paths[:PATHS],
        **facts,
    )


def _store(call: Call, clone: str, reports: Sequence[Report]) -> None:
    place = (call.caller.repo, call.caller.machine, clone)
    where = "WHERE repo = ? AND machine = ? AND clone = ?"
    new = {r.worktree: (r.branch, json.dumps(r.paths[: limits.REPORTED])) for r in reports}
    sql = f"SELECT worktree, branch, paths, reported_at FROM changes {where}"
    rows = call.db.rows(sql, *place)
    if new != {row[0]: row[1:3] for row in rows} or any(
        call.now - r[3] > REPORT_REFRESH for r in rows
    ):
        call.db.write(f"DELETE FROM changes {where}", *place)
        for worktree, (branch, paths) in new.items():
            values = (*place, worktree, branch, paths, call.now)
            call.db.write("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", *values)
        call.db.write("DELETE FROM changes WHERE reported_at <= ?", call.now - REPORT_TTL)
        held = call.db.value("SELECT COUNT(*) FROM changes WHERE repo = ?", call.caller.repo)
        limits.at_most(MAX_COMPARED, held, "reported worktrees a repository")


def _overlap(call: Call, pair: Sequence[tuple[str, ...]], paths: set[str]) -> Collision:
    return Collision(
        "overlap",
        seats=[seat for side in pair for seat in seats_in(call, side[0], side[2])],
        worktrees=[f"{machine or HUB}:{worktree}" for machine, _, worktree, _ in pair],
        paths=sorted(paths),
        branches=[branch for *_, branch in pair],
        merged=False,
        resolvable=[],
    )
