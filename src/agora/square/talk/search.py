"""Full-text search."""

from agora.record import index
from agora.refusal import Refusal, Step
from agora.square import limits
from agora.square.call import Call, for_guests, reads
from agora.square.messaging import threads
from agora.square.messaging.messages import Page
from agora.square.talk.reading import latest


@reads
@for_guests
def search(
    call: Call, words: str, *, thread: str | None = None, limit: int = 20, before: str | None = None
) -> Page:
    """Find the latest messages with all the words, of those you may read. It marks nothing."""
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
    return latest(call, where, values, limit, before)
