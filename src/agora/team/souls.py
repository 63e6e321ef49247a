"""A worker's two files: SOUL.md, which the person edits, and NOTES.md, which the worker adds to.

A new SOUL.md starts as the template of the worker's role.
"""

import codecs
import os
import tomllib
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from agora.client.base import Client
from agora.refusal import Refusal, Step
from agora.square import names
from agora.square.teams import roles, workers
from agora.square.teams.workers import Worker
from agora.system.files import make_folder, save

SOUL = 32_000  # characters of each file that go into a prompt
NOTES = 8_000
NOTE = 2_000


class Template(NamedTuple):
    role: str
    summary: str
    soul: str


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "data/templates.toml").read_text("utf-8"))


def templates() -> list[Template]:
    """The roles that a worker can have."""
    data = _data()
    return [
        Template(role, data[role]["summary"], f"{data[role]['soul']}\n{data['everyone']}")
        for role in roles.ROLES
    ]


def soul_file(client: Client, handle: str) -> Path:
    return Path(client.path(), "workers", names.handle(handle), "SOUL.md")


def notes_file(client: Client, handle: str) -> Path:
    return soul_file(client, handle).with_name("NOTES.md")


def soul(client: Client, handle: str) -> str:
    """Read as much of a worker's SOUL.md as goes into a prompt."""
    return provide(client, handle)[:SOUL]


def provide(client: Client, handle: str) -> str:
    """Read a worker's SOUL.md, and make it from the role's template if it is missing."""
    roles = {worker.handle: worker.role for worker in client.call(workers.workers)}
    if not (role := roles.get(names.handle(handle))):
        raise Refusal("no_such_worker", f"No worker is called {handle}.", Step("workers"))
    return _provide(soul_file(client, handle), role)


def place(client: Client, worker: Worker) -> str:
    """Where to edit its SOUL.md. On the record's machine, the file is then there."""
    if client.remote or not client.has_files:
        return f"workers/{worker.handle}/SOUL.md in the square's folder, on the hub's machine"
    file = soul_file(client, worker.handle)
    with suppress(Refusal):  # a sandbox may let the caller look and not write
        _provide(file, worker.role)
    return str(file)


def notes(client: Client, handle: str) -> str:
    """The latest of its notes, from the start of a line. The file keeps them all."""
    text = _read(file) if (file := notes_file(client, handle)).exists() else ""
    if len(text) > NOTES:
        text = text[-NOTES:].partition("\n")[2] or text[-NOTES:]
    return text.strip()


def add_note(client: Client, handle: str, text: str) -> None:
    """Add one item to its notes, unless they have it: a job may run twice."""
    file, item = notes_file(client, handle), f"- {' '.join(text.split())[:NOTE]}"
    kept = _read(file) if file.exists() else ""
    if text.strip() and item not in kept.splitlines():
        _write(file, "\n".join(filter(None, [kept.rstrip("\n"), item])) + "\n")


def template(role: str) -> Template:
    return templates()[roles.ROLES.index(roles.known(role))]


def _provide(file: Path, role: str) -> str:
    """Read or make a SOUL.md. It is replaced only if it is another or an earlier bare template."""
    text = template(role).soul
    if os.path.lexists(file):
        bare = found = _read(file)
        for old, new in _data()["reworded"].items():
            bare = bare.replace(old, new)
        if found == text or bare not in (other.soul for other in templates()):
            return found
    _write(file, text)
    return text


def _write(file: Path, text: str) -> None:
    try:
        make_folder(str(file.parent))
        save(os.path.realpath(file), text.encode(errors="replace"))
    except OSError as fault:
        fact = f"{file} cannot be written ({fault.strerror})."
        raise Refusal("not_writable", fact, "Check the folder's permissions and space.") from None


def _read(file: Path) -> str:
    """Read a text file, in whichever encoding and line ends an editor has saved it."""
    try:
        content = file.read_bytes()
    except OSError as fault:
        fact = f"{file} cannot be read ({fault.strerror})."
        raise Refusal("unreadable", fact, "Repair it, or delete it to get a new one.") from None
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        fact = f"{file} is not UTF-8 text."
        raise Refusal("not_text", fact, "Save it as UTF-8, then try again.") from None
    return text.replace("\r\n", "\n").replace("\0", "")
