"""Telling whether two names only look alike, by Unicode's table of confusable characters."""

import re
from collections.abc import Iterable
from functools import cache
from unicodedata import normalize

# The letters and marks that show as nothing: fillers, joiners and variation selectors.
_UNSEEN = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def lookalike(name: str, known: Iterable[str]) -> str:
    """Return a known name that differs from `name` and looks the same, or ""."""
    shape = _shape(name)
    return next((other for other in known if other != name and _shape(other) == shape), "")


def _shape(name: str) -> str:
    letters = normalize("NFKD", _UNSEEN.sub("", name))
    return normalize("NFD", "".join(map(_prototype, letters))).lower()


@cache
def _prototype(letter: str) -> str:
    """Return what stands for all that look like this letter.

    The table lists each of them under it, and it under each of them.
    """
    from confusable_homoglyphs.confusables import confusables_data as table  # type: ignore[import-untyped]

    alike = [letter, *(entry["c"] for entry in table.get(letter, ()))]
    best = min(alike, key=lambda each: (-len(table.get(each, ())), each))
    return str(best).strip("\u200e")  # the table puts those marks around right-to-left letters
