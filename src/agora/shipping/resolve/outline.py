"""The structure that lines show in any language: indentation, brackets and decorators."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agora.shipping.resolve.diff import three_way

STRING = r"""(?:"(?:[^"\\\n]|\\.){0,1000}"|'(?:[^'\\\n]|\\.){0,1000}'|`[^`\n]{0,1000}`)"""
COMMENT = r"(?<!\S)(?:#(?![\[!])|//)[^\n]*"
NOT_CODE = re.compile(f"{STRING}|{COMMENT}")
DECORATOR = re.compile(r"\s*(@\w|#\[)")
REMARK = re.compile(r"\s*(#(?!\[)|//|/\*|\*[ /\n]|<!--)")
# Continues the statement above it at the same indentation.
CLAUSE = re.compile(r"\s*(\}\s*)?(else|elif|elsif|except|catch|finally|rescue|ensure)\b(?!\s*=)")
CLOSER = re.compile(r"\s*([)\]}]|</|/?>\s*$|(\{|end|fi|done|esac)\s*$)")
SECTION = re.compile(r"\[\[?[^\[\],]+\]\]?\s*$")
HEADING = re.compile(r"#{1,6}(?= )")


class Line(NamedTuple):
    """A line, or all the lines that one line of the base was wrapped into."""

    text: str
    origin: int | None = None  # its index in the base, or None if a side added it


# The lines that enclose a line, outermost first, and the line itself: origins, or added text.
Address = tuple[int | str, ...]


def split_lines(text: str) -> list[str]:
    """Split at line feeds only, and keep them."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def text_of(lines: Iterable[Line]) -> str:
    return "".join(line.text for line in lines)


def indentation(text: str) -> str:
    return text[: len(text) - len(text.lstrip(" \t"))]


def code_of(text: str) -> str:
    """Return the text with its strings emptied and its comments taken out."""
    return NOT_CODE.sub(lambda found: "" if found[0][0] in "#/" else '""', text).strip()


def open_brackets(text: str) -> int:
    """Count the brackets that the text opens, less those that it closes."""
    code = code_of(text)
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))


def continues(text: str) -> bool:
    """Say whether a line belongs to the statement above it, though it is not indented further."""
    return bool(CLAUSE.match(text) or CLOSER.match(text))


def introduces(text: str) -> bool:
    """Say whether a line belongs to the statement below it."""
    return bool(DECORATOR.match(text) or REMARK.match(text))


def statements(lines: Sequence[Line]) -> list[list[Line]]:
    """Group lines into whole statements, each with the blanks, comments and decorators above it."""
    groups: list[list[Line]] = []
    blanks: list[Line] = []
    level = 0
    complete = True
    for line in lines:
        if not line.text.strip():
            blanks.append(line)
            continue
        depth = len(indentation(line.text))
        if not groups or (depth <= level and not continues(line.text)):
            if complete:
                groups.append([])
            level, complete = depth, not introduces(line.text)
        groups[-1] += [*blanks, line]
        blanks = []
    return [*groups, blanks] if blanks else groups


def level_of(text: str, prose: bool) -> int:
    """Return how deep a line is nested. Headings and `[sections]` are above all indentation."""
    if prose and (heading := HEADING.match(text)):
        return len(heading[0]) - 7
    return -1 if SECTION.match(text) else len(indentation(text))


def addresses(lines: Sequence[Line], prose: bool) -> list[tuple[Line, Address]]:
    """Give each line its address. Blank lines and closing brackets have none.

    An `else` is inside its `if`, and an added decorator is inside what it decorates.
    """
    found: list[tuple[Line, Address]] = []
    blocks: list[tuple[int, Address, Address]] = []  # level, address of statement and of clause
    decorators: dict[int, list[Line]] = {}
    for line in lines:
        text = line.text
        if not text.strip() or (CLOSER.match(text) and not CLAUSE.match(text)):
            continue
        level = level_of(text, prose)
        name = text.strip().rstrip(",") if line.origin is None else line.origin
        sibling = None
        while blocks and blocks[-1][0] >= level:
            sibling = blocks.pop()
        if sibling and sibling[0] == level and CLAUSE.match(text):
            statement = sibling[1]
            address = (*statement, name)
        else:
            statement = address = (*(blocks[-1][2] if blocks else ()), name)
        blocks.append((level, statement, address))
        found.append((line, address))
        if DECORATOR.match(text):
            decorators.setdefault(level, []).append(line)
        elif not REMARK.match(text):
            waiting = decorators.pop(level, [])
            found += [(one, (*address, one.text)) for one in waiting if one.origin is None]
    return found


def keeps_blocks(
    base: Sequence[Line],
    ours: Sequence[Line],
    theirs: Sequence[Line],
    merged: Sequence[Line],
    prose: bool,
) -> bool:
    """Say whether each line of a merge is in the block that its author put it in."""
    versions = [addresses(lines, prose) for lines in (base, ours, theirs, merged)]
    _, our_new, their_new, merged_new = (
        Counter(address for line, address in version if line.origin is None) for version in versions
    )
    if (our_new | their_new) - merged_new:
        return False
    in_base, in_ours, in_theirs, in_merged = (
        {line.origin: (line.text, address) for line, address in version if line.origin is not None}
        for version in versions
    )
    for origin in in_base.keys() & in_ours.keys() & in_theirs.keys() & in_merged.keys():
        text, was = in_base[origin]
        now = in_merged[origin][1]
        sides = (in_ours[origin], in_theirs[origin])
        if now != three_way(was, sides[0][1], sides[1][1]):
            return False
        for side_text, address in sides:
            edited = address != was or side_text != text
            if edited and not is_wrapped(address, now):
                return False
    return True


def is_wrapped(before: Address, after: Address) -> bool:
    """Say whether a line is still inside all that enclosed it, with perhaps more blocks around."""
    remaining = iter(after)
    return all(name in remaining for name in before)
