"""Writing the record as Markdown: repairing the square's own copy, and exporting threads."""

import os
import re
from collections.abc import Generator, Iterator
from contextlib import closing
from glob import glob

from agora.client.base import Client, Path
from agora.client.mirrored_files import Folder
from agora.client.pages import as_block, existing_bytes, write_files
from agora.record import markdown
from agora.refusal import Refusal
from agora.square.messaging.messages import Message
from agora.square.messaging.messages import text as words_of
from agora.square.talk.feed import feed
from agora.square.talk.ledger import ledger_heads
from agora.square.talk.thread_management import Thread, threads
from agora.system.files import save
from agora.views.transcript import heading

MARK = "<!-- Written by `agora mirror`, which replaces this file. -->\n"


def mirror(client: Client, out: Path | None = None) -> list[str]:
    """Write each thread that you can read to `out`, with its files; else repair the square's copy.

    Returns the files that were written or removed.
    """
    if out is not None:
        return _write_pages(client, client.workspace.path(out))
    repaired = []
    with client.database(), closing(faults(client)) as found:
        for file, text in found:
            if text is None:
                os.remove(file)
            else:
                save(file, text)
            repaired.append(file)
    return repaired


def faults(client: Client) -> Generator[tuple[str, str | None], None, None]:
    """Yield each wrong file of the square's copy with its right text, or None to delete it.

    The writers' lock is held over each step, so that a repair cannot undo a retraction.
    """
    cursor, square = 0, client.path()
    while True:
        with client.database() as database, database.locked():
            public = {
                thread.name: thread.messages
                for thread in client.call(threads, archived=True)
                if thread.kind == "public"
            }
            messages, cursor = client.call(feed, cursor=cursor)
            for message in messages:
                file = markdown.path(square, message.thread, message.seq)
                text = markdown.render(message._asdict())
                if message.thread in public and existing_bytes(file) != text.encode():
                    yield file, text
            if not messages:
                yield from ((file, None) for file in _strays(square, public))
                return


def _strays(square: str, lengths: dict[str, int]) -> Iterator[str]:
    """Yield copies of messages that the record lacks, and drafts that a killed writer left."""
    folder = os.path.join(square, markdown.FOLDER)
    for found in glob("*/*", root_dir=folder, include_hidden=True):
        thread, name = os.path.split(found)
        copy = re.fullmatch(r"([0-9]{6,})\.md", name)
        if name.endswith(".draft") or (copy and int(copy[1]) > lengths.get(thread, 0)):
            yield os.path.join(folder, found)


def _write_pages(client: Client, folder: str) -> list[str]:
    listed = client.call(threads, archived=True)
    by_thread: dict[str, list[Message]] = {thread.name: [] for thread in listed}
    messages, cursor = client.call(feed, cursor=0)
    while messages:
        for message in messages:
            by_thread.setdefault(message.thread, []).append(message)
        messages, cursor = client.call(feed, cursor=cursor)
    chains = client.call(ledger_heads, {name: len(said) for name, said in by_thread.items()})
    pages = {
        os.path.join(folder, f"{t.name}.md"): _page(t, by_thread[t.name], chains[t.name].hash)
        for t in listed
    }
    try:
        shared = [Folder(client, folder, thread.name) for thread in listed]
        return [*write_files(pages, MARK), *(file for one in shared for file in one.write())]
    except OSError as fault:
        raise Refusal(
            "bad_file", f"Cannot write to {folder}: {fault.strerror}.", "Name another folder."
        ) from None


def _page(thread: Thread, messages: list[Message], head: str) -> str:
    parts = [
        f"{MARK}# {thread.name}",
        f"A {thread.kind} thread. Messages: {len(messages)}. Chain head: `{head}`",
    ]
    for message in messages:
        parts.append(f"## {heading(message)}, {markdown.timestamp(message.created_at)}")
        parts += [as_block(words)] if (words := words_of(message)) else []
    return "\n\n".join(parts) + "\n"
