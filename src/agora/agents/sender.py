"""The short-lived process that alerts the person to whatever newly needs them in one square.

A call starts it as `python -m agora.agents.sender SQUARE`, and never waits for it.
"""

import json
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

from agora.agents.needs import Need
from agora.client import alerting
from agora.client.base import Client
from agora.refusal import Refusal
from agora.system import locks
from agora.system.files import save
from agora.text import counted, one_line

QUIET = 2.0  # seconds without news that end a burst
LONGEST = 10.0  # seconds that a burst may hold an alert back
LINES = 5  # needs that one alert spells out
_FROM_GIT = ("dead", "conflict", "claim")


def alert(client: Client) -> None:
    """Send each destination one alert of the needs that it has not had."""
    from agora.agents import alerts, brief

    workspace, square = client.workspace, client.path()
    found = brief.collect(client, client.clock())
    clone = workspace.repository.common if workspace.repository and not found.faults else ""
    file = Path(alerting.square_file(workspace, square, "sent"))
    before = json.loads(file.read_bytes()) if file.exists() else {}
    current = {f"{need.kind} {need.id}": need for need in found.needs_you}
    sent = {}
    for destination in alerts.stored(workspace):
        # What git showed in one clone has gone only if a look at that clone no longer finds it.
        had = before.get(destination.id, {})
        had = {key: at for key, at in had.items() if key in current or at not in ("", clone)}
        new = {key: need for key, need in current.items() if key not in had}
        if new and alerts.send(workspace, destination, *_text(square, list(new.values()))):
            had |= {key: clone if need.kind in _FROM_GIT else "" for key, need in new.items()}
        sent[destination.id] = had
        save(str(file), json.dumps(before | sent), 0o600)


def _text(square: str, needs: list[Need]) -> tuple[str, str]:
    name = one_line(re.sub(r"-[0-9a-f]{8}$", "", os.path.basename(square)), 40)
    lines = [f"{need.text}\n{need.command}" for need in needs[:LINES]]
    lines += [f"And {len(needs) - LINES} more: agora brief"] if needs[LINES:] else []
    return f"Agora: {counted(len(needs), 'thing needs', 'things need')} you in {name}", "\n".join(
        lines
    )


def _await_quiet(latest: Path) -> None:
    deadline, seen = time.monotonic() + LONGEST, None
    while seen != (seen := latest.stat().st_mtime_ns) and time.monotonic() < deadline:
        time.sleep(QUIET)


def main(square: str) -> None:
    with Client(square=Path(square), warn=lambda _: None) as client:
        due, latest, lock, fault = (
            Path(alerting.square_file(client.workspace, square, kind))
            for kind in ("due", "latest", "lock", alerting.FAULT[1:])
        )
        with locks.locked(str(lock)):
            with suppress(FileNotFoundError):
                _await_quiet(latest)
            due.unlink(missing_ok=True)  # before the look, so that later news starts another sender
            try:
                if os.path.isdir(square):
                    alert(client)
                fault.unlink(missing_ok=True)
            except Exception as error:  # nobody reads this process's output
                said = error.message if isinstance(error, Refusal) else repr(error)
                save(str(fault), f"alerts could not be sent: {one_line(said, 300)}", 0o600)


if __name__ == "__main__":
    main(sys.argv[1])
