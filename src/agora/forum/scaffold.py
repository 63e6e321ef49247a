"""Create a new forum's folder from the files in `starter/`."""

import os
from pathlib import Path
from typing import NamedTuple

import jinja2

from agora.forum import files
from agora.forum.folder import ROOMS, Folder, room, samples
from agora.forum.site.guide import GUIDE

STARTER = Path(__file__).with_name("starter")
FILLED_IN = ".jinja"


class Started(NamedTuple):
    folder: str
    written: list[str]
    kept: list[str]


def start(path: Path) -> Started:
    folder, started = Folder(path), Started(str(path), [], [])
    threads = [*samples(), *map(room, ROOMS)]
    wanted = _starter() | {f"threads/{thread.id}.json": thread.as_json() for thread in threads}
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as fault:
        raise files.cannot_write(path, fault) from None
    with folder.locked():
        for name, content in wanted.items():
            if os.path.lexists(path / name):
                started.kept.append(name)
            else:
                files.write(path / name, content)
                started.written.append(name)
    return started


def _starter() -> dict[str, bytes]:
    found = {}
    for file in sorted(filter(Path.is_file, STARTER.rglob("[!.]*"))):
        text = file.read_text(encoding="utf-8")
        if file.suffix == FILLED_IN:
            template = jinja2.Template(text, trim_blocks=True, keep_trailing_newline=True)
            text = template.render(guide=GUIDE)
        name = file.relative_to(STARTER).as_posix().removesuffix(FILLED_IN)
        # Packaging tools tend to leave out a folder whose name begins with a dot.
        found[f".{name}" if name.startswith("github/") else name] = text.encode()
    return found
