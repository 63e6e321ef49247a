"""The tools that `--tools` adds."""

from agora.api import Agora
from agora.client.claiming import relative_paths
from agora.debate import detached
from agora.mcp.context import ToolContext
from agora.mcp.tool import Effect, Given, tool
from agora.square.deciding.votes import CLOSES_IN
from agora.square.limits import SHOWN
from agora.square.state import json_values
from agora.views import claims as holding
from agora.views import people, receipts, shared, standing
from agora.views import votes as voting
from agora.views.tables import together


@tool(Agora.propose, "thread body revise to", Effect.REPLACES)
def propose(context: ToolContext, given: Given) -> str:
    return receipts.proposed(context.client.propose(**given))


@tool(Agora.agree, "thread label condition", Effect.REPLACES)
def agree(context: ToolContext, given: Given) -> str:
    return receipts.agreed(context.client.agree(**given))


@tool(Agora.proposals, "thread", Effect.LOOKS)
def proposals(context: ToolContext, given: Given) -> str:
    return standing.proposals(context.client.proposals(**given)).text()


@tool(Agora.object_to, "id body", Effect.ENDS)
def object(context: ToolContext, given: Given) -> str:
    return receipts.posted(context.client.object_to(**given))


@tool(Agora.owed, "", Effect.LOOKS)
def owed(context: ToolContext, given: Given) -> str:
    return together(standing.owed(context.client.owed(), context.now))


@tool(Agora.resolve, "id reason", Effect.ENDS)
def resolve(context: ToolContext, given: Given) -> str:
    return receipts.withdrew(context.client.resolve(**given))


@tool(Agora.decisions, "thread all", Effect.LOOKS)
def decisions(context: ToolContext, given: Given) -> str:
    found = context.client.decisions(**given, limit=SHOWN + 1)
    return standing.decisions(found, context.now, SHOWN).text()


@tool(Agora.digest, "thread since", Effect.LOOKS)
def digest(context: ToolContext, given: Given) -> str:
    found = context.client.digest(**given, limit=SHOWN + 1)
    return together(standing.digest(found, context.now, context.client.workspace.repo, SHOWN))


@tool(Agora.why, "path", Effect.LOOKS, path=str)
def why(context: ToolContext, given: Given) -> str:
    client = context.client
    found, paths = client.why(**given), relative_paths(client, given["path"])
    return together(standing.why(found, paths, context.now, client.workspace.repo))


@tool(Agora.open_vote, "thread question options closes_in voters quorum", Effect.ADDS)
def open_vote(context: ToolContext, given: Given) -> str:
    """`closes_in` is in seconds."""
    return receipts.opened(context.client.open_vote(**given), given.get("closes_in", CLOSES_IN))


@tool(Agora.show_vote, "id", Effect.LOOKS)
def show_vote(context: ToolContext, given: Given) -> str:
    return voting.whole(context.client.show_vote(**given), context.now)


@tool(Agora.close_vote, "id force", Effect.ENDS)
def close_vote(context: ToolContext, given: Given) -> str:
    return voting.whole(context.client.close_vote(**given), context.now)


@tool(Agora.votes, "thread", Effect.LOOKS)
def votes(context: ToolContext, given: Given) -> str:
    return voting.table(context.client.votes(**given), context.now).text()


@tool(Agora.threads, "archived", Effect.LOOKS)
def threads(context: ToolContext, given: Given) -> str:
    found = context.client.threads(**given, limit=SHOWN + 1)
    return people.threads(found, context.now, SHOWN).text()


@tool(Agora.create_thread, "name private purpose", Effect.ENSURES)
def create_thread(context: ToolContext, given: Given) -> str:
    return receipts.created(context.client.create_thread(**given))


@tool(Agora.invite_to_thread, "thread handles", Effect.ENSURES)
def invite_to_thread(context: ToolContext, given: Given) -> str:
    return receipts.invited(context.client.invite_to_thread(**given))


@tool(Agora.leave_thread, "thread", Effect.ENDS)
def leave_thread(context: ToolContext, given: Given) -> str:
    return receipts.left(context.client.leave_thread(**given))


@tool(Agora.claims, "path", Effect.LOOKS, path=str)
def claims(context: ToolContext, given: Given) -> str:
    return holding.table(
        context.client.claims(**given), context.now, context.client.workspace.repo
    ).text()


@tool(Agora.set_value, "thread key value expect_version", Effect.REPLACES, value=str)
def set_value(context: ToolContext, given: Given) -> str:
    """Write `value` as JSON text."""
    given["value"] = json_values.parsed(given["value"])
    return receipts.stored(context.client.set_value(**given))


@tool(Agora.get_value, "thread key", Effect.LOOKS)
def get_value(context: ToolContext, given: Given) -> str:
    return shared.value(context.client.get_value(**given), context.now, styled=False)


@tool(Agora.values, "thread", Effect.LOOKS)
def values(context: ToolContext, given: Given) -> str:
    return shared.values(context.client.values(**given), context.now).text()


@tool(Agora.phase, "thread", Effect.LOOKS)
def phase(context: ToolContext, given: Given) -> str:
    found = context.client.phase(**given)
    return shared.phase(found, context.now, styled=False) if found else shared.NO_PHASE


@tool(Agora.set_phase, "thread name steward note", Effect.REPLACES)
def set_phase(context: ToolContext, given: Given) -> str:
    return receipts.phase_set(context.client.set_phase(**given))


@tool(detached.start, "question options context from_thread motion speakers hell", Effect.ADDS)
def debate(context: ToolContext, given: Given) -> str:
    return detached.receipt(detached.start(context.client, **given))


@tool(detached.resume, "thread speakers", Effect.ADDS)
def resume_debate(context: ToolContext, given: Given) -> str:
    return detached.receipt(detached.resume(context.client, **given))
