"""The fuzzer's targets, on its seeds and on hard inputs. `make fuzz` looks for more."""

import pytest

from e2e.fuzz import targets

HARD = [
    (targets.tokens, "[" * 3000),
    (targets.tokens, '["http://\\u0000:1","",""]'),
    (targets.tokens, '["http://\\ud800","",""]'),
    (targets.ballots, f"vote a#{'9' * 5000}: b\na\nb"),
    (targets.ballots, "vote a#٣: b\na\nb"),
    (targets.lengths, "nan"),
    (targets.lengths, "-0"),
    (targets.lengths, "5e-324"),
    (targets.payloads, "0\n" + "[" * 5000),
    (targets.payloads, '0\n{"session_id": "\\ud800", "cwd": "\\u0000"}'),
]


@pytest.mark.parametrize("name", targets.TARGETS)
def test_a_parser_keeps_its_promises(name):
    target = targets.TARGETS[name]
    for text in [*targets.SEEDS[target], *(text for its, text in HARD if its is target)]:
        target(text)
