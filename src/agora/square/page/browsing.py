"""Reading threads a window at a time.

The cost does not grow with the history, and nothing is marked as seen.
"""

from typing import NamedTuple

from agora.square import limits
from agora.square.call import Call, internal, reads
from agora.square.deciding import decisions, votes
from agora.square.deciding.decisions import Decision
from agora.square.deciding.obligations import Obligation, open_obligations
from agora.square.deciding.votes import Vote
from agora.square.messaging import messages, seen, threads
from agora.square.messaging.messages import Message
from agora.square.talk import thread_management
from agora.square.talk.thread_management import Thread

MAX_WINDOW = 300  # messages a window


class Window(NamedTuple):
    """A range of a thread's messages, with the open asks, decisions and votes among them."""

    thread: Thread
    messages: list[Message]
    unseen: set[str]
    debts: list[Obligation]
    decisions: dict[str, Decision]
    votes: dict[str, Vote]


class ThreadPreview(NamedTuple):
    """A thread with its first and its latest message, in `ends`."""

    thread: Thread
    ends: list[Message]


@reads
@internal
def thread_previews(call: Call, limit: int, *, archived: bool = False) -> list[ThreadPreview]:
    """List the same threads as `latest_threads`, each with its first and its latest message."""
    ends = "WHERE thread = ? AND seq IN (1, ?) ORDER BY seq"
    return [
        ThreadPreview(thread, messages.select(call, ends, thread.name, thread.messages))
        for thread in latest_threads(call, limit, archived=archived)
    ]


@reads
@internal
def latest_threads(call: Call, limit: int, *, archived: bool = False) -> list[Thread]:
    """List the most recently active threads: the open ones, or else the `archived` ones."""
    limits.check_page(limit)
    found = threads.latest(call, limit, f"archived = {archived:d}")
    return [thread_management.describe(call, name) for name in found]


@reads
@internal
def window(call: Call, thread: str, first: int | None = None, last: int | None = None) -> Window:
    """Get a thread's messages from `first` to `last`. The default is its last page."""
    found = thread_management.describe(call, name := threads.for_reading(call, thread))
    last = found.messages if last is None else max(1, min(last, found.messages))
    first = last - limits.SHOWN + 1 if first is None else min(first, last)
    span = ("thread = ? AND seq BETWEEN ? AND ?", name, max(first, last - MAX_WINDOW + 1), last)
    shown = messages.select(call, f"WHERE {span[0]} ORDER BY seq", *span[1:])
    return Window(
        found,
        shown,
        unseen={m.id for m in shown if not seen.has_seen(call, call.seat, name, m.seq)},
        debts=open_obligations(call, *span),
        decisions={decision.id: decision for decision in decisions.select(call, *span)},
        votes={vote.id: vote for vote in votes.votes(call, name)},
    )


@reads
@internal
def term_of_run(call: Call, thread: str) -> int:
    """Count how often a process has taken the lead of a run."""
    sql = "SELECT term FROM runs WHERE thread = ?"
    return int(call.db.value(sql, threads.for_reading(call, thread)) or 0)


@reads
@internal
def posted_turns(call: Call, thread: str) -> list[Message]:
    """List a run's first message and its posted turns, leaving out the sealed ones.

    The list is empty if the thread is not a run's.
    """
    name = threads.for_reading(call, thread)
    if not call.db.row("SELECT 1 FROM runs WHERE thread = ?", name):
        return []
    sql = "SELECT seq FROM run_turns WHERE thread = ? AND seq IS NOT NULL ORDER BY seq"
    return [messages.at(call, name, seq) for seq in (1, *call.db.column(sql, name))]
