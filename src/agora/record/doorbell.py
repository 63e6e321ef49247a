"""Waking waiters without a daemon: each holds a FIFO, and a writer puts a byte into all of them.

A ring only says "look again". A waiter that misses one finds the message at its next re-check.
"""

import errno
import os
from contextlib import suppress

FOLDER = "doorbells"


class Doorbell:
    def __init__(self, square: str) -> None:
        import select

        self._poll = select.poll()
        self._fifo: int | None = None
        folder, name = os.path.join(square, FOLDER), os.urandom(8).hex()
        self._path = os.path.join(folder, name)
        draft = os.path.join(folder, f".{name}")  # hidden until open, or a writer would sweep it
        with suppress(OSError):  # a drive without FIFOs leaves the re-check
            os.makedirs(folder, exist_ok=True)
            os.mkfifo(draft, 0o600)
            self._fifo = os.open(draft, os.O_RDWR | os.O_NONBLOCK)
            self._poll.register(self._fifo, select.POLLIN)
            os.rename(draft, self._path)

    def wait(self, seconds: float) -> None:
        if self._poll.poll(min(max(0, seconds), 86400) * 1000) and self._fifo is not None:
            os.read(self._fifo, 65536)

    def wake(self) -> None:
        _ring(self._path)

    def close(self) -> None:
        with suppress(OSError):
            os.remove(self._path)
        if self._fifo is not None:
            os.close(self._fifo)
            self._fifo = None


def ring(square: str) -> None:
    """Wake every waiter, and delete the FIFOs of waiters that have died."""
    folder = os.path.join(square, FOLDER)
    with suppress(OSError):
        for name in os.listdir(folder):
            if not name.startswith("."):
                _ring(os.path.join(folder, name))


def _ring(path: str) -> None:
    try:
        fifo = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(fifo, b"!")
        finally:
            os.close(fifo)
    except OSError as fault:
        if fault.errno == errno.ENXIO:  # nobody holds the other end
            with suppress(OSError):
                os.remove(path)
