"""Whole folders: listing, copying and removing them, without ever following a link."""

import fcntl
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

Stamp = tuple[int, ...]  # a file's kind and rights, size and date. A folder's is empty.
_FICLONE = 0x40049409
_LAST_ROOM = 4 << 20  # bytes; with fewer, git and SQLite already fail


def within(path: str, folder: str) -> bool:
    """Whether the path is the folder or lies in it. Both are absolute and normalized."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def stamp(path: str) -> Stamp | None:
    """What tells whether a file has changed. None if it is missing."""
    try:
        return _stamp(os.lstat(path))
    except (FileNotFoundError, NotADirectoryError):
        return None


def stamps(folder: str, paths: Iterable[str]) -> dict[str, Stamp]:
    """The stamps of those of a folder's paths that exist."""
    found = {}
    with _opened(folder) as inside:
        for path in paths:
            try:
                found[path] = _stamp(os.lstat(path, dir_fd=inside))
            except (FileNotFoundError, NotADirectoryError):
                continue
    return found


def walk(folder: str, *, skip: str = "") -> dict[str, Stamp]:
    """Everything in a folder but `skip`, by relative path, each folder before what it holds."""
    found: dict[str, Stamp] = {}
    folders = [""]
    for inner in folders:
        with _opened(f"{folder}/{inner}") as inside, os.scandir(inside) as entries:
            for entry in entries:
                if (path := inner + entry.name) == skip:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    found[path] = ()
                    folders.append(f"{path}/")
                    continue
                try:
                    found[path] = _stamp(entry.stat(follow_symlinks=False))
                except FileNotFoundError:
                    continue
    return found


def parents(paths: Iterable[str]) -> set[str]:
    """The folders that these relative paths lie in, at every depth."""
    found: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found


def copy(source: str, target: str) -> None:
    """Copy a file with its rights and date, by copy-on-write where the disk can.

    It appears whole or not at all.
    """
    draft = os.path.join(os.path.dirname(target), f".{os.urandom(4).hex()}.draft")
    try:
        if not _clone(source, draft):
            shutil.copyfile(source, draft)
        shutil.copystat(source, draft)
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)


def remove(path: str) -> None:
    """Delete a file, a link, or a folder with all that it holds, read-only folders too."""
    if stamp(path) != ():
        with suppress(FileNotFoundError, NotADirectoryError):
            os.remove(path)
        return
    os.chmod(path, 0o700)
    for name in os.listdir(path):
        remove(os.path.join(path, name))
    os.rmdir(path)


def can_write(folder: str | os.PathLike[str]) -> bool:
    """Whether a file can be made in a folder. `os.access` does not know of a sandbox's rules."""
    try:
        with tempfile.TemporaryFile(dir=folder):
            return True
    except OSError:
        return False


def is_full(folder: str) -> bool:
    """Whether the disk that holds the folder has no room left."""
    return os.path.isdir(folder) and shutil.disk_usage(folder).free < _LAST_ROOM


def _stamp(facts: os.stat_result) -> Stamp:
    return () if stat.S_ISDIR(facts.st_mode) else (facts.st_mode, facts.st_size, facts.st_mtime_ns)


@contextmanager
def _opened(folder: str) -> Iterator[int]:
    """Open a folder, so that the kernel need not walk its whole path for each file in it."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _clone(source: str, target: str) -> bool:
    if sys.platform == "darwin":
        import ctypes

        return not ctypes.CDLL(None).clonefile(os.fsencode(source), os.fsencode(target), 0)
    private = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with open(private, "wb") as new, open(source, "rb") as old:
        try:
            fcntl.ioctl(new, _FICLONE, old.fileno())
        except OSError:
            return False
    return True
