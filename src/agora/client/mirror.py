"""Writing the record as Markdown: repairing the square's own copy, and exporting threads."""

import os

from agora.client import copies
from agora.client.base import Client, Path
from agora.client.mirrored_files import Folder
from agora.client.pages import as_block, write_files
from agora.record import markdown
from agora.refusal import Refusal
from agora.square.messaging.messages import Message
from agora.square.messaging.messages import text as words_of
from agora.square.talk.feed import feed
from agora.square.talk.ledger import ledger_heads
from agora.square.talk.thread_management import Thread, threads
from agora.views.transcript import heading

MARK = "<!-- Written by `agora mirror`, which replaces this file. -->\n"


def mirror(client: Client, out: Path | None = None) -> list[str]:
    """Write each thread that you can read to `out`, with its files; else repair the square's copy.

    Returns the files that were written or removed.
    """
    if out is not None:
        return _write_pages(client, client.workspace.path(out))
    return copies.repair(client)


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
