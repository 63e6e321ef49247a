"""The Markdown copy of a thread's older messages, once it has been packed into one page.

A page holds the messages from the first on, without a gap. Only a heading begins with `##`, since
every line of a body is quoted. A message that is on the page needs no file of its own.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from agora.record.markdown import timestamp
from agora.system.files import save
from agora.text import printable

FOLDER = "packed"
_HEADING = re.compile(rb"^(?=## )", re.MULTILINE)


def path(square: str, thread: str) -> str:
    return os.path.join(square, FOLDER, f"{thread}.md")


def entry(message: Mapping[str, Any]) -> bytes:
    heading = f"## {message['seq']} {message['author']} {message['type']}"
    heading += f" to {' '.join(message['to'])}" if message["to"] else ""
    heading += f" re {message['reply_to']}" if message["reply_to"] else ""
    lines = [printable(f"{heading} {timestamp(message['created_at'])}")]
    if message["data"]:
        lines.append(printable(json.dumps(message["data"], ensure_ascii=False)))
    if body := printable(message["body"]).removesuffix("\n"):
        lines += [f"> {line}" for line in body.split("\n")]
    return "\n".join([*lines, "", ""]).encode()


def page(thread: str, entries: Iterable[bytes]) -> bytes:
    return b"".join([f"# {thread}\n\n".encode(), *entries])


def entries(content: bytes) -> list[bytes]:
    """Split a page into its messages. An edited page gives some that `entry` would not."""
    return _HEADING.split(content)[1:]


def drafts(square: str) -> list[str]:
    """List the pages that are being written, or whose writer was killed."""
    with suppress(FileNotFoundError), os.scandir(os.path.join(square, FOLDER)) as found:
        return [file.path for file in found if file.name.endswith(".draft")]
    return []


def erase(square: str, tombstone: Mapping[str, Any]) -> None:
    """Take a retracted message's text off its page. The caller holds the writers' lock."""
    for draft in drafts(square):
        os.remove(draft)
    thread, seq = tombstone["thread"], tombstone["seq"]
    try:
        with open(file := path(square, thread), "rb") as stored:
            content = stored.read()
    except FileNotFoundError:
        return
    found = entries(content)
    numbered = all(each.startswith(b"## %d " % n) for n, each in enumerate(found, 1))
    if not numbered or content != page(thread, found):
        os.remove(file)  # it was edited, so the text may be anywhere; `mirror` writes it again
    elif seq <= len(found):
        found[seq - 1] = entry(tombstone)
        save(file, page(thread, found))
