"""Answer a single call with no server, for a harness's plugin."""

import anyio

from agora.client.base import Client
from agora.mcp import calls, sets
from agora.mcp.hermes import PREFIX
from agora.views.transcript import Spelling


def answer(
    started: Client,
    harness: str | None,
    wanted: list[str],
    name: str,
    arguments: dict[str, object],
    in_shell: Spelling,
) -> tuple[str, bool]:
    """Call one tool of the `wanted` sets.

    If its name has the plugin's prefix, so do the next steps.
    """
    tools = sets.of(wanted) or sets.chosen()
    prefix = PREFIX if name.startswith(PREFIX) else ""
    spell = calls.spelling(tools.values(), in_shell, prefix)

    def call() -> tuple[str, bool]:
        return calls.answer(
            tools,
            name.removeprefix(PREFIX),
            arguments,
            lambda session: calls.agent(started, session, harness),
            spell,
            serving=False,
        )

    return anyio.run(anyio.to_thread.run_sync, call)  # a tool expects a worker thread of anyio's
