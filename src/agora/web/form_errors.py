"""Which fields of a form a refusal is about."""

import re
from collections.abc import Mapping

from agora.refusal import Refusal
from agora.square import limits
from agora.text import quoted

# These refusals give a name without quotation marks.
_ABOUT_A_NAME = re.compile(r"no_such_|.*_(exists|taken|in_use)$|already_running|reserved_handle")


def blamed(refusal: Refusal, form: Mapping[str, str]) -> list[str]:
    """Name the fields whose values the refusal repeats, or that are empty or too long for it."""
    typed = {name: value.strip() for name, value in form.items()}
    if refusal.code == "empty_text":
        return [name for name, value in typed.items() if not value]
    if refusal.code == "too_large":
        return sorted(typed, key=lambda name: len(typed[name]))[-1:]
    if found := [name for name in form if typed[name] and _quotes(refusal.message, form[name])]:
        return found
    if not _ABOUT_A_NAME.match(refusal.code):
        return []
    words = {word.strip('.,"') for word in refusal.message.partition(" Did you")[0].split()}
    names = {name: value[: limits.NAME + 1].lower().lstrip("@#") for name, value in typed.items()}
    return [name for name, value in names.items() if value and value in words]


def _quotes(message: str, value: str) -> bool:
    return quoted(value) in message or quoted(value.strip()) in message
