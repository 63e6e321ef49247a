"""The Markdown copy: a file for each message of a public thread, under `threads/`."""

import json
import os
import time
from collections.abc import Mapping
from typing import Any

from agora.text import printable

FOLDER = "threads"
_json = json.JSONEncoder(ensure_ascii=False).encode


def path(square: str, thread: str, seq: int) -> str:
    return os.path.join(square, FOLDER, thread, f"{seq:06}.md")


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def render(message: Mapping[str, Any]) -> str:
    """Write a message as front matter and a body. JSON values are valid YAML."""
    fields = {name: message[name] for name in ("id", "author", "type", "to", "reply_to", "data")}
    fields["created_at"] = timestamp(message["created_at"])
    lines = [f"{name}: {_json(v)}" for name, v in fields.items() if v]
    return printable("\n".join(["---", *lines, "---", message["body"].removesuffix("\n"), ""]))
