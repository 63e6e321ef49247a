"""What a worker or a reviewer has to know of a task."""

from typing import NamedTuple

from agora.square import names
from agora.square.call import Call
from agora.square.messaging import messages
from agora.square.messaging.messages import Message
from agora.square.teams import motions, worker_runs
from agora.square.work import tasks
from agora.square.work.tasks import Task

SAID = 20  # the latest messages of a task's thread


class Brief(NamedTuple):
    """`decisions` tell of the motion that led to the task, and of those that it raised.

    `setbacks` are the facts of each failed attempt. `said` is what seats wrote in its thread, with
    the question that it last waited for and the answers. `runs` are those of its workers.
    """

    task: Task
    parents: list[Task]
    decisions: list[str]
    setbacks: list[str]
    said: list[Message]
    runs: int


def of(call: Call, task: Task) -> Brief:
    thread = messages.select(call, "WHERE thread = ? AND seq > 1 ORDER BY seq", task.thread)
    said = [message for message in thread if message.type not in ("system", "proof")][-SAID:]
    if names.is_id(task.resumed_after):
        where, seq = names.split_id(task.resumed_after)
        sql = "WHERE thread = ? AND (seq = ? OR reply_to = ?) ORDER BY seq"
        asked = messages.select(call, sql, where, seq, task.resumed_after)
        said = [message for message in said if message not in asked] + asked
    where = "state <> 'open' AND (thread IN (?, ?) OR task = ?)"
    decided = motions.select(call, where, task.motion, task.resumed_after, task.number)
    runs = worker_runs.select(call, "j.kind = 'work' AND j.subject = ?", str(task.number))
    runs = [run for run in runs if run.cause != "rate_limited"]
    return Brief(
        task,
        parents=[tasks.find(call, parent) for parent in task.parents],
        decisions=[motions.account(motion) for motion in decided],
        setbacks=_setbacks(thread),
        said=[message for message in said if message.body],
        runs=len(runs),
    )


def _setbacks(thread: list[Message]) -> list[str]:
    found, before = [], 0
    for message in thread:
        if message.data.get("event") == "task_moved":
            found += [message.body] * (message.data["attempts"] > before)
            before = message.data["attempts"]
    return found
