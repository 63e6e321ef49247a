"""Waking Codex, which has no hook that waits: a detached listener runs `codex queue`."""

import json
import os
import subprocess
import sys
from typing import TYPE_CHECKING

from agora.git.repository import find_repository
from agora.harnesses.hooks.hook import Hook
from agora.harnesses.hooks.wiring import IDLE

if TYPE_CHECKING:
    from psutil import Process

    from agora.square.sessions.waking import Wake

_NO_TERMINAL = {"exec", "e", "review", "queue", "app-server", "mcp-server"}  # subcommands


def start_listener(hook: Hook) -> None:
    """It takes the place of the session's last one, and the session's end dismisses it."""
    client = hook.client
    listener = subprocess.Popen(
        [sys.executable, "-P", "-m", "agora", "hook", "codex", "Idle"],
        env={**hook.env, "AGORA_DIR": client.path()} if client.given_square else hook.env,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert listener.stdin
    with listener.stdin as payload:
        payload.write(json.dumps({"session_id": hook.id, "cwd": client.workspace.cwd}).encode())


def queue_wake(hook: Hook) -> None:
    """Codex would run a queued turn even after its terminal was closed, with nobody watching."""
    from agora.client.listening import listen
    from agora.views.presence import wake_line

    def queue(wake: "Wake") -> None:
        words = ["codex", "queue", "--thread", hook.id, "--message", wake_line(wake)]
        subprocess.run(words, stdin=subprocess.DEVNULL, timeout=60, check=True)

    if terminals := _terminals(hook.client.workspace.worktree):
        listen(
            hook.client,
            queue,
            once=True,
            max_wait=IDLE,
            when_idle=True,
            wanted=lambda: any(map(_is_open, terminals)),
        )


def _terminals(worktree: str) -> list["Process"]:
    """This user's interactive Codex processes in the worktree."""
    import psutil

    found = []
    for process in psutil.process_iter(["cmdline", "cwd", "terminal"]):
        words, cwd = process.info["cmdline"] or [], process.info["cwd"]
        named = any(os.path.basename(word).startswith("codex") for word in words[:2])
        if named and cwd and process.info["terminal"] and _NO_TERMINAL.isdisjoint(words):
            moved = [words[n + 1] for n, word in enumerate(words[:-1]) if word in ("-C", "--cd")]
            repository = find_repository(folder := os.path.join(cwd, *moved))
            if (repository.worktree if repository else folder) == worktree:
                found.append(process)
    return found


def _is_open(process: "Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
