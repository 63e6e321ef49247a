"""The board: adding, seeing, taking, closing and blocking tasks."""

from collections.abc import Sequence
from typing import NamedTuple

from agora.refusal import Refusal, Step, did_you_mean
from agora.square import limits, names
from agora.square.authority.gate import require_unblocked
from agora.square.call import Call, for_guests, reads, writes
from agora.square.messaging import messages
from agora.square.messaging.threads import HIDDEN, reader
from agora.square.work import task_links, task_rights, task_waits
from agora.square.work import tasks as steps
from agora.square.work.tasks import Task
from agora.text import quoted

OUTCOMES = ("complete", "cancel", "submit_review")


class Board(NamedTuple):
    """Some tasks, the oldest first, and how many more there are."""

    tasks: list[Task]
    more: int


@writes
def create_task(
    call: Call,
    title: str,
    description: str = "",
    *,
    role: str = "",
    assignee: str = "",
    parents: Sequence[int] = (),
    project: str = "",
    research: bool = False,
) -> Task:
    """Put a task on the board, with a thread of its own. It is ready when its parents are done.

    In a `project`, the supervisor gives it to a worker. Only `research` may end with no change.
    """
    return steps.add(
        call,
        title,
        description,
        project=task_rights.project_for(call, project),
        kind="research" if research else "change",
        role=role,
        assignee=assignee,
        parents=parents,
    )


@reads
@for_guests
def tasks(
    call: Call,
    *,
    project: str | None = None,
    mine: bool = False,
    closed: bool = False,
    after: int = 0,
    limit: int = limits.SHOWN,
) -> Board:
    """The unclosed tasks, each with why it is not running. `closed` adds the closed and archived.

    `mine` are those that you hold or are assigned. `after` is the last number of an earlier page.
    """
    limits.check_page(limit)
    where = f"number > ? AND thread NOT IN {HIDDEN}"
    values: list[object] = [min(max(after, 0), 2**31 - 1), *reader(call)]
    if not closed:
        where += " AND archived = 0 AND state NOT IN ('done', 'cancelled')"
    if project is not None:
        where += " AND project = ?"
        values.append(project and task_links.known_project(call, project))
    if mine:
        where += " AND ? IN (holder, assignee)"
        values.append(call.seat or None)
    found = steps.select(call, where, *values, limit=limit)
    total = call.db.value(f"SELECT COUNT(*) FROM tasks WHERE {where}", *values)
    return Board(found, total - len(found))


@reads
@for_guests
def show_task(call: Call, number: int) -> Task:
    """One task, with its description and its result."""
    task = steps.find(call, number)
    require_unblocked(call, task.thread)
    return task


@writes
def take_task(call: Call, number: int) -> Task:
    """Start on a ready task. Of several who try, exactly one gets it, and the rest learn who."""
    task = task_rights.for_change(call, number)
    if task.state == "running" and task.holder == call.seat:
        return task
    if task.state == "running":
        raise Refusal("already_taken", f"{task.holder} has taken task {number}.", Step("tasks"))
    if not task.ready:
        fact = f"Task {number} is not ready: {task.why_not_running}."
        raise Refusal("not_ready", fact, Step("tasks"))
    if task.project:
        fact = f"The supervisor of {task.project} hands out task {number}."
        raise Refusal("supervised", fact, Step("project_status", name=task.project))
    if task.assignee not in ("", call.seat):
        step = Step("post", thread=task.thread, type="ask", to=[task.assignee], body="...")
        raise Refusal("not_your_task", f"Task {number} is assigned to {task.assignee}.", step)
    return steps.move(call, number, "running", f"{call.seat} took task {number}.", holder=call.seat)


@writes
def close_task(call: Call, number: int, outcome: str = "complete", result: str = "") -> Task:
    """End your work on a task: `complete`, `cancel` or `submit_review`, with what came of it.

    Another seat completes one that is in review. In a project only the person completes a task:
    a worker's `complete` submits it, to be reviewed, merged and checked.
    """
    if (outcome := outcome.strip().lower().replace("-", "_")) not in OUTCOMES:
        fact = f"{quoted(outcome)} is not a way to close a task.{did_you_mean(outcome, OUTCOMES)}"
        raise Refusal("bad_outcome", fact, f"Use one of {', '.join(OUTCOMES)}.")
    task = task_rights.for_change(call, number)
    if outcome == "cancel":
        task_rights.require(call, task, "cancel", "" if task.project else task.holder)
        said = f"{call.seat} cancelled task {number}."
        return steps.move(call, number, "cancelled", said, result=result)
    if outcome == "submit_review" or (task.project and not call.operator):
        return _submit(call, task, result)
    if task.state == "review" and not task.project:
        if task.holder == call.seat and not call.operator:
            fact = f"You submitted task {number}, so another seat has to complete it."
            raise Refusal(
                "own_task", fact, Step("post", thread=task.thread, type="ask", body="...")
            )
        said = f"{call.seat} reviewed and completed task {number}. {result}".strip()
        return steps.move(call, number, "done", said)
    task_rights.require(call, task, "complete", task.holder or task.assignee)
    if task.project:
        call.warn(f"Nothing of task {number} was merged or checked by this.")
    said, holder = f"{call.seat} completed task {number}.", task.holder or call.seat
    return steps.move(call, number, "done", said, holder=holder, result=result)


@writes
def block_task(call: Call, number: int, reason: str, *, awaits: str = "") -> Task:
    """Say that a task cannot go on, and why.

    It opens again when what it `awaits` is settled (an ask's id, or a motion's thread), or else
    when it is unblocked.
    """
    task = task_rights.for_change(call, number)
    limits.check_body(reason)
    assignee = "" if task.project or task.holder else task.assignee
    task_rights.require(call, task, "block", task_rights.at_work(call, task), assignee)
    task_rights.leave_to_person(call, task)
    if awaits:
        is_ask = names.is_id(awaits)
        awaits = messages.find(call, awaits).id if is_ask else names.name(awaits, "thread name")
        if not task_waits.is_open(call, awaits):
            fact = f"{awaits} is neither an open ask nor an open motion."
            raise Refusal("not_open", fact, Step("owed"))
    return steps.move(call, number, "blocked", reason, awaits=awaits)


def _submit(call: Call, task: Task, result: str) -> Task:
    number = task.number
    if task.state != "running" or not task_rights.at_work(call, task):
        now = f"{task.holder} holds it" if task.state == "running" else f"it is {task.state}"
        now = "your run has ended" if (task.state, task.holder) == ("running", call.seat) else now
        fact = f"Only whoever is working on task {number} can submit it, and {now}."
        raise Refusal("not_your_task", fact, Step("show_task", number=number))
    if task.project:
        call.warn(f"Task {number} is submitted. It is done once it is merged and checked.")
    said = f"{call.seat} submitted task {number} for review."
    return steps.move(call, number, "review", said, result=result)
