"""What teams and their tasks do about a post, as handlers of upcalls.

A post loads this module, so it imports nothing else of the teams.
"""

from collections.abc import Sequence

from agora.square import deadlines
from agora.square.call import Call
from agora.square.messaging.messages import Message


def warn_of_workers(call: Call, thread: str, recipients: Sequence[str]) -> None:
    """Warn the author of each recipient that is a worker, and will not see the post.

    A project's workers follow only its own thread, its tasks' and its motions'.
    """
    for worker, followed in call.db.rows(
        "SELECT worker, MIN(thread) FROM projects p JOIN team_members m ON m.team = p.team"
        " WHERE state = 'active' AND NOT EXISTS (SELECT 1 FROM projects WHERE thread = ?"
        " UNION ALL SELECT 1 FROM tasks WHERE thread = ?"
        " UNION ALL SELECT 1 FROM motions WHERE thread = ?) GROUP BY worker ORDER BY worker",
        thread,
        thread,
        thread,
    ):
        if worker in recipients:
            call.warn(
                f"{worker} is a project's worker, and a message here does not wake it."
                f" Post in {followed}, which its team reads."
            )


def wake_awaiting_task(call: Call, ask: Message) -> None:
    """Have a task that awaits the ask go on with the next call, when the answer is on the chain."""
    if call.db.row("SELECT 1 FROM tasks WHERE awaits <> '' AND awaits = ?", ask.id):
        deadlines.expect(call, "tasks", call.now)
