"""MCP over streamable HTTP, for an agent that has a key and no Agora on its machine."""

import os
from collections.abc import Callable
from functools import cache

from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import Message, Send

from agora.api import Agora
from agora.mcp import server, sets
from agora.square.call import Caller
from agora.square.dispatcher import Dispatcher
from agora.views.transcript import Spelling


class KeyClient(Agora):
    """A client for one call. Nothing of the hub's own machine decides who or where it is."""

    has_files = False

    def __init__(self, caller: Caller, dispatcher: Dispatcher) -> None:
        super().__init__(cwd=os.sep, env={}, terminal=False, clock=dispatcher.clock)
        self._caller = caller
        self.location = dispatcher.database.folder, ""
        self.transport = dispatcher

    def caller(self) -> Caller:
        return self._caller


class Tools:
    def __init__(self, connect: Callable[[], Dispatcher], in_shell: Spelling) -> None:
        self._connect = connect
        self._in_shell = in_shell
        self._server = cache(self._build)

    async def serve(self, request: Request, caller: Caller, body: bytes, send: Send) -> None:
        """Answer one MCP request.

        No session outlives its request, so that any hub can take the next one.
        """
        wanted = frozenset(request.query_params.get("tools", "").replace(",", " ").split())
        request.state.caller = caller._replace(
            harness=caller.harness or "generic",  # whoever calls tools is an agent
            square=str(request.base_url).rstrip("/"),
            square_scope="the URL",
        )
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        manager = StreamableHTTPSessionManager(
            self._server(wanted), stateless=True, json_response=True, json_cancel_on_disconnect=True
        )
        async with manager.run():
            await manager.handle_request(request.scope, receive, send)

    def _build(self, wanted: frozenset[str]) -> Server:
        tools = sets.chosen(sorted(wanted))
        for name in sets.NEED_FILES:
            del tools[name]
        return server.build(self._client_for, tools, self._in_shell)

    def _client_for(self, context: ServerRequestContext, session: str | None) -> Agora:
        assert context.request
        return KeyClient(context.request.state.caller, self._connect())
