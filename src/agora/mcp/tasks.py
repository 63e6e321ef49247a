"""The tools of the board, which needs no team."""

from agora.api import Agora
from agora.mcp.context import ToolContext
from agora.mcp.tool import Alias, Effect, Given, also, tool
from agora.views import tasks as views


@tool(Agora.create_task, "title description role assignee parents project research", Effect.ADDS)
def create_task(context: ToolContext, given: Given) -> str:
    return views.receipt(context.client.create_task(**given))


@tool(Agora.tasks, "project mine closed after before", Effect.LOOKS, own_help=True)
def list_tasks(context: ToolContext, given: Given) -> str:
    """List the unclosed tasks. Task 3's text is in the thread task-3."""
    asked = views.for_reading(given)
    found = views.fitting(context.client.tasks(**asked))
    return f"{views.table(found).text()}\n{views.rest(found, asked, context.spell)}".rstrip()


@tool(Agora.show_task, "number", Effect.LOOKS)
def show_task(context: ToolContext, given: Given) -> str:
    return views.whole(context.client.show_task(**given), context.now, context.spell, styled=False)


@tool(Agora.take_task, "number", Effect.ENSURES, own_help=True)
def take_task(context: ToolContext, given: Given) -> str:
    """Start on a ready task, and see it whole."""
    return views.whole(context.client.take_task(**given), context.now, context.spell, styled=False)


@also(action=Alias("outcome"))
@tool(Agora.close_task, "number outcome result", Effect.ENDS, own_help=True)
def close_task(context: ToolContext, given: Given) -> str:
    """End a task that you will not land. `outcome` is `complete`, `cancel` or `submit_review`."""
    return views.receipt(context.client.close_task(**given))


@tool(Agora.block_task, "number reason awaits", Effect.REPLACES, own_help=True)
def block_task(context: ToolContext, given: Given) -> str:
    """Say why a task cannot go on. It reopens when the ask that it `awaits` is settled."""
    return views.receipt(context.client.block_task(**given))


@tool(
    Agora.update_task,
    "number assignee role add_parents drop_parents unblock send_back reason",
    Effect.REPLACES,
)
def update_task(context: ToolContext, given: Given) -> str:
    return views.receipt(context.client.update_task(**given))
