"""`agora notify`: where alerts go, and sending one there.

The destinations are this user's, for all squares. They lie in a private file, never in a record.
"""

import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from agora.client import alerting, proxies
from agora.client.base import Client
from agora.record.errors import explain
from agora.refusal import Refusal, Step
from agora.square import limits
from agora.system import commands, locks
from agora.system.files import save
from agora.text import one_line, quoted, storable
from agora.workspace import sessions
from agora.workspace.workspace import Workspace

PLATFORM = sys.platform
DESKTOP = "desktop"
TIME_LIMIT = 30.0  # seconds for one alert to one destination
MOST = 20  # destinations
# An agent's call may start the sender, so these are kept as the person had them.
_PINNED = re.compile(r"PATH|\w*_PROXY|SSL_CERT_\w+|\w+_CA_BUNDLE", re.IGNORECASE)
_APPRISE = "from apprise.cli import main; main()"
_APPLESCRIPT = (
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
)
_CALLS_A_ROOM = re.compile(r"(?<=@)(?=everyone|here|channel|all\b)|(?<=<)(?=[!@#])")


class Destination(NamedTuple):
    """Where alerts go. `kind` is desktop, address or command.

    `shown` is the command, or the address without its secrets. `fault` is why it last failed.
    """

    number: int
    kind: str
    shown: str
    fault: str = ""


class Stored(NamedTuple):
    """A destination as its file has it. `id` is never given out again."""

    id: str
    kind: str
    target: str
    env: dict[str, str]


def add_destination(client: Client, address: str = "", *, command: str = "") -> Destination:
    """Send alerts to `desktop`, to an Apprise address, or to a shell `command`. Only the admin can.

    A command gets the alert on stdin, and its parts in AGORA_TITLE and AGORA_BODY.
    """
    client.require_admin()
    limits.check_text([address, command])
    limits.check_found(address, command)
    address, command, workspace = address.strip(), command.strip(), client.workspace
    if bool(address) == bool(command):
        said = "Give `desktop`, an address or a command: one of them."
        raise Refusal("usage", said, Step("add_destination", address=DESKTOP))
    kind = "command" if command else DESKTOP if address.lower() == DESKTOP else "address"
    pinned = {name: value for name, value in workspace.env.items() if _PINNED.fullmatch(name)}
    new = Stored(
        os.urandom(6).hex(), kind, DESKTOP if kind == DESKTOP else command or address, pinned
    )
    _require_usable(new)
    if client.remote:
        client.warn("This square is behind a hub, whose own machine sends its alerts.")
    with locks.locked(alerting.file(workspace, "lock")):
        known = [
            new._replace(id=old.id) if old[1:3] == new[1:3] else old for old in stored(workspace)
        ]
        known += [new] if all(old[1:3] != new[1:3] for old in known) else []
        limits.at_most(MOST, len(known), "destinations", "Remove one first.")
        _store(workspace, known)
    return next(
        _shown(workspace, n, each) for n, each in enumerate(known, 1) if each[1:3] == new[1:3]
    )


def remove_destination(client: Client, number: int) -> Destination:
    """Send no more alerts to the destination with this number."""
    client.require_admin()
    with locks.locked(alerting.file(workspace := client.workspace, "lock")):
        if not 1 <= number <= len(known := stored(workspace)):
            raise Refusal(
                "no_such_destination", f"There is no destination {number}.", Step("destinations")
            )
        found = _shown(workspace, number, gone := known.pop(number - 1))
        _store(workspace, known)
    Path(alerting.file(workspace, f"{gone.id}{alerting.FAULT}")).unlink(missing_ok=True)
    return found


def destinations(client: Client) -> list[Destination]:
    """List where alerts go."""
    client.require_admin()
    return [_shown(client.workspace, *each) for each in enumerate(stored(client.workspace), 1)]


def test_alerts(client: Client) -> list[Destination]:
    """Send a test alert to each destination, and list them with their faults."""
    client.require_admin()
    if not (known := stored(client.workspace)):
        step = Step("add_destination", address=DESKTOP)
        raise Refusal("no_such_destination", "No alerts are set up.", step)
    for old in Path(alerting.file(client.workspace, "")).glob(f"*{alerting.FAULT}"):
        old.unlink(missing_ok=True)
    for destination in known:
        send(client.workspace, destination, "Agora: a test", "Alerts reach you here.")
    return destinations(client)


def stored(workspace: Workspace) -> list[Stored]:
    file = Path(alerting.file(workspace, alerting.DESTINATIONS))
    try:
        return [Stored(**each) for each in json.loads(file.read_bytes())]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, TypeError):
        said = f"Cannot read the destinations of alerts in {storable(str(file))}."
        raise Refusal("bad_file", said, "Delete that file, and add them again.") from None


def send(workspace: Workspace, destination: Stored, title: str, body: str) -> bool:
    """Send one alert, and return whether it went. A fault is kept for `doctor`."""
    env = {k: v for k, v in sessions.seatless(workspace.env).items() if not _PINNED.fullmatch(k)}
    env = {k: v for k, v in env.items() if not k.startswith(("APPRISE_", "PYTHON"))}
    words, more, text = _command(destination, title, body)
    with tempfile.TemporaryFile() as stdin:
        stdin.write(text.encode(errors="replace"))
        stdin.seek(0)
        env |= destination.env | more
        code, _, output = commands.run(
            words, workspace.path("~"), env, limit=TIME_LIMIT, stdin=stdin.fileno()
        )
    fault = Path(alerting.file(workspace, f"{destination.id}{alerting.FAULT}"))
    if code:
        name = (
            destination.target.partition("://")[0]
            if destination.kind == "address"
            else destination.kind
        )
        said = one_line(_without_secrets(destination, output)[-300:], 300)
        save(str(fault), f"an alert to {name} failed with exit code {code}. {said}".strip(), 0o600)
    else:
        fault.unlink(missing_ok=True)
    return not code


def _command(destination: Stored, title: str, body: str) -> tuple[list[str], dict[str, str], str]:
    """Build the words, the variables and the input that send an alert. Its text stays data."""
    if destination.kind == "command":
        env = {"AGORA_TITLE": title, "AGORA_BODY": body}
        return ["sh", "-c", destination.target], env, f"{title}\n{body}\n"
    if destination.kind == "address":
        flags = ["-v", "--storage-mode=memory", f"--title={title}"]
        env = {"APPRISE_URLS": destination.target, "PYTHONUTF8": "1"}
        env |= proxies.for_programs(destination.env)
        # A space of no width keeps a chat from taking an agent's words for a call to everyone.
        return (
            [sys.executable, "-P", "-c", _APPRISE, *flags],
            env,
            _CALLS_A_ROOM.sub("\u200b", body),
        )
    if PLATFORM == "darwin":
        return ["osascript", "-e", _APPLESCRIPT, title, body], {}, ""
    markup = escape(body, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=Agora", "--", title, markup], {}, ""


def _require_usable(destination: Stored) -> None:
    if destination.kind == "address" and (
        len(destination.target.split()) > 1 or not _masked(destination.target)
    ):
        raise Refusal(
            "bad_address",
            "That is not an address that Apprise knows, or a part of it is missing.",
            "Write it like ntfys://ntfy.sh/TOPIC, slack://A/B/C, or jsons://HOST/PATH (a webhook).",
        )
    program = _command(destination, "", "")[0][0]
    if destination.kind == DESKTOP and not shutil.which(
        program, path=destination.env.get("PATH", "")
    ):
        advice = "Install it: on Debian and Ubuntu, it is in libnotify-bin."
        raise Refusal("no_desktop", f"The desktop's alerts need {quoted(program)} on PATH.", advice)


def _masked(address: str) -> str:
    """Return an address without its password and options, or "" if Apprise cannot use it."""
    import logging

    from apprise import Apprise

    logging.getLogger("apprise").addHandler(logging.NullHandler())
    service: Any = Apprise.instantiate(address)
    return str(service.url(privacy=True)).partition("?")[0] if service else ""


def _without_secrets(destination: Stored, output: str) -> str:
    """Take out of a fault's words every part of the address, since an agent may run `doctor`."""
    parts = re.findall(r"[\w.~%+-]{4,}", destination.target.partition("://")[2])
    for part in sorted(parts, key=len, reverse=True):
        output = output.replace(part, "…")
    return output


def _shown(workspace: Workspace, number: int, found: Stored) -> Destination:
    fault = Path(alerting.file(workspace, f"{found.id}{alerting.FAULT}"))
    shown = _masked(found.target) if found.kind == "address" else found.target
    return Destination(
        number, found.kind, shown, fault.read_text("utf-8") if fault.exists() else ""
    )


def _store(workspace: Workspace, known: Sequence[Stored]) -> None:
    file = alerting.file(workspace, alerting.DESTINATIONS)
    try:
        if known:
            save(file, json.dumps([each._asdict() for each in known], indent=2), 0o600)
        else:
            os.remove(file)  # without it, no call starts a sender
    except OSError as fault:
        raise explain(fault, workspace.home) from None
