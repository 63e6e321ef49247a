"""The tools of the board, which needs no team."""

from agora.api import Agora
from agora.mcp.tool import Effect, Given, tool
from agora.mcp.turn import Turn
from agora.views import tasks as views


@tool(Agora.create_task, "title description role assignee parents project research", Effect.ADDS)
def create_task(turn: Turn, given: Given) -> str:
    return views.receipt(turn.client.create_task(**given))


@tool(Agora.tasks, "project mine closed after", Effect.LOOKS)
def list_tasks(turn: Turn, given: Given) -> str:
    found = views.fitting(turn.client.tasks(**given))
    return f"{views.table(found).text()}\n{views.rest(found, given, turn.spell)}".rstrip()


@tool(Agora.show_task, "number", Effect.LOOKS)
def show_task(turn: Turn, given: Given) -> str:
    return views.whole(turn.client.show_task(**given), turn.now, turn.spell, styled=False)


@tool(Agora.take_task, "number", Effect.ENSURES)
def take_task(turn: Turn, given: Given) -> str:
    return views.whole(turn.client.take_task(**given), turn.now, turn.spell, styled=False)


@tool(Agora.close_task, "number outcome result", Effect.ENDS)
def close_task(turn: Turn, given: Given) -> str:
    return views.receipt(turn.client.close_task(**given))


@tool(Agora.block_task, "number reason awaits", Effect.REPLACES)
def block_task(turn: Turn, given: Given) -> str:
    return views.receipt(turn.client.block_task(**given))


@tool(
    Agora.update_task,
    "number assignee role add_parents drop_parents unblock send_back reason",
    Effect.REPLACES,
)
def update_task(turn: Turn, given: Given) -> str:
    return views.receipt(turn.client.update_task(**given))
