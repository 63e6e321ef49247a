"""Locks between processes. Each ends with its holder, however that ends."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from agora.system.files import make_folder


@contextmanager
def locked(file: str) -> Iterator[IO[bytes]]:
    """Hold the lock that this file stands for, and wait for it if need be."""
    with _open(file) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock


@contextmanager
def locked_if_free(file: str, timeout: float = 0) -> Iterator[IO[bytes] | None]:
    """Hold the lock, or give None if another still has it after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    with _open(file) as lock:
        while not (held := take(lock.fileno())) and time.monotonic() < deadline:
            time.sleep(0.02)
        yield lock if held else None


def take(descriptor: int) -> bool:
    """Lock an open file, unless another has it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _open(file: str) -> IO[bytes]:
    make_folder(os.path.dirname(file))
    return open(file, "ab", buffering=0)
