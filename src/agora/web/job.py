"""The process of one long action of the page. It calls what the command line calls.

`web/background.py` starts it, and gives it its order on stdin.
"""

import json
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from agora.agents import control, start
from agora.client import alerting
from agora.record.engines import engine_for
from agora.refusal import Refusal
from agora.shipping import landing
from agora.square.call import Caller
from agora.square.dispatcher import Dispatcher
from agora.square.work.landings import Landings
from agora.system.files import save
from agora.views.landings import outcomes
from agora.web.background import OUTCOME, Outcome
from agora.web.login_client import LoginClient
from agora.workspace.workspace import Workspace

OUTPUT = 1 << 20  # bytes; only the end of what a job prints is shown


def land(client: LoginClient, target: str, commit: str) -> tuple[bool, str]:
    return _report(landing.land(client, target, commit=commit, show=_show))


def undo(client: LoginClient, id: str) -> tuple[bool, str]:
    return _report(landing.undo_landing(client, id, show=_show))


def start_agent(client: LoginClient, text: str, name: str, harness: str) -> tuple[bool, str]:
    agent = start.start_agent(client, text, name=name, harness=harness, show=_show)
    return True, f"Started {agent.handle} on task {agent.task}, in {agent.harness}."


def resume_agent(client: LoginClient, name: str, text: str, harness: str) -> tuple[bool, str]:
    agent = start.start_agent(client, text, resume=name, harness=harness, show=_show)
    return True, f"Resumed {agent.handle} on task {agent.task}, in {agent.harness}."


def stop_agent(client: LoginClient, name: str) -> tuple[bool, str]:
    agent = control.stop_agent(client, name)
    said = f"Stopped {agent.handle}." if agent.was_running else f"{agent.handle} was not running."
    return True, f"{said} Its {'work is kept' if agent.worktree else 'worktree is removed'}."


ACTIONS: dict[str, Callable[..., tuple[bool, str]]] = {
    action.__name__: action for action in (land, undo, start_agent, resume_agent, stop_agent)
}


def main(folder: str, square: str, who: list[str], action: str, arguments: list[str]) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that a half-made worktree is taken back
        signal.signal(number, signal.default_int_handler)
    workspace = Workspace(os.getcwd(), dict(os.environ))
    alert = partial(alerting.start_sender, workspace, square)
    with closing(Dispatcher(engine_for(square), time.time, alert)) as dispatcher:
        client = LoginClient(Caller._make(who), dispatcher, workspace)
        try:
            outcome = Outcome(*ACTIONS[action](client, *arguments), client.notes)
        except Refusal as refusal:
            step = refusal.next
            advice = step if isinstance(step, str) else (step.operation, step.arguments)
            outcome = Outcome(False, refusal.message, client.notes, advice)
    save(
        os.path.join(folder, OUTCOME),
        json.dumps(outcome, ensure_ascii=False).encode(errors="replace"),
        0o600,
    )


def _report(found: Landings) -> tuple[bool, str]:
    return found.succeeded, outcomes(found)


def _show(chunk: bytes) -> None:
    if os.fstat(1).st_size > OUTPUT:
        os.ftruncate(1, 0)
    os.write(1, chunk)


if __name__ == "__main__":
    main(*json.load(sys.stdin))
