"""The board: adding, seeing, taking, changing, closing and blocking tasks, and who may."""

import re
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from agora.refusal import Refusal, Step, did_you_mean
from agora.square import limits, names
from agora.square.call import Call, for_guests, reads, writes
from agora.square.messaging import messages, threads
from agora.square.messaging.drafts import Draft
from agora.square.messaging.threads import HIDDEN, reader, require_unblocked
from agora.square.seats import identity
from agora.square.seats.powers import has_power, holders
from agora.square.teams import motions, projects, roles
from agora.square.teams.staffing import explained
from agora.square.work import tasks as steps
from agora.square.work.tasks import Task
from agora.text import listed, quoted

OUTCOMES = ("complete", "cancel", "submit_review")
PARENTS = 100
# In a worker's reason for a block. Not as part of a name: `motion-3`, framer-motion, motion.ts.
_WANTS_DECISION = re.compile(
    r"\bdesign[\s-]+decisions?\b|(?<![`@./-])\bmotion\b(?!`|[./-]\w|/)", re.I
)
END = 2**31 - 1  # above the number of every task


class Board(NamedTuple):
    """Some tasks in order, and how many more there are."""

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
    project = project_for(call, project)
    names_role = assignee in roles.ROLES and assignee not in projects.team_of(call, project)
    if project and names_role and role in ("", assignee):
        role, assignee = assignee, ""
    added = add(
        call,
        title,
        description,
        project=project,
        kind="research" if research else "change",
        role=role,
        assignee=assignee,
        parents=parents,
    )
    return explained(call, added)


@reads
@for_guests
def tasks(
    call: Call,
    *,
    project: str | None = None,
    mine: bool = False,
    closed: bool = False,
    after: int = 0,
    before: int = 0,
    limit: int = limits.SHOWN,
) -> Board:
    """The unclosed tasks, each with why it is not running. `closed` adds the closed and archived.

    `mine` are those that you hold or are assigned. `after` is the last number of an earlier page.
    The oldest come first. With `before` they are those with a lower number, the newest first.
    """
    limits.check_page(limit)
    where = f"number > ? AND number < ? AND thread NOT IN {HIDDEN}"
    bounds = [min(max(bound, 0), END) for bound in (after, before or END)]
    values: list[object] = [*bounds, *reader(call)]
    if not closed:
        where += " AND archived = 0 AND state NOT IN ('done', 'cancelled')"
    if project is not None:
        where += " AND project = ?"
        values.append(project and projects.known_project(call, project))
    if mine:
        where += " AND ? IN (holder, assignee)"
        values.append(call.seat or None)
    found = steps.select(call, where, *values, limit=limit, newest_first=bool(before))
    total = call.db.value(f"SELECT COUNT(*) FROM tasks WHERE {where}", *values)
    return Board([explained(call, task) for task in found], total - len(found))


@reads
@for_guests
def show_task(call: Call, number: int) -> Task:
    """One task, with its description and its result."""
    task = steps.find(call, number)
    require_unblocked(call, task.thread)
    return explained(call, task)


@writes
def take_task(call: Call, number: int) -> Task:
    """Start on a ready task. Of several who try, exactly one gets it, and the rest learn who."""
    task = for_change(call, number)
    if task.state == "running" and task.holder == call.seat:
        return task
    require_takeable(call, task, call.seat)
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
    task = for_change(call, number)
    if outcome == "cancel":
        require(call, task, "cancel", "" if task.project else task.holder)
        said = f"{call.seat} cancelled task {number}."
        return steps.move(call, number, "cancelled", said, result=result)
    if outcome == "submit_review" or (task.project and not call.operator):
        return explained(call, _submit(call, task, result))
    if task.state == "review" and not task.project:
        if task.holder == call.seat and not call.operator:
            fact = f"You submitted task {number}, so another seat has to complete it."
            raise Refusal(
                "own_task", fact, Step("post", thread=task.thread, type="ask", body="...")
            )
        said = f"{call.seat} reviewed and completed task {number}. {result}".strip()
        return steps.move(call, number, "done", said)
    require(call, task, "complete", task.holder or task.assignee)
    if task.project:
        call.warn(f"Nothing of task {number} was merged or checked by this.")
    said, holder = f"{call.seat} completed task {number}.", task.holder or call.seat
    return steps.move(call, number, "done", said, holder=holder, result=result)


@writes
def block_task(call: Call, number: int, reason: str, *, awaits: str = "") -> Task:
    """Say that a task cannot go on, and why.

    It opens again when what it `awaits` is settled (an ask's id, or a motion's thread), or else
    when it is unblocked. A project's worker whose reason says "design decision" or "motion" raises
    a motion by it, which the task then awaits.
    """
    task = for_change(call, number)
    limits.check_body(reason)
    assignee = "" if task.project or task.holder else task.assignee
    require(call, task, "block", at_work(call, task), assignee)
    leave_to_person(call, task)
    if awaits:
        is_ask = names.is_id(awaits)
        awaits = messages.find(call, awaits).id if is_ask else names.name(awaits, "thread name")
        if not steps.is_unsettled(call, awaits):
            fact = f"{awaits} is neither an open ask nor an open motion."
            raise Refusal("not_open", fact, Step("owed"))
    elif task.project and at_work(call, task) and _WANTS_DECISION.search(reason):
        question = f"Task {number} is blocked: {reason[: motions.QUESTION]}"
        awaits = steps.unmasked(call, number, "awaits") or motions.refer(call, task, question)
    return steps.move(call, number, "blocked", reason, awaits=awaits)


@writes
def update_task(
    call: Call,
    number: int,
    *,
    assignee: str | None = None,
    role: str | None = None,
    add_parents: Sequence[int] = (),
    drop_parents: Sequence[int] = (),
    unblock: bool = False,
    send_back: bool = False,
    reason: str = "",
) -> Task:
    """Reassign a task (an empty `assignee` frees it), change its parents, or open it again.

    `unblock` opens a blocked one. `send_back` rejects one in review, for a `reason`.
    """
    task = for_change(call, number)
    limits.check_size(reason)
    changes = assignee is not None or role is not None or add_parents or drop_parents
    if not (changes or unblock or send_back):
        raise Refusal("bad_argument", "That changes nothing.", "Say what to change in the task.")
    if changes or unblock:
        own = [] if task.project else [task.holder or task.assignee]
        require(call, task, "change", *own)
    if send_back:
        task = _send_back(call, task, reason)
    if unblock:
        if task.state not in ("blocked", "waiting"):
            fact = f"Task {number} is not blocked: it is {task.state}."
            raise Refusal("not_blocked", fact, Step("show_task", number=number))
        leave_to_person(call, task)
        task = steps.reopen(call, task, f"{call.seat} unblocked task {number}. {reason}".strip())
    if changes:
        said = [*_reparent(call, task, add_parents, drop_parents), *_owners(assignee, role)]
        reason = "" if unblock or send_back else reason
        why = f"{call.seat} changed task {number}: {'; '.join(said)}. {reason}".strip()
        task = _apply(call, task, why, assignee, role)
    return explained(call, task)


def require_takeable(call: Call, task: Task, seat: str) -> None:
    """Refuse unless the task is ready, and this seat may start on it."""
    number = task.number
    if task.state == "running":
        raise Refusal("already_taken", f"{task.holder} has taken task {number}.", Step("tasks"))
    if not task.ready:
        fact = f"Task {number} is not ready: {explained(call, task).why_not_running}."
        raise Refusal("not_ready", fact, Step("tasks"))
    if task.project:
        fact = f"The supervisor of {task.project} hands out task {number}."
        raise Refusal("supervised", fact, Step("project_status", name=task.project))
    if task.assignee not in ("", seat):
        step = Step("post", thread=task.thread, type="ask", to=[task.assignee], body="...")
        raise Refusal("not_your_task", f"Task {number} is assigned to {task.assignee}.", step)


def add(
    call: Call,
    title: str,
    description: str = "",
    *,
    project: str = "",
    kind: str = "change",
    role: str = "",
    assignee: str = "",
    parents: Sequence[int] = (),
    motion: str = "",
    issue: str = "",
) -> Task:
    """Put a task on the board, without asking whether the caller may.

    The words of an `issue` are an outsider's, so they mention nobody and are not the person's.
    """
    limits.check_body(title := " ".join(title.split()))
    limits.at_most(
        steps.TITLE, len(title), "characters a title", "Put the rest in the description."
    )
    limits.check_size(body := f"{title}\n\n{description}" if description else title)
    if kind not in steps.KINDS:
        raise Refusal("bad_kind", "A task is a change, or research.", "Use one of the two.")
    role, assignee = checked_owner(call, project, role, assignee)
    last = call.db.value("SELECT COALESCE(MAX(number), 0) FROM tasks")
    # A number is passed over if somebody's own thread has its name.
    number = next(n for n in count(last + 1) if not threads.kind(call, f"task-{n}"))
    threads.start(call, thread := f"task-{number}", "public")
    call.db.insert(
        "tasks",
        number=number,
        thread=thread,
        seq=1,
        state_seq=1,
        state="open",
        project=project,
        author=call.seat,
        kind=kind,
        motion=motion,
        role=role,
        assignee=assignee,
        holder="",
        issue=issue,
    )
    link(call, number, parents)
    draft = Draft(call, thread, "" if issue else body)
    if issue:
        draft.body, draft.data = body, {"issue": issue}
    draft.address([assignee] if assignee else [])
    linked = steps.parents(call, number)
    draft.data["task"] = {"number": number, "project": project, "kind": kind, "motion": motion}
    draft.data["task"] |= {"role": role, "assignee": assignee, "parents": linked}
    draft.send("announce")
    return steps.find(call, number)


def link(call: Call, number: int, more: Sequence[int]) -> None:
    """Give a task more parents, unless that makes a cycle or one will never be done."""
    had = steps.parents(call, number)
    limits.at_most(PARENTS, len({*had, *more}), "parents a task", "Group some under one task.")
    for parent in sorted(set(more) - set(had)):
        sql = "SELECT state, archived FROM tasks WHERE number = ?"
        ((state, archived),) = call.db.rows(sql, steps.existing(call, parent))
        if state == "cancelled" or (archived and state != "done"):
            fact = f"Task {parent} is {'archived' if archived else state}, and will never be done."
            raise Refusal("task_closed", fact, "Leave that parent out.")
        if path := _path(call, parent, number):
            chain = " waits for ".join(map(str, [number, *path]))
            raise Refusal("cycle", f"That would be a cycle: {chain}.", "Leave that parent out.")
        call.db.insert("task_parents", task=number, parent=parent)


def checked_owner(call: Call, project: str, role: str, assignee: str) -> tuple[str, str]:
    """The role and the assignee as they are stored. Outside a project, a role is any name."""
    if role:
        role = roles.known(role) if project else names.name(role, "role")
    if assignee:
        assignee = identity.existing(call, names.handle(assignee))
    if project and assignee and assignee not in (team := projects.team_of(call, project)):
        fact = f"{assignee} is not a worker of {project}."
        raise Refusal("not_in_team", fact, f"Name a role, or one of {listed(list(team), 10)}.")
    return role, assignee


def for_change(call: Call, number: int) -> Task:
    """Find a task that the caller may see and that is not closed."""
    task = steps.find(call, number)
    require_unblocked(call, task.thread)
    steps.require_live(task)
    return task


def project_for(call: Call, typed: str) -> str:
    """The active project that a new task goes to. A worker's is its own, unless it names one."""
    active = call.db.column("SELECT name FROM projects WHERE state = 'active' ORDER BY name")
    own = [name for name in active if call.seat in projects.team_of(call, name)]
    if not typed:
        if len(own) > 1:
            raise Refusal("which_project", f"You work on {listed(own)}.", "Name the project.")
        return own[0] if own else ""
    if (project := projects.known_project(call, typed)) not in active:
        step = Step("update_project", name=project, reactivate=True)
        raise Refusal("not_active", f"{project} is not active, and takes no tasks.", step)
    if project not in own:
        roles.refuse_workers(call, "add a task to another team's project")
    return project


def managers(call: Call, task: Task) -> list[str]:
    """Who manages a task: its author, and in a project the leader and the owner."""
    row = call.db.row("SELECT leader, owner FROM projects WHERE name = ?", task.project)
    return [task.author, *(row or ())]


def require(call: Call, task: Task, deed: str, *also: str) -> None:
    """Refuse all but the task's managers, the seats in `also`, and whoever runs the square."""
    seats = list(dict.fromkeys(filter(None, [*also, *managers(call, task)])))
    if call.seat not in seats and not has_power(call, "operational"):
        raise Refusal(
            "not_your_task",
            f"Only {listed(seats)}{holders('operational')} can {deed} task {task.number}.",
            Step("post", thread=task.thread, type="ask", to=seats[:1], body="..."),
        )


def leave_to_person(call: Call, task: Task) -> None:
    """Refuse a worker that would give a failed task more attempts, but for a leader's rescue."""
    sql = (
        "SELECT 1 FROM jobs WHERE ended_at IS NULL AND kind = 'lead' AND project = ? AND worker = ?"
    )
    rescue = call.db.row(sql, task.project, call.seat)
    if steps.is_referred(call, task.number) and not rescue:
        roles.refuse_workers(call, "take a failed task back from the person")


def at_work(call: Call, task: Task) -> str:
    """The caller, if it holds the task. In a project, a worker does only while its job lives."""
    if call.seat != task.holder:
        return ""
    sql = (
        "SELECT 1 FROM jobs WHERE ended_at IS NULL AND kind = 'work'"
        " AND project = ? AND subject = ? AND worker = ?"
    )
    live = not task.project or call.db.row(sql, task.project, str(task.number), call.seat)
    return call.seat if live else ""


def _submit(call: Call, task: Task, result: str) -> Task:
    number = task.number
    if task.state != "running" or not at_work(call, task):
        now = f"{task.holder} holds it" if task.state == "running" else f"it is {task.state}"
        now = "your run has ended" if (task.state, task.holder) == ("running", call.seat) else now
        fact = f"Only whoever is working on task {number} can submit it, and {now}."
        raise Refusal("not_your_task", fact, Step("show_task", number=number))
    if task.project:
        call.warn(f"Task {number} is submitted. It is done once it is merged and checked.")
    said = f"{call.seat} submitted task {number} for review."
    return steps.move(call, number, "review", said, result=result)


def _path(call: Call, start: int, ancestor: int) -> list[int]:
    """The tasks from one up to its ancestor, both included. Empty if it is none."""
    paths, queue = {start: [start]}, [start]
    for number in queue:
        if number == ancestor:
            return paths[number]
        for parent in steps.parents(call, number):
            if parent not in paths:
                paths[parent] = [*paths[number], parent]
                queue.append(parent)
    return []


def _send_back(call: Call, task: Task, reasons: str) -> Task:
    if task.state != "review":
        fact = f"Task {task.number} is not in review: it is {task.state}."
        raise Refusal("not_in_review", fact, Step("show_task", number=task.number))
    if not reasons.strip():
        step = Step("update_task", number=task.number, send_back=True, reason="WHY")
        raise Refusal("empty_text", "Say what has to change.", step)
    if task.project:
        require(call, task, "send back")
    return steps.send_back(call, task.number, reasons)


def _reparent(call: Call, task: Task, add: Sequence[int], drop: Sequence[int]) -> list[str]:
    if not (add or drop):
        return []
    if add and task.state not in ("open", "blocked", "waiting"):
        fact = f"Task {task.number} has started, so a new parent would not hold it back."
        raise Refusal("started", fact, Step("block_task", number=task.number, reason="WHY"))
    for parent in dict.fromkeys(drop):
        if parent not in task.parents:
            fact = f"Task {parent} is not a parent of task {task.number}."
            raise Refusal("no_such_parent", fact, Step("show_task", number=task.number))
        call.db.write("DELETE FROM task_parents WHERE task = ? AND parent = ?", task.number, parent)
    link(call, task.number, add)
    now = [str(parent) for parent in steps.parents(call, task.number)]
    return [f"it comes after {listed(now, 10)}" if now else "it has no parents"]


def _owners(assignee: str | None, role: str | None) -> list[str]:
    given = {"assignee": assignee, "role": role}
    return [
        f"its {name} is {value or 'open'}" for name, value in given.items() if value is not None
    ]


def _apply(call: Call, task: Task, why: str, assignee: str | None, role: str | None) -> Task:
    new_role, new = checked_owner(call, task.project, role or "", assignee or "")
    if role is not None:
        call.db.write("UPDATE tasks SET role = ? WHERE number = ?", new_role, task.number)
    if assignee is not None and task.holder not in ("", new):
        if task.state in ("blocked", "waiting"):  # it opens for the new assignee, in its time
            call.db.write("UPDATE tasks SET holder = '' WHERE number = ?", task.number)
        elif task.project:
            fact = f"{task.holder} has task {task.number} in hand."
            raise Refusal("started", fact, Step("block_task", number=task.number, reason="WHY"))
        else:
            return steps.move(call, task.number, "open", why, assignee=new)
    if assignee is not None:
        call.db.write("UPDATE tasks SET assignee = ? WHERE number = ?", new, task.number)
    now = steps.find(call, task.number)
    told = [task.holder, task.assignee, now.assignee]
    why += " It is ready." if now.ready and not task.ready else ""
    facts = {"role": now.role, "assignee": now.assignee, "parents": now.parents}
    steps.tell(call, now, "task_updated", why, told, **facts)
    return now
