"""Stored values, files and phases as text."""

import json

from agora.durations import ago
from agora.square.state.files import File
from agora.square.state.phases import Phase
from agora.square.state.store import Value
from agora.text import printable, size
from agora.views.fence import ROOM, THE_REST, fence, quote
from agora.views.tables import Table

NO_PHASE = "No phase is set."


def values(found: list[Value], now: float) -> Table:
    return Table(
        ("key", "version", "changed", "value"),
        (
            (v.key, v.version, _change(v, now), "(retracted)" if v.retracted else _json(v))
            for v in found
        ),
        "No values.",
    )


def files(found: list[File], now: float) -> Table:
    return Table(
        ("name", "version", "changed", "bytes"),
        (
            (f.name, f.version, _change(f, now), "(retracted)" if f.retracted else f"{f.size:,}")
            for f in found
        ),
        "No files.",
    )


def value(found: Value, now: float, *, styled: bool) -> str:
    heading = f"{found.key}, version {found.version}, {_change(found, now)}"
    return _shown(heading, _json(found), styled)


def file(found: File, text: str, now: float, *, styled: bool) -> str:
    return _shown(f"{found.name}, version {found.version}, {_change(found, now)}", text, styled)


def phase(found: Phase, now: float, *, styled: bool) -> str:
    heading = f"phase {found.name}, steward {found.steward}, {_change(found, now)}"
    return _shown(heading, found.note, styled)


def _change(item: Value | File | Phase, now: float) -> str:
    return f"by {item.author} {ago(now - item.updated_at)} in {item.event}"


def _json(found: Value) -> str:
    return json.dumps(found.value, ensure_ascii=False)


def _shown(heading: str, text: str, styled: bool) -> str:
    """Format text in full for a terminal, and otherwise fenced and cut near 8 KB."""
    if styled:
        return printable(f"{heading}\n{text}").removesuffix("\n")
    whole = f"{heading}\n{quote(text)}" if text else heading
    if size(whole) <= ROOM:
        return fence(whole)
    part = whole.encode()[:ROOM].decode(errors="ignore").rstrip("\n")
    return f"{fence(part)}\nCut short; {THE_REST} {size(text):,} bytes."
