"""The square's own Markdown copy: finding the files that are wrong, and writing them again.

Finding takes no lock. Writing does, a batch at a time, so that it cannot undo a retraction.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from agora.client.base import Client
from agora.client.pages import existing_bytes
from agora.record import markdown, packed
from agora.square.messaging.messages import Message
from agora.square.talk import audit
from agora.system.files import save

BATCH = 200  # messages


def batches(seqs: range) -> Iterator[range]:
    return (seqs[start : start + BATCH] for start in range(0, len(seqs), BATCH))


class Copy:
    """One thread's files and its packed page."""

    def __init__(self, client: Client, thread: str) -> None:
        self.client, self.thread, self.square = client, thread, client.path()
        self.folder = os.path.join(self.square, markdown.FOLDER, thread)
        self.page = packed.path(self.square, thread)

    @cached_property
    def content(self) -> bytes:
        return existing_bytes(self.page)

    @cached_property
    def entries(self) -> list[bytes]:
        return packed.entries(self.content)

    def said(self, seqs: range) -> list[Message]:
        return self.client.look(audit.said, self.thread, seqs)

    def file(self, seq: int) -> str:
        return markdown.path(self.square, self.thread, seq)

    def files(self) -> dict[int, str]:
        """List the messages' own files, by number."""
        names = (name for name in _names(self.folder) if re.fullmatch(r"[0-9]{6,}\.md", name))
        return {int(name[:-3]): os.path.join(self.folder, name) for name in names}

    def wrong(self, seqs: range) -> dict[str, str]:
        """Find the wrong files of these messages, with their right text. A page's is empty."""
        found = {}
        for message in self.said(seqs):
            fields, file = message._asdict(), self.file(message.seq)
            on_page = message.seq <= len(self.entries)
            if on_page and self.entries[message.seq - 1] != packed.entry(fields):
                found[self.page] = ""
            if on_page and not os.path.lexists(file):
                continue
            if existing_bytes(file) != (text := markdown.render(fields)).encode():
                found[file] = text
        return found

    def strays(self) -> list[str]:
        """List what the record does not account for, and drafts that a killed writer left."""
        files, names = self.files(), _names(self.folder)
        fits = self.content == packed.page(self.thread, self.entries) and self.entries
        length = self.client.look(audit.length, self.thread)  # last, since it may only grow
        found = [file for seq, file in files.items() if seq > length]
        found += [os.path.join(self.folder, name) for name in names if name.endswith(".draft")]
        if os.path.lexists(self.page) and not (fits and len(self.entries) <= length):
            found.append(self.page)
        return found

    def faults(self, stretches: Iterable[range]) -> set[str]:
        """Find the wrong and stray files, without mistaking what a writer is in the midst of."""
        suspect = [seqs for seqs in stretches if self.wrong(seqs)]
        if not (suspect or self.strays()):
            return set()
        with self.client.database() as record, record.locked():
            again = Copy(self.client, self.thread)  # every writer so far has finished
        return {*again.strays(), *(file for seqs in suspect for file in again.wrong(seqs))}

    def repair(self, length: int) -> list[str]:
        """Put the files right, and list those that were written or removed."""
        if not (faults := self.faults(batches(range(1, length + 1)))):
            return []
        repaired = []
        if self.page in faults:
            self.pack(min(len(self.entries), length))
            repaired.append(self.page)
        now = Copy(self.client, self.thread)
        with self.client.database() as record:
            for seqs in filter(now.wrong, batches(range(1, length + 1))):
                with record.locked():
                    for file, text in now.wrong(seqs).items():
                        if file != self.page:
                            save(file, text)
                            repaired.append(file)
            with record.locked():
                for file in Copy(self.client, self.thread).strays():
                    os.remove(file)
                    repaired.append(file)
        return repaired

    def pack(self, count: int) -> None:
        """Write the page anew from the record, with so many messages. For none, remove it."""
        while True:
            length = self.client.look(audit.length, self.thread)
            seqs = range(1, min(count, length) + 1)
            entries = [packed.entry(m._asdict()) for some in batches(seqs) for m in self.said(some)]
            with self.client.database() as record, record.locked():
                if self.client.look(audit.last_retraction, self.thread, length):
                    continue
                if entries:
                    save(self.page, packed.page(self.thread, entries))
                else:
                    with suppress(FileNotFoundError):
                        os.remove(self.page)
                return


def unknown(square: str, threads: Iterable[str]) -> list[str]:
    """List the names that have files or a page, and are not among these threads."""
    pages = _names(os.path.join(square, packed.FOLDER))
    found = {name.removesuffix(".md") for name in pages if name.endswith(".md")}
    return sorted({*found, *_names(os.path.join(square, markdown.FOLDER))} - set(threads))


def repair(client: Client) -> list[str]:
    """Make the whole copy match the record, and list the files that were written or removed."""
    lengths = {chain.thread: chain.length for chain in client.look(audit.chains) if chain.public}
    lengths |= dict.fromkeys(unknown(client.path(), lengths), 0)
    with client.database():  # which explains a fault of the disk
        files = [f for name, length in lengths.items() for f in Copy(client, name).repair(length)]
        return files + drop_drafts(client)


def drop_drafts(client: Client) -> list[str]:
    """Remove the pages whose writer was killed."""
    with client.database() as record, record.locked():
        for draft in (found := packed.drafts(client.path())):
            os.remove(draft)
    return found


def _names(folder: str) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError):
        return os.listdir(folder)
    return []
