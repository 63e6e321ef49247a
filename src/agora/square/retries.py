"""Retry keys: a write whose answer was lost on its way can be sent again, and is stored once."""

import json
from collections.abc import Callable
from hashlib import sha256

from agora.refusal import Refusal, Step
from agora.square import wire
from agora.square.call import Call, marked

RETENTION = 3600  # seconds
KEPT = 100_000  # outcomes, at the most
LARGEST = 8 << 20  # characters of an outcome that is kept


def once(
    call: Call, operation: Callable[..., object], key: str, work: Callable[[], object]
) -> object:
    """Run `work` once for a retry key. A repeat returns the stored result of the first run."""
    digest = sha256(f"{call.caller.key}\n{key}\n{operation.__name__}".encode()).hexdigest()
    if row := call.db.row("SELECT outcome FROM retries WHERE digest = ?", digest):
        return _replay(call, operation, row[0])
    before = call.db.changes
    result = work()
    if call.db.changes == before and not call.later:
        return result
    late = call.refusal and wire.error(call.refusal)
    outcome = None if marked(operation, "gives_key") else _outcome(result, call.warnings, late)
    if call.db.writing:
        _store(call, digest, outcome)
    else:  # its first write is yet to come
        first = call.later[0]
        call.later[0] = lambda step: _store(step, digest, outcome) and first(step)
    return result


def _outcome(result: object, warnings: list[str], error: object) -> str | None:
    text = json.dumps({"result": wire.plain(result), "warnings": warnings, "error": error})
    return text if len(text) <= LARGEST else None


def _store(call: Call, digest: str, outcome: str | None) -> bool:
    """Keep an outcome, and return False if a repeat has come first."""
    last = call.db.value("SELECT COALESCE(MAX(position), 0) FROM retries")
    sql = "INSERT INTO retries VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
    stored = call.db.write(sql, last + 1, digest, call.now, outcome)
    if last % 100 == 0:  # deletes faster than rows are added, so about an hour is kept
        call.db.write(
            "DELETE FROM retries WHERE (made_at < ? OR position <= ?)"
            " AND position < (SELECT MIN(position) + 1000 FROM retries)",
            call.now - RETENTION,
            last - KEPT,
        )
    return bool(stored)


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
