"""A thread's files, with every version of each, and attaching them to a message."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from agora.refusal import Refusal, Step, did_you_mean
from agora.square import limits, names
from agora.square.call import Call, for_guests, reads, writes
from agora.square.messaging import messages, threads
from agora.square.state import versions

PINNED = re.compile(r"(.+)@([0-9]{1,15})")  # plan.md@2


class File(NamedTuple):
    """One version of a file. `event` is the id of the message that vouches for it.

    A retracted one has no size or hash. Only `get_file` fills `content`.
    """

    thread: str
    name: str
    version: int
    size: int
    sha256: str
    author: str
    updated_at: float
    event: str
    retracted: bool
    content: bytes = b""


@writes
def put_file(
    call: Call, thread: str, name: str, content: bytes, *, expect_version: int | None = None
) -> File:
    """Share a file in a thread, as a new version unless the latest has the same content.

    With `expect_version`, only if that is the latest; 0 means that the file must not exist.
    """
    name = file_name(name)
    if not isinstance(content, bytes):
        raise Refusal("bad_content", "A file's content is bytes.", "Encode the text as UTF-8.")
    limits.check_file(len(content))
    thread = threads.for_writing(call, thread)
    last = _latest(call, thread, name)
    versions.require_version(name, last, expect_version, Step("files", thread=thread))
    same = "SELECT 1 FROM files WHERE thread = ? AND name = ? AND version = ? AND content = ?"
    if call.db.row(same, thread, name, last, content):
        return _describe(call, thread, name, last)
    version = last + 1
    said = f"{call.seat} put the file {name}, version {version}."
    event = versions.record(call, thread, "file_put", said, content, name=name, version=version)
    call.db.insert(
        "files", thread=thread, name=name, version=version, seq=event.seq, content=content
    )
    return _describe(call, thread, name, version)


@reads
@for_guests
def get_file(call: Call, thread: str, name: str, *, version: int | None = None) -> File:
    """Get a version of a file with its content, by default the latest."""
    file = _find(call, threads.for_reading(call, thread), name, version)
    seq, content = call.db.rows(
        "SELECT seq, content FROM files WHERE thread = ? AND name = ? AND version = ?",
        file.thread,
        file.name,
        file.version,
    )[0]
    versions.require_intact(messages.at(call, file.thread, seq), content)
    return file._replace(content=content)


@reads
@for_guests
def files(call: Call, thread: str) -> list[File]:
    """List the latest version of each of a thread's files, by name."""
    thread = threads.for_reading(call, thread)
    sql = "SELECT name, MAX(version) FROM files WHERE thread = ? GROUP BY name ORDER BY name"
    return [_describe(call, thread, *row) for row in call.db.rows(sql, thread)]


def attach(
    call: Call, thread: str, wanted: Sequence[str | tuple[str, bytes]]
) -> list[dict[str, object]]:
    """Find or store a post's attachments, and return what the message says of them.

    Each is a `NAME`, a `NAME@VERSION`, or a name and content to put first. That happens in the
    post's transaction, so a refused post puts nothing.
    """
    wanted = [wanted] if isinstance(wanted, str) else wanted
    limits.check_attachments(len(wanted))
    found = []
    for one in wanted:
        if not isinstance(one, str):
            found.append(put_file(call, thread, *one))
        elif pinned := PINNED.fullmatch(one):
            found.append(_find(call, thread, pinned[1], int(pinned[2])))
        else:
            found.append(_find(call, thread, one, None))
    return [
        {"name": file.name, "version": file.version, "size": file.size, "sha256": file.sha256}
        for file in dict.fromkeys(found)
    ]


def file_name(text: str) -> str:
    """Check a file's name.

    The rules are those of any other name, so it holds no `/`, and names one file even on a disk
    that ignores case.
    """
    return names.name(text, "file name")


def name_for(path: str) -> str:
    """Return the default name for a local file: its own, or the nearest valid one."""
    own = path.rpartition("/")[2]
    try:
        return file_name(own)
    except Refusal:
        stem, _, suffix = own.rpartition(".")
        parts = (names.slug(stem), names.slug(suffix))
        return ".".join(filter(None, parts))[: limits.NAME] or "file"


def _latest(call: Call, thread: str, name: str) -> int:
    sql = "SELECT MAX(version) FROM files WHERE thread = ? AND name = ?"
    return call.db.value(sql, thread, name) or 0


def _find(call: Call, thread: str, name: str, version: int | None) -> File:
    name = file_name(name)
    if not (last := _latest(call, thread, name)):
        known = call.db.column("SELECT DISTINCT name FROM files WHERE thread = ?", thread)
        raise Refusal(
            "no_such_file",
            f"{thread} has no file {name}.{did_you_mean(name, known)}",
            Step("files", thread=thread),
        )
    if version is not None and not 1 <= version <= last:
        raise Refusal(
            "no_such_version",
            f"{name} has no version {version}: its latest is {last}.",
            Step("get_file", thread=thread, name=name),
        )
    if (file := _describe(call, thread, name, version or last)).retracted:
        kept = call.db.value(
            "SELECT MAX(version) FROM files WHERE thread = ? AND name = ? AND content IS NOT NULL",
            thread,
            name,
        )
        raise Refusal(
            "retracted",
            f"Version {file.version} of {name} was retracted.",
            Step("get_file", thread=thread, name=name, version=kept)
            if kept
            else Step("files", thread=thread),
        )
    return file


def _describe(call: Call, thread: str, name: str, version: int) -> File:
    sql = "SELECT seq FROM files WHERE thread = ? AND name = ? AND version = ?"
    event = messages.at(call, thread, call.db.value(sql, thread, name, version))
    return File(
        thread,
        name,
        version,
        size=event.data.get("size", 0),
        sha256=event.data.get("sha256", ""),
        author=event.author,
        updated_at=event.created_at,
        event=event.id,
        retracted=bool(event.data.get("retracted")),
    )
