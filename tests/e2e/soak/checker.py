"""Holds the ledgers to what the seats were told. It uses none of Agora's code."""

from collections import Counter
from itertools import combinations
from typing import NamedTuple

# The paths that are claimed, and the files that each of them covers.
FILES = {
    "src/a.py": {"a"},
    "src/b.py": {"b"},
    "src/c.md": {"c"},
    "src/*.py": {"a", "b"},
    "src/": {"a", "b", "c"},
    "docs/d.md": {"d"},
    "**/*.md": {"c", "d"},
    "e.txt": {"e"},
}
WORDS = {"post": "body", "claim": "reason", "open_vote": "question"}  # unique to each deed


class Ack(NamedTuple):
    """A call that is not `done` was refused or cut off, and may have happened or not."""

    seat: str
    way: str
    operation: str
    given: dict
    began: float
    ended: float
    done: bool
    id: str
    text: str


def faults(acks, turns):
    """Each fault's kind and its facts. `turns` are those of every thread's ledger."""
    done = [ack for ack in acks if ack.done]
    return [
        *_stored_once(done, turns),
        *_in_order(done),
        *_held_by_one(acks),
        *_published_once(done, turns),
    ]


def _stored_once(done, turns):
    found = {}
    for turn in turns:
        for word in turn["body"].split():
            if word.startswith("words-"):
                found.setdefault(word, []).append(turn)
    yield from (("doubled", words) for words, holders in found.items() if len(holders) > 1)
    for ack in done:
        if words := ack.given.get(WORDS.get(ack.operation)):
            its = [turn for turn in found.get(words, ()) if ack.id in ("", turn["id"])]
            if not any(turn["sender"] == ack.seat for turn in its):
                yield "lost", ack


def _in_order(done):
    """Of two calls in one thread, the one that ended before the other began comes first."""
    for thread in {ack.id.partition("#")[0] for ack in done if ack.id}:
        acks = [ack for ack in done if ack.id.startswith(f"{thread}#")]
        latest = None
        for ack in sorted(acks, key=lambda ack: int(ack.id.partition("#")[2])):
            if latest and ack.ended < latest.began:
                yield "reordered", latest, ack
            latest = max(latest or ack, ack, key=lambda ack: ack.began)


def _held_by_one(acks):
    """A seat surely holds a path from the answer to its claim until it first asks for release."""
    holds, held = [], {}
    for ack in sorted(acks, key=lambda ack: ack.began):
        if ack.operation == "claim" and ack.done:
            held[ack.seat] = ack
        elif ack.operation == "release" and (claim := held.pop(ack.seat, None)):
            holds.append((claim.ended, ack.began, FILES[claim.given["paths"][0]], claim))
    for (since, until, files, one), (start, end, others, two) in combinations(holds, 2):
        if since < end and start < until and files & others:
            yield "held twice", one, two


def _published_once(done, turns):
    results = [turn["data"] for turn in turns if turn["data"].get("event") == "vote_result"]
    published = Counter(result["vote"] for result in results)
    for turn in turns:
        if "options" in turn["data"] and published[turn["id"]] != 1:
            yield "not published once", turn["id"], published[turn["id"]]
    cast = [(ballot["id"], ballot["text"]) for result in results for ballot in result["ballots"]]
    for ack in done:
        if ack.operation == "cast_vote" and (ack.id, ack.given["choice"]) not in cast:
            yield "lost", ack
