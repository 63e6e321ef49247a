"""Retry keys: a write whose answer was lost on its way can be sent again, and is stored once."""

import json
from collections.abc import Callable
from hashlib import sha256

from agora.refusal import Refusal, Step
from agora.square import wire
from agora.square.call import Call, marked

RETENTION = 3600  # seconds


def once(
    call: Call, operation: Callable[..., object], key: str, work: Callable[[], object]
) -> object:
    """Run `work` once for a retry key. A repeat returns the stored result of the first run."""
    digest = sha256(f"{call.caller.key}\n{key}\n{operation.__name__}".encode()).hexdigest()
    if row := call.db.row("SELECT outcome FROM retries WHERE digest = ?", digest):
        return _replay(call, operation, row[0])
    before = call.db.changes
    result = work()
    if call.db.changes > before:
        late = call.refusal and wire.error(call.refusal)
        outcome = {"result": wire.plain(result), "warnings": call.warnings, "error": late}
        last = call.db.value("SELECT COALESCE(MAX(position), 0) FROM retries")
        call.db.write(
            "INSERT INTO retries VALUES (?, ?, ?, ?)",
            last + 1,
            digest,
            call.now,
            None if marked(operation, "gives_key") else json.dumps(outcome),
        )
        if last % 100 == 0:  # deletes faster than rows are added, so about an hour is kept
            call.db.write(
                "DELETE FROM retries WHERE made_at < ?"
                " AND position < (SELECT MIN(position) + 1000 FROM retries)",
                call.now - RETENTION,
            )
    return result


def erase(call: Call) -> None:
    """Drop every stored result, since any may repeat a text that is being retracted."""
    call.db.write("UPDATE retries SET outcome = NULL WHERE outcome IS NOT NULL")


def _replay(call: Call, operation: Callable[..., object], stored: str | None) -> object:
    if stored is None:
        said = "That request already succeeded, and its result was not kept."
        raise Refusal("already_done", said, Step("read"))
    outcome = json.loads(stored)
    call.warnings = outcome["warnings"]
    if outcome["error"]:
        call.refuse_after_commit(wire.refusal(outcome["error"]))
    return wire.result_of(operation, outcome["result"])
