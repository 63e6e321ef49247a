"""Claims: expiring holds on paths."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from agora import durations
from agora.durations import spoken
from agora.record.transaction import Row, slots
from agora.refusal import Refusal, Step, did_you_mean
from agora.square import deadlines, limits, matching, patterns
from agora.square.authority.settings import setting
from agora.square.call import BATCH, SQUARE, Call, for_guests, reads, unmetered, writes
from agora.square.messaging import messages, threads
from agora.square.messaging.threads import CLAIMS
from agora.square.seats.powers import has_power
from agora.square.work import sharing
from agora.square.work.sharing import Share
from agora.text import listed, one_line, quoted

ASKED_PATHS = 20  # in the command that an ask offers to a holder
EDITING = "editing it in a shared checkout, until its turn ends"
# A worker's claims last as long as its task: while its job lives, all those that belong to no other
# task, and afterwards those that `tasks.tie_claims` announced in the task's thread.
LIVE_TASKS = (
    "SELECT thread FROM tasks WHERE project <> '' AND archived = 0"
    " AND state NOT IN ('done', 'cancelled')"
)
AT_WORK = "SELECT worker FROM jobs WHERE ended_at IS NULL AND kind = 'work'"
OF_WORKERS = "owner IN (SELECT handle FROM workers)"


class Claim(NamedTuple):
    """A seat's hold on a path, until a time.

    `announced` is the id of the message that made it, if there is one that you may read. `shared`
    says which seats may change it too, or a part of it.
    """

    path: str
    owner: str
    repo: str
    until: float
    reason: str
    announced: str
    shared: tuple[Share, ...] = ()


@writes
def claim(
    call: Call,
    paths: Sequence[str],
    reason: str = "",
    *,
    ttl: float | None = None,
    thread: str = CLAIMS,
    take: bool = False,
    share: Sequence[str] = (),
    unshare: Sequence[str] = (),
) -> list[Claim]:
    """Hold files, folders or globs, all or none, so that the others work elsewhere.

    Claiming again renews. `take` ends the claims in the way, and their holders are told. `share`
    lets those seats edit and commit the paths too, and `unshare` takes that back. A path that is
    shared with you stays its holder's, and the result says who that is.
    """
    wanted = patterns.checked(paths)
    repository(call)
    length = setting(call, "claim_ttl") if ttl is None else durations.seconds(ttl)
    limits.check_size(reason)
    if not (wanted and length):
        raise Refusal(
            "empty_claim",
            "A claim needs a path and a duration longer than 0 seconds.",
            _example(wanted),
        )
    _refuse_parts_of_files(wanted, reason)
    if take and not reason.strip():
        raise Refusal("no_reason", "Say why you take it.", _example(wanted, take=True))
    share, unshare = sharing.other_seats(call, share), sharing.other_seats(call, unshare)
    if both := [seat for seat in share if seat in unshare]:
        said = f"That would both share with {listed(both)} and take it back."
        raise Refusal("bad_share", said, "Name each seat once.")
    if take:
        _take(call, wanted, reason)
    elif found := held_by_others(call, wanted):
        raise already_claimed(call, [(wanted[index], held) for index, held in found])
    held = _shared_with_caller(call, wanted)
    if share or unshare:
        if held:
            owners = listed(sorted({theirs.owner for theirs in held.values()}))
            said = f"Only the holder says who shares {named(list(held))}, and that is {owners}."
            raise Refusal("not_held", said, f"Ask {owners}.")
        if ttl is None:
            # Sharing alone neither splits a wider claim nor shortens a long one.
            mine = _mine(call)
            held = {} if reason else _inside_wider(call, wanted, mine)
            length = max([length, *(c.until - call.now for c in mine if c.path in wanted)])
    thread = threads.for_writing(call, thread)
    if own := [path for path in wanted if path not in held]:
        held |= _hold(call, own, reason, length, thread)
    if share or unshare:
        sharing.take_back(call, wanted, unshare, thread)
        sharing.give(call, wanted, share, thread)
    return _with_shares(call, [held[path]._replace(path=path) for path in wanted])


@writes
@unmetered
def release(call: Call, paths: Sequence[str] | None = None) -> list[Claim]:
    """Give up your claims on these paths and inside them; without paths, all of your claims.

    An operator, or a delegate with operational, can release another seat's claim by its path.
    """
    if paths is None:
        ended = select(call, "owner = ?", call.seat) + _quiet(call, "owner = ?", call.seat)
    else:
        anyones = has_power(call, "operational")
        held = select(call, "repo = ?", repository(call)) if anyones else _mine(call)
        held += [claim for claim in _quiet_here(call) if anyones or claim.owner == call.seat]
        wanted = patterns.checked(paths)
        shared = {} if call.operator else _shared_with_caller(call, wanted)
        for path, theirs in shared.items():
            call.warn(f"{one_line(path)} stays with {theirs.owner}, who shares it with you.")
        ended = _inside(call, [path for path in wanted if path not in shared], held)
    _end(call, ended, "released", lambda _, what: f"{call.seat} released {what}.")
    return ended


@reads
@for_guests
def claims(call: Call, path: str | None = None) -> list[Claim]:
    """List who holds what; with `path`, only the claims that overlap it."""
    if path is None:
        return select(call, "1 = 1") + _quiet(call, "1 = 1")
    return [held for _, held in held_by_others(call, patterns.checked(path), besides=())]


def settle(call: Call) -> float | None:

    _renew_for_tasks(call)
    expired = select(call, "until <= ?", call.now)
    _end(call, expired, "expired", lambda owner, what: f"The claim of {owner} on {what} expired.")
    due_at: float | None = call.db.value("SELECT MIN(until) FROM claims")
    return due_at


def shift(call: Call, seconds: float) -> None:
    call.db.write("UPDATE claims SET until = until + ?", seconds)


def free(call: Call, blocked: str) -> list[str]:
    """End the claims of a seat that can no longer release them, and return their paths."""
    held = select(call, "owner = ?", blocked) + _quiet(call, "owner = ?", blocked)
    end(call, held, f"{blocked} is blocked")
    return [claim.path for claim in held]


def end(call: Call, held: list[Claim], why: str, *, tell: bool = True) -> None:
    _end(call, held, "released", lambda _, what: f"{why}, which frees {what}.", tell=tell)


def held_by_others(
    call: Call, wanted: Sequence[str], *, besides: Sequence[str] | None = None, quiet: bool = True
) -> list[tuple[int, Claim]]:
    """List each claim in this repository that overlaps a pattern, with that pattern's index.

    Those of the seats in `besides`, by default the caller, do not count, nor does a pattern that
    is shared with one of them. `quiet` adds the quiet claims in the caller's checkout.
    """
    repo, own = repository(call), {call.seat} if besides is None else set(besides)
    sql = "SELECT path, owner, case_blind FROM claims WHERE repo = ? ORDER BY path"
    rows = call.db.rows(sql, repo)
    found = []
    for blind in (False, True):
        held = [
            path
            for path, owner, case_blind in rows
            if owner not in own and bool(case_blind or call.caller.case_blind) == blind
        ]
        found += [
            (i, held[j]) for i, j in matching.overlapping(call, wanted, held, case_blind=blind)
        ]
    known = _at(call, repo, sorted({path for _, path in found}))
    near = [claim for claim in (_quiet_here(call) if quiet else ()) if claim.owner not in own]
    pairs = matching.overlapping(call, wanted, [claim.path for claim in near])
    met = [(i, known[path]) for i, path in sorted(found)] + [(i, near[j]) for i, j in pairs]
    shared = {
        owner: sharing.allowed(call, sharing.given_by(call, repo, owner), wanted, own)
        for owner in {claim.owner for _, claim in met if claim.shared}
    }
    return [(i, claim) for i, claim in met if wanted[i] not in shared.get(claim.owner, ())]


def already_claimed(call: Call, found: Sequence[tuple[str, Claim]]) -> Refusal:
    """Make the refusal for paths that the caller wants, each paired with a claim in its way."""
    held = distinct(claim for _, claim in found)
    facts = [holding(claim, call.now) for claim in held[:5]]
    facts += [f"{len(held) - 5:,} more claims are in the way."] if held[5:] else []
    shared = [share.path for c in held[:BATCH] for share in c.shared if share.seat == call.seat]
    if shared:
        facts.append(f"Only this is shared with you: {named(list(dict.fromkeys(shared)))}.")
    facts.append("A holder can let you work there too, with `claim --share`.")
    from agora.square.seats import succession  # only a refusal needs it

    owners = {claim.owner for claim in held}
    facts += [succession.offer(seat) for seat in succession.perhaps_left(call) if seat in owners]
    return Refusal("already_claimed", "\n".join(facts), ask_for(call, found), quotes=True)


def distinct(found: Iterable[Claim]) -> list[Claim]:
    return list({(held.path, held.owner, held.until): held for held in found}.values())


def holding(held: Claim, now: float) -> str:
    fact = f"{held.owner} holds {one_line(held.path)} for another {spoken(held.until - now)}"
    return f"{fact}: {quoted(held.reason, 200)}" if held.reason else f"{fact}."


def ask_for(call: Call, found: Sequence[tuple[str, Claim]]) -> Step:
    """Propose an ask that gives each holder the command with which to share what is wanted."""
    wanted: dict[str, list[str]] = {}
    for path, owner in dict.fromkeys((path, claim.owner) for path, claim in found):
        wanted.setdefault(owner, []).append(path)
    offers = [
        f"{owner} can run: {sharing.command(paths[:ASKED_PATHS], call.seat or 'HANDLE')}"
        for owner, paths in list(wanted.items())[:5]
    ]
    body = f"When can I have these files? To let me work there now, {' ; '.join(offers)}"
    return Step("post", thread=CLAIMS, to=list(wanted), type="ask", body=body)


def repository(call: Call) -> str:
    if not call.caller.repo:
        raise Refusal(
            "no_repository", "Paths belong to a git repository.", "Run this inside a worktree."
        )
    return call.caller.repo


def named(paths: Sequence[str]) -> str:
    return listed([one_line(path) for path in paths], 10)


def _refuse_parts_of_files(wanted: list[str], reason: str) -> None:
    """Refuse `file.py::Class`, which would be taken as the name of a file that does not exist."""
    if part := next((path for path in wanted if "::" in path), None):
        files = list(dict.fromkeys(path.partition("::")[0] or "PATH" for path in wanted))
        raise Refusal(
            "bad_path",
            f"{quoted(part, 200)} would protect nothing: a claim holds whole files. Claim the file,"
            " name the part in the reason, and let others in with --share HANDLE.",
            Step("claim", paths=files, reason=reason or f"Only {part.partition('::')[2]}"),
        )


def _take(call: Call, wanted: list[str], reason: str) -> None:
    """End the other seats' claims on these paths, also those that they share with the caller."""
    found = held_by_others(call, wanted, besides=())
    in_the_way = distinct(held for _, held in found if held.owner != call.seat)
    said = f"{call.seat} took over your claim on"
    _end(call, in_the_way, "taken", lambda _, what: f"{said} {what}.", reason)


def _shared_with_caller(call: Call, wanted: Sequence[str]) -> dict[str, Claim]:
    """Map each of the paths that its holder shares with the caller to the holder's claim."""
    sql = "SELECT 1 FROM shares WHERE repo = ? AND seat = ?"
    if not call.db.row(sql, call.caller.repo, call.seat):
        return {}
    near = {held.path: held for _, held in held_by_others(call, wanted, besides=(), quiet=False)}
    holders = matching.containing(call, list(near), wanted)[0]
    shared = {
        owner: sharing.allowed(
            call, sharing.given_by(call, call.caller.repo, owner), wanted, [call.seat]
        )
        for owner in {near[path].owner for path in holders.values()}
    }
    found = {path: near[holders[path]] for path in wanted if path in holders}
    return {path: held for path, held in found.items() if path in shared[held.owner]}


def _inside_wider(call: Call, wanted: list[str], mine: list[Claim]) -> dict[str, Claim]:
    """Map each path that has no claim of its own to a wider one of `mine` that contains it."""
    claimed = {held.path: held for held in mine}
    inside, _ = matching.containing(call, list(claimed), [p for p in wanted if p not in claimed])
    return {path: claimed[wider] for path, wider in inside.items()}


def _hold(
    call: Call, wanted: list[str], reason: str, length: float, thread: str
) -> dict[str, Claim]:
    """Announce and store the caller's claims, and return them by path."""
    repo, until = call.caller.repo, call.now + length
    sql = "SELECT path FROM claims WHERE repo = ? AND owner = ?"
    renewed = set(call.db.column(sql, repo, call.seat)).intersection(wanted)
    if new := [path for path in wanted if path not in renewed]:
        held = [*call.db.column("SELECT path FROM claims WHERE owner = ?", call.seat), *new]
        advice = "Release some, or claim their folder."
        limits.at_most(limits.HELD, len(held), "claims a seat", advice)
        limits.at_most(limits.HELD_TEXT, sum(map(len, held)), "characters of claims a seat", advice)
    verb = "renews" if len(renewed) == len(wanted) else "claims"
    said = f"{call.seat} {verb} {named(wanted)} for {spoken(length)}"
    data = {"paths": wanted, "repo": repo, "until": until, "reason": reason}
    body = f"{said}: {reason}" if reason else f"{said}."
    message = messages.append(call, thread, "announce", body, data=data)
    # A renewal without a new reason keeps its first announcement, and so its reason.
    announcement = ", thread = excluded.thread, seq = excluded.seq" if reason else ""
    for path in wanted:
        call.db.write(
            "INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?, ?)"
            f" ON CONFLICT (repo, path) DO UPDATE SET until = excluded.until{announcement}",
            repo,
            path,
            call.seat,
            until - call.lag,
            int(call.caller.case_blind),
            thread,
            message.seq,
        )
        sql = "DELETE FROM quiet_claims WHERE repo = ? AND path = ? AND owner = ?"
        call.db.write(sql, repo, path, call.seat)
    deadlines.expect(call, "claims", until)
    return _at(call, repo, wanted)


def _at(call: Call, repo: str, paths: Sequence[str]) -> dict[str, Claim]:
    """Return the claims that have exactly these paths, by path."""
    rows = []
    for start in range(0, len(paths), limits.PATHS):
        some = paths[start : start + limits.PATHS]
        rows += _rows(call, f"repo = ? AND path IN ({slots(some)})", repo, *some)
    return {held.path: held for held in _described(call, rows)}


def _with_shares(call: Call, found: list[Claim]) -> list[Claim]:
    """Give each claim its holder's shares that overlap its path."""
    paths: dict[tuple[str, str], list[str]] = {}
    for held in found:
        paths.setdefault((held.repo, held.owner), []).append(held.path)
    shared = {
        holder: iter(sharing.by_path(call, given, own))
        for holder, own in paths.items()
        if (given := sharing.given_by(call, *holder))
    }
    return [
        c._replace(shared=next(each)) if (each := shared.get((c.repo, c.owner))) else c
        for c in found
    ]


def _mine(call: Call) -> list[Claim]:
    return select(call, "repo = ? AND owner = ?", repository(call), call.seat)


def select(call: Call, where: str, *values: object) -> list[Claim]:
    return _described(call, _rows(call, where, *values))


def _rows(call: Call, where: str, *values: object) -> list[Row]:
    sql = f"SELECT path, owner, repo, until, thread, seq FROM claims WHERE {where}"
    return call.db.rows(f"{sql} ORDER BY repo, path", *values)


def _described(call: Call, rows: list[Row]) -> list[Claim]:
    said = {place: _announcement(call, *place) for place in {row[4:] for row in rows}}
    found = [
        Claim(path, owner, repo, until + call.lag, *said[thread, seq])
        for path, owner, repo, until, thread, seq in rows
    ]
    return _with_shares(call, found)


def _quiet(call: Call, where: str, *values: object) -> list[Claim]:
    sql = f"SELECT path, owner, repo, until FROM quiet_claims WHERE until > ? AND {where}"
    rows = call.db.rows(f"{sql} ORDER BY repo, path", call.now, *values)
    found = [Claim(path, owner, repo, until, EDITING, "") for path, owner, repo, until in rows]
    return _with_shares(call, found)


def _quiet_here(call: Call) -> list[Claim]:
    return _quiet(call, "worktree = ? AND machine = ?", call.caller.worktree, call.caller.machine)


def _announcement(call: Call, thread: str, seq: int) -> tuple[str, str]:
    """Return a claim's reason and its message's id, both empty if the caller may not read them."""
    if not threads.may_read(call, thread, call.seat):
        return "", ""
    message = messages.at(call, thread, seq)
    return message.data.get("reason", ""), message.id


def _inside(call: Call, paths: list[str], held: list[Claim]) -> list[Claim]:
    """Return the claims that lie inside the paths. Refuse a path that has none."""
    claimed = [claim.path for claim in held]
    inside, used = matching.containing(call, paths, claimed)
    if (path := next((path for path in paths if path not in used), None)) is None:
        place = {path: number for number, path in enumerate(inside)}
        return sorted((c for c in held if c.path in inside), key=lambda c: place[c.path])
    wider = [claimed[j] for _, j in matching.overlapping(call, [path], claimed, case_blind=False)]
    hint = (
        f" It is part of {named(wider)}." if wider else did_you_mean(path, (c.path for c in held))
    )
    step = Step("release", paths=wider) if wider else Step("claims")
    raise Refusal("not_held", f"You have no claim on {one_line(path)}.{hint}", step)


def _end(
    call: Call,
    ended: list[Claim],
    event: str,
    say: Callable[[str, str], str],
    reason: str = "",
    *,
    tell: bool = True,
) -> None:
    """Drop claims, and say so where each was announced. A holder who did not do it is told."""
    groups: dict[tuple[str, str, str], list[str]] = {}
    may_read = cache(lambda thread, seat: threads.may_read(call, thread, seat))
    public = cache(lambda: threads.for_writing(call, CLAIMS))
    for held in ended:
        where, it = "WHERE repo = ? AND path = ? AND owner = ?", (held.repo, held.path, held.owner)
        thread = call.db.value(f"SELECT thread FROM claims {where}", *it)
        call.db.write(f"DELETE FROM {'claims' if thread else 'quiet_claims'} {where}", *it)
        if not thread and held.owner == call.seat:
            continue  # a quiet claim ends as it began, without a message
        if not thread or not all(
            may_read(thread, seat) for seat in (held.owner, call.seat or held.owner)
        ):
            thread = public()
        groups.setdefault((thread, held.owner, held.repo), []).append(held.path)
    for (thread, owner, repo), paths in groups.items():
        messages.event(
            call,
            thread,
            event,
            f"{say(owner, named(paths))} {reason}".strip(),
            to=[owner] if tell and owner != call.seat else [],
            author=call.seat or SQUARE,
            paths=paths,
            repo=repo,
        )
    for repo, owner in dict.fromkeys((held.repo, held.owner) for held in ended):
        sharing.end_unclaimed(call, repo, owner)


def _example(wanted: list[str], **more: object) -> Step:
    return Step("claim", paths=wanted[:5] or ["PATH"], reason="WHY", **more)


def _renew_for_tasks(call: Call) -> None:
    """Renew the expiring claims of workers whose task goes on."""
    call.db.write(
        "UPDATE claims SET until = ? WHERE until <= ?"
        f" AND (owner IN ({AT_WORK}) OR ({OF_WORKERS} AND thread IN ({LIVE_TASKS})))",
        call.now + setting(call, "claim_ttl"),
        call.now,
    )
