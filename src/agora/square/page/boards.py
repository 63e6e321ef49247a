"""Tasks and projects, with whether the caller may steer each."""

from collections.abc import Callable
from typing import NamedTuple

from agora.refusal import Refusal
from agora.square import limits
from agora.square.call import Call, internal, reads
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Message
from agora.square.teams import board, motions, projects, roles, worker_runs
from agora.square.teams.motions import Motion
from agora.square.teams.worker_runs import WorkerRun
from agora.square.work import tasks
from agora.square.work.tasks import Task

LATEST = 20  # runs, proofs or motions


class Card(NamedTuple):
    task: Task
    steerable: bool


class TaskDetails(NamedTuple):
    """A task with its worker runs and its proofs, the latest first."""

    card: Card
    runs: list[WorkerRun]
    proofs: list[Message]


class ProjectControls(NamedTuple):
    """Whether the caller may steer a project, and its motions.

    `motions` has the latest first, the ended ones too.
    """

    steerable: bool
    motions: list[Motion]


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
    return TaskDetails(_card(call, task), runs[::-1][:LATEST], proofs)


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
def project_controls(call: Call, name: str) -> ProjectControls:
    """Return whether you may trigger and stop a project, and its motions."""
    project = projects.find(call, name)
    steerable = _passes(lambda: projects.require_say(call, project, "steer"))
    return ProjectControls(steerable, motions.motions(call, project.name, all=True)[::-1][:LATEST])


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
