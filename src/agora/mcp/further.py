"""The tools that `--tools` adds."""

from agora.api import Agora
from agora.debate import detached
from agora.mcp.tool import Effect, Given, tool
from agora.mcp.turn import Turn
from agora.square.deciding.votes import CLOSES_IN
from agora.square.state import json_values
from agora.views import claims as holding
from agora.views import people, receipts, shared, standing
from agora.views import votes as voting
from agora.views.tables import together


@tool(Agora.propose, "thread body revise to", Effect.REPLACES)
def propose(turn: Turn, given: Given) -> str:
    return receipts.proposed(turn.client.propose(**given))


@tool(Agora.agree, "thread label condition", Effect.REPLACES)
def agree(turn: Turn, given: Given) -> str:
    return receipts.agreed(turn.client.agree(**given))


@tool(Agora.proposals, "thread", Effect.LOOKS)
def proposals(turn: Turn, given: Given) -> str:
    return standing.proposals(turn.client.proposals(**given)).text()


@tool(Agora.object_to, "id body", Effect.ENDS)
def object(turn: Turn, given: Given) -> str:
    return receipts.posted(turn.client.object_to(**given))


@tool(Agora.owed, "", Effect.LOOKS)
def owed(turn: Turn, given: Given) -> str:
    return together(standing.owed(turn.client.owed(), turn.now))


@tool(Agora.resolve, "id reason", Effect.ENDS)
def resolve(turn: Turn, given: Given) -> str:
    return receipts.withdrew(turn.client.resolve(**given))


@tool(Agora.decisions, "thread all", Effect.LOOKS)
def decisions(turn: Turn, given: Given) -> str:
    return standing.decisions(turn.client.decisions(**given), turn.now).text()


@tool(Agora.digest, "thread", Effect.LOOKS)
def digest(turn: Turn, given: Given) -> str:
    found = turn.client.digest(**given)
    return together(standing.digest(found, turn.now, turn.client.workspace.repo))


@tool(Agora.why, "path", Effect.LOOKS, path=str)
def why(turn: Turn, given: Given) -> str:
    return together(standing.why(turn.client.why(**given), turn.now, turn.client.workspace.repo))


@tool(Agora.open_vote, "thread question options closes_in voters quorum", Effect.ADDS)
def open_vote(turn: Turn, given: Given) -> str:
    """`closes_in` is in seconds."""
    return receipts.opened(turn.client.open_vote(**given), given.get("closes_in", CLOSES_IN))


@tool(Agora.show_vote, "id", Effect.LOOKS)
def show_vote(turn: Turn, given: Given) -> str:
    return voting.whole(turn.client.show_vote(**given), turn.now)


@tool(Agora.close_vote, "id force", Effect.ENDS)
def close_vote(turn: Turn, given: Given) -> str:
    return voting.whole(turn.client.close_vote(**given), turn.now)


@tool(Agora.votes, "thread", Effect.LOOKS)
def votes(turn: Turn, given: Given) -> str:
    return voting.table(turn.client.votes(**given), turn.now).text()


@tool(Agora.threads, "archived", Effect.LOOKS)
def threads(turn: Turn, given: Given) -> str:
    return people.threads(turn.client.threads(**given), turn.now).text()


@tool(Agora.create_thread, "name private purpose", Effect.ENSURES)
def create_thread(turn: Turn, given: Given) -> str:
    return receipts.created(turn.client.create_thread(**given))


@tool(Agora.invite_to_thread, "thread handles", Effect.ENSURES)
def invite_to_thread(turn: Turn, given: Given) -> str:
    return receipts.invited(turn.client.invite_to_thread(**given))


@tool(Agora.leave_thread, "thread", Effect.ENDS)
def leave_thread(turn: Turn, given: Given) -> str:
    return receipts.left(turn.client.leave_thread(**given))


@tool(Agora.claims, "path", Effect.LOOKS, path=str)
def claims(turn: Turn, given: Given) -> str:
    return holding.table(turn.client.claims(**given), turn.now, turn.client.workspace.repo).text()


@tool(Agora.set_value, "thread key value expect_version", Effect.REPLACES, value=str)
def set_value(turn: Turn, given: Given) -> str:
    """Write `value` as JSON text."""
    given["value"] = json_values.parsed(given["value"])
    return receipts.stored(turn.client.set_value(**given))


@tool(Agora.get_value, "thread key", Effect.LOOKS)
def get_value(turn: Turn, given: Given) -> str:
    return shared.value(turn.client.get_value(**given), turn.now, styled=False)


@tool(Agora.values, "thread", Effect.LOOKS)
def values(turn: Turn, given: Given) -> str:
    return shared.values(turn.client.values(**given), turn.now).text()


@tool(Agora.phase, "thread", Effect.LOOKS)
def phase(turn: Turn, given: Given) -> str:
    found = turn.client.phase(**given)
    return shared.phase(found, turn.now, styled=False) if found else shared.NO_PHASE


@tool(Agora.set_phase, "thread name steward note", Effect.REPLACES)
def set_phase(turn: Turn, given: Given) -> str:
    return receipts.phase_set(turn.client.set_phase(**given))


@tool(detached.start, "question options context from_thread speakers hell", Effect.ADDS)
def debate(turn: Turn, given: Given) -> str:
    return detached.receipt(detached.start(turn.client, **given))


@tool(detached.resume, "thread speakers", Effect.ADDS)
def resume_debate(turn: Turn, given: Given) -> str:
    return detached.receipt(detached.resume(turn.client, **given))
