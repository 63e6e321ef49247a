"""The page's routes. Each finds the login, and runs a screen or an action off the event loop."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from queue import Empty, SimpleQueue
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket

from agora.refusal import Refusal, Step
from agora.square.authority import keys, logins
from agora.square.call import Caller
from agora.square.dispatcher import Dispatcher
from agora.web import guards, rendering, statuses
from agora.web.background import Background
from agora.web.catalog import ACTIONS, FRAME, SCREENS, load
from agora.web.form_errors import blamed
from agora.web.live_updates import LiveUpdates
from agora.web.login_client import LoginClient
from agora.web.radar_poller import RadarPoller
from agora.web.request import Done, Download, PageRequest, Part
from agora.workspace.workspace import Workspace


class Page:
    """Serves the page.

    `workspace` is where the server was started. If an agent did that, no login gets it.
    """

    def __init__(
        self,
        connect: Callable[[], Dispatcher],
        workspace: Workspace | None,
        in_shell: Callable[[Step], str],
    ) -> None:
        self._connect = connect
        self._workspace = None if workspace is None or workspace.harness else workspace
        self._in_shell = in_shell
        self._idle: SimpleQueue[Dispatcher] = SimpleQueue()
        self._connections = asyncio.Semaphore(4)  # so many connections to the record, at most
        self._live_updates = LiveUpdates(connect)
        self._radar_poller = RadarPoller(connect, self._workspace, self._live_updates.notify)
        self._background = Background(
            self._live_updates.notify, self._radar_poller.sweep_now, in_shell
        )

    def routes(self) -> list[BaseRoute]:
        return [
            *(Route(path, partial(self._get, show)) for path, show in SCREENS.items()),
            *(
                Route(f"/do/{name}", partial(self._post, act), methods=["POST"])
                for name, act in ACTIONS.items()
            ),
            Route("/login", self._login),
            Route("/logout", self._logout, methods=["POST"]),
            *(
                Route(f"/static/{{version}}/{name}", partial(_static, name))
                for name in rendering.STATIC
            ),
            WebSocketRoute("/live", self._live),
        ]

    async def close(self) -> None:
        await asyncio.to_thread(self._background.close)
        await asyncio.to_thread(self._radar_poller.close)
        await asyncio.to_thread(self._live_updates.close)
        while not self._idle.empty():
            self._idle.get().close()

    async def not_found(self, request: Request, fault: Exception) -> Response:
        refusal = Refusal("no_such_page", "There is no such page.", "Go to the desk.")
        return await self._run(lambda: self._refused(refusal))

    async def _get(self, show: str, request: Request) -> Response:
        def work() -> Response:
            with self._page_request(request, {}) as asked:
                try:
                    shown = load(show)(asked)
                except Refusal as refusal:
                    return self._refused(refusal, asked)
                if isinstance(shown, Part):
                    return rendering.html(shown.template, **shown.values)
                if not isinstance(shown, Download):
                    return rendering.html(shown.template, **load(FRAME)(asked), **shown.values)
            saved = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(shown.name)}"}
            return Response(shown.content, 200, guards.HEADERS | saved, "application/octet-stream")

        return await self._run(work)

    async def _post(self, act: str, request: Request) -> Response:
        def work() -> Response:
            with self._page_request(request, form) as asked:
                if key := request.headers.get("idempotency-key"):
                    # The seat's and not the login's, so that it outlasts a fresh login.
                    asked.client.retry_key = keys.digest(f"{asked.client.who.handle} {key}")
                return _done(load(act)(asked), asked.client.notes)

        try:
            guards.require_origin(request)
            form = await guards.form(request)
        except Refusal as refusal:
            return self._error(refusal)
        return await self._run(work, lambda refusal: self._error(refusal, blamed(refusal, form)))

    async def _login(self, request: Request) -> Response:
        def work() -> Response:
            # A redirect that began on another site would arrive without the Strict cookie.
            response = rendering.html("entering.html")
            if request.method == "GET":
                with self._client(Caller()) as nobody:
                    token = request.query_params.get("token", "")
                    guards.keep(request, response, nobody.call(logins.exchange_login, token).token)
            return response

        return await self._run(work)

    async def _logout(self, request: Request) -> Response:
        def work() -> Response:
            guards.require_origin(request)
            with self._client(Caller()) as nobody:
                nobody.call(logins.end_login, guards.cookie(request))
            guards.keep(request, response := _done(Done(go="/"), []), "")
            return response

        return await self._run(work, self._error)

    async def _live(self, socket: WebSocket) -> None:
        def check() -> bool:
            try:
                guards.require_origin(socket)
                with self._page_request(socket, {}):
                    return True
            except Refusal:
                return False

        async def admitted() -> bool:
            async with self._connections:
                return await run_in_threadpool(check)

        await self._live_updates.serve(socket, admitted)

    async def _run(
        self, work: Callable[[], Response], refuse: Callable[[Refusal], Response] | None = None
    ) -> Response:
        async with self._connections:
            try:
                return await run_in_threadpool(work)
            except Refusal as refusal:
                return await run_in_threadpool(refuse or self._refused, refusal)

    @contextmanager
    def _client(self, caller: Caller) -> Iterator[LoginClient]:
        try:
            dispatcher = self._idle.get_nowait()
        except Empty:
            dispatcher = self._connect()
        admin = caller.handle and not (caller.key or caller.harness)
        try:
            yield LoginClient(caller, dispatcher, self._workspace if admin else None)
        finally:
            self._idle.put(dispatcher)

    @contextmanager
    def _page_request(
        self, request: HTTPConnection, form: Mapping[str, str]
    ) -> Iterator[PageRequest]:
        with self._client(Caller()) as nobody:
            caller = nobody.call(logins.logged_in, guards.cookie(request))
        with self._client(caller) as client:
            given = {**form, **request.query_params, **request.path_params}
            yield PageRequest(client, given, self._radar_poller, self._background)

    def _refused(self, refusal: Refusal, asked: PageRequest | None = None) -> Response:
        frame = load(FRAME)(asked) if asked else {}
        return rendering.html(
            "refused.html", statuses.status(refusal), refusal=self._told(refusal), **frame
        )

    def _error(self, refusal: Refusal, fields: Sequence[str] = ()) -> Response:
        error = {**self._told(refusal), "fields": fields}
        return JSONResponse({"error": error}, statuses.status(refusal), guards.HEADERS)

    def _told(self, refusal: Refusal) -> dict[str, str]:
        step = refusal.next
        advice = step if isinstance(step, str) else f"Next: `{self._in_shell(step)}`"
        message, advice = map(rendering.plain, (refusal.message, advice))
        return {"code": refusal.code, "message": message, "next": advice}


def _done(done: Done, notes: list[str]) -> Response:
    told = {"said": rendering.plain(done.said), "warnings": [*map(rendering.plain, notes)]}
    # The page stays if there is a warning, which another page would not show.
    return JSONResponse(told | {"go": "" if notes else done.go}, headers=guards.HEADERS)


async def _static(name: str, request: Request) -> Response:
    return rendering.static(name)
