"""The marked block in the files from which harnesses take their rules. All else in them is kept."""

import os
import re
import shutil
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Mapping
from pathlib import Path

from agora.system.files import save

BEGIN = "<!-- agora:project begin. Agora rewrites this block and never commits it. -->"
END = "<!-- agora:project end -->"
NAMES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
_BLOCK = re.compile(
    rf"(?:^|(?<=\A\xef\xbb\xbf)){re.escape(BEGIN)}.*?^{re.escape(END)}(?:\r?\n){{0,2}}".encode(),
    re.MULTILINE | re.DOTALL,
)


def paths(folder: str, names: tuple[str, ...] = NAMES) -> list[str]:
    """Resolve the names, from the top of the worktree. A link that leads out is left alone."""
    top, found = Path(folder).resolve(), []
    for name in names:
        file = Path(os.path.realpath(top / name))
        inside = file.is_relative_to(top) and ".git" not in file.relative_to(top).parts
        if inside and (file.is_file() or (file.parent == top and not os.path.lexists(file))):
            found.append(str(file.relative_to(top)))
    return list(dict.fromkeys(found))


def wanted(folder: str, env: Mapping[str, str]) -> list[str]:
    """List the rule files that exist, and those that a harness needs.

    Claude Code reads AGENTS.md only while there is no CLAUDE.md, so that one is never made.
    """
    needed = {"AGENTS.md": True, "GEMINI.md": shutil.which("gemini", path=env.get("PATH"))}
    names = (name for name in NAMES if needed.get(name) or Path(folder, name).exists())
    return paths(folder, tuple(names))


def content(folder: str, path: str) -> bytes:
    file = Path(folder, path)
    return file.read_bytes() if file.exists() else b""


def own(text: bytes) -> bytes:
    """The text without the block."""
    return _BLOCK.sub(b"", text)


def put(folder: str, path: str, block: str) -> None:
    """Write the block at the top of a file, because harnesses cut a long file short."""
    old = content(folder, path)
    if old.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        return
    text = own(old).removeprefix(BOM_UTF8)
    newline = "\r\n" if text.partition(b"\n")[0].endswith(b"\r") else "\n"
    marked = f"{BEGIN}\n{block.strip()}\n{END}\n\n".replace("\n", newline).encode()
    new = (BOM_UTF8 if old.startswith(BOM_UTF8) else b"") + marked + text
    if new != old:
        file = Path(folder, path)
        save(str(file), new, file.stat().st_mode & 0o777 if file.exists() else 0o666)
