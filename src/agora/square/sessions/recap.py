"""The recap that a session gets when it starts, or has lost its context."""

from collections.abc import Sequence
from typing import NamedTuple

from agora.durations import UNITS
from agora.record.transaction import slots
from agora.square.call import Call, reads
from agora.square.deciding.obligations import Obligation, owed
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Message
from agora.square.seats import succession
from agora.square.seats.identity import operators
from agora.square.sessions import attendance
from agora.square.sessions.attendance import Presence
from agora.square.work.claims import Claim, claims
from agora.square.work.tasks import READY, Task, held_by
from agora.square.work.tasks import select as select_tasks

NAMED = 3  # ready tasks, and messages of the others
LATELY = UNITS["d"]


class Recap(NamedTuple):
    """What a seat needs to know in order to go on.

    `people` are the operators, here or not. `ready` are the first tasks that anyone may take, and
    `lately` the last things that other seats have said in public. `perhaps_left` are seats in the
    same worktree that hold work, and may have gone.
    """

    me: Presence
    others: list[Presence]
    owed: list[Obligation]
    waiting: list[Obligation]
    claims: list[Claim]
    tasks: list[Task]
    people: Sequence[str] = ()
    ready: Sequence[Task] = ()
    lately: Sequence[Message] = ()
    perhaps_left: Sequence[str] = ()


@reads
def recap(call: Call) -> Recap:
    """Show your seat, debts and tasks, what you wait for, who holds what, and who else is here."""
    (me,) = attendance.select(call, "handle = ?", call.seat)
    seats = attendance.who(call, recent=True)
    others = [s for s in seats if s.handle != me.handle and s.state != "offline" and not s.retired]
    held = [c for c in claims(call) if c.owner == call.seat or c.repo == call.caller.repo]
    tasks = held_by(call, call.seat)
    if any(task.project for task in tasks):
        from agora.square.teams.staffing import explained  # which a hook seldom needs

        tasks = [explained(call, task) for task in tasks]
    free = f"project = '' AND assignee = '' AND {READY} AND thread NOT IN {threads.HIDDEN}"
    ready = select_tasks(call, free, *threads.reader(call), limit=NAMED)
    debts, waiting = owed(call)
    left = succession.perhaps_left(call)[:NAMED]
    return Recap(
        me, others, debts, waiting, held, tasks, operators(call), ready, _lately(call), left
    )


def _lately(call: Call) -> list[Message]:
    """List the others' last public words, without the seat's own mail, claims and new tasks."""
    recent, values = messages.recent(call, LATELY)
    found = messages.select(
        call,
        f"WHERE {recent} AND m.author <> ? AND m.body <> '' AND m.type IN ({slots(messages.TYPES)})"
        f" AND m.thread <> ? AND m.thread NOT IN {threads.HIDDEN}"
        " AND (SELECT kind FROM threads WHERE name = m.thread) = 'public'"
        " AND NOT EXISTS (SELECT 1 FROM deliveries WHERE recipient = ? AND position = m.position)"
        " AND NOT (m.seq = 1 AND m.thread IN (SELECT thread FROM tasks))"
        " ORDER BY m.position DESC LIMIT ?",
        *values,
        call.seat,
        *messages.TYPES,
        threads.CLAIMS,
        *threads.reader(call),
        call.seat,
        NAMED,
    )
    return found[::-1]
