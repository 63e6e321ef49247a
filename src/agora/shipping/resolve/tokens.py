"""What one side did to a statement, word by word, apart from how it wrapped it."""

import re
from itertools import accumulate, pairwise, zip_longest
from typing import Literal, NamedTuple

from agora.shipping.resolve.diff import Span, gaps, matches, slides
from agora.shipping.resolve.outline import COMMENT, STRING, has_items

WORD = r"\d[\w.+-]*\w|\w+|[-+*/%&|^<>=!~?:]+|\S|\Z"
CODE_TOKEN = re.compile(rf"((?:\s|{COMMENT})*+)(\w{{0,2}}{STRING}|{WORD})")
PROSE_TOKEN = re.compile(rf"(\s*+)({WORD})")
END = ""  # the token that holds the gap after the last word
OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")
OPERATORS = frozenset(["|", "||", "&&", "and", "or"])
BOUNDARIES = OPENERS | CLOSERS | {",", ";", ":", "=", ":=", "->", "=>"}


class Token(NamedTuple):
    gap: str  # what precedes it and is only layout: space, comments, a trailing comma
    text: str


class Change(NamedTuple):
    """`tokens` take the place of the base's tokens up to `end`."""

    end: int
    tokens: list[Token]


class Items(NamedTuple):
    """Items added to a list at one place: `, x` after another, `x, ` before one, or alone."""

    place: Literal["after", "before", "alone"]
    separator: Token
    items: list[Token]  # each as one token, with the gap that follows its separator


def tokenize(text: str, prose: bool) -> list[Token]:
    """Split text into tokens, the last of which is END."""
    tokens: list[Token] = []
    carried = ""
    found = (PROSE_TOKEN if prose else CODE_TOKEN).findall(text)
    found = found[: [word for _, word in found].index(END) + 1]
    # Python's `from a import (b, c)` has its brackets only so that it can be wrapped.
    layout = ("(", ")") if re.match(r"from \S+ import \(", text) else ()
    for (gap, word), (_, following) in pairwise([*found, ("", END)]):
        if word in layout or (word == "," and (following in CLOSERS or following == END)):
            carried += gap + word
        else:
            tokens.append(Token(carried + gap, word))
            carried = ""
    return tokens


def spell(tokens: list[Token]) -> str:
    """Return the text of tokens, without the gap before the first."""
    return "".join(gap + text for gap, text in tokens)[len(tokens[0].gap) :] if tokens else ""


def enclosing(tokens: list[Token]) -> list[tuple[int, ...]]:
    """List, for each token, the indexes of the brackets that are open before it."""
    found: list[tuple[int, ...]] = []
    opened: tuple[int, ...] = ()
    for index, token in enumerate(tokens):
        found.append(opened)
        if token.text in OPENERS:
            opened = (*opened, index)
        elif token.text in CLOSERS:
            opened = opened[:-1]
    return found


def identities(tokens: list[Token], is_list: bool) -> list[tuple[str, ...]]:
    """Name each token by the keys of the items that it is in, so that it matches only there.

    Otherwise the `0` of `a=0` could be taken for the `0` of a new `b=0`.
    """
    texts = [token.text for token in tokens]
    keys: dict[int, str] = {}  # of the current item, by its list's bracket
    found = []
    for index, (text, opened) in enumerate(zip(texts, enclosing(tokens), strict=True)):
        starts = texts[index - 1] in {",", *OPENERS} if index else is_list
        if starts or text == "," or text in CLOSERS:
            keyed = starts and texts[index + 1 : index + 2] in (["="], [":"])
            keys[opened[-1] if opened else -1] = text if keyed else ""
        found.append((*(keys.get(opener, "") for opener in (-1, *opened)), text))
    return found


def depths(tokens: list[Token]) -> list[int]:
    """List how many brackets are open at the start, and after each token."""
    steps = ((token.text in OPENERS) - (token.text in CLOSERS) for token in tokens)
    return list(accumulate(steps, initial=0))


def nesting(tokens: list[Token]) -> int:
    """Return how many levels of brackets some tokens span."""
    found = depths(tokens)
    return max(found) - min(found)


def is_balanced(tokens: list[Token]) -> bool:
    found = depths(tokens)
    return min(found) == found[-1] == 0


class Side:
    """What one side did to a statement, by the index of the base's token at which it did it."""

    def __init__(self, base: list[Token], tokens: list[Token]) -> None:
        self.base, self.tokens = base, tokens
        self.changes: dict[int, Change] = {}
        self.added: dict[int, Items] = {}
        self.gaps: dict[int, str] = {}
        is_list = has_items(spell(base)) or has_items(spell(tokens))
        old, new = identities(base, is_list), identities(tokens, is_list)
        spans = list(gaps(matches(old[:-1], new[:-1]), Span(0, len(old) - 1, 0, len(new) - 1)))
        last = Span(0, 0, 0, 0)
        for span, following in zip_longest(spans, spans[1:]):
            items = None
            if span.start == span.end:
                lowest = last.end + bool(last.new_end or last.end)
                highest = (following.start if following else len(old)) - 1
                span, items = self.read_insertion(slides(new, span, lowest, highest))
            if span.start < last.end:  # two insertions lean on one word
                span = span._replace(start=last.start, new_start=last.new_start)
            self.keep(last, span.start)
            if not items or items.place == "before":
                self.gaps.setdefault(span.start, tokens[span.new_start].gap)
            if items:
                self.added[span.start] = items
            else:
                self.changes[span.start] = Change(span.end, tokens[span.new_start : span.new_end])
            last = span
        self.keep(last, len(base))

    def keep(self, last: Span, end: int) -> None:
        """Note the gaps before the tokens that stayed, from the last difference up to `end`."""
        for index in range(last.end, end):
            self.gaps.setdefault(index, self.tokens[index - last.end + last.new_end].gap)

    def read_insertion(self, places: list[Span]) -> tuple[Span, Items | None]:
        """Read an insertion as items of a list, or else as a change of the word beside it."""
        for place in reversed(places):
            if items := self.items_at(place):
                return place, items
        start, end, first, last = places[-1]
        leads = start == 0 or self.base[start - 1].text in BOUNDARIES - CLOSERS
        if leads and self.base[start].text != END:
            return Span(start, end + 1, first, last + 1), None
        return Span(start - 1, end, first - 1, last), None

    def items_at(self, place: Span) -> Items | None:
        """Return the inserted tokens as items, if at this place they are whole ones."""
        tokens = self.tokens[place.new_start : place.new_end]
        before = self.base[place.start - 1].text if place.start else ","
        after = self.tokens[place.new_end]
        comma = Token("", ",")
        if not is_balanced(tokens):
            return None
        if before in OPENERS and after.text in CLOSERS:
            return Items("alone", comma, split_items([comma, *tokens], ","))
        if tokens[-1].text == "," and (before in OPENERS or before in (",", "import")):
            items = split_items([comma, *tokens[:-1]], ",")
            spacings = [*(item.gap for item in items[1:]), after.gap]
            items = [Token(gap, item.text) for gap, item in zip(spacings, items, strict=True)]
            return Items("before", comma, items)
        separator = tokens[0].text
        if separator == after.text == "." and len(tokens) > 1 and tokens[1].gap:  # a sentence
            return Items("after", tokens[0], [Token(tokens[1].gap, spell(tokens[1:]))])
        ends = {END, ",", ";", *CLOSERS}
        if separator in OPERATORS:
            if any(token.text in OPERATORS - {separator} for token in self.tokens):
                return None
            ends |= {separator, ":", "{", "="}
        elif separator != ",":
            return None
        if after.text in ends and tokens[-1].text != separator:
            return Items("after", tokens[0], split_items(tokens, separator))
        return None

    def is_sound(self) -> bool:
        """Say whether its changes leave the pairs of brackets as they were."""
        return all(
            is_balanced(tokens) and is_balanced(self.base[start:end])
            for start, (end, tokens) in self.changes.items()
        )


def split_items(tokens: list[Token], separator: str) -> list[Token]:
    """Split tokens that start with a separator into items, each as one token."""
    items: list[list[Token]] = []
    for token, opened in zip(tokens, enclosing(tokens), strict=True):
        if token.text == separator and not opened:
            items.append([])
        else:
            items[-1].append(token)
    return [Token(item[0].gap if item else "", spell(item)) for item in items]
