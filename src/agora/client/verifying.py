"""Verifying the chains and the Markdown copy: all of them, or as much as takes a moment."""

import os
import random
from collections.abc import Callable
from typing import NamedTuple

from agora.client.base import Client
from agora.client.copies import Copy, batches, unknown
from agora.record import packed
from agora.square.talk import audit
from agora.square.talk.audit import Chain

NEWEST = 1000  # messages
SAMPLE = 1000  # older ones
STRETCH = 25  # of those, in a row
Progress = Callable[[str], object]


class Findings(NamedTuple):
    """`verified` counts messages, of the `total`. `broken` are threads, and `wrong` are files."""

    verified: int
    total: int
    broken: list[str]
    wrong: set[str]


def verify(client: Client, *, full: bool, progress: Progress) -> Findings:
    """Check every chain's head, and the messages and files of all of them or of a part.

    Each batch is a short read of its own, so no writer waits, and neither does a retraction.
    """
    chains = client.look(audit.chains)
    total = sum(chain.length for chain in chains)
    if full or total <= NEWEST + SAMPLE:
        plan = {chain.thread: [*batches(range(1, chain.length + 1))] for chain in chains}
    else:
        plan = _part(chains, client.look(audit.newest, NEWEST))
    broken = [chain.thread for chain in chains if not chain.ends_right]
    public = {chain.thread for chain in chains if chain.public}
    wrong: set[str] = set(packed.drafts(client.path()))
    verified, planned = 0, sum(len(seqs) for stretches in plan.values() for seqs in stretches)
    for thread, stretches in plan.items():
        for seqs in stretches:
            progress(f"Verifying message {verified + 1:,} of {planned:,}")
            verified += len(seqs)
            if thread not in broken and not client.look(audit.verifies, thread, seqs):
                broken.append(thread)
        if thread in public and not broken:
            wrong |= Copy(client, thread).faults(stretches)
    for name in unknown(client.path(), public):
        wrong |= Copy(client, name).faults([])
    if drafts := [file for file in wrong if file.endswith(".draft")]:
        with client.database() as record, record.locked():  # then only a killed writer's is left
            wrong -= {draft for draft in drafts if not os.path.lexists(draft)}
    return Findings(verified, total, sorted(broken), wrong)


def _part(chains: list[Chain], newest: dict[str, int]) -> dict[str, list[range]]:
    """Choose the newest messages, and stretches of the older ones that differ from run to run."""
    plan: dict[str, list[range]] = {}
    older: list[tuple[str, range]] = []
    for thread, _, length, _ in chains:
        first = min(newest.get(thread, length + 1), length + 1)
        if first <= length:
            plan[thread] = [*batches(range(first, length + 1))]
        older += [(thread, range(at, min(at + STRETCH, first))) for at in range(1, first, STRETCH)]
    room = SAMPLE
    for thread, seqs in random.sample(older, min(len(older), SAMPLE)):
        if room > 0:
            plan.setdefault(thread, []).append(seqs)
            room -= len(seqs)
    return plan
