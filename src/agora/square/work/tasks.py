"""A task and its life: the states, the moves between them, and what it waits for.

Nothing here asks who is calling: `teams/board.py` does, for seats.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from agora.durations import spoken
from agora.refusal import Refusal, Step
from agora.square import deadlines, limits, names
from agora.square.call import SQUARE, Call
from agora.square.deciding import asks, debts
from agora.square.messaging import messages, threads
from agora.square.seats.identity import is_operator
from agora.square.work import claims
from agora.square.work.claims import AT_WORK, LIVE_TASKS, OF_WORKERS
from agora.text import listed

# A task's life: each state, and those that `move` takes it to from there.
# docs/reference/tasks.md shows it.
MOVES = {
    "open": ("running", "blocked", "done", "cancelled"),
    # It runs anew when its job was lost.
    "running": ("open", "running", "waiting", "review", "merging", "blocked", "done", "cancelled"),
    "waiting": ("open", "blocked", "done", "cancelled"),
    # A worker may submit it by a command, after which its job still hands it in, or has it wait.
    "review": ("open", "waiting", "review", "merging", "blocked", "done", "cancelled"),
    "merging": ("open", "blocked", "done", "cancelled"),
    "blocked": ("open", "blocked", "done", "cancelled"),
    "done": (),
    "cancelled": (),
}
CLOSED = tuple(state for state, moves in MOVES.items() if not moves)
KINDS = ("change", "research")
ATTEMPTS = 3
TITLE = 200  # characters
PRIVATE = "(private)"  # stands for an ask in a thread that the caller is not in
_STORED = (
    "number",
    "thread",
    "project",
    "author",
    "kind",
    "role",
    "assignee",
    "holder",
    "state",
    "motion",
    "attempts",
    "awaits",
    "resumed_after",
    "not_before",
    "archived",
    "issue",
    "seq",
    "state_seq",
    "result_seq",
    "feedback_seq",
)
# A condition on `tasks`. The end of a cool-down is a deadline, which every call settles first.
READY = (
    "archived = 0 AND state = 'open' AND not_before = 0 AND NOT EXISTS (SELECT 1 FROM task_parents"
    " JOIN tasks p ON p.number = parent WHERE task = tasks.number AND p.state <> 'done')"
)


class Task(NamedTuple):
    """A piece of work on a board, with a thread of its own.

    `reason` is what put it in its state, and `feedback` what sent it back last.

    It goes on after what it `awaits`: an ask's id or a motion's thread. `resumed_after` is the last
    of those. `why_not_running` is empty for a closed task, and for a running one until its landing
    waits.

    Once its work has landed it has that `landing`'s id, its `branch` and its `proof`. `diff` is the
    range of commits to give to `git diff`. `issue` is the one on GitHub whose words it has.
    """

    number: int
    title: str
    description: str
    thread: str
    project: str
    author: str
    kind: str
    role: str
    assignee: str
    holder: str
    state: str
    parents: list[int]
    motion: str
    attempts: int
    result: str
    reason: str
    feedback: str
    awaits: str
    resumed_after: str
    not_before: float
    archived: bool
    ready: bool
    why_not_running: str
    created_at: float
    updated_at: float
    landing: str = ""
    branch: str = ""
    diff: str = ""
    proof: str = ""
    issue: str = ""


def select(
    call: Call, where: str, *values: object, limit: int = limits.PAGE, newest_first: bool = False
) -> list[Task]:
    """The tasks that a condition holds for, by default the oldest first."""
    order = "DESC" if newest_first else "ASC"
    sql = f"SELECT {', '.join(_STORED)} FROM tasks WHERE {where} ORDER BY number {order} LIMIT ?"
    return [_describe(call, row) for row in call.db.rows(sql, *values, limit)]


def find(call: Call, number: int) -> Task:
    return select(call, "number = ?", existing(call, number))[0]


def ready(call: Call, project: str) -> list[Task]:
    """The open tasks whose parents are done and whose cool-down is over, the oldest first."""
    return select(call, f"project = ? AND {READY}", project)


def held_by(call: Call, seat: str) -> list[Task]:
    """The unclosed tasks that a seat holds, or that are assigned to it."""
    where = "archived = 0 AND state NOT IN ('done', 'cancelled') AND ? IN (holder, assignee)"
    return select(call, f"{where} AND thread NOT IN {threads.HIDDEN}", seat, *threads.reader(call))


def move(
    call: Call,
    number: int,
    state: str,
    why: str,
    *,
    holder: str | None = None,
    assignee: str | None = None,
    result: str = "",
    awaits: str = "",
    not_before: float = 0,
    attempts: int | None = None,
    handed_in: str = "",
    to: Sequence[str] = (),
    untold: str = "",
) -> Task:
    """Put a task in a state, and say why in its thread. The one place where a state changes.

    A move that `MOVES` lacks is a bug of the caller's, and raises ValueError.

    An open task has no holder. None keeps a field as it is. A `result` is posted as the caller's
    message. The holder and the assignee are told, those in `to`, and the author unless the task
    only begins or merges, but never the seat `untold`. `awaits` is an ask's id or a motion's
    thread; `not_before` a time; `handed_in` the commit that is to be reviewed and merged.
    """
    task = find(call, number)
    if state not in MOVES[task.state]:
        raise ValueError(f"task {number} cannot go from {task.state} to {state}")
    limits.check_size(why)
    holder = "" if state == "open" else task.holder if holder is None else holder
    assignee = task.assignee if assignee is None else assignee
    attempts = task.attempts if attempts is None else attempts
    facts = {"state": state, "holder": holder, "assignee": assignee}
    facts |= {"awaits": _shown(call, awaits, ""), **({"handed_in": handed_in} if handed_in else {})}
    stored: dict[str, object] = {**facts, "attempts": attempts, "awaits": awaits}
    stored["not_before"] = not_before and not_before - call.lag
    if (awaited := unmasked(call, number, "awaits")) not in ("", awaits):
        stored["resumed_after"] = awaited
        # Those two ask only how to go on, which is now settled another way.
        if is_referred(call, number) or (task.state == "waiting" and state != "blocked"):
            _withdraw(call, task, [awaited], "no longer waits for it")
    if state == "cancelled":
        _withdraw(call, task, _questions(call, task), "is cancelled")
    if result.strip():
        limits.check_size(result)
        data = {"task_result": number}
        stored["result_seq"] = messages.append(call, task.thread, "note", result, data=data).seq
    author = [] if state in ("running", "merging") else [task.author]
    told = [seat for seat in (*author, task.holder, holder, assignee, *to) if seat != untold]
    stored["state_seq"] = tell(call, task, "task_moved", why, told, attempts=attempts, **facts)
    sets = ", ".join(f"{column} = ?" for column in stored)
    call.db.write(f"UPDATE tasks SET {sets} WHERE number = ?", *stored.values(), number)
    if awaits or not_before:  # what it awaits may be settled already
        deadlines.expect(call, "tasks", call.now if awaits else not_before)
    if state in CLOSED:
        _tell_children(call, number, state)
        if task.project:
            free_claims(call, number, task.thread, f"Task {number} is {state}")
    return find(call, number)


def send_back(call: Call, number: int, facts: str, *, keep: bool = True) -> Task:
    """Count a failed attempt, and open the task again: for the same seat, if it is to `keep` it.

    The third blocks it and asks the person, whose answer opens it with three more.
    """
    task = find(call, number)
    attempts, assignee = task.attempts + 1, (keep and task.holder) or task.assignee
    spent = attempts >= ATTEMPTS and not call.operator
    state = "blocked" if spent else "open"
    move(call, number, state, facts, holder="", assignee=assignee, attempts=attempts)
    call.db.write("UPDATE tasks SET feedback_seq = state_seq WHERE number = ?", number)
    if spent:
        said = (
            f"Task {number} has failed {attempts} times, and is blocked. Reply with what to do"
            f" differently, and it opens again. Or give it up: `agora task close {number} cancel`."
        )
        ask = asks.ask_person(call, task.thread, said, blocking=True)
        call.db.write("UPDATE tasks SET awaits = ? WHERE number = ?", ask.id, number)
    return find(call, number)


def archive(call: Call, project: str) -> list[int]:
    """Clear a project's board. Each task keeps its state and its thread, which can be read."""
    found = select(call, "project = ? AND archived = 0", project)
    sql = "UPDATE tasks SET archived = 1, awaits = '', not_before = 0"
    call.db.write(f"{sql} WHERE project = ? AND archived = 0", project)
    for task in found:
        _withdraw(call, task, _questions(call, task), "is archived")
        tell(call, task, "task_archived", f"Task {task.number} was archived with {project}.", [])
        call.db.write("UPDATE threads SET archived = 1 WHERE name = ?", task.thread)
    return [task.number for task in found]


def tell(
    call: Call, task: Task, happened: str, said: str, to: Sequence[str], **facts: object
) -> int:
    """Put an event in the task's thread, for those in `to` who read mail. Returns its number."""
    # Its author may have archived the thread, and nobody could then answer in it.
    call.db.write("UPDATE threads SET archived = 0 WHERE name = ? AND archived = 1", task.thread)
    others = [seat for seat in dict.fromkeys(to) if seat not in ("", call.seat)]
    readers = [
        s for s in others if not names.of_a_run(s) and threads.may_read(call, task.thread, s)
    ]
    data = {"event": happened, "task": task.number, **facts}
    return messages.append(call, task.thread, "system", said, to=readers, data=data).seq


def require_live(task: Task) -> None:
    if task.archived or task.state in CLOSED:
        fact = f"Task {task.number} is {'archived' if task.archived else task.state}."
        raise Refusal("task_closed", fact, Step("show_task", number=task.number))


def number_in(word: str) -> int | None:
    """The number in `3`, `#3` or `task-3`, or None for any other word."""
    digits = word.strip().lower().removeprefix("#").removeprefix("task-")
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 10 else None


def existing(call: Call, number: int) -> int:
    """Give the number back, or refuse if no task has it."""
    if not (0 < number < 2**31 and call.db.row("SELECT 1 FROM tasks WHERE number = ?", number)):
        raise Refusal("no_such_task", f"There is no task {number}.", Step("tasks"))
    return number


def parents(call: Call, number: int) -> list[int]:
    return call.db.column("SELECT parent FROM task_parents WHERE task = ? ORDER BY parent", number)


def results(call: Call, thread: str) -> list[str]:
    """Each result that was posted in a task's thread, in order and without repeats."""
    sql = "SELECT body FROM messages WHERE thread = ? AND data LIKE ? AND body <> '' ORDER BY seq"
    return list(dict.fromkeys(call.db.column(sql, thread, '%"task_result":%')))


def is_ready(call: Call, number: int) -> bool:
    return bool(call.db.row(f"SELECT 1 FROM tasks WHERE number = ? AND {READY}", number))


def is_referred(call: Call, number: int) -> bool:
    """Whether a task's last attempt has failed, and it awaits the person's answer about that."""
    sql = "SELECT 1 FROM tasks WHERE number = ? AND state_seq = feedback_seq AND awaits <> ''"
    return bool(call.db.row(sql, number))


def why_not_running(call: Call, task: Task) -> str:
    """Say why a task is not running, in the square's own words, which quote nobody.

    It is empty for one that waits only for its project: `teams.staffing.explained` adds that.
    """
    if task.state in ("done", "cancelled"):
        return ""
    if task.archived:
        return f"archived with {task.project}"
    if task.state == "running":
        return _waiting_landing(call, task)
    if task.awaits:
        return _awaited(call, task)
    if task.state in ("blocked", "waiting"):
        return f"blocked until `agora task update {task.number} --unblock`"
    if task.state == "open" and not task.ready:
        return _unready(call, task)
    if call.paused:
        return "the square is paused"
    if task.project:
        return ""
    if task.state == "review":
        return f"waits for a review by a seat other than {task.holder}"
    return f"ready, for {task.assignee or 'anyone'} to take"


def recheck_waits(call: Call) -> None:
    """Have the next call look at the waiting tasks, as after a motion has closed."""
    deadlines.expect(call, "tasks", call.now)


def is_unsettled(call: Call, awaited: str) -> bool:
    """Whether an ask still wants an answer, or a motion its result."""
    if names.is_id(awaited):
        return "open" in _debts(call, awaited)
    return bool(call.db.row("SELECT 1 FROM motions WHERE thread = ? AND state = 'open'", awaited))


def reopen(call: Call, task: Task, why: str) -> Task:
    """Give a waiting or blocked task back to the seat that had it. Spent attempts are renewed."""
    attempts = 0 if task.attempts >= ATTEMPTS else None
    assignee = task.holder or task.assignee
    return move(call, task.number, "open", why, assignee=assignee, attempts=attempts)


def settle(call: Call) -> float | None:
    """Open the tasks whose wait or cool-down is over, and give the next deadline."""
    for task in select(call, "awaits <> ''"):
        # Of several people who were asked about a failed task, one is enough.
        failed = is_referred(call, task.number)
        awaited = unmasked(call, task.number, "awaits")
        if not is_unsettled(call, awaited) or (failed and "answered" in _debts(call, awaited)):
            what = _shown(call, awaited, "").replace(PRIVATE, "A private ask")
            reopen(call, task, f"{what} is settled, so task {task.number} goes on.")
    cooling = "archived = 0 AND not_before > 0"
    for task in select(call, f"{cooling} AND not_before <= ?", call.now):
        call.db.write("UPDATE tasks SET not_before = 0 WHERE number = ?", task.number)
        said = f"Task {task.number} has cooled down."
        tell(call, task, "task_cooled", said, [task.assignee])
    upcoming: float | None = call.db.value(f"SELECT MIN(not_before) FROM tasks WHERE {cooling}")
    return upcoming


def shift(call: Call, seconds: float) -> None:
    """Put off every cool-down by the length of a pause."""
    call.db.write("UPDATE tasks SET not_before = not_before + ? WHERE not_before > 0", seconds)


def tie_claims(call: Call, task: int, thread: str, worker: str) -> None:
    """Announce a worker's claims in its task's thread, so that they last as long as the task."""
    groups: dict[tuple[str, str], list[str]] = {}
    for held in claims.select(call, f"owner = ? AND thread NOT IN ({LIVE_TASKS})", worker):
        groups.setdefault((held.repo, held.reason), []).append(held.path)
    for (repo, reason), paths in groups.items():
        said = f"{worker} keeps {claims.named(paths)} for as long as task {task} lasts."
        told = messages.event(call, thread, "kept", said, paths=paths, repo=repo, reason=reason)
        for path in paths:
            sql = "UPDATE claims SET thread = ?, seq = ? WHERE repo = ? AND path = ?"
            call.db.write(sql, thread, told.seq, repo, path)


def free_claims(call: Call, task: int, thread: str, why: str, *, but: str = "") -> None:
    """End the workers' claims that belong to a task.

    `why` is the start of a sentence in the square's own words. `but` keeps its claims.
    """
    loose = f"owner IN ({AT_WORK} AND subject = ?) AND thread NOT IN ({LIVE_TASKS})"
    where = f"owner <> ? AND (({OF_WORKERS} AND thread = ?) OR ({loose}))"
    claims.end(call, claims.select(call, where, but, thread, str(task)), why)


def _questions(call: Call, task: Task) -> list[str]:
    """The open asks that are a task's own.

    They stand in its thread, or one of its seats asked what it awaits, or its worker asked them
    while at work on it.
    """
    rows = call.db.rows(
        "SELECT DISTINCT o.thread, o.seq FROM obligations o"
        " JOIN messages m ON m.thread = o.thread AND m.seq = o.seq WHERE o.state = 'open'"
        " AND (o.thread = ? OR (o.thread || '#' || o.seq = ? AND asker IN (?, ?, ?))"
        " OR EXISTS (SELECT 1 FROM jobs WHERE project = ? AND kind = 'work' AND subject = ?"
        " AND worker = asker AND created_at BETWEEN started_at AND COALESCE(ended_at, created_at)))"
        " ORDER BY 1, 2",
        task.thread,
        unmasked(call, task.number, "awaits"),
        task.holder,
        task.assignee,
        task.author,
        task.project,
        str(task.number),
    )
    return [f"{thread}#{seq}" for thread, seq in rows]


def _withdraw(call: Call, task: Task, asked: list[str], why: str) -> None:
    """Withdraw those of these asks that are open, unless another task awaits one elsewhere."""
    sql = "SELECT 1 FROM tasks WHERE awaits = ? AND number <> ?"
    for id in filter(names.is_id, asked):
        ask = messages.at(call, *names.split_id(id))
        needed = ask.thread != task.thread and call.db.row(sql, id, task.number)
        if is_unsettled(call, id) and not needed:
            debtors = debts.close(call, ask, "withdrawn")
            said = f"{id} is withdrawn, since task {task.number} {why}."
            messages.notice(call, ask, "withdrawn", said, debtors, author=SQUARE)


def _tell_children(call: Call, parent: int, state: str) -> None:
    where = "number IN (SELECT task FROM task_parents WHERE parent = ?) AND archived = 0"
    for child in select(call, f"{where} AND state NOT IN ('done', 'cancelled')", parent):
        if state == "cancelled":
            said = (
                f"Task {parent} was cancelled, so task {child.number} cannot start."
                " Drop that parent, or cancel this task too."
            )
            tell(call, child, "task_stranded", said, [child.author, child.assignee], parent=parent)
        elif child.ready:
            done = listed([str(number) for number in child.parents])
            said = f"Task {child.number} is ready: what it waited for is done ({done})."
            tell(call, child, "task_ready", said, [child.assignee or child.author])


def _describe(call: Call, row: tuple[object, ...]) -> Task:
    stored: dict[str, Any] = dict(zip(_STORED, row, strict=True))
    first, last, result, feedback = (
        messages.at(call, stored["thread"], seq) if (seq := stored.pop(column)) else None
        for column in _STORED[-4:]
    )
    assert first
    assert last
    title, _, description = first.body.partition("\n\n")
    stored["archived"] = bool(stored["archived"])
    stored |= {name: _shown(call, stored[name], call.seat) for name in ("awaits", "resumed_after")}
    stored["not_before"] = stored["not_before"] and stored["not_before"] + call.lag
    task = Task(
        **stored,
        title=title or "(retracted)",
        description=description,
        parents=parents(call, stored["number"]),
        result=result.body if result else "",
        reason="" if last.seq == first.seq else last.body,
        feedback=feedback.body if feedback else "",
        ready=is_ready(call, stored["number"]),
        why_not_running="",
        created_at=first.created_at,
        updated_at=last.created_at,
    )
    if result and task.project:  # its attempts build on each other, so each tells only a part
        task = task._replace(result="\n\nLater: ".join(results(call, task.thread)))
    sql = "SELECT number, branch, base, merged, proof FROM landings WHERE state = 'landed'"
    if task.state == "done" and (landed := call.db.row(f"{sql} AND task = ?", task.number)):
        number, branch, base, merged, proof = landed
        diff = f"{base[:12]}..{merged[:12]}"
        task = task._replace(landing=f"L{number}", branch=branch, diff=diff, proof=proof)
    return task._replace(why_not_running=why_not_running(call, task))


def unmasked(call: Call, number: int, column: str) -> str:
    """A task's `awaits` or `resumed_after`, even if it lies in a private thread."""
    return str(call.db.value(f"SELECT {column} FROM tasks WHERE number = ?", number))


def _shown(call: Call, awaited: str, reader: str) -> str:
    """What a task awaits, or `PRIVATE` if the reader may not know its thread's name."""
    thread = names.split_id(awaited)[0] if names.is_id(awaited) else ""
    public = not thread or threads.kind(call, thread) == "public"
    return awaited if public or threads.is_member(call, thread, reader) else PRIVATE


def _awaited(call: Call, task: Task) -> str:
    if task.awaits == PRIVATE:
        return "waits for the answer to a private ask"
    if not names.is_id(task.awaits):
        return f"waits for the motion {task.awaits}"
    thread, seq = names.split_id(task.awaits)
    if not threads.may_read(call, thread, call.seat):
        return f"waits for an answer to {task.awaits}"
    sql = "SELECT debtor FROM obligations WHERE thread = ? AND seq = ? AND state = 'open'"
    debtors = sorted(set(filter(None, call.db.column(sql, thread, seq))))
    who = listed(debtors) or "anyone"
    who = f"a person ({who})" if any(is_operator(call, seat) for seat in debtors) else who
    failed = f"failed {task.attempts} times; " if is_referred(call, task.number) else ""
    return f"{failed}waits for {who} to answer {task.awaits}"


def _waiting_landing(call: Call, task: Task) -> str:
    sql = "SELECT number, in_the_way, pull_request FROM landings WHERE task = ?"
    found = call.db.row(f"{sql} AND state = 'waiting' ORDER BY number DESC", task.number)
    if not found:
        return ""
    number, in_the_way, pull_request = found
    if pull_request:
        return f"L{number} waits for its pull request to be merged"
    if in_the_way != "[]":
        return f"L{number} waits, since changed files are in its way"
    return f"L{number} waits for the person's approval"


def _unready(call: Call, task: Task) -> str:
    unfinished = call.db.rows(
        "SELECT number, CASE archived WHEN 1 THEN 'archived' ELSE state END FROM task_parents"
        " JOIN tasks ON number = parent WHERE task = ? AND state <> 'done' ORDER BY number",
        task.number,
    )
    for number, state in unfinished:
        if state in ("cancelled", "archived"):
            drop = f"`agora task update {task.number} --drop-parent {number}`"
            return f"parent {number} was {state}; {drop} goes on without it"
    if unfinished:
        numbers = listed([str(number) for number, _ in unfinished])
        return f"waits for {'parent' if len(unfinished) == 1 else 'parents'} {numbers}"
    return f"cools down for another {spoken(max(1, task.not_before - call.now))}"


def _debts(call: Call, ask: str) -> list[str]:
    sql = "SELECT state FROM obligations WHERE thread = ? AND seq = ?"
    return call.db.column(sql, *names.split_id(ask))
