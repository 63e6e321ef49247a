"""The tools that every agent has."""

import time

from anyio.from_thread import check_cancelled

from agora.api import Agora
from agora.mcp.tool import Effect, Given, tool
from agora.mcp.turn import Turn
from agora.refusal import Step
from agora.square import names
from agora.views import authority, claims, notices, people, presence, receipts, votes
from agora.views import radar as collisions

# Seconds. Codex gives up on a tool after 60, as do clients built on the TypeScript SDK.
WAIT, LONGEST_WAIT = 30, 50
GLANCE = 0.5  # how long a wait goes without looking whether it was cancelled


@tool(Agora.join, "handle take", Effect.ENSURES)
def whoami(turn: Turn, given: Given) -> str:
    """With no `handle` you keep the seat that you have. Shows it, the others and the rules."""
    me = turn.client.join(**given)
    return f"{people.identity(me, turn.now)}\n{authority.standing(me, turn.now, turn.spell)}"


@tool(Agora.read_charter, "full thread", Effect.ENSURES)
def read_charter(turn: Turn, given: Given) -> str:
    return authority.charter(turn.client.read_charter(**given), turn.spell, styled=False)


@tool(Agora.who, "", Effect.LOOKS)
def who_is_reachable(turn: Turn, given: Given) -> str:
    seats = turn.client.who()
    table = presence.table(seats, turn.now).text()
    return f"{table}\n{presence.LEGEND}" if seats else table


@tool(
    Agora.post,
    "thread body to type reply_to key blocking questions default within answers decline interrupt",
    Effect.ADDS,
)
def post(turn: Turn, given: Given) -> str:
    """`type` is note, ask, reply, announce or discuss. The thread @HANDLE is a direct message."""
    return receipts.posted(turn.client.post(**given))


@tool(Agora.read, "thread unread limit before", Effect.ADDS)
def read(turn: Turn, given: Given) -> str:
    """Marks what it shows as seen. An id is written design#3."""
    thread = given.get("thread")
    again = Step("read", thread=thread, unread=given.get("unread"))
    page = turn.client.read(**given, mark=False)
    return turn.show(page, None if thread and names.is_id(thread) else again)


@tool(Agora.inbox, "unread limit before", Effect.ADDS)
def inbox(turn: Turn, given: Given) -> str:
    """Marks what it shows as seen."""
    page = turn.client.inbox(**given, mark=False)
    text = turn.show(page, Step("inbox", unread=given.get("unread")))
    if not page.owed:
        return text
    oldest = page.owed[0]
    reply = Step("post", thread=names.split_id(oldest)[0], reply_to=oldest, body="...")
    return f"{text}\n{notices.owing(page.owed, turn.spell(reply))}"


@tool(Agora.watch, "thread timeout", Effect.ADDS)
def wait(turn: Turn, given: Given) -> str:
    """`timeout` is in seconds: 30, at most 50. Use it only when you are blocked."""
    thread, seconds = given.get("thread"), min(given.get("timeout", WAIT), LONGEST_WAIT)
    again = Step("read", thread=thread, unread=True) if thread else Step("inbox", unread=True)
    end = time.monotonic() + seconds
    while True:
        page = turn.client.watch(thread, timeout=min(GLANCE, end - time.monotonic()), mark=False)
        if page.messages:
            return turn.show(page, again)
        if time.monotonic() >= end:
            return notices.nothing_came(seconds)
        check_cancelled()


@tool(Agora.search, "words thread before", Effect.LOOKS)
def search(turn: Turn, given: Given) -> str:
    again = Step("search", words=given["words"], thread=given.get("thread"))
    return turn.show(turn.client.search(**given), again, mark=False)


@tool(Agora.claim, "paths reason ttl take", Effect.REPLACES, paths=list[str])
def claim(turn: Turn, given: Given) -> str:
    return claims.held(turn.client.claim(**given), turn.now)


@tool(Agora.release, "paths", Effect.ENDS, paths=list[str])
def release(turn: Turn, given: Given) -> str:
    return claims.released(turn.client.release(given.get("paths") or None))


@tool(Agora.radar, "", Effect.LOOKS)
def radar(turn: Turn, given: Given) -> str:
    return collisions.table(turn.client.radar().collisions).text()


@tool(Agora.decide, "thread body scope adopt open paths supersedes within to", Effect.REPLACES)
def decide(turn: Turn, given: Given) -> str:
    return receipts.decided(turn.client.decide(**given), turn.now)


@tool(Agora.cast_vote, "id choice", Effect.REPLACES)
def vote(turn: Turn, given: Given) -> str:
    return votes.receipt(turn.client.cast_vote(**given))
