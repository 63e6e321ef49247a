"""Waking a remote waiter whenever the hub's WebSocket sends a frame."""

import threading
from contextlib import suppress

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

LONGEST_PAUSE = 5.0


class RemoteBell:
    """A doorbell that listens to a hub's WebSocket in a thread.

    It reconnects by itself, and rings when it loses or regains the hub, so nothing is missed.
    """

    def __init__(self, url: str, key: str, proxy: str) -> None:
        self._proxy = proxy or None
        self._rung = threading.Event()
        self._closed = threading.Event()
        self._socket: ClientConnection | None = None
        address = f"ws{url.removeprefix('http')}/v1/stream"
        threading.Thread(target=self._listen, args=(address, key), daemon=True).start()

    def wait(self, seconds: float) -> None:
        if self._rung.wait(min(max(0, seconds), 86400)):
            self._rung.clear()

    def wake(self) -> None:
        self._rung.set()

    def close(self) -> None:
        self._closed.set()
        if self._socket:
            self._socket.close()

    def _listen(self, address: str, key: str) -> None:
        pause = 0.0
        headers = {"Authorization": f"Bearer {key}"}
        while not self._closed.wait(pause):
            pause = min(2 * pause + 0.1, LONGEST_PAUSE)
            with (
                suppress(OSError, WebSocketException),
                connect(
                    address,
                    additional_headers=headers,
                    proxy=self._proxy,
                    max_size=None,
                    close_timeout=1,
                ) as self._socket,
            ):
                # The hub's first frame says that it has fixed this listener's place.
                while not self._closed.is_set() and self._socket.recv():
                    pause = 0.1
                    self.wake()
            self.wake()
