"""A review's comments until they are sent. They are the person's drafts, so no record has them."""

import json
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from typing import NamedTuple

from agora.git.diffs import Line
from agora.text import counted, one_line
from agora.web.login_client import LoginClient

QUOTED, WIDTH = 20, 300  # lines of a quote, and characters of each
_VIEWS = {"merge": "in the trunk's merge of", "uncommitted": "uncommitted, on top of"}
_SUBJECT = "comments"
_changing = threading.Lock()


class Comment(NamedTuple):
    """Words on some lines of a `commit`, or with a `view` on its merge or on uncommitted files.

    `file` and `row` are where the page shows it, and `place` is the same in words.
    """

    commit: str
    view: str
    path: str
    file: str
    row: int
    place: str
    quote: str
    text: str

    @property
    def id(self) -> str:
        return sha256(json.dumps(self).encode()).hexdigest()[:16]


def drafts(client: LoginClient, branch: str) -> list[Comment]:
    stored = client.workspace.recall(_SUBJECT, _key(client, branch))
    return [Comment(*fields) for fields in json.loads(stored or "[]")]


@contextmanager
def changing(client: LoginClient, branch: str) -> Iterator[list[Comment]]:
    """Give the drafts, and keep what becomes of that list, unless something is raised."""
    with _changing:
        yield (found := drafts(client, branch))
        client.workspace.remember(_SUBJECT, _key(client, branch), json.dumps(found))


def place(lines: Sequence[Line]) -> str:
    """Name some lines by their new numbers, or by the old ones if all were removed."""
    kept = [line.new for line in lines if line.new]
    first, *rest = kept or [line.old for line in lines]
    numbers = f"lines {first} to {rest[-1]}" if rest else f"line {first}"
    return numbers if kept else f"removed {numbers}"


def quote(lines: Sequence[Line]) -> str:
    shown = [f"{e.sign}{e.text[:WIDTH]}{'…' * (len(e.text) > WIDTH)}" for e in lines[:QUOTED]]
    rest = [f"… and {counted(len(lines) - QUOTED, 'more line')}"] if lines[QUOTED:] else []
    return "\n".join([*shown, *rest])


def ask(branch: str, note: str, comments: Sequence[Comment]) -> str:
    """Word the comments as one message. Code stands in fences, so its `@names` address nobody."""
    counts = f", with {counted(len(comments), 'comment')}" if comments else ""
    parts = [
        f"A review of {_code(branch)}{counts}. Reply when you have dealt with it.",
        note.strip(),
    ]
    for each in comments:
        version = f"{_VIEWS.get(each.view, 'at')} {each.commit[:12]}"
        fence = _ticks(each.quote, 3)
        parts += [f"{_code(each.path)}, {each.place}, {version}:"]
        parts += [f"{fence}diff\n{each.quote}\n{fence}", each.text]
    return "\n\n".join(filter(None, parts))


def _code(name: str) -> str:
    ticks, gap = _ticks(name, 1), " " * ("`" in name)
    return f"{ticks}{gap}{one_line(name, 1000)}{gap}{ticks}"


def _ticks(text: str, least: int) -> str:
    """A run of backticks that the text cannot close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _key(client: LoginClient, branch: str) -> str:
    return "\n".join([client.path(), client.workspace.repo, client.who.handle, branch])
