"""An agent's terminal: a tmux server of its own, apart from any that the person runs.

One server an agent, because a server hands the variables that it started with to all its windows.
"""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from agora.refusal import Refusal
from agora.text import one_line

DETACH = "Ctrl-Q"
SIZE = ("120", "40")  # columns and rows, until somebody attaches
_SOCKET = "tmux.sock"  # relative to the folder, since a socket's whole path may have 100 bytes
_SETTINGS = (
    ("set", "-s", "escape-time", "10"),
    ("set", "-s", "focus-events", "on"),
    ("set", "-g", "default-terminal", "screen-256color"),
    ("set", "-g", "history-limit", "10000"),
    ("set", "-g", "mouse", "on"),
    ("set", "-g", "prefix", "None"),  # Ctrl-B is the harness's
    ("set", "-g", "status-left-length", "70"),
    ("set", "-g", "status-right", f"{DETACH} leaves it running "),
    ("set", "-g", "window-status-current-format", ""),
    ("bind", "-n", "C-q", "detach-client"),
)


def installed(env: Mapping[str, str]) -> bool:
    return bool(shutil.which("tmux", path=env.get("PATH", "")))


class Terminal:
    """The terminal whose socket lies in `folder`."""

    def __init__(self, folder: str, env: Mapping[str, str]) -> None:
        self.folder = folder
        self.env = {name: value for name, value in env.items() if not name.startswith("TMUX")}

    def open(self, name: str, words: Sequence[str]) -> int:
        """Run a command of several words in a new server, and return the id of its process."""
        self.close()
        session = ("new-session", "-d", "-P", "-F", "#{pane_pid}", "-s", name.replace(".", "_"))
        commands = [word for setting in _SETTINGS for word in (*setting, ";")]
        done = self._run(*commands, *session, "-x", SIZE[0], "-y", SIZE[1], "--", *words)
        if done.returncode or not done.stdout.strip().isdigit():
            said = f"tmux did not start: {one_line(done.stderr.decode(errors='replace'))}"
            raise Refusal("tmux_failed", said, "Fix that, or run it in this terminal with --here.")
        return int(done.stdout)

    def screen(self) -> str | None:
        """Return what it shows, or None if it is not open."""
        done = self._run("capture-pane", "-p", "-J") if self._has_socket else None
        if not done or done.returncode:
            return None
        lines = done.stdout.decode(errors="replace").split("\n")
        return "\n".join(map(str.rstrip, lines)).strip("\n")

    def attach(self) -> int:
        """Show it in this terminal, until the person leaves or it ends."""
        return subprocess.call(self._words("attach-session"), cwd=self.folder, env=self.env)

    def close(self) -> None:
        if self._has_socket:
            self._run("kill-server")
            with suppress(FileNotFoundError):  # a new server must not meet the one that is ending
                os.remove(os.path.join(self.folder, _SOCKET))

    @property
    def _has_socket(self) -> bool:
        return os.path.exists(os.path.join(self.folder, _SOCKET)) and installed(self.env)

    def _words(self, *arguments: str) -> list[str]:
        return ["tmux", "-u", "-S", _SOCKET, "-f", os.devnull, *arguments]

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            self._words(*arguments),
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
