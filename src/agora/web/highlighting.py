"""Marking the words of a search in a message's HTML."""

import re
from html import unescape
from unicodedata import normalize

from markupsafe import Markup

from agora.text import unspaced

_TAG = re.compile(r"(<details.*?</details>|<[^>]*>)", re.DOTALL)  # the copy as typed stays bare


def highlighted(html: Markup, words: str) -> Markup:
    """Put `<mark>` round what the search has matched, in any case and with any accents."""
    if not (sought := sorted(set(_folded(words).split()), key=len, reverse=True)):
        return html
    pattern = re.compile("|".join(map(_pattern, sought)))
    parts = _TAG.split(str(html))
    parts[::2] = (_marked(unescape(text), pattern) for text in parts[::2])
    return Markup("".join(parts))


def _marked(text: str, pattern: re.Pattern[str]) -> Markup:
    parts, at = [], 0
    for found in pattern.finditer(_folded(text)):
        start, end = found.span()
        parts += [text[at:start], Markup("<mark>{}</mark>").format(text[start:end])]
        at = end
    return Markup().join([*parts, text[at:]])


def _pattern(word: str) -> str:
    """Match as `record/index.py` does: whole words, or their start after three letters."""
    if not (pieces := re.findall(r"[^\W_]+", word)) or any(map(unspaced, word)):
        return re.escape(word)
    is_stem = len(word) >= 3 and word[-3:].isalpha()
    return r"(?<![^\W_])" + r"[\W_]+".join(pieces) + ("" if is_stem else r"(?![^\W_])")


def _folded(text: str) -> str:
    """Lower case without accents, with each character still in its place."""

    def fold(character: str) -> str:
        base = normalize("NFKD", character)[0]
        return (base if base.isascii() else character).lower()[0]

    return text.lower() if text.isascii() else "".join(map(fold, text))
