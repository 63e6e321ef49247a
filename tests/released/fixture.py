"""What the story leaves behind, kept for every later version to open. `make fixture` runs this.

machine.tar.xz    the homes, the repositories, the forum and a backup
reads.json.xz     calls of the public client, and what each gave on the square and its backup
manifest.json     the clock of those reads, where the story ran, and the schema's hashes
"""

import json
import lzma
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from zlib import crc32

import agora
from agora.record import migrations
from agora.square.wire import plain

from released import playing
from support import PROJECT, Machine

HERE = Path(__file__).parent
KEPT = ("home", "shop", "ada", "bo", "laptop", "forum", "debates", "backup.db", "ledger.json")
# What `.remembered` has its files' names from, beside sessions' ids.
PLACES = ("shop/.git", "laptop/shop", "laptop/shop/.git")


def fixtures():
    return sorted(file.parent for file in HERE.glob("*/manifest.json"))


def scripts():
    return [
        f"{name} {sha256(migrations.script(number).encode()).hexdigest()}"
        for number, name in enumerate(migrations.SCRIPTS)
    ]


def empty_tables(root):
    """Those that have rows neither in the story's square nor in its backup."""
    (square,) = root.glob("home/.agora/*/record.db")
    return sorted(_empty(square) & _empty(root / "backup.db"))


def _empty(file):
    with closing(sqlite3.connect(file)) as db:
        sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'search*'"
        tables = [name for (name,) in db.execute(sql)]
        return {name for name in tables if not db.execute(f"SELECT 1 FROM {name}").fetchone()}


def leaks(content):
    """What names this machine."""
    own = (PROJECT, sys.prefix, sys.base_prefix, Path.home(), os.uname().nodename)
    words = {*map(str, own), "/work", "/root", "/tmp/wt"} - {"/", "/usr", "/usr/local"}
    found = (word for word in words if re.search(rf"(?<!\w){re.escape(word)}\b".encode(), content))
    return sorted(found)


class Copy:
    """A fixture, unpacked over a test's machine, with the clock at that of its reads."""

    def __init__(self, fixture, machine):
        self.fixture, self.machine, self.root = fixture, machine, machine.root
        self.manifest = json.loads((fixture / "manifest.json").read_text())
        machine.clock.now = self.manifest["clock"]
        shutil.rmtree(machine.repo)
        subprocess.run(["tar", "-xf", fixture / "machine.tar.xz", "-C", self.root], check=True)
        self._move(self.manifest["root"], str(self.root))

    def _move(self, old, new):
        """Rename what is named after a path, as if the story had run here.

        The formulas are the release's, written out on purpose: were today's others, a user's square
        and keys would no longer be found.
        """
        (self.square,) = self.root.glob("home/.agora/shop-*")
        name = f"shop-{crc32(f'{new}/shop/.git'.encode()):08x}"
        self.square = self.square.rename(self.square.with_name(name))
        renamed = {
            sha256(f"{old}/{place}".encode()).hexdigest(): sha256(f"{new}/{place}".encode())
            for place in PLACES
        }
        pointers = ("*/.agora/.remembered/*/*", "*/.git", "shop/.git/worktrees/*/gitdir")
        for file in [f for glob in pointers for f in self.root.glob(glob) if f.is_file()]:
            file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))
            if file.name in renamed:
                file.rename(file.with_name(renamed[file.name].hexdigest()))

    def seat(self, handle, **options):
        if handle == playing.PERSON:
            return self.machine.client(terminal=True, **options)
        folder = self.root / playing.FOLDERS.get(handle, "shop")
        return self.machine.client(cwd=folder, env={"AGORA_SESSION": handle}, **options)

    def restored(self):
        """The backup, in a square of its own."""
        self.seat("sam", square=(square := self.root / "restored")).restore(self.root / "backup.db")
        return square

    def read(self, calls, square=None):
        """What each call gives now, as JSON that does not depend on where the copy lies."""
        seats = {handle: self.seat(handle, square=square) for handle, *_ in calls}
        found = [getattr(seats[seat], name)(*args, **more) for seat, name, args, more in calls]
        text = json.dumps(plain(found)).replace(self.square.name, "SQUARE")
        return json.loads(text.replace(str(self.root), self.manifest["root"]))

    def reads(self):
        return json.loads(lzma.decompress((self.fixture / "reads.json.xz").read_bytes()))


def missing(old, new, path=""):
    """Where `new` does not give all that `old` did. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from (
                missing(value, new[key], f"{path}.{key}") if key in new else [f"{path}.{key}"]
            )
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from missing(*pair, f"{path}[{index}]")
    elif old != new:
        yield f"{path} was {old!r:.200}, and is {new!r:.200}"


def public_reads(copy):
    """(seat, method, arguments, keywords) for all that can be read. None starts git."""
    calls = []

    def read(seat, name, *args, **more):
        calls.append((seat, name, args, more))
        return getattr(copy.seat(seat), name)(*args, **more)

    for name in ("roster", "who", "status", "claims", "blocks", "delegations", "keys", "settings"):
        read("sam", name)
    for name in ("votes", "workers", "teams", "read_rules", "get_charter", "digest"):
        read("sam", name)
    read("sam", "decisions", all=True)
    read("sam", "search", "redis")
    for seat in ("ada", "bo", "cy"):
        read(seat, "owed")
        read(seat, "inbox", unread=True, mark=False)
        read(seat, "read", "design", unread=True, mark=False)
    read("ada", "read_charter", thread="design")
    for thread in read("ada", "threads", archived=True):
        page = read("ada", "read", thread.name, limit=200, mark=False)
        read("ada", "ledger", thread.name)
        for message in page.messages:
            if message.data.get("event") == "vote_opened":
                read("ada", "show_vote", message.id)
    for name in ("proposals", "values", "phase"):
        read("ada", name, "design")
    for file in read("ada", "files", "design"):
        for version in range(1, file.version + 1):
            read("ada", "get_file", "design", file.name, version=version)
    for task in read("sam", "tasks", closed=True).tasks:
        read("sam", "show_task", task.number)
    for project in read("sam", "projects"):
        read("sam", "project_status", project.name)
    for motion in read("sam", "motions", all=True):
        read("sam", "motion_result", motion.thread)
    for landing in read("sam", "landings").landings:
        read("sam", "show_landing", landing.id)
        read("sam", "resolved_hunks", landing.id)
    read("sam", "destinations")
    return calls


def pack(root, archive):
    """Gives the names of this machine that it holds."""
    found = set()

    def neutral(entry):
        # Objects are compressed, so a short name turns up in them by chance. git shows them below.
        if entry.isfile() and not re.search(r"/objects/|\.snapshot$", entry.name):
            content = (root / entry.name).read_bytes()
            found.update(f"{word} in {entry.name}" for word in leaks(content))
        found.update(f"{word} in {entry.name}" for word in leaks(entry.linkname.encode()))
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return None if entry.name.endswith(".sample") or entry.isfifo() else entry

    with tarfile.open(archive, "w:xz") as tar:
        for name in KEPT:
            tar.add(root / name, name, filter=neutral)
    objects = ["git", "-C", root / "shop", "cat-file", "--batch", "--batch-all-objects"]
    return sorted(found) + leaks(subprocess.check_output(objects))


def build(fixture):
    # Not TMPDIR, which may name the user.
    with tempfile.TemporaryDirectory(prefix="agora-", dir="/tmp") as folder:
        root = Path(folder).resolve()
        playing.play(root)
        if empty := empty_tables(root):
            sys.exit(f"No rows in {', '.join(empty)}. Add what fills them to story.txt.")
        if found := pack(root, fixture / "machine.tar.xz"):
            sys.exit("\n".join(["It would name this machine:", *found]))
        manifest = {"clock": round(time.time()) + 60, "root": str(root), "scripts": scripts()}
    (fixture / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")
    calls = on_a_copy(fixture, public_reads)
    reads = {
        "calls": calls,
        "square": on_a_copy(fixture, lambda copy: copy.read(calls)),
        "backup": on_a_copy(fixture, lambda copy: copy.read(calls, copy.restored())),
    }
    if found := leaks(content := json.dumps(reads).encode()):
        sys.exit(f"Its reads would name this machine: {', '.join(found)}")
    (fixture / "reads.json.xz").write_bytes(lzma.compress(content))


def on_a_copy(fixture, work):
    with tempfile.TemporaryDirectory() as folder, closing(Machine(Path(folder))) as machine:
        return work(Copy(fixture, machine))


def write(fixture, *, afresh):
    if fixture.exists() and not afresh:
        sys.exit(
            f"{fixture.name} has its fixture. Raise the version, or if that one was never released:"
            " make fixture ARGS=--afresh"
        )
    with tempfile.TemporaryDirectory() as folder:
        build(draft := Path(folder))
        fixture.mkdir(exist_ok=True)
        for file in draft.iterdir():
            shutil.copy(file, fixture)
    print(f"Wrote {fixture.relative_to(PROJECT)}.")


if __name__ == "__main__":
    write(HERE / agora.__version__, afresh="--afresh" in sys.argv)
