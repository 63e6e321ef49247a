"""Blocks of ten TCP ports, so that no worktree or check answers for another."""

import errno
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zlib import crc32

from agora.refusal import Refusal
from agora.system import locks

SIZE = 10
# Both lie below the ports that the kernel hands out by itself.
WORKTREES = range(20_000, 26_000, SIZE)
CHECKS = range(26_000, 32_000, SIZE)


def assigned(registry: str, worktree: str) -> int:
    """The first of a worktree's ports, which are its own for as long as its folder exists."""
    blocks = {port: Path(registry, str(port)) for port in _from_preferred(WORKTREES, worktree)}

    def owner(port: int) -> str:
        return os.readlink(blocks[port]) if blocks[port].is_symlink() else ""

    def own() -> int:
        return next((port for port in blocks if owner(port) == worktree), 0)

    if port := own():  # without the lock, which a sandbox may not let us write
        return port
    with locks.locked(os.path.join(registry, "lock")):
        if port := own():
            return port
        for port, note in blocks.items():
            if not os.path.isdir(owner(port)) and _is_unused(port):
                note.unlink(missing_ok=True)
                note.symlink_to(worktree)
                return port
    raise _none_free(WORKTREES)


@contextmanager
def leased(folder: str) -> Iterator[int]:
    """The first of ten ports for one check. The same folder gets the same ones, if they are free.

    The locks are in the temporary folder, which every square and most sandboxes can write to.
    """
    for port in _from_preferred(CHECKS, folder):
        file = os.path.join(tempfile.gettempdir(), f"agora-ports-{port}.lock")
        try:
            lock = os.open(file, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        except PermissionError:  # another user's
            continue
        try:
            # Its last holder may have deleted the file after we opened it.
            if locks.take(lock) and os.fstat(lock).st_nlink:
                try:
                    if _is_unused(port):
                        yield port
                        return
                finally:
                    with suppress(OSError):
                        os.remove(file)
        finally:
            os.close(lock)
    raise _none_free(CHECKS)


def _from_preferred(ports: range, folder: str) -> list[int]:
    first = crc32(os.fsencode(folder)) % len(ports)
    return [*ports[first:], *ports[:first]]


def _is_unused(first: int) -> bool:
    for port in range(first, first + SIZE):
        for family, host in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
            try:
                with socket.socket(family) as probe:
                    probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                    probe.bind((host, port))
            except OSError as fault:  # a sandbox may allow no socket, and a machine no IPv6
                if fault.errno == errno.EADDRINUSE:
                    return False
    return True


def _none_free(ports: range) -> Refusal:
    said = f"No ten ports in a row are free from {ports.start} to {ports.stop - 1}."
    return Refusal("no_ports", said, "Remove worktrees that you no longer need, or end servers.")
