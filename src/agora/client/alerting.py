"""Starting the process that sends alerts, at no cost to a call where none are set up."""

import os
import sys
from contextlib import suppress

from agora.workspace import sessions
from agora.workspace.workspace import Workspace, labelled

FOLDER = ".alerts"  # in AGORA_HOME, so that no address lies in a square or in its backups
DESTINATIONS = "destinations.json"
FAULT = ".fault"  # how the name of a file ends that says why an alert failed
TIMEOUT = 60  # seconds after which a sender that was started, and has not looked, is given up
_SENDER = "agora.agents.sender"


def file(workspace: Workspace, name: str) -> str:
    return os.path.join(workspace.home, FOLDER, name)


def square_file(workspace: Workspace, square: str, kind: str) -> str:
    """Return the path of a file that the sender keeps about one square."""
    return file(workspace, f"{labelled(os.path.basename(square), square)}.{kind}")


def faults(workspace: Workspace) -> list[str] | None:
    """Say why the last alerts failed, if they did. None if no alerts are set up."""
    from pathlib import Path

    if not os.path.exists(file(workspace, DESTINATIONS)):
        return None
    return [f.read_text("utf-8") for f in sorted(Path(workspace.home, FOLDER).glob(f"*{FAULT}"))]


def start_sender(workspace: Workspace, square: str) -> None:
    """Have a sender look at the square, unless one is about to. This neither waits nor fails."""
    if not os.path.exists(file(workspace, DESTINATIONS)):
        return
    import subprocess
    import time

    due, latest = (square_file(workspace, square, kind) for kind in ("due", "latest"))
    with suppress(OSError):
        _touch(latest)
        with suppress(FileNotFoundError):
            if abs(time.time() - os.stat(due).st_mtime) < TIMEOUT:
                return
        _touch(due)
        env = {k: v for k, v in sessions.seatless(workspace.env).items() if k != "PYTHONPATH"}
        # The shell leaves it to init, so that a server that calls this collects no zombies.
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", sys.executable, "-P", "-m", _SENDER, square],
            cwd=workspace.repository.main if workspace.repository else "/",
            env=env | {"AGORA_HOME": workspace.home},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def _touch(path: str) -> None:
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    os.utime(path)
