"""Small rotating logs: a full log replaces the previous one, so their size is bounded."""

import os
from collections.abc import Sequence
from contextlib import suppress

MAX_SIZE = 64 * 1024  # bytes


def notify_file(square: str, seat: str) -> str:
    return os.path.join(square, "notify", f"{seat}.log")


def append(path: str, lines: Sequence[str]) -> None:
    """Add lines to a log. A failure is ignored, since nothing depends on a log."""
    with suppress(OSError):
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        if os.path.exists(path) and os.path.getsize(path) >= MAX_SIZE:
            os.replace(path, f"{path}.1")
        with open(path, "ab") as log:
            log.write("".join(f"{line}\n" for line in lines).encode(errors="backslashreplace"))


def read(path: str) -> list[str]:
    """Return the lines that are still kept, the oldest first."""
    lines: list[str] = []
    for file in (f"{path}.1", path):
        with suppress(OSError), open(file, "rb") as log:
            lines += log.read().decode(errors="replace").splitlines()
    return lines
