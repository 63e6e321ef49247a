"""A thread's store: JSON values under keys."""

import json
from typing import Any, NamedTuple

from agora.refusal import Refusal, Step, did_you_mean
from agora.square import names
from agora.square.call import Call, for_guests, reads, writes
from agora.square.messaging import messages, threads
from agora.square.state import json_values, versions


class Value(NamedTuple):
    """One version of a stored value.

    `event` is the id of the message that vouches for it. Retracting that erases it.
    """

    thread: str
    key: str
    value: Any
    version: int
    sha256: str
    author: str
    updated_at: float
    event: str
    retracted: bool


@writes
def set_value(
    call: Call, thread: str, key: str, value: Any, *, expect_version: int | None = None
) -> Value:
    """Store a JSON value under a key of a thread, in place of the one before.

    With `expect_version`, only if that version is in force; 0 means that the key must not exist.
    """
    key, text = names.name(key, "key"), json_values.compact(value)
    thread = threads.for_writing(call, thread)
    sql = "SELECT version FROM stored_values WHERE thread = ? AND key = ?"
    last = call.db.value(sql, thread, key) or 0
    reread = Step("get_value", thread=thread, key=key) if last else Step("values", thread=thread)
    versions.require_version(key, last, expect_version, reread)
    version = last + 1
    said = f"{call.seat} stored the value {key}, version {version}."
    event = versions.record(
        call, thread, "value_set", said, text.encode(), key=key, version=version
    )
    call.db.write("DELETE FROM stored_values WHERE thread = ? AND key = ?", thread, key)
    call.db.insert(
        "stored_values", thread=thread, key=key, version=version, seq=event.seq, value=text
    )
    return _select(call, thread, "AND key = ?", key)[0]


@reads
@for_guests
def get_value(call: Call, thread: str, key: str) -> Value:
    """Get the current value of a key, with its version."""
    thread, key = threads.for_reading(call, thread), names.name(key, "key")
    if not (found := _select(call, thread, "AND key = ?", key)):
        keys = call.db.column("SELECT key FROM stored_values WHERE thread = ?", thread)
        raise Refusal(
            "no_such_key",
            f"{thread} has no value {key}.{did_you_mean(key, keys)}",
            Step("values", thread=thread),
        )
    if (value := found[0]).retracted:
        raise Refusal(
            "retracted",
            f"{key} is at version {value.version}, which was retracted.",
            Step("set_value", thread=thread, key=key, value="...", expect_version=value.version),
        )
    return value


@reads
@for_guests
def values(call: Call, thread: str) -> list[Value]:
    """List all of a thread's values, by key."""
    return _select(call, threads.for_reading(call, thread), "ORDER BY key")


def _select(call: Call, thread: str, rest: str, *given: object) -> list[Value]:
    sql = f"SELECT key, version, seq, value FROM stored_values WHERE thread = ? {rest}"
    return [_value(call, thread, *row) for row in call.db.rows(sql, thread, *given)]


def _value(call: Call, thread: str, key: str, version: int, seq: int, text: str | None) -> Value:
    event = messages.at(call, thread, seq)
    if text is not None:
        versions.require_intact(event, text.encode())
    return Value(
        thread,
        key,
        json.loads(text or "null"),
        version,
        sha256=event.data.get("sha256", ""),
        author=event.author,
        updated_at=event.created_at,
        event=event.id,
        retracted=text is None,
    )
