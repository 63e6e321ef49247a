"""Full-text search."""

from agora.record import index
from agora.refusal import Refusal, Step, did_you_mean
from agora.square import limits, names
from agora.square.call import SQUARE, Call, for_guests, reads
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Page
from agora.square.seats.identity import existing
from agora.square.talk.reading import latest
from agora.text import quoted

TYPES = (*messages.TYPES, "proof", "system")


@reads
@for_guests
def search(
    call: Call,
    words: str,
    *,
    thread: str | None = None,
    limit: int = 20,
    before: str | None = None,
    since: float | None = None,
    author: str | None = None,
    type: str | None = None,
) -> Page:
    """Find the latest messages with all the words, of those you may read. It marks nothing.

    `since` leaves out what is older than so many seconds. `author` and `type` keep only one seat's
    messages, and only those of one type.
    """
    limits.check_page(limit)
    limits.at_most(limits.SEARCH, len(words), "characters a search", "Use fewer words.")
    if not words.split():
        raise Refusal("empty_text", "There is nothing to search for.", Step("search", words="..."))
    condition, terms = index.matching(call.db, list(dict.fromkeys(words.split())))
    where = f"WHERE {condition} AND m.thread NOT IN {threads.HIDDEN}"
    values: list[object] = [*terms, *threads.reader(call)]
    if thread:
        where += " AND m.thread = ?"
        values.append(threads.for_reading(call, thread))
    if since is not None:
        condition, bounds = messages.recent(call, since)
        where += f" AND {condition}"
        values += bounds
    if author:
        where += " AND m.author = ?"
        values.append(_known_author(call, author))
    if type:
        where += " AND m.type = ?"
        values.append(_known_type(type))
    return latest(call, where, values, limit, before)


def _known_author(call: Call, typed: str) -> str:
    if typed == SQUARE or names.of_a_run(typed):  # these write, but are not on the roster
        return typed
    return existing(call, names.handle(typed))


def _known_type(typed: str) -> str:
    if (type := typed.strip().lower()) not in TYPES:
        fact = f"{quoted(typed)} is not a type of message.{did_you_mean(type, TYPES)}"
        raise Refusal("bad_type", fact, f"Use one of {', '.join(TYPES)}.")
    return type
