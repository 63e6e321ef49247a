"""Merging two edits of one statement word by word, however either side wrapped it."""

import re

from agora.shipping.resolve.diff import three_way
from agora.shipping.resolve.outline import NOT_CODE, STRING, indentation, split_lines
from agora.shipping.resolve.tokens import (
    BOUNDARIES,
    Change,
    Items,
    Side,
    Token,
    enclosing,
    nesting,
    spell,
    tokenize,
)

MAX_CHARACTERS = 20_000
MAX_NESTING = 30
# Edits nearer than this, with no bracket or separator between, could be two ways to make one fix.
WORDS_APART = 3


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
    if any(len(one) == 1 or nesting(one) > MAX_NESTING for one in (old, our_tokens, their_tokens)):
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
    """Return the gap that changed. If both did, prefer a comment, and then a new wrapping."""
    if base in (one, other):
        return three_way(base, one, other)
    wrapped = "\n" in base
    return max(
        one, other, key=lambda gap: (bool(gap.strip(",() \t\r\n")), ("\n" in gap) != wrapped)
    )


def loses_comments(base: str, ours: str, theirs: str, merged: str) -> bool:
    """Say whether a merge lacks a comment that it should have, or has one that a side removed."""
    old, our, their, new = (
        {found.strip() for found in NOT_CODE.findall(text) if found[0] in "#/"}
        for text in (base, ours, theirs, merged)
    )
    both_changed = our != their and old not in (our, their) and bool(old - our - their)
    return both_changed or new != (our & their) | (our - old) | (their - old)
