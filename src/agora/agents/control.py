"""`attach`, `peek` and `stop`, for an agent that Agora started."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from agora.agents.launcher import SCREEN, refreshed
from agora.agents.tmux import Terminal
from agora.client.base import Client
from agora.refusal import Refusal, Step
from agora.shipping import leftovers
from agora.square.sessions import agents
from agora.square.sessions.agents import Started
from agora.system import processes

CLOSING = 10.0  # seconds for the launcher to finish, once its harness has ended


class AgentScreen(NamedTuple):
    """What an agent's terminal shows, or what it showed last if the agent is not `running`."""

    handle: str
    running: bool
    screen: str


class StoppedAgent(NamedTuple):
    """`worktree` is where its work is kept. It is empty if all of that had landed."""

    handle: str
    was_running: bool
    worktree: str


def attach(client: Client, name: str) -> None:
    """Show an agent's terminal in this one, until the person leaves it."""
    agent, terminal = _find(client, name)
    if terminal.screen() is None:
        raise _no_terminal(agent)
    if not os.isatty(0):
        said = "That needs a terminal, and this is none."
        raise Refusal("no_terminal", said, Step("peek", name=agent.handle))
    if terminal.attach() and terminal.screen() is not None:
        advice = "See what it said above. It needs a TERM that it knows."
        raise Refusal("tmux_failed", "tmux could not show it here.", advice)


def peek(client: Client, name: str) -> AgentScreen:
    """Get an agent's screen as text. Only the admin can."""
    agent, terminal = _find(client, name)
    if (screen := terminal.screen()) is not None:
        return AgentScreen(agent.handle, True, screen)
    if (last := Path(terminal.folder, SCREEN)).exists():
        return AgentScreen(agent.handle, False, last.read_text("utf-8"))
    raise _no_terminal(agent)


def stop_agent(client: Client, name: str) -> StoppedAgent:
    """End an agent's harness, and keep its worktree, task and claims. Only the admin can."""
    agent, terminal = _find(client, name)
    require_settled(agent)
    handle, holder = agent.handle, agent.holder
    if not (runs := is_running(agent)) and agent.by_hand:
        raise started_by_hand(agent)
    if not client.call(agents.pass_agent, handle, holder, "stopped", holder):
        raise just_taken(agent)
    if runs:
        processes.end(*holder)
    deadline = time.monotonic() + CLOSING
    while terminal.screen() is not None and time.monotonic() < deadline:
        time.sleep(0.05)
    client.call(agents.pass_agent, handle, holder, "ended", holder)  # if no launcher was left to
    leftovers.remove_landed(client, handle)
    while _is_being_removed(client, agent):  # by its launcher, and a large worktree takes long
        time.sleep(0.05)
    return StoppedAgent(handle, runs, agent.worktree if os.path.isdir(agent.worktree) else "")


def is_running(agent: Started) -> bool:
    return agent.state in ("running", "stopped") and processes.lives(*agent.holder)


def require_settled(agent: Started) -> None:
    """Refuse an agent that another command is starting or removing."""
    if agent.state in ("starting", "removing") and processes.lives(*agent.holder):
        said = f"Another command is {agent.state} {agent.handle}."
        raise Refusal("busy", said, "Try again when that has ended.")


def just_taken(agent: Started) -> Refusal:
    return Refusal("busy", f"Another command has just taken {agent.handle}.", Step("brief"))


def started_by_hand(agent: Started) -> Refusal:
    said = f"A session that was started by hand works in the worktree of {agent.handle}."
    return Refusal("already_running", said, "End it in its own terminal.")


def _is_being_removed(client: Client, agent: Started) -> bool:
    now = refreshed(client, agent)
    return bool(now and now.state == "removing" and processes.lives(*now.holder))


def _find(client: Client, name: str) -> tuple[Started, Terminal]:
    client.require_person_here()
    agent = client.call(agents.started_agent, name)
    folder = client.workspace.agent_folder(client.path(), agent.handle)
    return agent, Terminal(folder, client.workspace.env)


def _no_terminal(agent: Started) -> Refusal:
    require_settled(agent)
    if is_running(agent) or agent.by_hand:
        said = f"{agent.handle} runs in the terminal in which it was started."
        return Refusal("no_terminal", said, "Go to that one.")
    step = Step("start_agent", resume=agent.handle)
    return Refusal("not_running", f"{agent.handle} is not running.", step)
