"""Finding the seats that a text addresses with `@handle`."""

import re
from collections.abc import Collection

from agora.square import limits
from agora.square.names import JOINERS, folded, is_letter
from agora.text import unspaced

_NOT_PROSE = re.compile(
    r"^[ \t>]*+(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+).*?(?:\n[ \t>]*+(?P=fence)[`~]*+|\Z)"
    r"|(?<!`)(?P<span>`++)(?:(?!\n[ \t]*+\n).)*?(?<!`)(?P=span)(?!`)"
    r"|://[!-~]++",
    re.MULTILINE | re.DOTALL,
)


def mentions(text: str, handles: Collection[str]) -> tuple[list[str], list[str]]:
    """Return the handles that the text mentions, and the `@words` that match no handle."""
    prose = folded(_NOT_PROSE.sub(" ", text))
    known: dict[str, None] = {}
    unknown: dict[str, None] = {}
    for at in re.finditer("@", prose):
        before = prose[max(0, at.start() - 2) : at.start()].rstrip(JOINERS + "+")[-1:]
        if before and _continues(before):
            continue  # an e-mail address, or package@version
        word = _word(prose[at.end() : at.end() + limits.NAME + 1])
        if handle := longest_handle(word, handles):
            known[handle] = None
        elif word[:1].isalpha():
            unknown[word] = None
    return list(known), list(unknown)


def beginnings(text: str, most: int) -> set[str] | None:
    """List every handle that the text could mention, or give None if it has over `most` @ signs."""
    if text.count("@") > most:
        return None
    words = [_word(after[: limits.NAME]) for after in folded(text).split("@")[1:]]
    return {word[: end + 1] for word in words for end in range(len(word))}


def _continues(character: str) -> bool:
    """Return whether a neighbouring letter would be part of the same word."""
    return is_letter(character) and not unspaced(character)


def _word(text: str) -> str:
    end = next((i for i, c in enumerate(text) if not (is_letter(c) or c in JOINERS)), len(text))
    return text[:end]


def longest_handle(word: str, handles: Collection[str]) -> str | None:
    """Find the longest handle that a word begins with.

    `bo` in `bo`, `bo...` and `bo看`, but not in `bob` or `bo-2`.
    """
    for end in range(len(word), 0, -1):
        if word[:end] in handles:
            rest = word[end:]
            following = rest[1:2] if rest[:1] in JOINERS else rest[:1]
            if not following or not _continues(following) or unspaced(word[end - 1]):
                return word[:end]
    return None
