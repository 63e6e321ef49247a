"""Make the folder that holds a debate's files."""

import json
import os
from itertools import count

from agora.client.base import Client, Path
from agora.client.pages import existing_bytes, write_files
from agora.debate.minutes import Minutes
from agora.debate.report import CHALLENGES, DECISION, POSITIONS
from agora.refusal import Refusal
from agora.square import names
from agora.system.files import save

FRAME, IGNORE = "debate-frame.json", ".gitignore"
DEFAULT = "debates"
# By name, so that git still shows whatever else someone puts into the folder.
IGNORED = "# Delete this file to let git see the debate.\n" + "".join(
    f"/{name}\n" for name in (IGNORE, FRAME, POSITIONS, CHALLENGES, DECISION)
)


def chosen(client: Client, thread: str, out: Path | None) -> str:
    """Return the folder that `--out` has named for this debate, now or earlier, or else "".

    It is remembered on this machine, because a path from the record could lead anywhere.
    """
    workspace, key = client.workspace, f"{client.path()}\n{thread}"
    if out is not None:
        workspace.remember("debate", key, workspace.path(out))
    return workspace.recall("debate", key)


def prepare(client: Client, out: str, minutes: Minutes) -> str:
    """Return the folder that holds this debate's frame, creating both if there is none.

    Git ignores a new one, unless `out` says where it goes.
    """
    plan, parent = minutes.plan, out or os.path.join(client.workspace.worktree, DEFAULT)
    frame = {**minutes.frame.model_dump(), "thread": minutes.thread, "seed": plan.seed}
    content = f"{json.dumps(frame, ensure_ascii=False, indent=2)}\n".encode()
    stem = os.path.join(parent, f"{plan.date}-{names.slug(plan.frame.question) or 'debate'}")
    try:
        os.makedirs(parent, exist_ok=True)
        for number in count(1):
            folder = stem if number == 1 else f"{stem}-{number}"
            ignore = os.path.join(folder, IGNORE)
            try:
                os.mkdir(folder)
            except FileExistsError:
                if existing_bytes(os.path.join(folder, FRAME)) != content:
                    continue
                if out and existing_bytes(ignore) == IGNORED.encode():
                    os.remove(ignore)
            else:
                if not out:
                    save(ignore, IGNORED)
                save(os.path.join(folder, FRAME), content)
            break
    except OSError as fault:
        said = f"Cannot write in {parent}: {fault.strerror}."
        raise Refusal("bad_file", said, "Name another folder with --out.") from None
    return folder


def write(folder: str, pages: dict[str, str], mark: str, *, replace: bool) -> list[str]:
    files = {os.path.join(folder, name): text for name, text in pages.items()}
    write_files({f: text for f, text in files.items() if replace or not os.path.lexists(f)}, mark)
    return [os.path.join(folder, FRAME), *files]
