"""The WebSocket: each message is read once, and pushed to every listener that may read it.

A listener holds only its cursor. While it keeps up it is served from the last few stretches that
the pump read, and otherwise from the record, so a slow one costs the others nothing.
"""

import asyncio
import json
import logging
import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from starlette.websockets import WebSocket, WebSocketDisconnect

from agora.hub import callers, copies
from agora.hub.responses import bad_request
from agora.hub.write_batcher import WriteBatcher
from agora.refusal import Refusal
from agora.square import wire
from agora.square.call import Caller
from agora.square.dispatcher import Dispatcher, Request
from agora.square.seats import presence
from agora.square.talk import relay

if TYPE_CHECKING:
    from agora.record.protocols import Bell

KEPT = 64  # stretches
RECHECK = 1.0  # seconds; the net under a lost ring
STILL_HERE = presence.ACTIVE / 5  # seconds between notes that a listener's seat is here
REFUSED = 1008  # the close code; the reason is the refusal's code


class Listener:
    def __init__(self, socket: WebSocket, caller: Caller, thread: str | None, cursor: int) -> None:
        self.socket = socket
        self.caller = caller
        self.thread = thread
        self.cursor = cursor
        self.woken = asyncio.Event()
        self.refusal: Refusal | None = None


class Pushed(NamedTuple):
    """A stretch of the record, its messages as frames, and the listeners that it was read for."""

    stretch: relay.Batch
    frames: list[str]
    audience: frozenset[Listener]


class Stream:
    def __init__(self, batcher: WriteBatcher, connect: Callable[[], Dispatcher]) -> None:
        self._batcher = batcher
        self._connect = connect
        self._listeners: frozenset[Listener] = frozenset()  # the pump's thread reads it too
        self._end = 0  # as far as the pump has read
        self._recent: deque[Pushed] = deque(maxlen=KEPT)
        self._wanted = threading.Event()
        self._bell: Bell | None = None
        self._closed = False

    def start(self) -> None:
        loop = asyncio.get_running_loop()
        self._thread = threading.Thread(target=self._pump, args=(loop,), name="pump", daemon=True)
        self._thread.start()

    async def close(self) -> None:
        self._closed = True
        self._wanted.set()
        if bell := self._bell:
            bell.wake()
        await asyncio.to_thread(self._thread.join)

    async def serve(self, socket: WebSocket) -> None:
        caller, thread = callers.caller(socket.headers), socket.query_params.get("thread")
        begin = partial(relay.begin, caller=caller, thread=thread, cursor=_cursor(socket))
        listener = Listener(socket, caller, *await self._batcher.reading(lambda r: r.look(begin)))
        await socket.accept()
        self._attend(self._listeners | {listener})
        pushing = asyncio.create_task(self._push(listener))
        attending = asyncio.create_task(self._keep_present(caller))
        try:
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
        finally:
            self._attend(self._listeners - {listener})
            pushing.cancel()
            attending.cancel()

    async def _keep_present(self, caller: Caller) -> None:
        while True:
            with suppress(Refusal):  # one that lasts also closes the socket
                await self._batcher.run(Request(relay.attend, caller, {}))
            await asyncio.sleep(STILL_HERE)

    def _attend(self, listeners: frozenset[Listener]) -> None:
        self._listeners = listeners
        if listeners:
            self._wanted.set()
        else:
            self._wanted.clear()
            self._recent.clear()

    async def _push(self, listener: Listener) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):  # either means that it has gone
            try:
                await listener.socket.send_text(json.dumps({"cursor": listener.cursor}))
                await self._follow(listener)
            except Refusal as refusal:
                await listener.socket.close(REFUSED, refusal.code)

    async def _follow(self, listener: Listener) -> None:
        while not listener.refusal:
            if listener.cursor >= self._end:
                listener.woken.clear()
                await listener.woken.wait()
                continue
            stretch, frames, _ = self._at_hand(listener) or await self._batcher.reading(
                partial(_read, cursor=listener.cursor, audience=frozenset([listener]))
            )
            if isinstance(readable := stretch.readable[listener.caller], Refusal):
                raise readable
            for (position, message), frame in zip(stretch.messages, frames, strict=True):
                wanted = position > listener.cursor and listener.thread in (None, message.thread)
                if wanted and message.thread in readable and not listener.refusal:
                    await listener.socket.send_text(frame)
            listener.cursor = stretch.end
        raise listener.refusal

    def _at_hand(self, listener: Listener) -> Pushed | None:
        for pushed in reversed(self._recent):
            if pushed.stretch.start <= listener.cursor < pushed.stretch.end:
                return pushed if listener in pushed.audience else None
        return None

    def _publish(self, pushed: Pushed) -> None:
        stretch = pushed.stretch
        self._end = stretch.end
        if stretch.erased or stretch.end < stretch.start:
            self._recent.clear()
        if stretch.messages:
            self._recent.append(pushed)
        for listener in pushed.audience:
            if isinstance(readable := stretch.readable[listener.caller], Refusal):
                listener.refusal = readable
        for listener in self._listeners:
            if listener.refusal or listener.cursor < stretch.end:
                listener.woken.set()

    def _pump(self, loop: asyncio.AbstractEventLoop) -> None:
        while not self._closed:
            try:
                with closing(self._connect()) as dispatcher:
                    self._pump_with(dispatcher, loop)
            except Exception as fault:  # the record may be back in a moment
                logging.getLogger(__name__).warning("Cannot follow the record: %s", fault)
                threading.Event().wait(RECHECK)

    def _pump_with(self, dispatcher: Dispatcher, loop: asyncio.AbstractEventLoop) -> None:
        cursor = dispatcher.look(relay.end)
        copies.erase_retracted(dispatcher, 0)
        with closing(dispatcher.database.doorbell()) as self._bell:
            while not self._closed:
                audience = self._listeners
                pushed = _read(dispatcher, cursor if audience else None, audience)
                loop.call_soon_threadsafe(self._publish, pushed)
                if pushed.stretch.erased or pushed.stretch.start > cursor:  # seen, or skipped
                    copies.erase_retracted(dispatcher, cursor)
                cursor = pushed.stretch.end
                if (left := dispatcher.next_due - dispatcher.clock()) <= 0:
                    dispatcher.write([])  # which settles what is due
                elif not audience:  # then the rings of a busy square are not worth waking for
                    self._wanted.wait(min(left, RECHECK))
                elif not pushed.stretch.more:
                    self._bell.wait(min(left, RECHECK))


def _read(dispatcher: Dispatcher, cursor: int | None, audience: frozenset[Listener]) -> Pushed:
    asking = {listener.caller for listener in audience}
    stretch = dispatcher.look(partial(relay.next_batch, cursor=cursor, callers=asking))
    frames = ({"cursor": at, "message": wire.plain(message)} for at, message in stretch.messages)
    return Pushed(stretch, [json.dumps(frame) for frame in frames], audience)


def _cursor(socket: WebSocket) -> int | None:
    if (cursor := socket.query_params.get("cursor")) is None:
        return None
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 16):
        raise bad_request("A cursor is a whole number that the hub gave you, or 0 for the start.")
    return int(cursor)
