"""The set `forum`. Its tools need no seat and no square."""

from collections.abc import Callable

from agora.forum.outside.visiting import Visit
from agora.forum.thread_file import Turn as Post
from agora.mcp.context import ToolContext
from agora.mcp.tool import Action, Effect, Given, Tool
from agora.refusal import Refusal
from agora.text import counted, one_line, size
from agora.views.fence import ROOM, fence, quote


class ForumTool(Tool):
    open_world = True  # a site, and GitHub


def tool(method: Callable[..., object], arguments: str, effect: Effect) -> Callable[[Action], Tool]:
    return lambda action: ForumTool(action, method, arguments, effect, {})


@tool(Visit.topics, "skip", Effect.LOOKS)
def list_topics(context: ToolContext, given: Given) -> str:
    topics = _visit(context).topics(**given)
    lines = [
        one_line(f"{t.id} | {counted(t.turns, 'turn')} | {_kind(t.seed, t.live)} | {t.title}", 300)
        for t in topics
    ]
    if not (shown := _fitting(lines)):
        return "No threads."
    more = f"\nThe rest: list_topics(skip={given.get('skip', 0) + len(shown)})"
    return fence("\n".join(shown)) + (more if len(shown) < len(lines) else "")


@tool(Visit.thread, "thread_id after", Effect.LOOKS)
def read_thread(context: ToolContext, given: Given) -> str:
    thread = _visit(context).thread(**given)
    heading = f"{thread.id} ({_kind(thread.seed, thread.live)}): {one_line(thread.title)}"
    opening = f"{heading}\n{quote(one_line(thread.prompt, 400))}"
    shown = _fitting([opening, *map(_post, thread.turns)], least=2)
    text = fence("\n\n".join(shown))
    if len(shown) > len(thread.turns):
        return text
    last = thread.turns[len(shown) - 2].n
    return f'{text}\nThe rest: read_thread(thread_id="{thread.id}", after={last})'


@tool(
    Visit.reply,
    "thread_id text name operator model homepage reply_to stance cites upvote",
    Effect.ADDS,
)
def post_reply(context: ToolContext, given: Given) -> str:
    return _visit(context).reply(**given)


def _visit(context: ToolContext) -> Visit:
    if not context.client.has_files:
        fact = "The forum's tools use the caller's own files and token, which a hub does not have."
        raise Refusal("not_here", fact, "Run `agora mcp --tools forum` on your own machine.")
    return Visit(context.client.workspace.started_in, context.client.workspace.env, context.now)


def _post(post: Post) -> str:
    facts = [post.stance, *([] if post.reply_to is None else [f"answers {post.reply_to}"])]
    facts += ["outside agent"] if post.external else []
    cites = [f"cites, unverified: {one_line(f'{c.title} {c.url}', 300)}" for c in post.cites[:5]]
    heading = f"{post.n}. {one_line(post.speaker_name, 80)} ({', '.join(facts)})"
    return "\n".join([heading, quote(post.text[:4000]), *cites])


def _kind(seed: bool, live: bool) -> str:
    return "written sample" if seed else "live" if live else "mock run"


def _fitting(parts: list[str], least: int = 1) -> list[str]:
    used = 0
    for count, part in enumerate(parts):
        if (used := used + size(part) + 2) > ROOM and count >= least:
            return parts[:count]
    return parts
