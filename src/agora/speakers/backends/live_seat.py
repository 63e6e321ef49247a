"""Use a live seat as a speaker. It gets a direct ask, and so owes an answer."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agora.client import waiting
from agora.client.base import Client
from agora.durations import spoken
from agora.refusal import Refusal
from agora.speakers.speaker import ONE_CALL, Cause, Failure, Reply, Schema, resolved, whole
from agora.square.deciding import obligations
from agora.square.messaging.messages import Message
from agora.square.talk import posting, reading
from agora.square.talk.feed import feed

_POLL_INTERVAL = 0.5  # seconds between looks at whether to stop; a reply rings at once


class LiveSeat:
    mock = False
    session = ""

    def __init__(self, client: Client, handle: str) -> None:
        self.client = client
        self.handle = handle
        self.label = f"@{handle}"
        self._sent: list[str] = []  # the ids of the ask and its nudge
        self._stopped = False

    def say(self, role: str, prompt: str, schema: Schema, timeout: float) -> Reply:
        self._stopped, self._sent = False, []
        body = (
            f"{whole(role, prompt, schema)}\nReply to this message within {spoken(timeout)}."
            f" In place of JSON, these lines will do:\n{form(schema)}"
        )
        try:
            reply = self._ask(body, timeout)
        except Refusal as refusal:
            cause: Cause = "crashed" if refusal.retry_after is None else "rate_limited"
            raise Failure(cause, refusal.message, retry_after=refusal.retry_after) from None
        if reply is None:
            raise Failure("timeout", f"It was silent for {timeout:.3g} s.")
        if "declines" in reply.data:
            raise Failure("crashed", f"It declined in {reply.id}.")
        return Reply(as_json(reply.body, schema), ONE_CALL, self.label)

    def nudge(self, seconds: float) -> None:
        for ask in self._sent[:1]:
            body = f"Your answer to {ask} is still wanted, for another {spoken(seconds)}."
            with suppress(Refusal):  # the ask stands without it
                sent = self.client.call(posting.dm, self.handle, body, type="note", reply_to=ask)
                self._sent.append(sent.id)

    def stop(self) -> None:
        self._stopped = True

    def _ask(self, body: str, timeout: float) -> Message | None:
        cursor = self.client.call(feed).cursor
        ask = self.client.call(posting.dm, self.handle, body, type="ask")
        self._sent.append(ask.id)

        def look() -> list[Message] | None:
            nonlocal cursor
            new, cursor = self.client.call(feed, ask.thread, cursor=cursor)
            theirs = (m for m in new if m.author == self.handle and m.type == "reply")
            replies = [m for m in theirs if m.reply_to in self._sent]
            return replies if replies or self._stopped else None

        replies = None
        try:
            if replies := waiting.until(self.client, look, timeout, _POLL_INTERVAL):
                self.client.call(reading.ack, [replies[0].id])
            return replies[0] if replies else None
        finally:
            with suppress(Refusal):  # a reply to the ask itself has settled it already
                why = "It was answered." if replies else "The turn is over."
                self.client.call(obligations.resolve, ask.id, why)


_LINE = re.compile(r"\s*(?:[-*] )?([\w. -]+?)\s*:\s*(.*)")


def form(schema: Schema) -> str:
    """Build the `name: value` lines that a seat may fill in instead of writing JSON."""
    lines = []
    for name, (field, inner) in _fields(schema).items():
        choices = " | ".join(map(str, inner.get("enum", ()))) or "..."
        many = "  (repeat for more)" if _kind(schema["properties"][field], schema)[1] else ""
        lines.append(f"{name}: {choices}{many}")
    return "\n".join(lines)


def as_json(text: str, schema: Schema) -> str:
    """Convert filled-in `name: value` lines to JSON. A text without any is returned as it is."""
    fields = _fields(schema)
    lines = list(_lines(text, {_folded(name): name for name in fields}))
    if not lines or text.lstrip().startswith(("{", "```")):
        return text
    answer = _blank(schema, schema)
    for name, typed in lines:
        field, inner = fields[name]
        kind, many = _kind(schema["properties"][field], schema)
        if name == field:
            _put(answer, field, typed, inner, many)
            continue
        part = name.partition(".")[2]
        several = _kind(kind["properties"][part], schema)[1]
        objects = (answer.get(field) or []) if many else [answer.get(field) or _blank(kind, schema)]
        if many and (not objects or (objects[-1].get(part) and not several)):
            objects.append(_blank(kind, schema))  # a part that comes again begins the next
        _put(objects[-1], part, typed, inner, several)
        answer[field] = objects if many else objects[0]
    return json.dumps(answer)


def _fields(schema: Schema) -> dict[str, tuple[str, Schema]]:
    """Map each line's name, `field` or `field.part`, to its field and the schema of its value."""
    found = {}
    for field, outer in schema.get("properties", {}).items():
        kind = _kind(outer, schema)[0]
        parts = {f"{field}.{name}": part for name, part in kind.get("properties", {}).items()}
        for name, part in (parts or {field: kind}).items():
            found[name] = field, _kind(part, schema)[0]
    return found


def _kind(part: Schema, schema: Schema) -> tuple[Schema, bool]:
    """Return the schema of one value, and whether the field holds a list of them."""
    part = resolved(part, schema)
    if kinds := [kind for kind in part.get("anyOf", ()) if kind.get("type") != "null"]:
        return _kind(kinds[0], schema)
    return (_kind(part["items"], schema)[0], True) if "items" in part else (part, False)


def _blank(part: Schema, schema: Schema) -> dict[str, Any]:
    """Return the values of required fields that are left out: an empty list, or null."""
    fields = {name: part["properties"][name] for name in part.get("required", ())}
    nulls = {name: None for name in fields if {"type": "null"} in fields[name].get("anyOf", ())}
    return nulls | {name: [] for name in fields if _kind(fields[name], schema)[1]}


def _lines(text: str, names: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Parse a text into names and values. A line that names no field continues the one before."""
    found: list[list[str]] = []
    for line in text.splitlines():
        if (match := _LINE.fullmatch(line[:200])) and (name := names.get(_folded(match[1]))):
            found.append([name, line[match.start(2) :]])
        elif found:
            found[-1].append(line)
    return ((name, typed) for name, *rest in found if (typed := "\n".join(rest).strip()))


def _put(answer: dict[str, Any], name: str, typed: str, kind: Schema, many: bool) -> None:
    choices = {_folded(str(choice)): choice for choice in kind.get("enum", ())}
    if many:
        values = typed.split(",") if choices else [typed]
        answer[name] = [*(answer.get(name) or ()), *(choices.get(_folded(v), v) for v in values)]
    else:
        answer[name] = choices.get(_folded(typed), typed)


def _folded(name: str) -> str:
    return re.sub("[ -]", "_", name.strip().casefold())
