"""The tools that every agent has."""

import time

from anyio.from_thread import check_cancelled

from agora.api import Agora
from agora.mcp.context import ToolContext
from agora.mcp.tool import Effect, Given, tool
from agora.refusal import Step
from agora.square import names
from agora.views import authority, claims, landings, notices, people, presence, receipts, votes
from agora.views import radar as collisions
from agora.views.fence import fence

# Seconds. Codex gives up on a tool after 60, as do clients built on the TypeScript SDK.
WAIT, LONGEST_WAIT = 30, 50
POLL_INTERVAL = 0.5  # how long a wait goes without looking whether it was cancelled


@tool(Agora.join, "handle take", Effect.ENSURES)
def whoami(context: ToolContext, given: Given) -> str:
    """With no `handle` you keep the seat that you have. Shows it, the others and the rules."""
    me = context.client.join(**given)
    return (
        f"{people.identity(me, context.now)}\n{authority.standing(me, context.now, context.spell)}"
    )


@tool(Agora.read_charter, "full thread", Effect.ENSURES)
def read_charter(context: ToolContext, given: Given) -> str:
    return authority.charter(context.client.read_charter(**given), context.spell, styled=False)


@tool(Agora.who, "", Effect.LOOKS)
def who_is_reachable(context: ToolContext, given: Given) -> str:
    seats = context.client.who()
    table = presence.table(seats, context.now).text()
    return f"{table}\n{presence.LEGEND}" if seats else table


@tool(
    Agora.post,
    "thread body to type reply_to key blocking questions default within answers decline interrupt",
    Effect.ADDS,
)
def post(context: ToolContext, given: Given) -> str:
    """`type` is note, ask, reply, announce or discuss. The thread @HANDLE is a direct message."""
    return receipts.posted(context.client.post(**given))


@tool(Agora.read, "thread unread limit before", Effect.ADDS)
def read(context: ToolContext, given: Given) -> str:
    """Marks what it shows as seen. An id is written design#3."""
    thread = given.get("thread")
    again = Step("read", thread=thread, unread=given.get("unread"))
    page = context.client.read(**given, mark=False)
    return context.show(page, None if thread and names.is_id(thread) else again)


@tool(Agora.inbox, "unread limit before", Effect.ADDS)
def inbox(context: ToolContext, given: Given) -> str:
    """Marks what it shows as seen."""
    page = context.client.inbox(**given, mark=False)
    text = context.show(page, Step("inbox", unread=given.get("unread")))
    if not page.owed:
        return text
    oldest = page.owed[0]
    reply = Step("post", thread=names.split_id(oldest)[0], reply_to=oldest, body="...")
    return f"{text}\n{notices.owing(page.owed, context.spell(reply))}"


@tool(Agora.watch, "thread timeout", Effect.ADDS)
def wait(context: ToolContext, given: Given) -> str:
    """`timeout` is in seconds: 30, at most 50. Use it only when you are blocked."""
    thread, seconds = given.get("thread"), min(given.get("timeout", WAIT), LONGEST_WAIT)
    again = Step("read", thread=thread, unread=True) if thread else Step("inbox", unread=True)
    end = time.monotonic() + seconds
    while True:
        page = context.client.watch(
            thread, timeout=min(POLL_INTERVAL, end - time.monotonic()), mark=False
        )
        if page.messages:
            return context.show(page, again)
        if time.monotonic() >= end:
            return notices.nothing_came(seconds)
        check_cancelled()


@tool(Agora.search, "words thread before", Effect.LOOKS)
def search(context: ToolContext, given: Given) -> str:
    again = Step("search", words=given["words"], thread=given.get("thread"))
    return context.show(context.client.search(**given), again, mark=False)


@tool(Agora.claim, "paths reason ttl take", Effect.REPLACES, paths=list[str])
def claim(context: ToolContext, given: Given) -> str:
    return claims.held(context.client.claim(**given), context.now)


@tool(Agora.release, "paths", Effect.ENDS, paths=list[str])
def release(context: ToolContext, given: Given) -> str:
    return claims.released(context.client.release(given.get("paths") or None))


@tool(Agora.radar, "", Effect.LOOKS)
def radar(context: ToolContext, given: Given) -> str:
    return collisions.table(context.client.radar().collisions).text()


@tool(Agora.land, "targets message", Effect.REPLACES, targets=list[str])
def land(context: ToolContext, given: Given) -> str:
    """With no `targets`, your branch. `message` commits first. After a timeout, call it again."""
    return fence(landings.outcomes(context.client.land(**given)))


@tool(Agora.decide, "thread body scope adopt open paths supersedes within to", Effect.REPLACES)
def decide(context: ToolContext, given: Given) -> str:
    return receipts.decided(context.client.decide(**given), context.now)


@tool(Agora.cast_vote, "id choice", Effect.REPLACES)
def vote(context: ToolContext, given: Given) -> str:
    return votes.receipt(context.client.cast_vote(**given))
