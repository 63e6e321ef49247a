#!/usr/bin/env python3
"""Verify a ledger in the format agora/0.4, with nothing but the standard library.

    python3 verify_ledger.py FILE      (- for stdin)

Exit 0 if it verifies, 1 if it is broken or unreadable. It shares no code with Agora, so that it
can be copied to whoever has reason to doubt an export. docs/reference/record.md has the format.
"""

import hashlib
import json
import os
import sys
from typing import Any

KEYS = (
    "id seq sender kind status urgency critical downgraded to title body data reply_to created_at"
)

STREAMED = 128 << 20  # bytes


def check(ledger: dict[str, Any]) -> tuple[bool, str]:
    channel, turns = ledger["channel"], list(ledger["turns"])
    from_agora = any(turn.get("id") == f"{channel}#{turn.get('seq')}" for turn in turns)
    retractions = [
        [turn["data"].get(key) for key in ("retracts", "hash", "tombstone")]
        for turn in turns
        if turn.get("kind") == "system"
        and isinstance(turn.get("data"), dict)
        and not turn.get("retracted")
    ]
    head, unchecked = "", []
    for number, turn in enumerate(turns, 1):
        try:
            fields = {key: turn[key] for key in KEYS.split()} | {"channel": channel}
            text = json.dumps(fields, sort_keys=True, separators=(",", ":"), allow_nan=False)
            digest = hashlib.sha256(f"{head}\n{text}".encode()).hexdigest()
            head = turn["hash"]
        except (KeyError, ValueError):
            return False, f"Broken at {number}: a field is missing or is not a finite number."
        if turn["seq"] != number or not isinstance(head, str):
            return False, f"Broken at {number}: a turn is missing, out of order or without a hash."
        if not turn.get("retracted"):
            if digest != head:
                return False, f"Broken at {number}: the turn does not match its hash."
        elif not from_agora:
            unchecked.append(str(number))
        elif turn["body"] or [turn["id"], head, digest] not in retractions:
            return (
                False,
                f"Broken at {number}: the turn is not a tombstone that a retraction names.",
            )
    if ledger.get("count", len(turns)) != len(turns) or (ledger["head"] or "") != head:
        return False, f"Broken at {len(turns) + 1}: the chain does not end at its count and head."
    if unchecked:
        return True, f"Verified. Another hub's tombstones are unchecked: {', '.join(unchecked)}."
    return True, "Verified."


def main(path: str) -> int:
    try:
        with open(0 if path == "-" else path, "rb") as file:
            # A pipe or a device may have no end.
            text = file.read(-1 if os.path.isfile(path) else STREAMED)
            if len(text) == STREAMED and file.read(1):
                raise ValueError("it has more than 128 MiB, so save it to a file")
            verified, verdict = check(json.loads(text))
    except (OSError, ValueError, RecursionError) as fault:
        verified, verdict = False, f"Cannot read {path} as JSON: {fault}"
    except (KeyError, TypeError, AttributeError):
        verified, verdict = False, f"{path} lacks a `channel`, a `head` or a list of `turns`."
    print(verdict)
    return 0 if verified else 1


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] in ("-h", "--help"):
        print(__doc__)
        sys.exit(2)
    sys.exit(main(sys.argv[1]))
