"""Add Agora's entries to a document, and take exactly those out again."""

from typing import Any, NamedTuple

from agora.harnesses.setup.documents import Document, parse
from agora.harnesses.wiring import Entry


class Added(NamedTuple):
    """An entry that setup added.

    `depth` is how many of the keys were there already; `former` is the value replaced.
    """

    entry: Entry
    depth: int
    former: Any


def find(data: Any, keys: list[str]) -> tuple[int, Any]:
    """Return how many of the keys lead somewhere, and the value at the last one, or None."""
    for depth, key in enumerate(keys):
        if not isinstance(data, dict):
            raise ValueError(f"{'.'.join(keys[:depth]) or 'it'} should hold keys and values")
        if (data := data.get(key)) is None:
            return depth, None
    return len(keys), data


def holds(data: Any, entry: Entry) -> bool:
    found = find(data, entry.keys)[1]
    if found is None:
        return False
    if entry.how != "item":
        return entry.how == "default" or bool(found == entry.value)
    if not isinstance(found, list):
        raise ValueError(f"{'.'.join(entry.keys)} should be a list")
    return entry.value in found


def add(document: Document, entries: list[Entry]) -> list[Added]:
    added = []
    for entry in entries:
        if holds(document.data, entry):
            continue
        depth, found = find(document.data, entry.keys)
        if entry.how == "item" and found is not None:
            document.put([*entry.keys, len(found)], entry.value)
            found = None
        else:
            value = [entry.value] if entry.how == "item" else entry.value
            for key in reversed(entry.keys[depth + 1 :]):
                value = {key: value}
            document.put(entry.keys[: depth + 1], value)
        added.append(Added(entry, depth, found))
    return added


def take_out(document: Document, added: list[Added]) -> None:
    """Remove the entries that were added. One that the file's owner has changed since stays."""
    for (keys, how, value), depth, former in reversed(added):
        found = find(document.data, keys)[1]
        if how == "item" and isinstance(found, list) and value in found:
            document.delete([*keys, found.index(value)])
        elif how != "item" and found == value:
            document.delete(keys) if former is None else document.put(keys, former)
        for end in range(len(keys), depth, -1):
            if find(document.data, keys[:end])[1] in ({}, []):
                document.delete(keys[:end])


def snippet(format: str, entries: list[Entry]) -> str:
    """Format the entries alone in the file's format, for pasting."""
    add(document := parse(format, b""), entries)
    return document.text.rstrip()
