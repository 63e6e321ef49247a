"""The process that runs one agent's harness, and reports what no hook of the harness can.

In tmux it is `python -m agora.agents.launcher SQUARE HANDLE`. It ends when the harness does.
"""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import current_thread, main_thread
from typing import NamedTuple

from agora.agents.tmux import Terminal
from agora.client.base import Client
from agora.refusal import Refusal
from agora.square.sessions import agents
from agora.square.sessions.agents import Holder, Started
from agora.system import processes
from agora.system.files import save
from agora.workspace import sessions

POLL = 2.0  # seconds between looks at the harness
SILENCE = 15.0  # seconds without a hook, after which it has probably stopped at a first question
SCREEN = "screen.txt"  # in the agent's folder: what its terminal showed last
_PLAN = "launch.json"


class Command(NamedTuple):
    words: list[str]
    env: dict[str, str]


class Launch(NamedTuple):
    """What to run. It is kept outside the record, since a person's arguments may hold a secret.

    The second of the `commands` is for when the first cannot take up its conversation again.
    `hooked` says that the harness runs Agora's hooks.
    """

    harness: str
    model: str
    extra: list[str]
    hooked: bool
    commands: list[Command]
    starter: Holder


def save_launch(folder: str, launch: Launch) -> None:
    save(os.path.join(folder, _PLAN), json.dumps(launch), 0o600)
    Path(folder, SCREEN).unlink(missing_ok=True)


def last_launch(folder: str) -> Launch | None:
    with suppress(FileNotFoundError):
        *facts, commands, starter = json.loads(Path(folder, _PLAN).read_bytes())
        return Launch._make([*facts, [Command(*each) for each in commands], Holder(*starter)])
    return None


def run(client: Client, handle: str, launch: Launch, terminal: Terminal | None = None) -> int:
    """Run the harness in this terminal until it ends, and return its exit code."""
    agent, holder, code = client.call(agents.started_agent, handle), launch.starter, 1
    for command in launch.commands:
        env = {**client.workspace.env, **command.env, sessions.STARTED: handle}
        env = {k: v for k, v in env.items() if not (terminal and k.startswith("TMUX"))}
        try:
            child = subprocess.Popen(
                command.words, cwd=agent.worktree, env=env | {"PWD": agent.worktree}
            )
        except OSError as fault:
            print(f"Cannot run {command.words[0]}: {fault.strerror}.", file=sys.stderr, flush=True)
            break
        with _passing_signals(child):
            was, holder = holder, Holder(child.pid, processes.start_time(child.pid))
            if not client.call(agents.pass_agent, handle, was, "running", holder):
                child.terminate()
            code = _follow(client, agent, launch, child, terminal)
        now = refreshed(client, agent)
        if not now or now.holder != holder:
            return code  # another command has taken the agent over
        if code <= 0 or now.state != "running" or now.seen_at != agent.seen_at:
            break
    if terminal and (screen := terminal.screen()):
        save(os.path.join(terminal.folder, SCREEN), screen, 0o600)
    client.call(agents.pass_agent, handle, holder, "dead" if code else "ended", holder)
    return code


def refreshed(client: Client, agent: Started) -> Started | None:
    return next((a for a in client.call(agents.started_agents) if a.handle == agent.handle), None)


@contextmanager
def _passing_signals(child: "subprocess.Popen[bytes]") -> Iterator[None]:
    """Outlive the harness. Ctrl-C is for it alone, and a closed terminal ends it first."""

    def pass_on(number: int, _: object) -> None:
        if number in (signal.SIGHUP, signal.SIGTERM):
            child.send_signal(number)

    numbers = (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTERM)
    before = {n: signal.signal(n, pass_on) for n in numbers if current_thread() is main_thread()}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _follow(
    client: Client,
    agent: Started,
    launch: Launch,
    child: "subprocess.Popen[bytes]",
    terminal: Terminal | None,
) -> int:
    silent_until = time.monotonic() + SILENCE if terminal and launch.hooked else float("inf")
    while True:
        with suppress(subprocess.TimeoutExpired):
            return child.wait(POLL)
        from agora.agents.stalls import observe

        if terminal and processes.is_suspended(child.pid):
            child.send_signal(signal.SIGCONT)  # after Ctrl-Z, with no shell here to do that
        with suppress(Refusal, OSError):  # a full disk must not cost the agent its terminal
            observe(client, agent.handle, terminal)
            if time.monotonic() > silent_until:
                silent_until = float("inf")
                client.call(agents.note_silence, agent.handle, agent.seen_at)


def main(square: str, handle: str) -> None:
    with Client(square=Path(square), cwd=os.sep, warn=lambda _: None) as client:
        folder = client.workspace.agent_folder(square, handle)
        launch = last_launch(folder)
        assert launch
        run(client, handle, launch, Terminal(folder, os.environ))
        from agora.shipping import leftovers

        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        leftovers.remove_landed(client, handle)


if __name__ == "__main__":
    main(*sys.argv[1:])
