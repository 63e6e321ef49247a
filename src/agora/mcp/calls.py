"""One call of a tool, from its arguments to its text. It needs nothing of the MCP library."""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from agora.api import Agora
from agora.client.base import Client
from agora.mcp import sets
from agora.mcp.context import ToolContext
from agora.mcp.tool import SESSION, Tool
from agora.refusal import Refusal, Step
from agora.square import limits
from agora.text import one_line, printable
from agora.views import notices
from agora.views.transcript import Spelling

WARNINGS = 5  # shown with one result


def answer(
    tools: Mapping[str, Tool],
    name: str,
    arguments: Mapping[str, object],
    client_for: Callable[[str | None], Agora],
    spell: Spelling,
    *,
    serving: bool = True,
) -> tuple[str, bool]:
    """Call a tool. Give its text, and whether that is a refusal.

    `client_for` is given the `session` argument. Unless it is `serving`, this process ends with
    the call, so no work can go on after it.
    """
    warnings: list[str] = []
    try:
        if not (tool := tools.get(name)):
            raise sets.not_offered(name, tools)
        given = tool.checked(arguments)
        connect = partial(client_for, given.pop(SESSION, None))
        with connect() as client:
            client.warn = warnings.append
            context = ToolContext(client, spell, connect if serving else None)
            text, failed = tool.action(context, given), False
    except Refusal as refusal:
        step = spell(refusal.next) if isinstance(refusal.next, Step) else refusal.next
        text, failed = notices.refused(refusal, step, fenced=True), True
    notes = [f"warning: {one_line(warning, 400)}" for warning in dict.fromkeys(warnings)]
    return printable("\n".join([text, *notes[:WARNINGS]])), failed


def agent(started: Client, session: object, harness: str | None) -> Agora:
    """Make an agent's client in the folder of `started`, for the session that is calling."""
    limits.check_text([session])
    client = Agora(
        square=started.given_square,
        acting_as=started.acting_as,
        cwd=started.workspace.cwd,
        env=started.workspace.env,
        terminal=False,
        clock=started.clock,
    )
    workspace = client.workspace
    if session:  # it is whole, and the ids that this process started with may be stale
        workspace.session_id = str(session)
    workspace.harness = harness or workspace.harness or "generic"
    if workspace.repository:
        client.path()  # a relative AGORA_DIR counts from the folder, as it does in the shell
        workspace.cwd = workspace.worktree  # results spell paths from the top, so arguments do too
    return client


# Operations without a tool of their own, whose answer another one's holds.
COVERED_BY = {"whoami": "join", "roster": "who", "owed": "inbox", "motions": "list_motions"}


def spelling(tools: Iterable[Tool], otherwise: Spelling, prefix: str = "") -> Spelling:
    operations = {method: name for name, method in vars(Agora).items() if callable(method)}
    offered = {operations.get(tool.method, tool.name): tool for tool in tools}

    def spell(step: Step) -> str:
        operation = step.operation
        given = {name: v for name, v in step.arguments.items() if v is not None and v is not False}
        if operation == "dm":
            operation, given = "post", {"thread": f"@{given.pop('handle')}", **given}
        for name in (operation, COVERED_BY.get(operation, "")):
            tool = offered.get(name)
            if tool and given.keys() <= {*tool.arguments, *tool.aliases}:
                formatted = (
                    f"{key}={json.dumps(v, ensure_ascii=False)}" for key, v in given.items()
                )
                return f"{prefix}{tool.name}({', '.join(formatted)})"
        return otherwise(step)

    return spell
