"""Merging two edits of one statement word by word, however either side wrapped it."""

import re
from itertools import pairwise, zip_longest
from typing import Literal, NamedTuple

from agora.shipping.resolve.diff import Span, gaps, matches, slides, three_way
from agora.shipping.resolve.outline import COMMENT, NOT_CODE, STRING, indentation, split_lines

MAX_CHARACTERS = 20_000
WORD = r"\d[\w.+-]*\w|\w+|[-+*/%&|^<>=!~?:]+|\S|\Z"
CODE_TOKEN = re.compile(rf"((?:\s|{COMMENT})*+)(\w{{0,2}}{STRING}|{WORD})")
PROSE_TOKEN = re.compile(rf"(\s*+)({WORD})")
END = ""  # the token that holds the gap after the last word
OPENERS = frozenset("([{")
CLOSERS = frozenset(")]}")
OPERATORS = frozenset(["|", "||", "&&", "and", "or"])
# Two edits between the same two of these could be two ways to make one fix.
BOUNDARIES = OPENERS | CLOSERS | {",", ";", ":", "=", ":=", "->", "=>"}
WORDS_APART = 3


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


def is_balanced(tokens: list[Token]) -> bool:
    depth = 0
    for token in tokens:
        depth += (token.text in OPENERS) - (token.text in CLOSERS)
        if depth < 0:
            return False
    return depth == 0


class Side:
    """What one side did to a statement, by the index of the base's token at which it did it."""

    def __init__(self, base: list[Token], tokens: list[Token]) -> None:
        self.base, self.tokens = base, tokens
        self.changes: dict[int, Change] = {}
        self.added: dict[int, Items] = {}
        self.gaps: dict[int, str] = {}
        old, new = (
            [(len(opened), token.text) for opened, token in zip(enclosing(one), one, strict=True)]
            for one in (base, tokens)
        )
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


def merge_words(base: str, ours: str, theirs: str, *, prose: bool, ours_first: bool) -> str | None:
    """Merge two edits of one statement, or return None if they clash."""
    texts = (base, ours, theirs)
    indents = [indentation(text) for text in texts]
    if len(set(indents)) == 3 or max(map(len, texts)) > MAX_CHARACTERS:
        return None
    indent = three_way(*indents)
    old, our_tokens, their_tokens = (
        tokenize(reindent(text, indent).removeprefix(indent), prose) for text in texts
    )
    if min(map(len, (old, our_tokens, their_tokens))) == 1:
        return None
    sides = [Side(old, our_tokens), Side(old, their_tokens)]
    if not all(side.is_sound() for side in sides) or clash(*sides) or clash(*reversed(sides)):
        return None
    merged = weave(old, *(sides if ours_first else reversed(sides)))
    if merged is None or (not prose and loses_comments(base, ours, theirs, merged)):
        return None
    empty_item = re.compile(r"[(\[{,]\s*,")
    if empty_item.search(merged) and not any(map(empty_item.search, texts)):
        return None
    return indent + merged


def reindent(text: str, indent: str) -> str:
    """Shift a statement so that its first line has this indentation."""
    old = indentation(text)
    return "".join(
        indent + line.removeprefix(old) if line.startswith(old) and line.strip() else line
        for line in split_lines(text)
    )


def clash(one: Side, other: Side) -> bool:
    """Say whether `other` did something in or too near to the words that `one` changed."""
    for start, change in one.changes.items():
        if any(start < index < change.end for index in other.added):
            return True
        for index, rival in other.changes.items():
            if index == start and is_same(change, rival):
                continue
            between = [token.text for token in one.base[change.end : index]]
            if index >= start and len(between) < WORDS_APART and BOUNDARIES.isdisjoint(between):
                return True
    return False


def is_same(one: Change, other: Change) -> bool:
    words, other_words = ([token.text for token in change.tokens] for change in (one, other))
    return one.end == other.end and words == other_words


def weave(base: list[Token], first: Side, second: Side) -> str | None:
    """Write out the base with both sides' changes, or return None if their items do not mix."""
    added = combine_items(base, first, second)
    if added is None:
        return None
    text = ""
    index = 0
    while index < len(base):
        change = first.changes.get(index) or second.changes.get(index)
        word = spell(change.tokens) if change else base[index].text
        was = base[index].gap
        gap = merge_gaps(was, first.gaps.get(index, was), second.gaps.get(index, was))
        if change and not word:
            gap = ""
        text += spell_items(added[index], gap) if index in added else gap
        text += word
        index = change.end if change else index + 1
    return text


def combine_items(base: list[Token], first: Side, second: Side) -> dict[int, Items] | None:
    """Put both sides' items together, each once, or return None if they contradict each other."""
    lists = [opened[-1] if opened else -1 for opened in enclosing(base)]
    # For each list, an item whose gap shows how the list is wrapped.
    samples = {opener: opener + 1 for opener in lists}
    samples |= {lists[i]: i + 1 for i, token in enumerate(base) if token.text in (",", "import")}
    combined: dict[int, Items] = {}
    known: dict[tuple[int, str], tuple[Side, int, str]] = {}
    for side, other in ((first, second), (second, first)):
        for index, (place, separator, items) in side.added.items():
            here = combined.setdefault(index, Items(place, separator, []))
            if (here.place, here.separator.text) != (place, separator.text):
                return None
            opener = lists[index]
            sample = base[samples[opener]].gap
            wrapping = other.gaps.get(samples[opener], sample)
            for gap, item in items:
                owner, at, twin = known.setdefault((opener, name_of(item)), (side, index, item))
                positional = item[:1].isdigit() or (opener >= 0 and base[opener].text == "(")
                if owner is side:
                    rewrap = separator.text == "," and ("\n" in wrapping) != ("\n" in sample)
                    here.items.append(Token(spaced_like(wrapping, gap) if rewrap else gap, item))
                elif twin.split() != item.split() or (at != index and positional):
                    return None
    return combined


def name_of(item: str) -> str:
    """Return the key of `key=value` or `key: value`, or else the whole item."""
    named = re.match(rf"(\w+|{STRING})\s*[=:](?![=:])", item)
    return named[1] if named else " ".join(item.split())


def spaced_like(sample: str, gap: str) -> str:
    """Return the gap for an item of a list that the other side wrapped or unwrapped."""
    if gap.strip():
        return gap
    return sample[sample.rindex("\n") :] if "\n" in sample else " "


def spell_items(added: Items, gap: str) -> str:
    """Return the text of added items, with the gap before the token at which they stand."""
    if added.place == "before":
        return gap + "".join(f"{item.text},{item.gap}" for item in added.items)
    separator = "".join(added.separator)
    if added.place == "after":
        return "".join(separator + item.gap + item.text for item in added.items) + gap
    first, *rest = added.items
    return "".join(first) + "".join(f",{item.gap or ' '}{item.text}" for item in rest) + gap


def merge_gaps(base: str, one: str, other: str) -> str:
    """Return the gap that changed. If both did, return the one that holds more."""
    if base in (one, other):
        return three_way(base, one, other)
    return max(one, other, key=lambda gap: (len(gap.strip()), "\n" in gap))


def loses_comments(base: str, ours: str, theirs: str, merged: str) -> bool:
    """Say whether a merge lacks a comment that it should have, or has one that a side removed."""
    old, our, their, new = (
        {found.strip() for found in NOT_CODE.findall(text) if found[0] in "#/"}
        for text in (base, ours, theirs, merged)
    )
    both_changed = our != their and old not in (our, their) and bool(old - our - their)
    return both_changed or new != (our & their) | (our - old) | (their - old)
