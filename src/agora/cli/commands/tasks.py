"""The `task` commands."""

import argparse

from agora.cli.parser import Arg, Args, command, flag, text
from agora.cli.shell import Shell
from agora.square import limits
from agora.square.teams import board
from agora.square.work.tasks import Task
from agora.text import quoted
from agora.views import tasks as views


def _number(word: str) -> int:
    """A task is also known as `#3`, and by its thread's name."""
    digits = word.strip().lower().removeprefix("#").removeprefix("task-")
    if not (digits.isascii() and digits.isdigit() and len(digits) < 10):
        raise argparse.ArgumentTypeError(f"{quoted(word)} is not a task's number, such as 3")
    return int(digits)


def _numbers(name: str, dest: str, help: str) -> Arg:
    def several(word: str) -> list[int]:
        return [_number(part) for part in word.split(",")]

    return Arg(name, dest=dest, type=several, action="extend", default=[], metavar="N,N", help=help)


NUMBER = Arg("number", type=_number, metavar="N", help="the task's number")


@command(
    Arg("title"),
    *text("description", "TEXT", "what must be true when it is done"),
    Arg(
        "--assignee", "--to", dest="assignee", default="", metavar="HANDLE", help="who is to do it"
    ),
    Arg("--role", default="", help="what kind of worker is to do it"),
    _numbers("--parent", "parents", "tasks that must be done first"),
    Arg("--project", default="", metavar="NAME", help="have that project's team do it"),
    flag("--research", "it may end with no change to the files"),
    example="agora task add 'Add the login form' -m 'With a test.' --assignee bo --parent 1",
)
def create_task(shell: Shell, args: Args) -> None:
    """Put a task on the board. It gets a thread, and is ready when its parents are done."""
    task = shell.client.call(
        board.create_task,
        args.title,
        shell.text("description", required=False),
        role=args.role,
        assignee=args.assignee,
        parents=args.parents,
        project=args.project,
        research=args.research,
    )
    _done(shell, task)


@command(
    Arg("--project", metavar="NAME", help="only this project's"),
    flag("--mine", "only those that you hold or are assigned"),
    flag("--closed", "the done, cancelled and archived ones too"),
    Arg("--after", type=_number, default=0, metavar="N", help="only those with a higher number"),
    Arg("--limit", type=int, default=limits.SHOWN, metavar="N", help="at most so many (50)"),
    example="agora task list --mine",
)
def tasks(shell: Shell, args: Args) -> None:
    """List the tasks, each with why it is not running."""
    which = {"project": args.project, "mine": args.mine, "closed": args.closed}
    found = shell.client.call(board.tasks, **which, after=args.after, limit=args.limit)
    if not (shell.json or shell.styled):
        found = views.fitting(found)
    shell.table(found, views.table(found))
    if found.more and not shell.json:
        shell.out(views.rest(found, which, shell.spell))


@command(NUMBER, example="agora task show 3")
def show_task(shell: Shell, args: Args) -> None:
    """Show a task: its description, its state and its result."""
    _show(shell, shell.client.call(board.show_task, args.number))


@command(NUMBER, example="agora task take 3")
def take_task(shell: Shell, args: Args) -> None:
    """Start on a ready task. Of several who try, exactly one gets it."""
    _show(shell, shell.client.call(board.take_task, args.number))


@command(
    NUMBER,
    Arg(
        "outcome",
        nargs="?",
        default="complete",
        help="complete (the default), cancel or submit_review",
    ),
    *text("result", "TEXT", "what came of it"),
    example="agora task close 3 submit_review -m 'The form is in src/login.py.'",
)
def close_task(shell: Shell, args: Args) -> None:
    """Complete a task, cancel it, or submit it for review.

    Another seat completes a task that is in review, or sends it back with `task update`.
    In a project, an agent's `complete` only submits: the task is done once it is merged.
    """
    result = shell.text("result", required=False)
    _done(shell, shell.client.call(board.close_task, args.number, args.outcome, result))


@command(
    NUMBER,
    *text("reason", "TEXT", "why it cannot go on"),
    Arg(
        "--awaits",
        default="",
        metavar="ID",
        help="open it again when this ask or motion is settled",
    ),
    example="agora task block 3 -m 'Which provider?' --awaits task-3#4",
)
def block_task(shell: Shell, args: Args) -> None:
    """Say that a task cannot go on, and why."""
    reason = shell.text("reason")
    _done(shell, shell.client.call(board.block_task, args.number, reason, awaits=args.awaits))


@command(
    NUMBER,
    Arg(
        "--assignee",
        "--to",
        dest="assignee",
        metavar="HANDLE",
        help="give it to this seat; '' frees it",
    ),
    Arg("--role", help="give it to this role; '' for none"),
    _numbers("--parent", "add_parents", "more tasks that must be done first"),
    _numbers("--drop-parent", "drop_parents", "go on without these"),
    flag("--unblock", "open a blocked task again"),
    flag("--send-back", "reject a task that is in review; -m says why"),
    *text("reason", "TEXT", "why"),
    example="agora task update 3 --send-back -m 'An empty password passes.'",
)
def update_task(shell: Shell, args: Args) -> None:
    """Reassign a task, change its parents, unblock it, or send it back from review."""
    task = shell.client.call(
        board.update_task,
        args.number,
        assignee=args.assignee,
        role=args.role,
        add_parents=args.add_parents,
        drop_parents=args.drop_parents,
        unblock=args.unblock,
        send_back=args.send_back,
        reason=shell.text("reason", required=False),
    )
    _done(shell, task)


def _done(shell: Shell, task: Task) -> None:
    shell.done(task, views.receipt(task))


def _show(shell: Shell, task: Task) -> None:
    shell.done(task, views.whole(task, shell.client.clock(), shell.spell, styled=shell.styled))
