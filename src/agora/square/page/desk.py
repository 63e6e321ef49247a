"""The desk screen's data: what waits on a seat, and what is stuck."""

from typing import NamedTuple

from agora.square import limits, names
from agora.square.authority import gate
from agora.square.call import Call, for_admin, for_guests, internal, reads
from agora.square.deciding import decisions, votes
from agora.square.deciding.debts import stood_aside
from agora.square.deciding.decisions import Decision
from agora.square.deciding.obligations import Obligation, open_obligations
from agora.square.deciding.votes import Vote
from agora.square.messaging import messages, seen
from agora.square.messaging.messages import Message
from agora.square.messaging.threads import HIDDEN, reader
from agora.square.page import agents, boards
from agora.square.page.agents import Agent, Lately
from agora.square.page.collisions import KnownCollision, standing
from agora.square.seats import identity
from agora.square.sessions import attendance
from agora.square.sessions.attendance import Presence
from agora.square.teams import projects
from agora.square.teams.projects import Project
from agora.square.work import landings, tasks
from agora.square.work.landings import Landing
from agora.square.work.tasks import Task

_ACTIVE = "WHERE state = 'active' ORDER BY name"


class Question(NamedTuple):
    debt: Obligation
    ask: Message
    unseen: bool


class Desk(NamedTuple):
    """All that waits on a seat, and all that is stuck.

    No debt is in two lists. `more` counts those that were left out. `questions` are owed by the
    caller or by anyone, `stranded` by seats that are offline, and `overdue` by the rest. A question
    of the caller's that a blocked task awaits is not among them, but in `awaited`, by its id.
    `projects` are the active ones. Only the person gets `agents`, the `landings` that wait, and
    the tasks in `review` that no project's worker will look at.
    """

    questions: list[Question]
    overdue: list[Question]
    stranded: list[Question]
    blocked: list[boards.Card]
    awaited: dict[str, Question]
    projects: list[Project]
    votes: list[Vote]
    pending: list[Decision]
    collisions: list[KnownCollision]
    seats: list[Presence]
    more: int
    agents: list[Agent]
    landings: list[Landing]
    review: list[Task]


class Day(NamedTuple):
    """The desk of the person's seat, and what has happened lately."""

    handle: str
    desk: Desk
    lately: Lately


@reads
@internal
def desk(call: Call) -> Desk:
    """Collect the oldest waiting items of each kind, from the threads that you may read."""
    seats = attendance.who(call, recent=True)
    away = {seat.handle for seat in seats if seat.stranded}
    debts: list[list[Obligation]] = [[], [], []]
    mine, overdue, stranded = debts
    for debt in open_obligations(call, "1 = 1"):
        if debt.debtor == call.seat or (debt.debtor is None and _is_for_caller(call, debt)):
            mine.append(debt)
        elif debt.debtor in away:
            stranded.append(debt)
        elif debt.escalations:
            overdue.append(debt)
    mine.sort(key=lambda debt: (not debt.blocking, debt.debtor is None))
    ballots = sorted(votes.votes(call), key=lambda vote: call.seat not in vote.waiting)
    pending = decisions.select(call, "state = 'pending'")
    blocked, questions = boards.blocked(call), _questions(call, mine)
    person = gate.in_charge(call)
    waiting = "state = 'waiting' ORDER BY number LIMIT ?"
    in_review = f"archived = 0 AND state = 'review' AND project = '' AND thread NOT IN {HIDDEN}"
    awaited = {card.task.awaits for card in blocked}
    return Desk(
        questions=[question for question in questions if question.ask.id not in awaited],
        blocked=blocked,
        awaited={q.ask.id: q for q in questions if q.ask.id in awaited},
        projects=[projects.shown(project) for project in projects.select(call, _ACTIVE)],
        overdue=_questions(call, overdue),
        stranded=_questions(call, stranded),
        votes=ballots[: limits.SHOWN],
        pending=pending[: limits.SHOWN],
        collisions=standing(call),
        seats=seats,
        more=sum(max(0, len(found) - limits.SHOWN) for found in debts),
        agents=agents.listing(call, seats) if person else [],
        landings=landings.select(call, waiting, limits.SHOWN) if person else [],
        review=tasks.select(call, in_review, *reader(call), limit=limits.SHOWN) if person else [],
    )


@reads
@for_guests
@for_admin
@internal
def day(call: Call, since: float) -> Day:
    """Collect the person's desk, and what has landed or was decided after a time.

    It does not count as a visit of theirs, since an alert's sender calls it too.
    """
    if not call.operator:
        login, operators = identity.login(call), identity.operators(call)
        call.seat = operators[0] if operators and login not in operators else login
        call.operator, call.blocked = True, {}
    return Day(call.seat, desk(call), agents.lately(call, since))


def _is_for_caller(call: Call, open_ask: Obligation) -> bool:
    return open_ask.asker != call.seat and not stood_aside(call, open_ask.id)


def _questions(call: Call, debts: list[Obligation]) -> list[Question]:
    return [
        Question(debt, messages.at(call, *place), not seen.has_seen(call, call.seat, *place))
        for debt in debts[: limits.SHOWN]
        for place in [names.split_id(debt.id)]
    ]
