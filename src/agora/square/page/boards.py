"""Tasks and projects, with whether the caller may steer each."""

from collections.abc import Callable
from typing import NamedTuple

from agora.refusal import Refusal
from agora.square import limits
from agora.square.call import Call, internal, reads
from agora.square.deciding.debts import ANYONE
from agora.square.deciding.obligations import open_obligations
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Message
from agora.square.teams import board, motions, projects, roles, worker_runs
from agora.square.teams.motions import Motion
from agora.square.teams.worker_runs import WorkerRun
from agora.square.work import tasks
from agora.square.work.tasks import Task

LATEST = 20  # proofs, motions or archived tasks


class Card(NamedTuple):
    task: Task
    steerable: bool


class TaskDetails(NamedTuple):
    """A task with its worker runs and its proofs, the latest first.

    `question` is the ask that it awaits, if the caller can answer that.
    """

    card: Card
    runs: list[WorkerRun]
    proofs: list[Message]
    question: Message | None


class ProjectControls(NamedTuple):
    """Whether the caller may steer a project, and a page each of its motions and archived tasks.

    Both have the latest first, but for open motions, which lead. The counts are of all.
    """

    steerable: bool
    motions: list[Motion]
    motion_count: int
    archived: list[Task]
    archived_count: int


def blocked(call: Call) -> list[Card]:
    where = f"archived = 0 AND state = 'blocked' AND thread NOT IN {threads.HIDDEN}"
    found = tasks.select(call, where, *threads.reader(call), limit=limits.SHOWN)
    return [_card(call, task) for task in found]


@reads
@internal
def task_details(call: Call, number: int) -> TaskDetails:
    """Get a task, with its worker runs and its proofs."""
    task = board.show_task(call, number)
    runs = worker_runs.select(call, "j.kind IN ('work', 'review') AND j.subject = ?", str(number))
    rest = "WHERE thread = ? AND type = 'proof' ORDER BY seq DESC LIMIT ?"
    proofs = messages.select(call, rest, task.thread, LATEST)
    owed = open_obligations(call, "debtor IN (?, ?) AND asker <> ?", call.seat, ANYONE, call.seat)
    asked = messages.find(call, task.awaits) if any(d.id == task.awaits for d in owed) else None
    return TaskDetails(_card(call, task), runs[::-1][: limits.PAGE], proofs, asked)


@reads
@internal
def open_board(call: Call) -> list[Task]:
    """List the tasks that are in no project: the unclosed ones, and the latest closed ones."""
    wanted = (
        "SELECT number FROM tasks WHERE archived = 0 AND state NOT IN ('done', 'cancelled')"
        " UNION ALL SELECT number FROM tasks WHERE number > (SELECT MAX(number) FROM tasks) - ?"
    )
    where = f"project = '' AND thread NOT IN {threads.HIDDEN} AND number IN ({wanted})"
    return tasks.select(call, where, *threads.reader(call), LATEST, limit=10 * limits.SHOWN)


@reads
@internal
def project_controls(
    call: Call, name: str, motions_from: int = 0, tasks_from: int = 0
) -> ProjectControls:
    """Return whether you may trigger and stop a project, and its past from these places on."""
    project = projects.find(call, name)
    steerable = _passes(lambda: projects.require_say(call, project, "steer"))

    def page(table: str, order: str, start: int) -> tuple[list[int], int]:
        rows = f"FROM {table} project = ? AND thread NOT IN {threads.HIDDEN}"
        values = (project.name, *threads.reader(call))
        sql = f"SELECT number {rows} ORDER BY {order} LIMIT ? OFFSET ?"
        count = call.db.value(f"SELECT COUNT(*) {rows}", *values)
        return call.db.column(sql, *values, LATEST, min(start, count)), count

    raised, motion_count = page("motions WHERE", "state <> 'open', number DESC", motions_from)
    archived, archived_count = page("tasks WHERE archived = 1 AND", "number DESC", tasks_from)
    return ProjectControls(
        steerable,
        [motion for number in raised for motion in motions.select(call, "number = ?", number)],
        motion_count,
        [tasks.find(call, number) for number in archived],
        archived_count,
    )


@reads
@internal
def may_hire(call: Call) -> bool:
    """Return whether you may change workers and teams."""
    return _passes(lambda: roles.refuse_workers(call, "hire"))


def _card(call: Call, task: Task) -> Card:
    def check() -> None:
        tasks.require_live(task)
        board.require(call, task, "change")

    return Card(task, _passes(check))


def _passes(check: Callable[[], object]) -> bool:
    try:
        check()
    except Refusal:
        return False
    return True
