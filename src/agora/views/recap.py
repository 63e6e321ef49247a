"""A session's recap as text."""

from agora.refusal import Step
from agora.square.deciding.obligations import Obligation
from agora.square.sessions.recap import Recap
from agora.square.work.claims import named
from agora.square.work.tasks import Task
from agora.text import counted, listed, quoted
from agora.views.claims import holder
from agora.views.fence import fence
from agora.views.notices import the_person
from agora.views.transcript import Spelling

MOST = 5  # debts, and tasks, that are quoted


def text(recap: Recap, spell: Spelling) -> str:
    me = recap.me
    others = [f"{seat.handle} ({seat.state})" for seat in recap.others]
    mine = [claim.path for claim in recap.claims if claim.owner == me.handle]
    theirs = [f"{c.path} ({holder(c)})" for c in recap.claims if c.owner != me.handle]
    awaited = list(dict.fromkeys(ask.id for ask in recap.waiting))
    my_tasks = recap.tasks and spell(Step("tasks", mine=True))
    inbox = spell(Step("inbox", unread=True))
    quotes = [
        *map(_debt, recap.owed[:MOST]),
        *map(_task, recap.tasks[:MOST]),
        *([f"You hold {named(mine)}."] if mine else []),
        *([f"Others hold {named(theirs)}."] if theirs else []),
        *(f"Ready task {task.number}: {quoted(task.title, 60)}" for task in recap.ready),
        *(f"{m.author} said in {m.id}: {quoted(m.body, 80)}" for m in recap.lately),
    ]
    lines = [
        f"Agora: you are {me.handle} in the square of this repository's agents and people.",
        f"Also here: {listed(others, 10)}." if others else "Nobody else is here now.",
        the_person(recap.people),
        me.unread and f"{counted(me.unread, 'unread message')}: {inbox}",
        recap.owed and f"You owe {counted(len(recap.owed), 'answer')}: {spell(Step('owed'))}",
        recap.tasks and f"You have {counted(len(recap.tasks), 'task')}: {my_tasks}",
        recap.ready and f"Tasks are ready to take: {spell(Step('tasks'))}",
        awaited and f"You wait for an answer to {listed(awaited)}.",
        quotes and fence("\n".join(quotes)),
    ]
    return "\n".join(str(line) for line in lines if line)


def _debt(ask: Obligation) -> str:
    return f"You owe {ask.asker} an answer to {ask.id}: {quoted(ask.text, 80)}"


def _task(task: Task) -> str:
    return f"Your task {task.number} ({task.state}): {quoted(task.title, 80)}"
