"""A debate's dated folder. Its frame file says whose it is."""

import json
import os
from itertools import count

from agora.client.base import Client, Path
from agora.client.pages import existing_bytes, write_files
from agora.debate.minutes import Minutes
from agora.refusal import Refusal
from agora.square import names
from agora.system.files import save

FRAME = "debate-frame.json"
DEFAULT = "debates"


def parent(client: Client, thread: str, out: Path | None) -> str:
    """This machine remembers `out`, because a path from the record could lead anywhere."""
    workspace, key = client.workspace, f"{client.path()}\n{thread}"
    if out is not None:
        workspace.remember("debate", key, workspace.path(out))
    return workspace.recall("debate", key) or os.path.join(workspace.worktree, DEFAULT)


def prepare(parent: str, minutes: Minutes) -> str:
    """The folder that has this debate's frame, or else a new one, to which that is written."""
    plan = minutes.plan
    frame = {**minutes.frame.model_dump(), "thread": minutes.thread, "seed": plan.seed}
    content = f"{json.dumps(frame, ensure_ascii=False, indent=2)}\n".encode()
    stem = os.path.join(parent, f"{plan.date}-{names.slug(plan.frame.question) or 'debate'}")
    try:
        os.makedirs(parent, exist_ok=True)
        for number in count(1):
            folder = stem if number == 1 else f"{stem}-{number}"
            try:
                os.mkdir(folder)
            except FileExistsError:
                if existing_bytes(os.path.join(folder, FRAME)) != content:
                    continue
            else:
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
