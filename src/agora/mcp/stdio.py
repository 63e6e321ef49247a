"""Serve MCP on stdin and stdout, to the harness that started this process."""

import io
import os

import anyio
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from agora.api import Agora
from agora.client.base import Client
from agora.harnesses.harness import load_all
from agora.mcp import calls, long_calls
from agora.mcp.server import ClientFor
from agora.refusal import Refusal

LONGEST = 48 << 20  # characters


class _Lines(io.TextIOWrapper):
    """Input that ends at a line which is too long. The SDK would read on until memory runs out."""

    overlong = False

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        line = super().readline(LONGEST + 1)
        self.overlong = len(line) > LONGEST
        return "" if self.overlong else line


def clients(started: Client, harness: str | None = None) -> ClientFor:
    """Give the function that makes each call's client, for the session that is calling."""

    def client_for(context: ServerRequestContext, session: str | None) -> Agora:
        id = session or (context.meta or {}).get("sessionId")
        return calls.agent(started, id, harness or _introduced(context))

    return client_for


def serve(server: Server) -> None:
    """Serve until stdin closes.

    The SDK speaks UTF-8 in any locale, and sends stray output to stderr.
    """
    lines = _Lines(open(os.dup(0), "rb"), encoding="utf-8", errors="replace")  # noqa: SIM115
    with open(os.devnull, "rb") as nothing:  # so that no child reads the harness's requests
        os.dup2(nothing.fileno(), 0)

    async def run() -> None:
        async with stdio_server(anyio.wrap_file(lines)) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    try:
        anyio.run(run)
    finally:
        long_calls.report_unfinished()
    if lines.overlong:
        said = f"The limit is {LONGEST >> 20} MiB a request; a line on stdin has more."
        raise Refusal("too_large", said, "Send one JSON-RPC message a line.")


def _introduced(context: ServerRequestContext) -> str | None:
    hello = context.session.client_params
    names = {harness.mcp_client: harness.name for harness in load_all() if harness.mcp_client}
    return names.get(hello.client_info.name) if hello else None
