"""The recap that a session gets when it starts, or has lost its context."""

from typing import NamedTuple

from agora.square.call import Call, reads
from agora.square.deciding.obligations import Obligation, owed
from agora.square.sessions.attendance import Presence, who
from agora.square.work.claims import Claim, claims
from agora.square.work.tasks import Task, held_by


class Recap(NamedTuple):
    me: Presence
    others: list[Presence]
    owed: list[Obligation]
    waiting: list[Obligation]
    claims: list[Claim]
    tasks: list[Task]


@reads
def recap(call: Call) -> Recap:
    """Show your seat, debts and tasks, what you wait for, who holds what, and who else is here."""
    seats = who(call)
    me = next(seat for seat in seats if seat.handle == call.seat)
    others = [seat for seat in seats if seat is not me and seat.state != "offline"]
    held = [c for c in claims(call) if c.owner == call.seat or c.repo == call.caller.repo]
    tasks = held_by(call, call.seat)
    if any(task.project for task in tasks):
        from agora.square.teams.staffing import explained  # which a hook seldom needs

        tasks = [explained(call, task) for task in tasks]
    return Recap(me, others, *owed(call), held, tasks)
