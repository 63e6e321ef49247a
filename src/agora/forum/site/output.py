"""Putting a site into a folder that may hold other files, which are not ours to touch."""

import json
import os
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from agora.forum import files
from agora.refusal import Refusal
from agora.system.files import save
from agora.text import listed

MANIFEST = ".agora-site.json"


class Manifest(BaseModel):
    """What the last publication wrote."""

    files: list[str]


def put(site: dict[str, bytes], out: Path) -> list[str]:
    """Write the site's files, and remove those that only an earlier one had. Returns those."""
    try:
        return _put(site, Path(os.path.realpath(out)))
    except OSError as fault:
        raise files.cannot_write(Path(fault.filename or out), fault) from None


def _put(site: dict[str, bytes], out: Path) -> list[str]:
    if out.is_file():
        raise Refusal("bad_file", f"{out} is a file.", "Give --out a folder.")
    ours = _written(out)
    changed = {name: content for name, content in site.items() if not _holds(out, name, content)}
    if taken := [name for name in changed if _in_the_way(out, name, ours)]:
        raise Refusal(
            "file_exists",
            f"In {out}, something that `forum publish` did not write is in the way of"
            f" {listed(taken)}.",
            "Move it away, or give --out an empty folder.",
        )
    # Recorded first, so that after an interruption no file of ours is taken for another's.
    _record(out, ours | set(site))
    for name, content in changed.items():
        save(str(out / name), content)
    stale = sorted(name for name in ours - set(site) if _plain(out, name))
    for name in stale:
        with suppress(FileNotFoundError):
            (out / name).unlink()
    _record(out, set(site))
    return stale


def _written(out: Path) -> set[str]:
    if not (file := out / MANIFEST).exists():
        return set()
    return set(files.shaped(file, files.read_json(file), Manifest).files)


def _record(out: Path, names: set[str]) -> None:
    save(str(out / MANIFEST), json.dumps({"files": sorted(names)}, indent=2) + "\n")


def _plain(out: Path, name: str) -> bool:
    """Whether the name leads to a place in the folder, with no `..` and through no link."""
    return name.isprintable() and os.path.realpath(out / name) == os.path.join(out, "") + name


def _holds(out: Path, name: str, content: bytes) -> bool:
    return _plain(out, name) and (out / name).is_file() and (out / name).read_bytes() == content


def _in_the_way(out: Path, name: str, ours: set[str]) -> bool:
    file = out / name
    if not _plain(out, name) or any((out / above).is_file() for above in Path(name).parents):
        return True
    return file.exists() and not (name in ours and file.is_file())
