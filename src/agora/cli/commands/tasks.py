"""The `task` commands."""

import argparse

from agora.cli.operations import command_for
from agora.cli.parser import Arg, text
from agora.cli.shell import Shell
from agora.square.teams import board
from agora.square.teams.board import Board
from agora.square.work.tasks import Task, number_in
from agora.text import quoted
from agora.views import tasks as views


def _number(word: str) -> int:
    if (number := number_in(word)) is None:
        raise argparse.ArgumentTypeError(f"{quoted(word)} is not a task's number, such as 3")
    return number


def _numbers(name: str, dest: str, help: str) -> Arg:
    def several(word: str) -> list[int]:
        return [_number(part) for part in word.split(",")]

    return Arg(name, dest=dest, type=several, action="extend", default=[], metavar="N,N", help=help)


NUMBER = Arg("number", type=_number, metavar="N", help="the task's number")


@command_for(
    board.create_task,
    *text("description", "TEXT", "what must be true when it is done"),
    Arg("--assignee", "--to", dest="assignee", metavar="HANDLE", help="who is to do it"),
    _numbers("--parent", "parents", "tasks that must be done first"),
    Arg("--project", metavar="NAME", help="have that project's team do it"),
    role="what kind of worker is to do it",
    research="it may end with no change to the files",
    example="agora task add 'Add the login form' -m 'With a test.' --assignee bo --parent 1",
)
def create_task(shell: Shell, task: Task) -> None:
    _done(shell, task)


@command_for(
    board.tasks,
    Arg("--project", metavar="NAME", help="only this project's"),
    Arg("--after", type=_number, metavar="N", help="only those with a higher number"),
    Arg("--before", type=_number, metavar="N", help="only those with a lower one, newest first"),
    mine="only those that you hold or are assigned",
    closed="the done, cancelled and archived ones too; as text, newest first",
    limit="at most so many (50)",
    example="agora task list --mine",
)
def tasks(shell: Shell, found: Board) -> None:
    """List the tasks, each with why it is not running."""
    names = ("project", "mine", "closed", "after", "before")
    asked = {name: getattr(shell.args, name) for name in names}
    if not shell.json and (turned := views.for_reading(asked)) != asked:
        asked, found = turned, shell.client.call(board.tasks, **turned, limit=shell.args.limit)
    if not (shell.json or shell.styled):
        found = views.fitting(found)
    shell.table(found, views.table(found))
    if found.more and not shell.json:
        shell.out(views.rest(found, asked, shell.spell))


@command_for(board.show_task, NUMBER, example="agora task show 3")
def show_task(shell: Shell, task: Task) -> None:
    _show(shell, task)


@command_for(board.take_task, NUMBER, example="agora task take 3")
def take_task(shell: Shell, task: Task) -> None:
    _show(shell, task)


@command_for(
    board.close_task,
    NUMBER,
    *text("result", "TEXT", "what came of it"),
    outcome="complete (the default), cancel or submit_review",
    example="agora task close 3 submit_review -m 'The form is in src/login.py.'",
)
def close_task(shell: Shell, task: Task) -> None:
    """Complete a task, cancel it, or submit it for review.

    Another seat completes a task that is in review, or sends it back with `task update`.
    In a project, an agent's `complete` only submits: the task is done once it is merged.
    """
    _done(shell, task)


@command_for(
    board.block_task,
    NUMBER,
    *text("reason", "TEXT", "why it cannot go on"),
    Arg(
        "--awaits",
        metavar="ID",
        help="open it again when this ask or motion is settled",
    ),
    example="agora task block 3 -m 'Which provider?' --awaits task-3#4",
)
def block_task(shell: Shell, task: Task) -> None:
    _done(shell, task)


@command_for(
    board.update_task,
    NUMBER,
    Arg(
        "--assignee",
        "--to",
        dest="assignee",
        metavar="HANDLE",
        help="give it to this seat; '' frees it",
    ),
    _numbers("--parent", "add_parents", "more tasks that must be done first"),
    _numbers("--drop-parent", "drop_parents", "go on without these"),
    *text("reason", "TEXT", "why"),
    role="give it to this role; '' for none",
    unblock="open a blocked task again",
    send_back="reject a task that is in review; -m says why",
    example="agora task update 3 --send-back -m 'An empty password passes.'",
)
def update_task(shell: Shell, task: Task) -> None:
    """Reassign a task, change its parents, unblock it, or send it back from review."""
    _done(shell, task)


def _done(shell: Shell, task: Task) -> None:
    shell.done(task, views.receipt(task))


def _show(shell: Shell, task: Task) -> None:
    shell.done(task, views.whole(task, shell.client.clock(), shell.spell, styled=shell.styled))
