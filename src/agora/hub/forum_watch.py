"""Serve the page of a forum run, from a thread beside the run. It only shows, and takes nothing."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator
from typing import Self

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.routing import Route

from agora.forum.watch.page import FILES, WatchPage
from agora.hub.gate import Gate
from agora.hub.server import GRACE, address_of, listen
from agora.web.guards import HEADERS

POLL_INTERVAL = 0.1  # seconds between a stream's looks at the page
RETRY = 1000  # milliseconds before a browser connects again


class _Gate(Gate):
    other_names = "Use the address that the command printed."


class WatchServer:
    """Making one binds the port, and `start` serves on it until the `with` block ends."""

    def __init__(self, host: str, port: int) -> None:
        self._socket = listen(host, port)
        name, url, self.exposed = address_of(self._socket, host)
        self.url = f"{url}/"
        routes = [Route("/", self._home), Route("/events", self._events)]
        routes += [Route(f"/{file}", self._file) for file in FILES]
        config = uvicorn.Config(
            _Gate(Starlette(routes=routes), hosts=[name], any_address=self.exposed),
            http="h11",  # which bounds the headers
            ws="none",
            lifespan="off",
            log_level="error",
            server_header=False,
            headers=list(HEADERS.items()),
            timeout_graceful_shutdown=GRACE,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([self._socket],), daemon=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *fault: object) -> None:
        if self._thread.is_alive():
            self.page.stop()
            self._server.should_exit = True
            self._thread.join()
        self._socket.close()

    def start(self, page: WatchPage) -> None:
        self.page = page
        self._thread.start()

    def wait(self) -> None:
        """Go on serving until this process is interrupted."""
        self._thread.join()

    async def _home(self, request: Request) -> Response:
        return Response(self.page.html().encode(errors="backslashreplace"), media_type="text/html")

    async def _file(self, request: Request) -> Response:
        return FileResponse(FILES[request.url.path.removeprefix("/")])

    async def _events(self, request: Request) -> Response:
        return StreamingResponse(self._changes(), media_type="text/event-stream")

    async def _changes(self) -> AsyncIterator[str]:
        """Send every part, and then those that change. So a browser that was away misses none."""
        sent: dict[str, str] = {}
        while True:
            last = self._server.should_exit  # read first, so that the final state is still sent
            parts = self.page.parts
            if changed := {id: html for id, html in parts.items() if sent.get(id) != html}:
                message = json.dumps({"token": self.page.token, "parts": changed})
                yield f"retry: {RETRY}\ndata: {message}\n\n"
            if last:
                return
            sent = parts
            await asyncio.sleep(POLL_INTERVAL)
