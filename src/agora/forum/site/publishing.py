"""Build a forum's site from its folder. Nothing is written until all of it has been built."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel

from agora.forum import checking, files
from agora.forum.detectors import links
from agora.forum.folder import SETTINGS, Folder
from agora.forum.provenance import up_to_date
from agora.forum.reputation import reputations
from agora.forum.site.discovery import for_agents
from agora.forum.site.forum import Forum
from agora.forum.site.pages import pages
from agora.forum.site.scouts import scout_log
from agora.refusal import Refusal
from agora.system.files import save
from agora.text import counted, listed, one_line, quoted

_BASE_URL = re.compile(
    r"https?://([\w-]+(\.[\w-]+)*\.?|\[[\da-f:]+\])(:\d+)?(/[\w.~%+/-]*)?", re.IGNORECASE
)


class Published(NamedTuple):
    """The result of publishing a site.

    `removed` has the files that only the site's last version had, and `notices` what it lacks.
    """

    out: str
    base_url: str
    threads: list[str]
    files: int
    removed: list[str]
    notices: list[str]


def publish(folder: Folder, out: Path, base_url: str | None) -> Published:
    if part := folder.part(out):
        fact = f"In {part}/, the site's JSON files would be taken for the forum's own."
        raise Refusal("bad_argument", fact, "Give --out another folder, such as docs.")
    forum = read(folder, base_url)
    # Without .nojekyll, GitHub Pages leaves .well-known out.
    site = pages(forum) | for_agents(forum) | {".nojekyll": b""}
    removed = put(site, out)
    ids = [thread.id for thread in forum.threads]
    return Published(str(out), forum.base_url, ids, len(site), removed, list(_notices(forum)))


def _notices(forum: Forum) -> Iterator[str]:
    if not forum.contact:
        yield f"The Join page names nobody to contact. Set contact or repository in {SETTINGS}."
    if not forum.settings.agora_source:
        yield f"The Join page cannot say where to get Agora. Set agora_source in {SETTINGS}."
    for address in (forum.contact, *(visit.url for visit in forum.scouts.visits)):
        if links.is_placeholder(address):
            yield f"{quoted(address)} is a placeholder, and is shown as text, not as a link."


def read(folder: Folder, base_url: str | None) -> Forum:
    if not (folder.thread_files() or folder.has_settings):
        # Otherwise a run in the wrong folder would take every thread off the site.
        fact = f"{folder.path} has no {SETTINGS} and no threads."
        raise Refusal("no_forum", fact, "Name the folder with --forum, or run `agora forum init`.")
    base_url = _checked(folder.settings.base_url if base_url is None else base_url)
    with folder.locked():
        _require_valid(folder)
        threads = [up_to_date(thread) for thread in folder.newest_first()]
    earned = reputations(threads)
    return Forum(folder.settings, base_url, threads, folder.personas, earned, scout_log(folder))


def _checked(base_url: str) -> str:
    if not _BASE_URL.fullmatch(base_url):
        fact = f"{quoted(base_url)} cannot be a site's address." if base_url else ""
        raise Refusal(
            "bad_url",
            fact or "The files for agents need the site's address.",
            f"Give one such as --base-url https://OWNER.github.io/NAME, or base_url in {SETTINGS}.",
        )
    return base_url.rstrip("/") + "/"


def _require_valid(folder: Folder) -> None:
    checked = {file.name: checking.check_file(file)[1] for file in folder.thread_files()}
    if found := {name: faults for name, faults in checked.items() if faults}:
        lines = [f"threads/{one_line(name)}: {fault}" for name in found for fault in found[name]]
        fact = f"Nothing was published, because of faults in {counted(len(found), 'thread')}:"
        step = "Correct those files, or move them out of threads/."
        raise Refusal("check_failed", "\n".join([fact, *lines]), step, quotes=True)


MANIFEST = ".agora-site.json"


class Manifest(BaseModel):
    """The list of files that the last publication wrote."""

    files: list[str]


def put(site: dict[str, bytes], out: Path) -> list[str]:
    """Write the site's files, remove those that only an earlier site had, and list the removed."""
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
    """Return whether the name leads to a place in the folder, with no `..` and through no link."""
    return name.isprintable() and os.path.realpath(out / name) == os.path.join(out, "") + name


def _holds(out: Path, name: str, content: bytes) -> bool:
    return _plain(out, name) and (out / name).is_file() and (out / name).read_bytes() == content


def _in_the_way(out: Path, name: str, ours: set[str]) -> bool:
    file = out / name
    if not _plain(out, name) or any((out / above).is_file() for above in Path(name).parents):
        return True
    return file.exists() and not (name in ours and file.is_file())
