"""Describe a planned change to a file, and write files safely."""

import difflib
import errno
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Change(NamedTuple):
    """A planned change to one file.

    `old` or `new` is None if there is no file. `owners` are the harnesses that it is for.
    """

    path: Path
    old: bytes | None
    new: bytes | None
    make: Callable[[], object]
    owners: tuple[str, ...] = ()

    def diff(self, name: str) -> str:
        old, new = (
            (content or b"").decode("utf-8-sig", "replace").splitlines()
            for content in (self.old, self.new)
        )
        was, now = (
            name if content is not None else "/dev/null" for content in (self.old, self.new)
        )
        # No context: the lines around an entry may hold their owner's keys.
        return "\n".join(difflib.unified_diff(old, new, was, now, n=0, lineterm=""))


class Fault(NamedTuple):
    """A file that setup could not change. `paste` is what it would have been given.

    `fix` is the next step, if that is not to correct the file.
    """

    path: Path
    cause: str
    paste: str = ""
    owners: tuple[str, ...] = ()
    fix: str = ""


def read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def real(path: Path) -> Path:
    """Resolve any links in a path. Unlike `resolve`, it raises nothing on a loop."""
    return Path(os.path.realpath(path))


def write(path: Path, old: bytes | None, new: bytes | None, *, mode: int = 0o666) -> None:
    """Replace a file atomically and keep its mode, provided that its content is still `old`."""
    if read(path) != old:
        raise OSError(errno.EAGAIN, "another program changed it meanwhile")
    if old is not None and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, "it is read-only")
    if new is None:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.touch(mode if old is None else 0o600)
        draft.write_bytes(new)
        if old is not None:
            shutil.copymode(path, draft)
            with suppress(PermissionError):
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def prune(path: Path, may_go: Callable[[Path], bool]) -> None:
    """Delete the folders above a path for as long as they are empty and may go."""
    with suppress(OSError):
        for folder in path.parents:
            if not may_go(folder):
                return
            folder.rmdir()
