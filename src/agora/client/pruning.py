"""`agora prune`: packing old Markdown copies into a page a thread, and dropping old logs."""

import os
from collections.abc import Iterator
from contextlib import suppress
from glob import escape, glob
from typing import NamedTuple

from agora import durations
from agora.client.base import Client
from agora.client.copies import Copy, batches, drop_drafts
from agora.client.pages import existing_bytes
from agora.client.verifying import Progress
from agora.record import logs, markdown
from agora.square.sessions.joining import roster
from agora.square.talk import audit
from agora.square.talk.audit import Chain
from agora.square.teams.projects import ACTIVE, projects


class Pruned(NamedTuple):
    """`files` were packed into the pages of so many `threads`, and `logs` were deleted.

    `broken` are the threads that were left alone, because their chains do not verify.
    """

    files: int
    threads: int
    logs: int
    broken: list[str]


def prune(client: Client, before: float | str) -> Pruned:
    """Pack the Markdown copies that are older than `before` seconds, and delete logs as old.

    The record is not touched. Only the admin can.
    """
    return prune_showing(client, before, lambda _: None)


def prune_showing(client: Client, before: float | str, progress: Progress) -> Pruned:
    client.require_admin()
    time = client.clock() - durations.seconds(before)
    counts, broken = [], []
    with client.database():  # which explains a fault of the disk
        drop_drafts(client)
        chains = [chain for chain in client.look(audit.chains) if chain.public]
        for number, chain in enumerate(chains, 1):
            progress(f"Packing thread {number:,} of {len(chains):,}")
            if (count := _pack(Copy(client, chain.thread), chain, time)) is None:
                broken.append(chain.thread)
            elif count:
                counts.append(count)
        old = [log for log in _logs(client) if os.path.getmtime(log) < time]
        for log in old:
            os.remove(log)
    return Pruned(sum(counts), len(counts), len(old), broken)


def _pack(copy: Copy, chain: Chain, time: float) -> int | None:
    """Count the files that were packed, or give None if the record cannot be trusted for them.

    The page is in place before a file goes, so at no moment does a message lack a copy.
    """
    client, thread = copy.client, copy.thread
    if not (files := copy.files()):
        return 0
    if (count := client.look(audit.older, thread, time)) < min(files):
        return 0
    count = min(max(count, len(copy.entries)), chain.length)
    stretches = [*batches(range(1, count + 1))]
    if not chain.ends_right or not all(
        client.look(audit.verifies, thread, seqs) for seqs in stretches
    ):
        return None
    copy.pack(count)
    removed = 0
    for message in (message for seqs in stretches for message in copy.said(seqs)):
        file, text = copy.file(message.seq), markdown.render(message._asdict())
        if existing_bytes(file) == text.encode():  # else the record could not write it again
            with suppress(FileNotFoundError):
                os.remove(file)
                removed += 1
    with client.database() as record, record.locked(), suppress(OSError):
        os.rmdir(copy.folder)  # if it is empty, and not under a writer's hands
    return removed


def _logs(client: Client) -> Iterator[str]:
    """Yield the logs of debates, of ended projects and of seats that have left."""
    square = escape(client.path())
    here = {logs.notify_file(client.path(), s.handle) for s in client.call(roster, recent=True)}
    patterns = [logs.notify_file(square, "*"), f"{logs.notify_file(square, '*')}.1"]
    patterns.append(os.path.join(square, "runs", "*.log"))
    for project in client.call(projects):
        if project.state != ACTIVE:
            home = os.path.join(square, "projects", escape(project.name))
            patterns += [os.path.join(home, "runs", "*.log"), os.path.join(home, "supervisor.log*")]
    return (log for pattern in patterns for log in glob(pattern) if log not in here)
