"""Where a square's page is served."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from zlib import crc32

from agora.square.authority.logins import Login

FILE = "page.url"  # in the square's folder; it holds only while its server has it locked
PORTS = range(20_000, 30_000)


def link(url: str, login: Login) -> str:
    return f"{url}/login?token={login.token}"


def usual_port(folder: str) -> int:
    """A square's default port.

    It is the same at every start, so that an open tab finds its server again.
    """
    return PORTS[crc32(os.fsencode(folder)) % len(PORTS)]


@contextmanager
def announced(folder: str, url: str) -> Iterator[None]:
    """Let `running` find this server, unless it finds an earlier one."""
    with open(os.path.join(folder, FILE), "a") as file:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            file.truncate(0)
            print(url, file=file, flush=True)
        yield


def running(folder: str) -> str:
    """The address of the square's server, or nothing."""
    with suppress(OSError), open(os.path.join(folder, FILE), errors="replace") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read().strip()
    return ""
