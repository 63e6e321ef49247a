"""Finding the standing decisions that may bear on a path or a scope, without reading them all.

A key only narrows the search: the caller still compares what it finds.
"""

import re

from agora.record.transaction import slots
from agora.square import names
from agora.square.call import Call
from agora.square.messaging import messages
from agora.square.messaging.messages import Message

LENGTH = 200  # characters of a key
BACKLOG = 500  # decisions of an older record that get their keys with each new one
_FOUND = "SELECT decision FROM decision_keys WHERE kind ="
_UNREAD = f"{_FOUND} 'unread'"


def add(call: Call, number: int, decision: Message) -> None:
    _store(call, number, decision)
    sql = f"SELECT number, thread, seq FROM decisions WHERE number IN ({_UNREAD} LIMIT ?)"
    for older, thread, seq in call.db.rows(sql, BACKLOG):
        remove(call, thread, seq)
        _store(call, older, messages.at(call, thread, seq))


def remove(call: Call, thread: str, seq: int) -> None:
    number = "SELECT number FROM decisions WHERE thread = ? AND seq = ?"
    call.db.write(f"DELETE FROM decision_keys WHERE decision IN ({number})", thread, seq)


def for_path(pattern: str) -> tuple[str, list[str]]:
    """Build a query, with its values, for the decisions whose paths may overlap this one."""
    key = _path_key(pattern)
    around = [key[:end] for end in range(len(key))]
    sql = (
        f"{_UNREAD} UNION ALL {_FOUND} 'path' AND key IN ({slots([key, *around])})"
        f" UNION ALL {_FOUND} 'path' AND key > ? AND key <= ?"
    )
    return sql, [key, *around, key, key + "\U0010ffff" * (LENGTH - len(key))]


def for_scope(scope: str) -> tuple[str, list[str]]:
    """Build a query, with its values, for the decisions that may have this scope."""
    return f"{_UNREAD} UNION ALL {_FOUND} 'scope' AND key = ?", [names.folded(scope)[:LENGTH]]


def _store(call: Call, number: int, decision: Message) -> None:
    for key in {_path_key(path) for path in decision.data.get("paths", ())}:
        call.db.insert("decision_keys", kind="path", key=key, decision=number)
    if key := names.folded(decision.data.get("scope", ""))[:LENGTH]:
        call.db.insert("decision_keys", kind="scope", key=key, decision=number)


def _path_key(pattern: str) -> str:
    """Cut a pattern at its first wildcard, or at what stands for one in a literal path."""
    return re.split("[*?\0\ud800]", pattern, maxsplit=1)[0].lower().casefold()[:LENGTH]
