"""The hash chain of a thread, in the ledger format agora/0.4."""

import json
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hashlib import sha256 as sha256
else:
    # hashlib loads OpenSSL, which takes a twelfth of a post's time and a fifth of its memory.
    try:
        sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
    except ImportError:  # a Python built without its own hashes
        from hashlib import sha256

Entry = dict[str, Any]

HASHED = (
    "id",
    "seq",
    "sender",
    "kind",
    "status",
    "urgency",
    "critical",
    "downgraded",
    "to",
    "title",
    "body",
    "data",
    "reply_to",
    "created_at",
)


def link(previous: str, thread: str, turn: Entry) -> str:
    """Compute the hash of a turn, given the hash of the turn before it."""
    fields = {name: turn[name] for name in HASHED} | {"channel": thread}
    text = json.dumps(fields, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return sha256(f"{previous}\n{text}".encode()).hexdigest()
