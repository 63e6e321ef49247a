"""What a project's leader is told when it wakes, and what is done with its answer."""

from typing import Any, NamedTuple

from agora.refusal import Refusal
from agora.square.call import Call, internal, reads, unmetered, writes
from agora.square.deciding.obligations import open_obligations
from agora.square.messaging import messages
from agora.square.messaging.messages import Message
from agora.square.talk import posting
from agora.square.teams import (
    backoff,
    board,
    ending,
    jobs,
    leader_wakes,
    motions,
    overview,
    projects,
    staffing,
)
from agora.square.teams.motions import Motion
from agora.square.teams.overview import ProjectStatus
from agora.square.teams.projects import Bookkeeping, Project
from agora.square.work import tasks
from agora.square.work.tasks import Task
from agora.text import listed

RESCUES = 2  # of one task, after which only the person can open it again


class Briefing(NamedTuple):
    """What a leader is told when it wakes.

    `position` is that of the square's last message, and `news` whether anything woke it.
    """

    status: ProjectStatus
    kept: Bookkeeping
    said: list[Message]
    decided: list[Motion]
    archived: list[Task]
    position: int
    news: bool


@reads
@internal
def brief_leader(call: Call, job: int) -> Briefing:
    project = projects.find(call, jobs.live(call, job).project)
    closed = call.db.column(
        "SELECT t.thread FROM motions t JOIN messages m ON m.thread = t.thread"
        " AND m.seq = result_seq WHERE project = ? ORDER BY position DESC LIMIT 10",
        project.name,
    )
    earlier = "SELECT number FROM tasks WHERE project = ? AND archived = 1 ORDER BY 1 DESC LIMIT 30"
    return Briefing(
        overview.project_status(call, project.name),
        projects.bookkeeping(call, project.name),
        leader_wakes.unheard(call, project),
        [motions.find(call, thread) for thread in reversed(closed)],
        tasks.select(call, f"number IN ({earlier})", project.name),
        call.db.value("SELECT MAX(position) FROM messages"),
        leader_wakes.has_news(call, project),
    )


@writes
@internal
@unmetered
def follow_plan(call: Call, job: int, plan: dict[str, Any], position: int, news: bool) -> None:
    """Carry out all of the leader's plan or none of it, and note how far it has read."""
    project = projects.find(call, jobs.live(call, job).project)
    kept = projects.bookkeeping(call, project.name)
    fruitless = 0 if leader_wakes.has_progress(call, project) else kept.fruitless
    numbers: dict[str, int] = {}
    for task in plan["tasks"]:
        numbers[task["key"]] = _add(call, project, task, numbers)
    for rescue in plan["rescues"]:
        _rescue(call, project, rescue, numbers)
    for question in plan["motions"]:
        motions.raise_in(call, project, question)
    if plan["message"].strip():
        _say(call, project, plan["message"], position)
    if numbers:
        new = listed([f"task-{number}" for number in numbers.values()], 30)
        projects.tell(call, project, "progress", f"{call.seat} has planned {new}.")
    if planned := bool(numbers or plan["motions"]):
        backoff.clear(call, project, jobs.FINISH)
    projects.store(
        call,
        project.name,
        heard=position,
        fruitless=fruitless + planned,
        woken_at=call.now,
        quiet_wakes=0 if news else kept.quiet_wakes + 1,
        declared=_declare(call, project, position) if plan["stop_condition_holds"] else 0,
    )


def _say(call: Call, project: Project, body: str, position: int) -> None:
    """Post the leader's message as the answer to the asks that it has read."""
    heard = {
        m.id for m in leader_wakes.unheard(call, project) if messages.position(call, m) <= position
    }
    asks = [debt.id for debt in open_obligations(call, "debtor = ?", call.seat) if debt.id in heard]
    said = posting.post(call, project.thread, body, reply_to=asks[0] if asks else None)
    for ask in asks[1:]:
        posting.post(call, project.thread, f"See {said.id}.", reply_to=ask)


def _add(call: Call, project: Project, task: dict[str, Any], numbers: dict[str, int]) -> int:
    if task["key"] in numbers or task["key"].isdecimal():
        said = f"The key {task['key']} is used twice, or is a number."
        raise Refusal("bad_plan", said, "Give each new task a word of its own.")
    added = board.add(
        call,
        task["title"],
        task["description"],
        project=project.name,
        kind="research" if task["research"] else "change",
        role=task["role"],
        parents=[_number(key, numbers) for key in task["after"]],
    )
    if added.role and added.role not in (roles := projects.members(call, project).values()):
        said = f"The team has no {added.role}."
        raise Refusal("bad_plan", said, f"Use one of {', '.join(sorted(set(roles)))}.")
    return added.number


def _number(key: str | int, numbers: dict[str, int]) -> int:
    if (key := str(key)) in numbers:
        return numbers[key]
    if not (key.isdecimal() and len(key) < 10):
        said = f"{key} is neither a task's number nor the key of a task that stands earlier."
        raise Refusal("bad_plan", said, "List each task after those that it needs.")
    return int(key)


def _rescue(call: Call, project: Project, rescue: dict[str, Any], numbers: dict[str, int]) -> None:
    if (task := tasks.find(call, rescue["task"])).project != project.name:
        raise Refusal("bad_plan", f"Task {task.number} is not on this board.", "Leave it out.")
    if rescue["action"] == "cancel":
        board.close_task(call, task.number, "cancel", rescue["advice"])
        return
    said = messages.select(call, "WHERE thread = ? AND author = ?", task.thread, call.seat)
    if sum(message.data.get("event") == "task_rescued" for message in said) >= RESCUES:
        fact = f"Task {task.number} was rescued {RESCUES} times."
        raise Refusal("bad_plan", fact, "Leave it to the person, or cancel it and plan anew.")
    cancelled = [n for n in task.parents if tasks.find(call, n).state == "cancelled"]
    task = board.update_task(
        call,
        task.number,
        assignee=rescue["assignee"],
        role="" if not staffing.candidates(call, task) else None,
        add_parents=[_number(key, numbers) for key in rescue["after"]],
        drop_parents=cancelled,
        unblock=task.state in ("blocked", "waiting"),
    )
    tasks.tell(call, task, "task_rescued", f"{call.seat} has rescued task {task.number}.", [])
    if rescue["advice"]:
        messages.append(call, task.thread, "note", rescue["advice"])
    for kind in (jobs.WORK, jobs.REVIEW, jobs.MERGE):
        backoff.clear(call, project, kind, str(task.number))


def _declare(call: Call, project: Project, position: int) -> int:
    if left := ending.unfinished(call, project):
        said = f"The stop condition cannot be declared while these are open: {listed(left, 20)}."
        raise Refusal("bad_plan", said, "Wait for them, or cancel those that are not needed.")
    kept = projects.bookkeeping(call, project.name)
    if messages.position(call, messages.at(call, project.thread, kept.seq)) > position:
        return 0  # it speaks of a goal that has changed since
    count = min(kept.declared + 1, leader_wakes.DECLARATIONS)
    said = (
        f"{call.seat} finds that the stop condition holds ({count} of {leader_wakes.DECLARATIONS})."
    )
    projects.tell(call, project, "declared", said)
    return count
