"""`agora brief`: what needs the person, what each agent is at, and what has happened."""

from collections.abc import Sequence
from typing import NamedTuple

from agora import durations
from agora.agents import stalls
from agora.agents.needs import Need, left_work, needs
from agora.client.base import Client
from agora.shipping import overview
from agora.shipping.overview import Overview
from agora.square.deciding.decisions import Decision
from agora.square.page import desk
from agora.square.page.agents import GONE, Agent
from agora.square.work.landings import Landing

FIRST = durations.UNITS["d"]  # what the first brief looks back on
_LAST = "brief"  # the subject under which the time of the last one is remembered


class Brief(NamedTuple):
    """`landed` and `decided` are those after `since`, the latest first.

    `more` counts the questions that are left out, and `faults` say what git could not look at.
    """

    needs_you: list[Need]
    agents: list[Agent]
    landed: list[Landing]
    decided: list[Decision]
    since: float
    more: int = 0
    faults: Sequence[str] = ()


def brief(client: Client, *, since: float | str | None = None) -> Brief:
    """Get what needs you, each agent's state, and what has landed and was decided.

    `since` is how far to look back, and by default to your last brief. Only the admin can.
    """
    return brief_after(client, beginning(client, since))


def beginning(client: Client, since: float | str | None) -> float:
    """Return the time from which a brief tells what has happened."""
    client.require_person_here()
    if since is not None:
        return client.clock() - durations.seconds(since)
    return float(client.workspace.recall(_LAST, client.path()) or client.clock() - FIRST)


def brief_after(client: Client, since: float) -> Brief:
    """Make a brief, and remember that the person has had it."""
    now = client.clock()
    found = collect(client, since)
    client.workspace.remember(_LAST, client.path(), repr(now))
    return found


def collect(client: Client, since: float) -> Brief:
    stalls.observe(client)
    workspace = client.workspace
    seen = overview.look(client, workspace, resolving=False) if workspace.repository else Overview()
    day = client.call(desk.day, since)
    agents = [
        seen.measured(agent)
        for agent in day.desk.agents
        if agent.started or agent.state not in GONE or agent.since > since or left_work(agent, seen)
    ]
    waiting = needs(client, day.handle, day.desk, seen)
    return Brief(waiting, agents, *day.lately, since, day.desk.more, seen.faults)
