"""Collisions between worktrees, and telling the seats of each one once.

Across machines no git sees them all, so each clone reports the files that it changed.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import combinations
from typing import Any, NamedTuple

from agora.durations import UNITS
from agora.record.transaction import Row
from agora.refusal import Refusal
from agora.square import limits
from agora.square.authority import rate_limit
from agora.square.authority.keys import square_id
from agora.square.call import SQUARE, Call, Spend, for_guests, internal, reads, unmetered, writes
from agora.square.messaging import threads
from agora.square.messaging.messages import Message, event
from agora.square.seats import recent
from agora.square.seats.identity import all_handles, operators
from agora.square.work import collision_news
from agora.square.work.collision_news import Collision as Collision
from agora.square.work.collision_news import News
from agora.square.work.guard import claimed_files
from agora.text import listed

KINDS = ("conflict", "check", "claim", "overlap")  # the gravest first
FAILURES = ("conflict", "check")
PATHS = 50  # in a message's data
REPORT_TTL = UNITS["d"]  # a machine that has been silent for this long is left out
REPORT_REFRESH = UNITS["h"]
MAX_COMPARED = 1000  # worktrees; each is compared with every other
MAX_REPORTED = 10_000  # worktrees in the square
MAX_STANDING = 50_000  # collisions in the square
HUB = "hub"  # what the others call the record's own machine


class Report(NamedTuple):
    worktree: str
    branch: str
    paths: list[str]


class Told(NamedTuple):
    """The collisions that stand in a clone, without their branches.

    `edited` are the worktrees in which your session has edited.
    """

    collisions: list[Collision]
    edited: list[str]


class _Looked(NamedTuple):
    """How far a radar has looked, in the words of `report_collisions`."""

    checked: bool = False
    unread: Sequence[str] = ()
    gone: Sequence[Collision] | None = None

    def forgets(self, rows: Sequence[Row], found: Sequence[Collision]) -> list[tuple[str, str]]:
        """List the keys of the rows whose collision has gone."""
        keys = {row[:2] for row in rows} - {collision.key for collision in found}
        if self.gone is not None:
            return sorted(keys & {collision.key for collision in self.gone})
        unread = set(self.unread)
        return sorted(
            (kind, pair)
            for kind, pair in keys
            if (self.checked or kind != "check") and unread.isdisjoint(json.loads(pair))
        )


@reads
@for_guests
def told_collisions(call: Call, clone: str) -> Told:
    """Get the collisions in a clone that the seats were told of, and where you have edited."""
    rows = _standing(call, f"{call.caller.machine}:{clone}")
    sql = "SELECT DISTINCT worktree FROM edits WHERE seat = ?"
    return Told(list(map(collision_news.from_row, rows)), call.db.column(sql, call.seat))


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
    gone: Sequence[Collision] | None = None,
) -> list[Message]:
    """Report all that the radar found in a clone, and tell the seats what is new to them.

    A collision that is no longer found is forgotten, unless the radar did not look for it: it ran
    no check, or the worktree is among the `unread`. A radar that saw only a part names those that
    are `gone`, and no other is forgotten.
    """
    limits.check_found(clone)
    handles = frozenset(all_handles(call))
    places = call.outside_lock(("places", handles), partial(_checked, collisions, handles))
    stand_ins = {place: found for place in places if (found := _stand_ins(call, place))}
    clone = f"{call.caller.machine}:{clone}"
    return _notify(call, clone, collisions, _Looked(checked, unread, gone), stand_ins)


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
    gone = _Looked(checked, unread).forgets(_standing(call, clone), found)
    call.in_batches(gone, partial(_forget, clone))


@reads
@for_guests
@unmetered
def report_changes(
    call: Call,
    clone: str,
    reports: Sequence[Report],
    *,
    notify: bool = False,
    unsure: Sequence[str] | None = None,
) -> list[Collision]:
    """Say what a clone's worktrees have changed, and get their overlaps with other clones'.

    With `notify`, the seats are told of each overlap once, whichever machine finds it first. The
    worktrees that the radar is `unsure` of keep the paths that were reported before, too.
    """
    if not square_id(call):
        return []  # no key was ever made, so there is no other machine
    limits.at_most(limits.WORKTREES, len(reports), "worktrees a clone")
    for report in reports:
        limits.check_found(clone, report.worktree, report.branch, *report.paths)
    here = (call.caller.machine, clone)
    rows = call.db.rows(
        "SELECT machine, clone, worktree, branch, paths, reported_at FROM changes"
        " WHERE repo = ? AND reported_at > ?",
        call.caller.repo,
        call.now - REPORT_TTL,
    )
    own = _store(call, clone, reports, [row[2:] for row in rows if row[:2] == here], unsure or ())
    rows = sorted([*(row for row in rows if row[:2] != here), *((*here, *row) for row in own)])
    limits.at_most(MAX_COMPARED, len(rows), "reported worktrees a repository")
    changed = {row[:4]: set(json.loads(row[4])) for row in rows}
    seats = cache(partial(seats_in, call))
    found = {
        (one, other): _overlap(seats, (one, other), shared)
        for one, other in combinations(changed, 2)
        if one[:2] != other[:2] and (shared := changed[one] & changed[other])
    }
    if notify and (found or _standing(call, "")):  # those between clones stand under the clone ""
        call.afterwards(partial(_notify_overlaps, list(found.values())))
    return [overlap for pair, overlap in found.items() if here in (pair[0][:2], pair[1][:2])]


def _notify_overlaps(found: list[Collision], call: Call) -> None:
    _notify(call, "", found, _Looked(), {})


def _notify(
    call: Call,
    clone: str,
    collisions: Sequence[Collision],
    looked: _Looked,
    stand_ins: Mapping[str, tuple[str, ...]],
) -> list[Message]:
    """Tell the seats of each collision that is new to them, and forget those that are gone."""
    if call.paused:
        return []  # nothing is remembered either, so the first look after the pause tells them
    rows, handles = _standing(call, clone), frozenset(all_handles(call))

    def work(spend: Spend) -> News:
        spend(sum(10 * len(row[3]) + 500 for row in rows) + 10 * len(looked.unread))
        spend(200 * len(looked.gone or ()))
        addressed = []
        for collision in collisions:
            spend(500 + 200 * len(collision.paths) * (1 + len(collision.seats) // 10))
            seats = [seat for seat in collision.seats if seat in handles]
            seats += [seat for place in collision.worktrees for seat in stand_ins.get(place, ())]
            addressed.append(collision._replace(seats=list(dict.fromkeys(seats))))
        return collision_news.news(addressed, rows, looked.forgets(rows, collisions))

    news = call.outside_lock(("news", tuple(rows), handles, tuple(stand_ins.items())), work)
    if news.messages:
        rate_limit.stop_flood(call, SQUARE)
    if new := len({row[:2] for row in news.stored} - {row[:2] for row in rows}):
        count = call.db.value("SELECT COUNT(*) FROM collisions") - len(news.gone)
        limits.at_most(MAX_STANDING, count + new, "collisions a square", "Resolve some first.")
    call.in_batches(news.gone, partial(_forget, clone))
    call.in_batches(news.stored, partial(_remember, clone))
    return [_tell(call, collision, seats) for collision, seats in news.messages]


def _stand_ins(call: Call, worktree: str) -> tuple[str, ...]:
    """Return who hears for a worktree without a seat: whoever edited there, or else the person."""
    if seats_in(call, call.caller.machine, worktree):
        return ()
    editors = call.db.column(
        "SELECT handle FROM seats WHERE machine = ?"
        " AND handle IN (SELECT seat FROM edits WHERE worktree = ?) ORDER BY handle",
        call.caller.machine,
        worktree,
    )
    return tuple(editors or operators(call))


def _standing(call: Call, clone: str) -> list[Row]:
    sql = "SELECT kind, pair, seats, paths FROM collisions WHERE repo = ? AND clone = ?"
    return call.db.rows(f"{sql} ORDER BY kind, pair", call.caller.repo, clone)


def _remember(clone: str, call: Call, rows: Sequence[tuple[str, ...]]) -> None:
    for row in rows:
        call.db.write(
            "INSERT INTO collisions VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (repo, clone, kind, pair)"
            " DO UPDATE SET seats = excluded.seats, paths = excluded.paths",
            call.caller.repo,
            clone,
            *row,
        )


def _forget(clone: str, call: Call, keys: Sequence[tuple[str, str]]) -> None:
    for key in keys:
        sql = "DELETE FROM collisions WHERE repo = ? AND clone = ? AND kind = ? AND pair = ?"
        call.db.write(sql, call.caller.repo, clone, *key)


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


def _checked(collisions: Sequence[Collision], handles: frozenset[str], spend: Spend) -> list[str]:
    """Check a report, and list its worktrees."""
    for collision in collisions:
        spend(200 + 5 * (len(collision.paths) + len(collision.resolvable)))
        _check(collision, handles)
    places = sorted({place for collision in collisions for place in collision.worktrees})
    limits.at_most(MAX_COMPARED, len(places), "worktrees a report")
    return places


def _check(collision: Collision, handles: frozenset[str]) -> None:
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
    if len(collision.worktrees) > 2 and collision.kind != "check" and collision.seats:
        body += f"\nSeats: {listed(collision.seats, limits.WORKTREES)}."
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
        to=seats[: limits.WORKTREES],
        author=SQUARE,
        kind=collision.kind,
        repo=call.caller.repo,
        worktrees=collision.worktrees,
        branches=collision.branches,
        paths=collision.paths[:PATHS],
        **facts,
    )


def _store(
    call: Call, clone: str, reports: Sequence[Report], rows: Sequence[Row], unsure: Sequence[str]
) -> list[tuple[str, str, str]]:
    """Have a clone's reports replace its `rows` afterwards, and return them as they are stored."""
    before = {row[0]: row[1:3] for row in rows}
    given = {report.worktree: (report.branch, report.paths) for report in reports}
    for worktree in before.keys() & set(unsure):
        branch, paths = given.get(worktree, (before[worktree][0], []))
        given[worktree] = branch, sorted({*paths, *json.loads(before[worktree][1])})
    new = {
        w: (branch, json.dumps(paths[: limits.REPORTED])) for w, (branch, paths) in given.items()
    }
    fresh = {row[0] for row in rows if call.now - row[3] <= REPORT_REFRESH}
    changed = [w for w in before | new if w not in fresh or before[w] != new.get(w)]

    def write(worktrees: Sequence[str], step: Call) -> None:
        step.db.write("DELETE FROM changes WHERE reported_at <= ?", step.now - REPORT_TTL)
        for worktree in worktrees:
            place = (step.caller.repo, step.caller.machine, clone, worktree)
            sql = (
                "DELETE FROM changes WHERE repo = ? AND machine = ? AND clone = ? AND worktree = ?"
            )
            step.db.write(sql, *place)
            if worktree in new:
                sql = "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)"
                step.db.write(sql, *place, *new[worktree], step.now)
        held = step.db.value("SELECT COUNT(*) FROM changes")
        limits.at_most(MAX_REPORTED, held, "reported worktrees a square")

    for start in range(0, len(changed), 10):
        call.afterwards(partial(write, changed[start : start + 10]))
    return [(worktree, *row) for worktree, row in new.items()]


def _overlap(
    seats: Callable[[str, str], list[str]], pair: Sequence[tuple[str, ...]], paths: set[str]
) -> Collision:
    return Collision(
        "overlap",
        seats=[seat for side in pair for seat in seats(side[0], side[2])],
        worktrees=[f"{machine or HUB}:{worktree}" for machine, _, worktree, _ in pair],
        paths=sorted(paths),
        branches=[branch for *_, branch in pair],
        merged=False,
        resolvable=[],
    )
