"""The tools that every agent has."""

import time

from anyio.from_thread import check_cancelled

from agora.api import Agora
from agora.client.claiming import shared_with_caller
from agora.mcp import long_calls
from agora.mcp.context import ToolContext
from agora.mcp.long_calls import POLL_INTERVAL, Outcome
from agora.mcp.tool import Effect, Given, tool
from agora.refusal import Step
from agora.square import names
from agora.views import authority, claims, landings, notices, people, presence, receipts, votes
from agora.views import radar as collisions
from agora.views.fence import ROOM, fence
from agora.views.transcript import entry, verdict

# Seconds. Codex gives up on a tool after 60, as do clients built on the TypeScript SDK.
WAIT, LONGEST_WAIT = 30, 50


@tool(Agora.join, "handle take", Effect.ENSURES, own_help=True)
def whoami(context: ToolContext, given: Given) -> str:
    """Show your seat, the others, the person and the rules. `handle` takes that seat."""
    me = context.client.join(**given, recent=True)
    return (
        f"{people.identity(me, context.now)}\n{authority.standing(me, context.now, context.spell)}"
    )


@tool(Agora.read_charter, "full thread", Effect.ENSURES, own_help=True)
def read_charter(context: ToolContext, given: Given) -> str:
    """Read your parts of the charter, and record that you did."""
    return authority.charter(context.client.read_charter(**given), context.spell, styled=False)


@tool(Agora.who, "", Effect.LOOKS)
def who_is_reachable(context: ToolContext, given: Given) -> str:
    found = context.client.status(recent=True)
    table = presence.table(found.seats, context.now, left_out=found.left_out).text()
    return f"{table}\n{presence.LEGEND}" if found.seats else table


@tool(
    Agora.post,
    "thread body to type reply_to key blocking questions default within answers decline interrupt",
    Effect.ADDS,
    own_help=True,
)
def post(context: ToolContext, given: Given) -> str:
    """Say something in a thread, new or old; the thread @HANDLE is a direct message. `type` is
    note, ask, reply, announce or discuss. `to` and @mentions address it. An ask's addressees owe an
    answer, to it or to its `questions`; unanswered `within` so many seconds, `default` holds. A
    reply settles what you owe, or the numbers in `answers`. A `key` makes a retry safe.
    """
    return receipts.posted(context.client.post(**given))


@tool(Agora.read, "thread unread limit before since", Effect.ADDS, own_help=True)
def read(context: ToolContext, given: Given) -> str:
    """Read a thread, all threads or one message (design#3), and mark that as seen."""
    thread = given.get("thread")
    again = Step("read", thread=thread, unread=given.get("unread"), since=given.get("since"))
    page = context.client.read(**given, mark=False)
    return context.show(page, None if thread and names.is_id(thread) else again)


@tool(Agora.inbox, "unread limit before", Effect.ADDS, own_help=True)
def inbox(context: ToolContext, given: Given) -> str:
    """Read your mail and what you owe, and mark it as seen. Pass `unread` for only the new."""
    page = context.client.inbox(**given, mark=False)
    text = context.show(page, Step("inbox", unread=given.get("unread")))
    if not page.owed:
        return text
    oldest = page.owed[0]
    reply = Step("post", thread=names.split_id(oldest)[0], reply_to=oldest, body="...")
    return f"{text}\n{notices.owing(page.owed, context.spell(reply))}"


@tool(Agora.watch, "thread timeout inbox", Effect.ADDS, own_help=True)
def wait(context: ToolContext, given: Given) -> str:
    """If blocked, wait for mail, a `thread` or its mail (`inbox`). `timeout`: 30 s, at most 50."""
    thread, seconds = given.get("thread"), min(given.get("timeout", WAIT), LONGEST_WAIT)
    again = Step("read", thread=thread, unread=True) if thread else Step("inbox", unread=True)
    end, inbox = time.monotonic() + seconds, given.get("inbox", False)
    while True:
        timeout = min(POLL_INTERVAL, end - time.monotonic())
        page = context.client.watch(thread, inbox=inbox, timeout=timeout, mark=False)
        if page.messages:
            return context.show(page, again)
        if time.monotonic() >= end:
            return notices.nothing_came(seconds)
        check_cancelled()


@tool(Agora.search, "words thread before since", Effect.LOOKS, own_help=True)
def search(context: ToolContext, given: Given) -> str:
    """Find the latest messages with all the words."""
    again = Step(
        "search", words=given["words"], thread=given.get("thread"), since=given.get("since")
    )
    return context.show(context.client.search(**given), again, mark=False)


@tool(
    Agora.claim,
    "paths reason ttl take share unshare",
    Effect.REPLACES,
    own_help=True,
    paths=list[str],
)
def claim(context: ToolContext, given: Given) -> str:
    """Hold files, folders or globs. `take` ends others' claims. `share` lets seats edit too."""
    held = context.client.claim(**given)
    return claims.held(held, shared_with_caller(context.client, held), context.now)


@tool(Agora.release, "paths", Effect.ENDS, paths=list[str])
def release(context: ToolContext, given: Given) -> str:
    return claims.released(context.client.release(given.get("paths") or None))


@tool(Agora.radar, "", Effect.LOOKS)
def radar(context: ToolContext, given: Given) -> str:
    return collisions.table(context.client.radar().collisions).text()


@tool(Agora.sync, "", Effect.REPLACES, own_help=True)
def sync(context: ToolContext, given: Given) -> str:
    """Merge the trunk into this worktree. Uncommitted edits are kept."""
    return landings.synced(context.client.sync(), fence)


@tool(Agora.prove, "thread reply_to", Effect.ADDS, own_help=True)
def prove(context: ToolContext, given: Given) -> str:
    """Run the repository's check on your files, and post the result. A long one answers by mail."""

    def work(client: Agora) -> Outcome:
        posted = client.prove(**given)
        said = f"Posted {posted.id}: proof {verdict(posted.data['proof'])}."
        answer = f"{said}\n{fence(entry(posted, client.clock()))}"
        return Outcome(answer, {posted.id: f"{said}\n{posted.body}"})

    return long_calls.run(context, "prove", work)


@tool(Agora.land, "targets message pr", Effect.REPLACES, own_help=True, targets=list[str])
def land(context: ToolContext, given: Given) -> str:
    """Merge your branch, or `targets`, onto the trunk if the check passes. It may then wait for
    the person. `message` commits your edits first. `pr`: as a pull request. A long one answers
    by mail.
    """

    def work(client: Agora) -> Outcome:
        found = client.land(**given)
        mail = {e.event: landings.outcome(e, ROOM // 2) for e in found.landings}
        return Outcome(fence(landings.outcomes(found)), mail)

    return long_calls.run(context, "land", work)


@tool(Agora.decide, "thread body scope adopt open paths supersedes within to", Effect.REPLACES)
def decide(context: ToolContext, given: Given) -> str:
    return receipts.decided(context.client.decide(**given), context.now)


@tool(Agora.cast_vote, "id choice", Effect.REPLACES, own_help=True)
def vote(context: ToolContext, given: Given) -> str:
    """Cast a sealed ballot: an option's text or number, a ranking `a > b`, or `abstain`."""
    return votes.receipt(context.client.cast_vote(**given))
