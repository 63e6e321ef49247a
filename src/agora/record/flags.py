"""Flag files that mark a session as having no news, so a shell can answer a hook without Python.

A flag is created only under the writers' lock, and cleared before the commit that makes it false.
So a crash can lose one, which costs a start of Python, but cannot leave a wrong one.
"""

import os
from contextlib import suppress
from zlib import crc32

FOLDER = "flags"


def path(square: str, seat: str, session: str) -> str:
    return os.path.join(square, FOLDER, seat, f"{crc32(session.encode()):08x}")


def create(square: str, seat: str, session: str) -> None:
    """Create the flag that says that the session has no news."""
    flag = path(square, seat, session)
    with suppress(OSError):
        os.makedirs(os.path.dirname(flag), exist_ok=True)
        os.close(os.open(flag, os.O_CREAT | os.O_WRONLY, 0o600))


def clear(square: str, seat: str) -> None:
    """Remove the flags of the seat's sessions. A failure raises, so that nothing is committed."""
    folder = os.path.join(square, FOLDER, seat)
    for name in _names(folder):
        os.remove(os.path.join(folder, name))


def clear_all(square: str) -> None:
    for seat in _names(os.path.join(square, FOLDER)):
        clear(square, seat)


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
