"""The hub as an ASGI application."""

import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from functools import partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute

from agora.client import alerting
from agora.hub import openapi, routes
from agora.hub.gate import Gate
from agora.hub.responses import refuse
from agora.hub.stream import Stream
from agora.hub.write_batcher import WriteBatcher
from agora.record.engines import engine_for
from agora.refusal import Refusal, Step
from agora.square.dispatcher import Dispatcher
from agora.web.app import Page
from agora.workspace.workspace import Workspace


def build(
    folder: str,
    clock: Callable[[], float] = time.time,
    *,
    hosts: Collection[str] = (),
    any_address: bool = False,
    in_shell: Callable[[Step], str] = repr,
    workspace: Workspace | None = None,
    page_only: bool = False,
) -> Starlette:
    """Serve the square in `folder`. The server must run the lifespan.

    It answers to loopback names, to `hosts`, and with `any_address` to any IP address.
    `in_shell` spells the next steps that no MCP tool can take. `workspace` is where the admin's
    page runs the radar and starts projects.
    """

    def connect() -> Dispatcher:
        alert = partial(alerting.start_sender, workspace, folder) if workspace else None
        return Dispatcher(engine_for(folder), clock, alert)

    page = Page(connect, workspace, in_shell)
    batcher = WriteBatcher(connect)
    stream = Stream(batcher, connect)
    api: list[BaseRoute] = [
        Route("/v1/{name}", routes.operate, methods=["POST"]),
        WebSocketRoute("/v1/stream", stream.serve),
        Route("/healthz", routes.healthz),
        Route("/openapi.json", openapi.serve),
        Route("/agents", routes.agents, methods=["POST"]),
        Route("/mcp", routes.Mcp(connect, in_shell), methods=["POST"]),
        *(Route(alias.path, alias.get) for alias in routes.ALIASES),
    ]

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[dict[str, object]]:
        if not page_only:
            stream.start()
        yield {"batcher": batcher}
        await page.close()
        if not page_only:
            await stream.close()
        await batcher.close()

    app = Starlette(
        routes=[*([] if page_only else api), *page.routes()],
        middleware=[Middleware(Gate, hosts=hosts, any_address=any_address)],
        exception_handlers={HTTPException: page.not_found if page_only else _no_route},
        lifespan=lifespan,
    )
    app.router.redirect_slashes = False
    return app


async def _no_route(request: Request, fault: Exception) -> Response:
    assert isinstance(fault, HTTPException)
    if fault.status_code != 405:
        return refuse(routes.no_such_operation(request.scope["path"]))
    allowed = (fault.headers or {})["Allow"]
    response = refuse(Refusal("bad_method", f"That path takes {allowed}.", "Use that method."))
    response.headers["Allow"] = allowed
    return response
