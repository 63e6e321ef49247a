"""What needs the person: the one list behind `brief`, the page's Desk and the alerts."""

from collections.abc import Iterator
from shlex import quote
from typing import NamedTuple

from agora.client.base import Client
from agora.shipping.overview import Overview
from agora.square.page.agents import GONE, Agent
from agora.square.page.collisions import KnownCollision
from agora.square.page.desk import Desk, Question
from agora.square.work.claims import named
from agora.square.work.landings import Landing, label
from agora.team import projects
from agora.text import counted, listed, one_line, quoted

WORDS = 200  # characters of another seat's, in one need
_STALLS = {
    "permission": "waits at a prompt",
    "limit": "has stopped at a usage limit",
    "error": "has stopped at an error",
    "question": "ended its turn with a question",
}
_FATES = {
    "stopped": "is stopped",
    "dead": "has died",
    "ended": "has ended",
    "offline": "has gone silent",
}


class Need(NamedTuple):
    """One thing that waits on the person, and the `command` that deals with it.

    `kind` is question, vote, landing, review, permission, limit, error, asked, dead, conflict,
    check, claim, blocked, approval, supervisor, overdue or stranded. `id` stays the same for as
    long as the need lasts. `text` may hold other seats' words. `seat` is whom it is about.
    """

    kind: str
    id: str
    seat: str
    text: str
    command: str


def needs(client: Client, me: str, desk: Desk, seen: Overview, *, admin: bool = True) -> list[Need]:
    """List what waits on the seat `me`, the most pressing first."""
    return [
        *map(_question, desk.questions),
        *_votes(me, desk),
        *(_pull_request(e, desk) if e.pull_request else _landing(e) for e in desk.landings),
        *_reviews(desk),
        *(_stall(agent, desk) for agent in desk.agents if agent.stall),
        *(_dead(seen.measured(a)) for a in desk.agents if left_work(a, seen)),
        *(_collision(c) for c in seen.with_known(desk.collisions) if c.kind != "overlap"),
        *_blocked(desk),
        *(_projects(client, desk) if admin else ()),
        *(_debt("overdue", question) for question in desk.overdue),
        *(_debt("stranded", question) for question in desk.stranded),
    ]


def left_work(agent: Agent, seen: Overview) -> bool:
    """Whether an agent has gone with work that is not on its way to the trunk.

    The person knows of one that they have stopped, until its landing comes back.
    """
    known = agent.state == "stopped" and agent.landing_state not in ("conflict", "failed")
    if known or agent.state not in _FATES:
        return False
    found = seen.standing(agent)
    dirty, differs = (found.dirty, found.differs) if found else (0, False)
    on_its_way = agent.landing_state in ("queued", "waiting", "landed")
    if on_its_way and not dirty and (not found or found.head == agent.landing_tip):
        return False
    if agent.started:
        return differs or (agent.state == "dead" and agent.task_state not in ("done", "cancelled"))
    # On the trunk, changes are likely the person's own, unless the session was cut off.
    return bool(found and differs and (found.branch != seen.trunk or agent.state == "dead"))


def other_harness(desk: Desk, agent: Agent) -> str:
    """The harness to hand an agent over to: one that is in use here, if there is another."""
    others = sorted({other.harness for other in desk.agents} - {agent.harness, "generic"})
    return others[0] if others else "codex" if agent.harness == "claude" else "claude"


def _reply(id: str) -> str:
    return f"agora post --reply-to {_word(id)} -m TEXT"


def _word(word: str) -> str:
    """Quote a word for a shell, which sees a comment only at a word's start."""
    return word if quote(bare := word.replace("#", "")) == bare else quote(word)


def _question(question: Question) -> Need:
    debt = question.debt
    text = f"{debt.asker} asks {'you' if debt.debtor else 'anyone'}: {quoted(debt.text, WORDS)}"
    return Need("question", debt.id, debt.asker, text, _reply(debt.id))


def _debt(kind: str, question: Question) -> Need:
    debt = question.debt
    fact = "is late with" if kind == "overdue" else "is offline, and owes"
    text = f"{debt.debtor} {fact} an answer to {debt.asker}: {quoted(debt.text, WORDS)}"
    command = f"agora resolve {_word(debt.id)} -m TEXT"
    return Need(kind, f"{debt.id} {debt.debtor}", debt.debtor or "", text, command)


def _votes(me: str, desk: Desk) -> Iterator[Need]:
    for vote in (vote for vote in desk.votes if me in vote.waiting):
        options = listed([one_line(option, 40) for option in vote.options])
        text = f"{vote.chair} calls a vote: {quoted(vote.question, WORDS)} ({options})"
        yield Need("vote", vote.id, vote.chair, text, f"agora vote cast {_word(vote.id)} CHOICE")


def _landing(landing: Landing) -> Need:
    if landing.in_the_way:
        fact = f"waits, since your own changes are in its way: {named(landing.in_the_way)}"
    else:
        fact = f"{'passed its check and ' * bool(landing.proof)}waits for your approval"
        fact += " to be pushed as a pull request" * landing.pr
        fact += f", with conflicts resolved in {named(landing.resolved)}" * bool(landing.resolved)
    id = f"{landing.id} blocked" if landing.in_the_way else landing.id
    seat = landing.author or landing.asker
    return Need("landing", id, seat, f"{label(landing)} {fact}", f"agora land {landing.id}")


def _pull_request(landing: Landing, desk: Desk) -> Need:
    seat, text = landing.author or landing.asker, f"{label(landing)} is {landing.pull_request}"
    for agent in desk.agents:
        if agent.handle == seat and agent.started and agent.state in GONE and landing.reports:
            text += f", which has feedback, and {seat} is not running"
            command = f"agora start --resume {seat}"
            return Need("landing", f"{landing.id} unattended", seat, text, command)
    text += ", which waits for a review and a merge there"
    return Need("landing", f"{landing.id} open", seat, text, f"agora land {landing.id} --follow")


def _reviews(desk: Desk) -> Iterator[Need]:
    landing = {each.task for each in desk.landings}
    for task in (task for task in desk.review if task.number not in landing):
        text = f"{task.holder} asks for a review of task {task.number}: {quoted(task.title)}"
        yield Need("review", str(task.number), task.holder, text, f"agora task show {task.number}")


def _stall(agent: Agent, desk: Desk) -> Need:
    detail = f": {quoted(agent.detail, WORDS)}" if agent.detail else ""
    if not agent.started:
        command = f"agora dm {agent.handle} -m TEXT" if agent.stall == "question" else ""
        detail += "" if command else f". Go to its terminal, in {one_line(agent.worktree)}"
    elif agent.stall == "limit":
        command = f"agora start --resume {agent.handle} --harness {other_harness(desk, agent)}"
    else:
        command = f"agora attach {agent.handle}"
    kind = "asked" if agent.stall == "question" else agent.stall
    text = f"{agent.handle} {_STALLS[agent.stall]}{detail}"
    return Need(
        kind, f"{agent.handle} {agent.since:.3f}", agent.handle, text, command or "agora who"
    )


def _dead(agent: Agent) -> Need:
    left = [
        counted(agent.ahead, "unlanded commit") if agent.ahead else "",
        counted(agent.dirty, "uncommitted file") if agent.dirty else "",
        f"the {agent.landing_state} landing {agent.landing}"
        * (agent.landing_state in ("failed", "rejected")),
        f"a conflict in {agent.landing}" * (agent.landing_state == "conflict"),
    ]
    what = " and ".join(filter(None, left)) or "its task unfinished"
    text = f"{agent.handle} {_FATES[agent.state]}, with {what}"
    sent_back = agent.landing_state in ("conflict", "failed", "rejected")
    if agent.started and (agent.state == "dead" or agent.dirty or sent_back):
        command = f"agora start --resume {agent.handle}" if agent.task else "agora clean"
    elif agent.dirty or sent_back or not agent.branch:
        command = f"git -C {quote(agent.worktree)} status"
    else:
        command = f"agora land {quote(agent.branch)}"
    return Need("dead", agent.handle, agent.handle, text, command)


def _collision(found: KnownCollision) -> Need:
    seats = listed(found.seats) or "Two worktrees"
    text = found.summary or f"{seats}: the radar found a {found.kind} in {named(found.paths)}"
    id = " ".join(sorted(found.seats)) or " ".join(found.paths[:1])
    command = "agora radar --check" if found.kind == "check" else "agora radar"
    return Need(found.kind, id, "", text, command)


def _blocked(desk: Desk) -> Iterator[Need]:
    for task, steerable in desk.blocked:
        if steerable or task.awaits in desk.awaited:
            asked = desk.awaited.get(task.awaits)
            why = asked.debt.text if asked else task.reason
            command = _reply(task.awaits) if asked else f"agora task update {task.number} --unblock"
            text = f"Task {task.number} is blocked: {quoted(why, WORDS)}"
            yield Need("blocked", str(task.number), task.holder or task.assignee, text, command)


def _projects(client: Client, desk: Desk) -> Iterator[Need]:
    for project in desk.projects:
        name, asked = project.name, projects.requests(client, project.name)
        if asked.settings or asked.commands:
            text = f"The project {name} waits for your approval"
            yield Need(
                "approval", f"{name} {asked.fingerprint}", "", text, f"agora project approve {name}"
            )
        if projects.supervisor(client, project) == "dead":
            text = f"The project {name} has lost its supervisor, so no job starts"
            yield Need("supervisor", name, "", text, f"agora project start {name}")
