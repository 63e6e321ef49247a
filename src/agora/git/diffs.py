"""Diffs for a person to read: the files that differ between two trees, and one file's lines.

A file's lines come from its two blobs, so no attribute, driver or textconv can change or hide them.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agora.git.trees import Scratch
from agora.text import counted

LARGEST = 4 << 20  # bytes; a larger file is not read
SUBMODULE, LINK = "160000", "120000"
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color")
_SETTINGS = ("-c", f"core.bigFileThreshold={LARGEST}", "-c", "diff.suppressBlankEmpty=false")
_HUNK = re.compile(rb"@@ -(\d+)(?:,\d+)? \+(\d+)")
_EMPTY = (  # the blob of an empty file, in SHA-1 and in SHA-256
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
)


class Compared(NamedTuple):
    """Two commits or trees, by their hashes."""

    old: str
    new: str


class File(NamedTuple):
    """One file that differs. The side that lacks it has no mode and no blob.

    `old_path` is set for a rename. Git counts no lines of a file that it takes for binary.
    """

    path: str
    old_path: str
    old_mode: str
    new_mode: str
    old: str
    new: str
    added: int = 0
    removed: int = 0


class Line(NamedTuple):
    """One line of a patch, with its number on each side that has it.

    `sign` is "+", "-" or " ", or "@" at the start of a hunk, or a backslash for git's remark.
    """

    sign: str
    old: int
    new: int
    text: str


class Patch(NamedTuple):
    """One file's changed lines, and all lines of its two sides. `fault` says why it has none."""

    lines: list[Line]
    old: list[str]
    new: list[str]
    fault: str = ""


def files(scratch: Scratch, compared: Compared) -> list[File]:
    """List the files that differ, by their paths."""
    options = ("-r", "-z", "--raw", "--numstat", "--find-renames", "--ignore-submodules=none")
    listing = scratch.git(*_SETTINGS, "diff-tree", *_PLAIN, *options, *compared, "--")
    fields, found, counts = iter(listing.split("\0")[:-1]), [], []
    for field in fields:
        if field.startswith(":"):
            *sides, status = field[1:].split()
            old_mode, new_mode, old, new = (side if side.strip("0") else "" for side in sides)
            old_path = next(fields) if status[0] == "R" else ""
            found.append(File(next(fields), old_path, old_mode, new_mode, old, new))
        else:
            added, removed, path = field.split("\t", 2)
            counts.append((int(added.strip("-") or 0), int(removed.strip("-") or 0)))
            if not path:  # a rename, whose two names follow
                next(fields), next(fields)
    return [
        file._replace(added=added, removed=removed)
        for file, (added, removed) in zip(found, counts, strict=True)
    ]


def patch(scratch: Scratch, old: str, new: str) -> Patch:
    """Compare two blobs. One of them may be "", for a file that was added or deleted."""
    contents = scratch.read([blob or _EMPTY[0] for blob in (old, new)], LARGEST)
    for blob, content in zip((old, new), contents, strict=True):
        if not content and blob not in ("", *_EMPTY):
            return Patch([], [], [], f"It has over {LARGEST >> 20} MiB, or this clone lacks it.")
    if any(b"\0" in content for content in contents):
        sizes = (counted(len(content), "byte") for content in contents if content)
        return Patch([], [], [], f"A binary file of {', and now '.join(sizes)}.")
    # A carriage return is kept only where it tells lines apart.
    crlf = all(content.count(b"\n") == content.count(b"\r\n") for content in contents)
    before, after = (_split(each.replace(b"\r\n", b"\n") if crlf else each) for each in contents)
    if all(contents):
        done = scratch.git.run(*_SETTINGS, "diff", *_PLAIN, "--text", "--unified=3", old, new, "--")
        if done.returncode:
            raise scratch.git.failure("diff", done)
        return Patch(list(_parse(done.stdout, before, after)), before, after)
    lines = [Line("-", number, 0, text) for number, text in enumerate(before, 1)]
    lines += [Line("+", 0, number, text) for number, text in enumerate(after, 1)]
    return Patch(lines, before, after)


def _split(content: bytes) -> list[str]:
    text = content.decode(errors="backslashreplace")
    return text.removesuffix("\n").split("\n") if text else []


def _parse(output: bytes, before: list[str], after: list[str]) -> Iterator[Line]:
    old = new = 0  # the numbers of the next lines; none before the first hunk
    for line in output.split(b"\n"):
        if start := _HUNK.match(line):
            old, new = int(start[1]), int(start[2])
            yield Line("@", 0, 0, line.decode(errors="replace").rstrip())
        elif not (old and line):
            continue
        elif line.startswith(b"\\"):
            yield Line("\\", 0, 0, "No newline at the end of the file")
        elif line.startswith(b"-"):
            yield Line("-", old, 0, before[old - 1])
            old += 1
        else:
            kept = line.startswith(b" ")
            yield Line(" " if kept else "+", old * kept, new, after[new - 1])
            old, new = old + kept, new + 1
