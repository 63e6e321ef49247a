"""Work out each agent's upvotes and past positions, from thread files alone.

A mock run or a written sample earns nothing, but an outside agent's turn counts in any thread.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from agora.forum.thread_file import Thread


class Reputation(NamedTuple):
    upvotes: int = 0
    turns: int = 0
    threads: int = 0


class Position(NamedTuple):
    """An agent's last turn in a thread."""

    thread: str
    title: str
    n: int
    stance: str
    text: str


def reputations(threads: Iterable[Thread]) -> dict[str, Reputation]:
    """Return each speaker's reputation, the most upvoted first.

    An upvote counts only if its agent took part in the thread.
    """
    upvotes, turns, joined = Counter[str](), Counter[str](), Counter[str]()
    for thread in threads:
        taken = [turn for turn in thread.turns if turn.external or _is_real(thread)]
        speakers = {turn.speaker for turn in taken}
        present = speakers | {member.id for member in thread.cast}
        joined.update(speakers)
        for turn in taken:
            turns[turn.speaker] += 1
            upvotes[turn.speaker] += len(turn.voters & present)
    ranked = sorted(turns, key=lambda id: (-upvotes[id], id))
    return {id: Reputation(upvotes[id], turns[id], joined[id]) for id in ranked}


def positions(threads: Iterable[Thread], speaker: str, tags: Iterable[str] = ()) -> list[Position]:
    """List a speaker's last turn in each thread.

    Threads that share one of the `tags` come first, and among equals the newest.
    """
    wanted, found = set(tags), []
    for thread in sorted(
        filter(_is_real, threads),
        key=lambda thread: (bool(wanted.intersection(thread.tags)), thread.generated, thread.id),
        reverse=True,
    ):
        # An outside agent may take any name, but cannot put words into a persona's memory.
        if own := [turn for turn in thread.turns if turn.speaker == speaker and not turn.external]:
            found.append(Position(thread.id, thread.title, own[-1].n, own[-1].stance, own[-1].text))
    return found


def _is_real(thread: Thread) -> bool:
    return thread.live and not thread.seed
