"""Starting the process that sends alerts, at no cost to a call where none are set up."""

import os
import sys
from contextlib import suppress

from agora.workspace import sessions
from agora.workspace.workspace import Workspace, labelled

FOLDER = ".alerts"  # in AGORA_HOME, so that no address lies in a square or in its backups
DESTINATIONS = "destinations.json"
TIMEOUT = 60  # seconds after which a sender that was started, and has not looked, is given up
_SENDER = "agora.agents.sender"


def destinations_file(workspace: Workspace) -> str:
    return os.path.join(workspace.home, FOLDER, DESTINATIONS)


def square_file(workspace: Workspace, square: str, kind: str) -> str:
    """Return the path of a file that the sender keeps about one square."""
    name = labelled(os.path.basename(square), square)
    return os.path.join(workspace.home, FOLDER, f"{name}.{kind}")


def start_sender(workspace: Workspace, square: str) -> None:
    """Have a sender look at the square, unless one is about to. This neither waits nor fails."""
    if not os.path.exists(destinations_file(workspace)):
        return
    import subprocess
    import time

    due = square_file(workspace, square, "due")
    with suppress(OSError):
        with suppress(FileNotFoundError):
            if abs(time.time() - os.stat(due).st_mtime) < TIMEOUT:
                return
        with open(due, "w"):
            pass
        os.utime(due)
        # The shell leaves it to init, so that a server that calls this collects no zombies.
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", sys.executable, "-P", "-m", _SENDER, square],
            cwd=workspace.repository.main if workspace.repository else "/",
            env=sessions.seatless(workspace.env) | {"AGORA_HOME": workspace.home},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
