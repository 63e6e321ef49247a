"""Choosing an agent's harness, and getting it to run in its terminal."""

import os
import shutil
import sys
import time
from pathlib import Path
from typing import NamedTuple

from agora.agents import launcher, tmux
from agora.agents.launcher import Command, Launch
from agora.agents.tmux import Terminal
from agora.client.base import Client
from agora.harnesses.harness import Harness, Opening, load
from agora.harnesses.setup.plan import SetupPlan
from agora.known_harnesses import HARNESSES, SPEAKERS
from agora.refusal import Refusal, did_you_mean
from agora.shipping import isolation, prepare
from agora.shipping.config import Clone
from agora.square.sessions import agents
from agora.square.sessions.agents import Started
from agora.system import processes
from agora.system.files import make_folder
from agora.text import quoted
from agora.workspace import sessions

AT_ONCE = 0.1  # seconds in which a harness that cannot run has ended
WITH_ARGUMENTS = 2.0  # the same, for one that first has to read the person's own arguments
TIMEOUT = 60.0  # seconds for the launcher to start the harness


class Choice(NamedTuple):
    """What to run, and where. `hooked` and `trusted` say how far the harness is set up."""

    harness: Harness
    model: str
    extra: list[str]
    program: str
    hooked: bool
    trusted: bool
    here: bool


def choose(clone: Clone, typed: str, extra: list[str], here: bool) -> Choice:
    """Find the harness's program, and see how far it is set up, before anything is made."""
    name, _, model = typed.strip().partition(":")
    name = SPEAKERS.get(name.lower(), name.lower())
    if name and name not in HARNESSES:
        said = f"There is no harness {quoted(name)}.{did_you_mean(name, HARNESSES)}"
        raise Refusal("usage", said, f"Choose from {', '.join(HARNESSES)}.")
    plan = SetupPlan(clone.client)
    for each in [name] if name else sorted(HARNESSES, key=lambda known: known not in plan.wired):
        harness = load(each)
        if program := shutil.which(harness.programs[0], path=clone.env.get("PATH", "")):
            break
    else:
        said = f"{harness.programs[0]} is not on PATH." if name else "No harness is on PATH."
        raise Refusal(
            "no_harness",
            said,
            f"Install one of {', '.join(HARNESSES)}, and name it with --harness.",
        )
    if not (here or tmux.installed(clone.env)):
        advice = "Install tmux, or run the agent in this terminal with --here."
        raise Refusal("no_tmux", "There is no tmux on PATH.", advice)
    hooked, trusted = harness.name in plan.wired, plan.has_extra(harness, main_only=True)
    if not hooked:
        clone.warn(
            f"{harness.name} is not set up here, so `brief` cannot see what it does."
            f" Run: agora setup --harness {harness.name}"
        )
    elif harness.extra and not trusted:
        clone.warn(
            f"{harness.extra.step} Or: agora setup --harness {harness.name} --{harness.extra.flag}"
        )
    if key := (account := harness.account(clone.env)).key:
        clone.warn(f"{key} is set, so {harness.name} may bill it in place of {account.name}.")
    return Choice(harness, model, extra, os.path.abspath(program), hooked, trusted, here)


def launch_agent(clone: Clone, agent: Started, choice: Choice, prompt_for: dict[str, str]) -> None:
    """Run the harness. `prompt_for` has a prompt for each conversation to try, "" for a new one."""
    client, harness = clone.client, choice.harness
    starts = (
        harness.interactive(
            Opening(prompt, conversation, choice.model, choice.trusted, choice.extra)
        )
        for conversation, prompt in prompt_for.items()
    )
    commands = [Command([choice.program, *start.arguments], dict(start.env)) for start in starts]
    launch = Launch(harness.name, choice.model, choice.extra, choice.hooked, commands, agent.holder)
    folder = client.workspace.agent_folder(client.path(), agent.handle)
    with clone.explained(folder):
        make_folder(folder)
        launcher.save_launch(folder, launch)
    terminal = Terminal(folder, env := _environment(clone, agent.worktree))
    if choice.here:
        terminal.close()
        _run_here(client, agent, launch, env)
        return
    words = [sys.executable, "-P", "-m", launcher.__name__, client.path(), agent.handle]
    try:
        _await_start(client, agent, terminal, terminal.open(agent.handle, words), choice)
    except BaseException:
        terminal.close()
        raise


def _environment(clone: Clone, top: str) -> dict[str, str]:
    env = sessions.seatless(isolation.worker_environment(clone, top))
    if not shutil.which("agora", path=env.get("PATH", "")):
        env["PATH"] = os.pathsep.join(
            filter(None, [env.get("PATH"), os.path.dirname(sys.executable)])
        )
    return env | {
        "AGORA_DIR": clone.client.path(),
        "AGORA_HOME": clone.workspace.home,
        isolation.PORT: str(prepare.port_of(clone, top)),
    }


def _run_here(client: Client, agent: Started, launch: Launch, env: dict[str, str]) -> None:
    began = time.monotonic()
    with Client(cwd=client.workspace.cwd, env=env, clock=client.clock, warn=client.warn) as inner:
        code = launcher.run(inner, agent.handle, launch)
    unheard = client.call(agents.started_agent, agent.handle).seen_at == agent.seen_at
    if code > 0 and unheard and time.monotonic() - began < WITH_ARGUMENTS:
        raise _ended_at_once(launch.harness, "")


def _await_start(
    client: Client, agent: Started, terminal: Terminal, pid: int, choice: Choice
) -> None:
    """Wait until the harness runs, and a moment longer, in which one that cannot run has ended."""
    deadline, sure_at = time.monotonic() + TIMEOUT, float("inf")
    while time.monotonic() < deadline:
        open_still = processes.exists(pid)
        now = launcher.refreshed(client, agent)
        if not now or now.state == "ended" or now.seen_at != agent.seen_at:
            return
        if now.state == "dead" or not open_still:
            break
        if now.state == "running":
            sure_at = min(sure_at, time.monotonic() + (WITH_ARGUMENTS if choice.extra else AT_ONCE))
            if time.monotonic() >= sure_at and processes.lives(*now.holder):
                return
        time.sleep(0.02)
    screen = Path(terminal.folder, launcher.SCREEN)
    raise _ended_at_once(choice.harness.name, screen.read_text("utf-8") if screen.exists() else "")


def _ended_at_once(harness: str, screen: str) -> Refusal:
    said = f"{harness} ended as soon as it was started.\n{screen[-2000:]}".strip()
    advice = "Fix what it reports. To watch it start, add --here."
    return Refusal("harness_failed", said, advice, quotes=bool(screen))
