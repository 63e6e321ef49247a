"""A square with a long history, chained and indexed by the real code in large transactions."""

import random
from functools import cache
from itertools import accumulate
from pathlib import Path
from unittest.mock import patch

from agora.square.call import Call, writes
from agora.square.messaging import messages, seen, threads
from benchmarks.bench import Bench

SEATS = ("ada", "bo")
THREADS = ("design", "build", "review", "release")
BATCH = 10_000
# A few words are common and most are rare, as in prose, so that the search index is lifelike.
WORDS = [f"w{rank}" for rank in range(1, 20_001)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def history(bench: Bench, count: int) -> Path:
    """A repository with `count` messages, all read: asks from ada, and bo's answer to each."""
    repo = bench.repository(*SEATS)
    with bench.client(repo, "ada") as ada, bench.client(repo, "bo") as bo:
        # Marking each message as seen takes longer than writing it, so it is done once, below.
        with patch.object(seen, "mark", lambda *_: None):
            for start in range(0, count // 2, BATCH):
                ada.call(_converse, range(start, min(count // 2, start + BATCH)))
        for seat in (ada, bo):
            seat.call(_catch_up)
            assert not seat.inbox(unread=True).messages
            assert seat.owed() == ([], [])
        assert sum(t.messages for t in bo.threads() if t.name in THREADS) == count
    return repo


@cache
def long_history(bench: Bench) -> tuple[Path, int]:
    """The repository and its count. It takes minutes to write, so the subjects share it."""
    count = 20_000 if bench.quick else 1_000_000
    return history(bench, count), count


@writes
def _converse(call: Call, numbers: range) -> None:
    chance = random.Random(numbers.start)

    def prose() -> str:
        return " ".join(chance.choices(WORDS, cum_weights=WEIGHTS, k=20))

    for thread in THREADS:
        for seat in SEATS:
            threads.add_member(call, threads.for_writing(call, thread), seat)
    for number in numbers:
        thread = THREADS[number % len(THREADS)]
        ask = messages.append(call, thread, "ask", prose(), to=["bo"])
        settled = {"answers": [0]}
        messages.append(
            call, thread, "reply", prose(), to=["ada"], reply_to=ask.id, data=settled, author="bo"
        )
        debt = {"debtor": "bo", "part": 0, "asker": "ada", "asked_at": call.now}
        call.db.insert("obligations", thread=thread, seq=ask.seq, state="answered", **debt)
    # The dispatcher writes a Markdown file for each. A post pays for the size of its own thread's
    # folder only, so the other threads do without.
    call.copies[:] = [message for message in call.copies if message["thread"] == THREADS[0]]


@writes
def _catch_up(call: Call) -> None:
    for thread in THREADS:
        seen.mark(call, thread, 1, seen.length(call, thread))
