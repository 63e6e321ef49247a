"""Checking that a value can be stored: it must be JSON that any reader gets back unchanged."""

import json
import math
import re
from itertools import accumulate

from agora.refusal import Refusal
from agora.square import limits
from agora.text import quoted, size

# The closing quote is optional, or an unclosed string would be searched again from each quote.
_STRINGS = re.compile(r'"(?:[^"\\]|\\.)*+"?', re.DOTALL)
_AS_STRING = """To store text, put it in double quotes inside the shell's: '"some text"'."""


def parsed(text: str) -> object:
    """Parse a value that someone typed. Size and depth are checked before the parser sees it."""
    limits.check_value(size(text))
    brackets = re.findall(r"[][{}]", _STRINGS.sub("", text))
    if max(accumulate(1 if b in "[{" else -1 for b in brackets), default=0) > limits.NESTING:
        raise limits.too_deep()
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as fault:
        place = f"line {fault.lineno}, column {fault.colno}"
        advice = f"Correct it there. {_AS_STRING}" if brackets else _AS_STRING
        raise _bad(f"is not JSON ({fault.msg}: {place})", advice) from None
    except ValueError:
        raise _too_many_digits() from None
    _check(value)
    return value


def compact(value: object) -> str:
    """Check a value, and serialise it to the text that is stored and hashed."""
    _check(value)
    try:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    except ValueError:
        raise _too_many_digits() from None
    limits.check_value(size(text))
    return text


def _check(value: object, depth: int = 0) -> None:
    if isinstance(value, dict | list | tuple):
        if depth == limits.NESTING:
            raise limits.too_deep()
        if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
            raise _bad("has a key that is not a string", "Write each key as a string.")
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check(item, depth + 1)
    elif isinstance(value, str):
        if len(value) > limits.VALUE:
            raise limits.value_too_large("this has more")
        if re.search("[\0\ud800-\udfff]", value):
            raise _bad(
                "holds a NUL or a lone surrogate, which is not text",
                """Write it as a base64 string ('"AA=="'), or share it as a file.""",
            )
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise _bad(
                "holds NaN, an infinity or a number too large for JSON",
                """Write it as a string, in double quotes: '"NaN"'.""",
            )
    elif not (value is None or isinstance(value, int)):
        raise _bad(
            f"holds a {type(value).__name__}, which is not a JSON type", "Write it as a string."
        )


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Build a JSON object, and refuse a repeated key.

    A parser keeps the last of two equal keys, and the first would be lost unnoticed.
    """
    members: dict[str, object] = {}
    for key, value in pairs:
        if key in members:
            raise _bad(f"has the key {quoted(key)} twice in one object", "Keep one of them.")
        members[key] = value
    return members


def _too_many_digits() -> Refusal:
    return _bad("holds a number with too many digits")


def _bad(fact: str, advice: str = _AS_STRING) -> Refusal:
    return Refusal("bad_value", f"The value {fact}.", advice)
