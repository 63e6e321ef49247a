"""Reading HEAD in a repository that keeps its refs in the reftable format, without starting git.

The format is described in git's Documentation/technical/reftable.adoc.
"""

import os
from collections.abc import Iterator
from contextlib import suppress

_SYMBOLIC = 3  # a record's type; the types below it say how many hashes it holds


def head(git_dir: str) -> str:
    """The ref that a worktree's HEAD names. Empty if it is detached, or cannot be read."""
    folder = os.path.join(git_dir, "reftable")
    for _ in range(3):  # git may merge the tables while they are read
        with suppress(OSError, IndexError):
            with open(os.path.join(folder, "tables.list")) as listing:
                tables = listing.read().split()
            for table in reversed(tables):
                for name, target in _first_refs(os.path.join(folder, table)):
                    if name >= b"HEAD":
                        if name == b"HEAD":
                            return os.fsdecode(target)
                        break
            break
    return ""


def _first_refs(table: str) -> Iterator[tuple[bytes, bytes]]:
    """Each name in a table's first block, with the ref that it names, if any.

    Names are sorted, so HEAD comes before all of `refs/`.
    """
    with open(table, "rb") as file:
        block = file.read(32)
        at = 24 if block[4] == 1 else 28
        if block[:4] != b"REFT" or block[at : at + 1] != b"r":
            return
        block += file.read(max(0, int.from_bytes(block[at + 1 : at + 4]) - len(block)))
    width = 32 if block[24:at] == b"s256" else 20
    end = len(block) - 2 - 3 * int.from_bytes(block[-2:])
    name, at = b"", at + 4
    while at < end:
        shared, at = _number(block, at)
        packed, at = _number(block, at)
        length, kind = divmod(packed, 8)
        name = name[:shared] + block[at : at + length]
        _, at = _number(block, at + length)
        size, at = _number(block, at) if kind == _SYMBOLIC else (kind * width, at)
        yield name, block[at : at + size] if kind == _SYMBOLIC else b""
        at += size


def _number(block: bytes, at: int) -> tuple[int, int]:
    """The number of variable length that starts there, and where it ends."""
    value = block[at] & 127
    while block[at] & 128:
        at += 1
        value = (value + 1) << 7 | block[at] & 127
    return value, at + 1
