"""Landings: a branch's request to reach the trunk, its approval, and its outcome.

The record holds the queue and says who may do what. `shipping/queue.py` does the git and the
checks, and reports here.
"""

import json
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from agora.record.transaction import slots
from agora.refusal import Refusal, Step
from agora.square import limits, names
from agora.square.authority import rate_limit
from agora.square.call import SQUARE, Call, for_guests, reads, unmetered, writes
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Message
from agora.square.seats import identity
from agora.square.work import claims, collisions, proofs, tasks
from agora.square.work.claims import named
from agora.square.work.guard import claimed_files
from agora.text import one_line, quoted

OPEN = ("queued", "waiting")
THREAD = "landings"
ENDED = 10  # that a listing shows below the open ones
BATCH = 200  # branches in one request
LIST = Step("land", list=True)
_IS_OPEN = "state IN ('queued', 'waiting')"
_LISTS = ("resolved", "conflicts", "in_the_way")
_COLUMNS = (
    "number, branch, state, proof, resolved, conflicts, in_the_way, tip, onto, base, merged,"
    " author, asker, task, undoes, approved, thread, state_seq, created_at,"
    " pr, pull_request, pushed_to, reports"
)


class Landing(NamedTuple):
    """One branch's request to reach the trunk, and its outcome.

    `tip` is the branch's commit that was asked for. `commit` is the same until it has landed, and
    then the trunk's, which followed `base`. `reason` is the text of `event`, the message that put
    it in its state. One that is `waiting` lacks the person's approval, has files `in_the_way`
    where the trunk is checked out, or is open on GitHub.

    `pr` says that it was asked for as a pull request. Once it is one, `pull_request` is the
    address, `pushed_to` the remote's branch, and `reports` counts what its author was passed.
    """

    id: str
    branch: str
    state: str
    commit: str
    proof: str
    resolved: list[str]
    conflicts: list[str]
    in_the_way: list[str]
    tip: str
    onto: str
    base: str
    author: str
    asker: str
    task: int | None
    undoes: str
    approved: bool
    reason: str
    event: str
    thread: str
    created_at: float
    pr: bool = False
    pull_request: str = ""
    pushed_to: str = ""
    reports: int = 0


class Leftover(NamedTuple):
    """The worktree of an agent that is not running. `kept_for` says why it must stay, if it must.

    `saved` is the folder to which the ignored files that the agent wrote were moved, if any.
    """

    handle: str
    worktree: str
    removed: bool
    kept_for: str = ""
    saved: str = ""


class Landings(NamedTuple):
    """Some landings, and how many more there are.

    `left_out` are branches that were not ready, and `removed` the worktrees that went afterwards.
    """

    landings: list[Landing]
    more: int = 0
    left_out: Sequence[str] = ()
    removed: Sequence[Leftover] = ()

    @property
    def succeeded(self) -> bool:
        """Whether each has landed, or waits only for the person's approval or a merge."""
        return not self.left_out and all(
            each.state in ("landed", "waiting") and not each.in_the_way for each in self.landings
        )


class Wanted(NamedTuple):
    """A commit to land. `undoes` is the id of the landing that it reverts.

    The square finds the `author` and the `task` by the branch, unless they are named. `pr` asks
    for a pull request.
    """

    branch: str
    tip: str
    task: int | None = None
    author: str = ""
    undoes: str = ""
    pr: bool = False


class Queued(NamedTuple):
    """An open landing, and the commit that a killed caller may have moved the trunk to."""

    landing: Landing
    merged: str


class Tried(NamedTuple):
    """What the queue found when it merged and checked a landing.

    `base` and `merged` are the commits before and after it. `details` is the failure or the
    conflict in full, and `hunks` shows what was resolved.
    """

    id: str
    base: str = ""
    merged: str = ""
    proof: str = ""
    resolved: Sequence[str] = ()
    hunks: str = ""
    conflicts: Sequence[str] = ()
    in_the_way: Sequence[str] = ()
    details: str = ""


class Synced(NamedTuple):
    """What a sync did. `changed` are the files that it wrote.

    `conflicts` are left to fix, and `left` shows them. If `merging`, the merge is not committed
    until they are. `hunks` shows what was `resolved`.
    """

    trunk: str
    commit: str
    changed: list[str]
    resolved: list[str]
    conflicts: list[str]
    merging: bool
    hunks: str
    left: str


@reads
@for_guests
def landings(
    call: Call, *, branch: str = "", state: str = "", limit: int = limits.SHOWN
) -> Landings:
    """List this repository's open landings in their order, and then the latest that have ended.

    Those are ten, unless a `branch` or a `state` is asked for.
    """
    limits.check_page(limit)
    where = "? IN ('', repo) AND ? IN ('', branch) AND ? IN ('', state)"
    values = (call.caller.repo, branch, state)
    found = select(call, f"{where} AND {_IS_OPEN} ORDER BY number LIMIT ?", *values, limit)
    ended = min(limit if branch or state else ENDED, limit - len(found))
    found += select(
        call, f"{where} AND NOT {_IS_OPEN} ORDER BY number DESC LIMIT ?", *values, ended
    )
    total = call.db.value(f"SELECT COUNT(*) FROM landings WHERE {where} AND {_IS_OPEN}", *values)
    return Landings(found, max(0, total - limit))


@reads
@for_guests
def show_landing(call: Call, id: str) -> Landing:
    """One landing, by an id such as L3."""
    return find(call, id)


@reads
@for_guests
def resolved_hunks(call: Call, id: str) -> str:
    """The hunks of a landing that Agora merged by itself, each with both sides and the result."""
    landing = find(call, id)
    seq = call.db.value("SELECT hunks_seq FROM landings WHERE number = ?", number(landing.id))
    return messages.at(call, landing.thread, seq).body if seq else ""


@writes
def request_landings(call: Call, clone: str, onto: str, wanted: Sequence[Wanted]) -> list[Landing]:
    """Put commits in a clone's queue. The person's request approves them.

    Asking again for the same commit gives the same landing. A newer commit of its branch replaces
    it, and needs an approval of its own. A pull request's landing is replaced only by a push.
    """
    if identity.is_worker(call, call.seat):
        fact = "A worker does not land its work: the project's supervisor merges it."
        raise Refusal("supervised", fact, "Finish your task, and end your run.")
    limits.at_most(BATCH, len(wanted), "branches a landing", "Land some of them first.")
    limits.check_found(clone, onto, *(each.branch for each in wanted))
    return [request(call, clone, onto, each, approved=_is_person(call)) for each in wanted]


@writes
def approve_landing(call: Call, id: str, *, clone: str = "") -> Landing:
    """Approve a landing's commit. Unless it is in the caller's `clone`, its author is told."""
    identity.require_admin(_is_person(call))
    _require_open(landing := find(call, id))
    if not (landing.approved or landing.pull_request):
        said = f"{call.seat} approved {label(landing)}."
        elsewhere = _place(call, landing) != (machine_of(call), clone)
        said += f" To land it, run this in its clone: agora land {landing.id}" * elsewhere
        move(call, landing, "queued", said, [owner(landing)] * elsewhere, approved=1)
    return find(call, id)


@writes
def reject_landing(call: Call, id: str, reason: str) -> Landing:
    """Send a landing back to its author. The person can, and so can the author or the asker."""
    limits.check_body(reason)
    _require_open(landing := find(call, id))
    if call.seat not in (landing.author, landing.asker):
        identity.require_admin(_is_person(call))
    said = f"{call.seat} sent back {label(landing)}: {reason}"
    limits.check_size(said)
    if landing.pull_request:
        call.warn(f"{landing.pull_request} is no longer followed. Close it there, if it is to end.")
    move(call, landing, "rejected", said, [owner(landing)], author=call.seat, in_the_way="[]")
    return find(call, id)


@reads
@for_guests
def queued_landings(call: Call, clone: str, onto: str) -> list[Queued]:
    """The open landings of one clone's queue, in their order.

    With them come those that were rejected after they were staged, which may have arrived.
    """
    unsettled = f"({_IS_OPEN} OR (state = 'rejected' AND merged <> ''))"
    sql = f"SELECT number, merged FROM landings WHERE machine = ? AND clone = ? AND {unsettled}"
    rows = call.db.rows(f"{sql} AND onto = ? ORDER BY number", machine_of(call), clone, onto)
    return [Queued(find(call, f"L{found}"), merged) for found, merged in rows]


@writes
@unmetered
def stage_landings(call: Call, batch: Sequence[Tried]) -> bool:
    """Note the commits that the trunk is about to move through. False if one was sent back."""
    limits.at_most(BATCH * 10, len(batch), "landings a batch")
    found = [for_report(call, tried) for tried in batch]
    if any(landing.state not in OPEN for landing in found):
        return False
    for landing, tried in zip(found, batch, strict=True):
        proofs.check_hashes(tried.base, tried.merged)
        store(call, landing, base=tried.base, merged=tried.merged, **reported(call, landing, tried))
    return True


@writes
@unmetered
def hold_landing(call: Call, tried: Tried) -> None:
    """Have a landing wait: for the files in its way to go, or else for the person's approval."""
    landing = for_report(call, tried)
    same = (landing.state, landing.in_the_way) == ("waiting", list(tried.in_the_way))
    if landing.state not in OPEN or same or (landing.approved and not tried.in_the_way):
        return
    if tried.in_the_way:
        said = f"{label(landing)} waits. {tried.details} Then: agora land {landing.id}"
    else:
        said = f"{label(landing)} waits for the person. {checked(tried.proof)}"
        again = "repo = ? AND branch = ? AND tip = ? AND state = 'rejected'"
        for old in select(call, again, call.caller.repo, landing.branch, landing.tip)[-1:]:
            said += f" The same commit was sent back in {old.event}."
        said += " Once approved, it is pushed as a pull request." * landing.pr
        said += resolution(landing.id, tried.resolved)
        said += f" The person approves it with: agora land {landing.id}"
    move(call, landing, "waiting", said, identity.operators(call), **reported(call, landing, tried))


@writes
@unmetered
def fail_landing(call: Call, tried: Tried) -> None:
    """Send a landing back to its author, with its conflicts or its failure."""
    if (landing := for_report(call, tried)).state not in OPEN:
        return
    state = "conflict" if tried.conflicts else "failed"
    fact = f"conflicts with {landing.onto} in {named(tried.conflicts)}"
    said = f"{label(landing)} {fact if tried.conflicts else 'did not land'}.\n{tried.details}"
    facts = reported(call, landing, tried)
    to = [] if _is_a_projects(call, landing) else [owner(landing)]
    move(call, landing, state, said, to, tell_caller=True, **facts)


@writes
@for_guests
@unmetered
def finish_landing(
    call: Call,
    id: str,
    paths: Sequence[str],
    *,
    summary: str = "",
    worktrees: Sequence[str] = (),
    against: Sequence[str] = (),
) -> None:
    """Record that a staged landing has arrived. Its task is done, and its claims are free.

    `summary` is the size of its change. Those told are its author, the seats in `worktrees`, whose
    own changes touch its `paths`, those who hold one, and the authors of the landings `against`
    which it was resolved.
    """
    landing = for_report(call, Tried(id, details=summary))
    limits.check_found(*paths, *worktrees)
    limits.at_most(limits.WORKTREES, max(len(worktrees), len(against)), "worktrees a landing")
    merged = call.db.value("SELECT merged FROM landings WHERE number = ?", number(id))
    if landing.state == "landed" or not merged:
        return
    said = f"{label(landing)} landed on {one_line(landing.onto)} as {merged[:12]}."
    said += f" {landing.pull_request} was merged." if landing.pull_request else ""
    said += f" {checked(landing.proof)}{resolution(id, landing.resolved)}"
    if paths:
        said += f"\nIt changed {named(paths)} ({one_line(summary)})."
    if _is_a_projects(call, landing):
        move(call, landing, "landed", said, [], in_the_way="[]")
        return
    _complete_task(call, landing, said)
    _free_claims(call, landing)
    others = _affected(call, landing, paths, worktrees, against)
    said += "\nTo bring that into a worktree: agora sync" if others else ""
    to = [owner(landing), *others]
    news = bool(landing.resolved or landing.pull_request)
    move(call, landing, "landed", said, to, tell_caller=news, in_the_way="[]")


def request(call: Call, clone: str, onto: str, wanted: Wanted, *, approved: bool) -> Landing:
    """Put one commit in a queue, without asking whether the caller may approve it."""
    proofs.check_hashes(wanted.tip)
    place = {"machine": machine_of(call), "clone": clone, "onto": onto, "branch": wanted.branch}
    where = " AND ".join(f"{column} = ?" for column in place)
    new = call.db.value("SELECT COALESCE(MAX(number), 0) + 1 FROM landings")
    earlier = select(call, f"{where} AND {_IS_OPEN} ORDER BY number", *place.values())
    # An approval to land here is none to publish, so asking for a pull request makes a new landing.
    same = next((e for e in earlier if e.tip == wanted.tip and (e.pr or not wanted.pr)), None)
    for old in earlier:
        if old != same and not old.pull_request:
            replace(call, old, same.id if same else f"L{new}", newer=old.tip != wanted.tip)
    if same:
        if approved and not (same.approved or same.pull_request):
            move(call, same, "queued", f"{call.seat} approved {label(same)}.", [], approved=1)
        if wanted.task:
            store(call, same, task=_task(call, wanted, same.author))
        return find(call, same.id)
    author = "" if wanted.undoes else _author(call, wanted)
    thread = _thread(call)
    said = f"{call.seat} asks to land {one_line(wanted.branch)} on {one_line(onto)}: L{new}."
    facts: dict[str, Any] = {"landing": f"L{new}", "branch": wanted.branch, "tip": wanted.tip}
    told = messages.event(call, thread, "landing_queued", said, approved=approved, **facts)
    call.db.insert(
        "landings",
        number=new,
        repo=claims.repository(call),
        tip=wanted.tip,
        author=author,
        asker=call.seat,
        task=_task(call, wanted, author),
        undoes=number(undoable(call, wanted.undoes).id) if wanted.undoes else None,
        state="queued",
        approved=int(approved),
        thread=thread,
        state_seq=told.seq,
        created_at=call.now,
        pr=int(wanted.pr or any(old.pr for old in earlier)),
        **place,
    )
    return find(call, f"L{new}")


def replace(call: Call, landing: Landing, by: str, *, newer: bool = True) -> None:
    why = "for a newer commit" if newer else "as a pull request"
    said = f"{label(landing)} is replaced by {by}, {why}."
    move(call, landing, "rejected", said, [], in_the_way="[]")


def withdraw(call: Call, landing: Landing, why: str, to: Sequence[str] = ()) -> None:
    """End an open landing that is no longer wanted. Only those in `to` are told."""
    move(call, landing, "rejected", f"{label(landing)} is withdrawn: {why}.", to, in_the_way="[]")


def withdraw_unapproved(call: Call, seat: str, why: str) -> list[str]:
    """Withdraw the landings of a seat's work or at its request, and give their ids.

    Those that are approved, or are pull requests by now, are out of the seat's hands, and stay.
    """
    where = f"{_IS_OPEN} AND ? IN (author, asker) AND approved = 0 AND pull_request = ''"
    found = select(call, f"{where} ORDER BY number", seat)
    for landing in found:
        withdraw(call, landing, why, [owner(landing), landing.asker])
    return [landing.id for landing in found]


def undoable(call: Call, id: str) -> Landing:
    """Find a landing that is on its trunk, and has not been undone."""
    if (landing := find(call, id)).state != "landed":
        fact = f"{landing.id} has not landed: its state is {landing.state}."
        raise Refusal("not_landed", fact, LIST)
    if landing.commit == landing.base:
        fact = f"{landing.id} changed nothing itself: its work had come with another landing."
        raise Refusal("not_landed", fact, LIST)
    for undo in select(call, "undoes = ? AND state = 'landed'", number(id)):
        fact = f"{undo.id} has undone {landing.id} already."
        raise Refusal("already_undone", fact, f"To bring it back: agora land --undo {undo.id}")
    return landing


def select(call: Call, rest: str, *values: object) -> list[Landing]:
    rows = call.db.rows(f"SELECT {_COLUMNS} FROM landings WHERE {rest}", *values)
    return [_describe(call, dict(zip(_COLUMNS.split(", "), row, strict=True))) for row in rows]


def find(call: Call, id: str) -> Landing:
    if found := select(call, "number = ?", number(id)):
        return found[0]
    raise Refusal("no_such_landing", f"There is no landing {quoted(id)}.", LIST)


def number(id: str) -> int:
    """The number in an id such as `L3` or `3`. It is 0 for anything else."""
    digits = id.strip().upper().removeprefix("L")
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 10 else 0


def _describe(call: Call, stored: dict[str, Any]) -> Landing:
    landed, merged = stored["state"] == "landed", stored.pop("merged")
    event = messages.at(call, stored["thread"], stored.pop("state_seq"))
    stored |= {name: json.loads(stored[name]) for name in _LISTS}
    stored |= {
        "id": f"L{stored.pop('number')}",
        "undoes": f"L{stored['undoes']}" if stored["undoes"] else "",
        "approved": bool(stored["approved"]),
        "pr": bool(stored["pr"]),
        "commit": merged if landed else stored["tip"],
        "reason": "" if event.thread in call.blocked else event.body,
        "event": event.id,
    }
    return Landing(**stored)


def _is_person(call: Call) -> bool:
    return call.admin or call.operator


def _is_a_projects(call: Call, landing: Landing) -> bool:
    """Whether a supervisor asked for it. Its job then moves the task, and tells who must know."""
    sql = "SELECT 1 FROM projects WHERE name || '.supervisor' = ?"
    return bool(call.db.row(sql, landing.asker))


def machine_of(call: Call) -> str:
    """Where the caller's clone is. No key can pass for the record's own machine."""
    return call.caller.machine or ("?" if call.caller.key else "")


def _place(call: Call, landing: Landing) -> tuple[str, str]:
    """The machine and the clone whose queue a landing is in."""
    sql = "SELECT machine, clone FROM landings WHERE number = ?"
    ((machine, clone),) = call.db.rows(sql, number(landing.id))
    return machine, clone


def for_report(call: Call, tried: Tried) -> Landing:
    """Find the landing that a caller reports on, which must be in a queue of its machine."""
    rate_limit.stop_flood(call, call.seat)
    limits.check_size(tried.details)
    limits.check_size(tried.hunks)
    limits.check_found(tried.proof, *tried.resolved, *tried.conflicts, *tried.in_the_way)
    if _place(call, landing := find(call, tried.id))[0] != machine_of(call):
        fact = f"{landing.id} is in the queue of another machine."
        raise Refusal("not_here", fact, f"Run `agora land {landing.id}` there.")
    return landing


def _require_open(landing: Landing) -> None:
    if landing.state not in OPEN:
        fact = f"{landing.id} has ended: its state is {landing.state}."
        raise Refusal("landing_ended", fact, LIST)


def _author(call: Call, wanted: Wanted) -> str:
    """The seat that works on a branch: the one named, or else the agent that was there last."""
    if wanted.author:
        sql = "SELECT machine FROM seats WHERE handle = ?"
        if call.db.value(sql, identity.existing(call, wanted.author)) != call.caller.machine:
            fact = f"{wanted.author} works on another machine."
            raise Refusal("not_here", fact, f"Ask {wanted.author} to run: agora land")
        return wanted.author
    found = call.db.value(
        "SELECT handle FROM seats WHERE repo = ? AND branch = ? AND machine = ? AND run IS NULL"
        " ORDER BY harness <> '' DESC, handle IN (SELECT holder FROM tasks) DESC,"
        " handle IN (SELECT owner FROM claims) DESC, seen_at DESC LIMIT 1",
        call.caller.repo,
        wanted.branch,
        call.caller.machine,
    )
    own = call.caller.harness and call.caller.branch == wanted.branch
    return call.seat if own else str(found or "")


def _task(call: Call, wanted: Wanted, author: str) -> int | None:
    """The task that a landing completes: the one named, or the only one that its author has."""
    if wanted.task:
        tasks.require_live(task := tasks.find(call, wanted.task))
        if author != (task.holder or task.assignee):
            fact = f"Task {task.number} is not that of the seat on {one_line(wanted.branch)}."
            raise Refusal("not_your_task", fact, Step("show_task", number=task.number))
        return wanted.task
    sql = "SELECT number FROM tasks WHERE holder = ? AND project = '' AND archived = 0"
    held: list[int] = call.db.column(f"{sql} AND state IN ('running', 'review')", author or None)
    if held[1:]:
        call.warn(f"{author} has several tasks, so this completes none. Name one: agora land TASK")
    return held[0] if len(held) == 1 else None


def _thread(call: Call) -> str:
    """The square's own thread for landings. A name that a seat's thread has is passed over."""
    for name in (f"{THREAD}-{n}" if n > 1 else THREAD for n in count(1)):
        if not threads.kind(call, name):
            call.db.insert("threads", name=name, kind="public", owner=SQUARE, updated_at=call.now)
        if threads.owner(call, name) == SQUARE:
            break
    return name


def owner(landing: Landing) -> str:
    return landing.author or landing.asker


def label(landing: Landing) -> str:
    """Name a landing in a sentence: its id, branch, author and task.

    A started agent's branch has its name, which is then given once.
    """
    facts = [one_line(landing.branch, 100)]
    facts += [f"by {landing.author}"] if landing.author not in ("", landing.branch) else []
    facts += [f"for task {landing.task}"] if landing.task else []
    return f"{landing.id} ({' '.join(filter(None, facts))})"


def checked(proof: str) -> str:
    return f"The check passed ({one_line(proof)})." if proof else "No check is configured."


def resolution(id: str, paths: Sequence[str]) -> str:
    if not paths:
        return ""
    return f" Agora resolved conflicts in {named(paths)}; see them with `agora land --show {id}`."


def reported(call: Call, landing: Landing, tried: Tried) -> dict[str, Any]:
    """The columns that a report sets. Resolved hunks that are new are posted for it."""
    facts: dict[str, Any] = {name: json.dumps(list(getattr(tried, name))) for name in _LISTS}
    if not tried.hunks:
        facts["hunks_seq"] = 0
    elif tried.hunks != resolved_hunks(call, landing.id):
        said = messages.event(call, landing.thread, "resolved", tried.hunks, landing=landing.id)
        facts["hunks_seq"] = said.seq
    return facts | {"proof": tried.proof}


def move(
    call: Call,
    landing: Landing,
    state: str,
    said: str,
    to: Sequence[str],
    *,
    author: str = "",
    tell_caller: bool = False,
    **stored: object,
) -> None:
    """Put a landing in a state, and say why in its thread. The one place where a state changes."""
    seats = [seat for seat in to if tell_caller or seat != call.seat]
    told = tell(call, landing, f"landing_{state}", said, seats, author=author)
    store(call, landing, state=state, state_seq=told.seq, **stored)


def tell(
    call: Call,
    landing: Landing,
    event: str,
    said: str,
    to: Sequence[str],
    *,
    author: str = "",
    key: str | None = None,
) -> Message:
    """Put an event in a landing's thread, for those in `to` who read mail."""
    seats = dict.fromkeys(to)
    readers = [
        s for s in seats if not names.of_a_run(s) and threads.may_read(call, landing.thread, s)
    ]
    # The square has not seen what a key reports, so it must not say it as its own.
    author = author or (call.seat if call.caller.key else SQUARE)
    call.db.write("UPDATE threads SET archived = 0 WHERE name = ?", landing.thread)
    data = {"event": event, "landing": landing.id, "branch": landing.branch, "tip": landing.tip}
    to = readers[: limits.RECIPIENTS]
    return messages.append(
        call, landing.thread, "system", said, to=to, data=data, key=key, author=author
    )


def store(call: Call, landing: Landing, **stored: object) -> None:
    sets = ", ".join(f"{column} = ?" for column in stored)
    sql = f"UPDATE landings SET {sets} WHERE number = ?"
    call.db.write(sql, *stored.values(), number(landing.id))


def _complete_task(call: Call, landing: Landing, said: str) -> None:
    task = tasks.find(call, landing.task) if landing.task else None
    if task and "done" in tasks.MOVES[task.state]:
        holder = task.holder or owner(landing)
        tasks.move(call, task.number, "done", said, holder=holder, untold=owner(landing))


def _free_claims(call: Call, landing: Landing) -> None:
    """End the claims that its author had when it asked. Later ones are for later work."""
    made = "SELECT created_at FROM messages m WHERE m.thread = claims.thread AND m.seq = claims.seq"
    where = f"owner = ? AND repo = ? AND ({made}) <= ?"
    held = claims.select(call, where, landing.author, call.caller.repo, landing.created_at)
    claims.end(call, held, f"{landing.id} has landed", tell=False)


def _affected(
    call: Call,
    landing: Landing,
    paths: Sequence[str],
    worktrees: Sequence[str],
    against: Sequence[str],
) -> list[str]:
    """The seats, other than its author, that a landing bears on."""
    seats = [claim.owner for _, claim in claimed_files(call, paths, besides=(), quiet=False)]
    places = [(call.caller.machine, worktree) for worktree in worktrees]
    for machine, worktree in [*places, *collisions.changing_elsewhere(call, paths)]:
        seats += collisions.seats_in(call, machine, worktree)
    numbers = [number(id) for id in against] or [0]
    where = f"repo = ? AND number IN ({slots(numbers)})"
    seats += map(owner, select(call, where, call.caller.repo, *numbers))
    if landing.undoes:
        seats.append(owner(find(call, landing.undoes)))
    return [seat for seat in dict.fromkeys(seats) if seat != owner(landing)]
