"""Tell the open pages that something has changed. Each then fetches what its seat may see."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from starlette.websockets import WebSocket, WebSocketDisconnect

from agora.refusal import Refusal
from agora.square.dispatcher import Dispatcher
from agora.square.page.stamp import stamp

if TYPE_CHECKING:
    from agora.record.protocols import Bell

RECHECK = 2.0  # seconds; presence rings no bell
GAP = 0.05  # seconds between looks at a busy square


class LiveUpdates:
    """Watches the record for the open pages.

    Its thread sleeps at the doorbell while a page is open, and else does nothing.
    """

    def __init__(self, connect: Callable[[], Dispatcher]) -> None:
        self._connect = connect
        self._pages: frozenset[asyncio.Event] = frozenset()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread = threading.Thread(target=self._watch, name="live-updates", daemon=True)
        self._wanted = threading.Event()
        self._closed = threading.Event()
        self._bell: Bell | None = None

    async def serve(self, socket: WebSocket, admitted: Callable[[], Awaitable[bool]]) -> None:
        if not await admitted():
            return await socket.close()
        await socket.accept()
        if not self._loop:
            self._loop = asyncio.get_running_loop()
            self._thread.start()
        changed = asyncio.Event()
        changed.set()  # for what happened since the page was fetched
        self._pages |= {changed}
        self._wanted.set()
        pushing = asyncio.create_task(self._push(socket, changed, admitted))
        try:
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
        finally:
            pushing.cancel()
            self._pages -= {changed}
            if not self._pages:
                self._wanted.clear()

    def notify(self) -> None:
        """Tell every open page to refresh. Any thread may call it."""
        if self._loop:
            for changed in self._pages:
                self._loop.call_soon_threadsafe(changed.set)

    def close(self) -> None:
        self._closed.set()
        self._wanted.set()
        if bell := self._bell:
            bell.wake()
        if self._loop:
            self._thread.join()

    async def _push(
        self, socket: WebSocket, changed: asyncio.Event, admitted: Callable[[], Awaitable[bool]]
    ) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):  # either means that it has gone
            while await changed.wait():
                changed.clear()
                if not await admitted():
                    await socket.close()
                    break
                await socket.send_text("changed")

    def _watch(self) -> None:
        while self._wanted.wait() and not self._closed.is_set():
            try:
                with closing(self._connect()) as dispatcher:
                    self._watch_with(dispatcher)
            except (Refusal, OSError) as fault:  # the record may be back in a moment
                logging.getLogger(__name__).warning("Cannot follow the record: %s", fault)
                self._closed.wait(RECHECK)

    def _watch_with(self, dispatcher: Dispatcher) -> None:
        last, rung = None, False
        with dispatcher.database.explained():
            self._bell = bell = dispatcher.database.doorbell()
        with closing(bell):
            while self._pages and not self._closed.is_set():
                if (now := dispatcher.look(stamp)) != last or rung:
                    last = now
                    self.notify()
                    self._closed.wait(GAP)
                if (left := dispatcher.next_due - dispatcher.clock()) <= 0:
                    dispatcher.write([])  # which settles what is due
                until = time.monotonic() + min(left, RECHECK)
                bell.wait(min(left, RECHECK))
                rung = time.monotonic() < until
