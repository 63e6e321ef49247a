"""The structure that lines show in any language: indentation, brackets and decorators."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from agora.shipping.resolve.diff import is_subsequence, three_way

STRING = r"""(?<!\\)(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`\n]*+`)"""
COMMENT = r"(?<!\S)(?:#(?![\[!])|//)[^\n]*"
NOT_CODE = re.compile(f"{STRING}|{COMMENT}")
QUOTATION = re.compile(rf"(?P<mark>\"\"\"|'''|```)(?s:.*?)(?P=mark)|{STRING}|`[^`]*`|{COMMENT}")
FENCE = re.compile(r"(?ms)^ *(```|~~~(?!~)).*?^ *\1")
DECORATOR = re.compile(r"\s*(@\w|#\[)")
REMARK = re.compile(r"\s*(#(?![\[#])|//|/\*|\*[ /\n]|<!--)")
# Continues the statement above it at the same indentation.
CLAUSE = re.compile(r"\s*(\}\s*)?(else|elif|elsif|except|catch|finally|rescue|ensure)\b(?!\s*=)")
CLOSER = re.compile(r"\s*([)\]}]|</|/?>\s*$|(\{|end|fi|done|esac)\s*$)")
SECTION = re.compile(r"\[\[?[^\[\],]+\]\]?\s*$")
HEADING = re.compile(r"#{1,6}(?= )")
UNDERLINES = "=-~^"  # of headings, from the highest
UNDERLINE = re.compile(r"([-=~^])\1{3,}\s*$")
DEFINITION = re.compile(
    rf"""(?x) \s* (?:
        (?:[\w@]+\ )*? (?:def|defp|class|module|function|func|fun|fn|sub|struct|enum|interface|
            trait|message|\#define)\ +([\w.?!]+)
      | (?:it|test|@test)[\ (]({STRING})
      | (?!(?:if|for|foreach|while|switch|catch|else|return|do|try|with)\b)
        (\w[^=(;]*\([^;]*\)(?=\s*\{{)|\w[\w\ ]*[\ *]+\w+\([^;]*\))[\s{{]*$
      | (?:(?:export|const|let|var|val|final|static|readonly|public|private)\ )*
        ([\w.$/-]+|{STRING})\s*(?:[<>~:?]?=|:(?!\S))
    )"""
)
MAX_DEFINITION = 300  # characters of a line that are searched for its name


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


def depth_of(text: str) -> int:
    return len(indentation(text))


def without_comment(text: str) -> str:
    """Return text without its comments and the space around it."""
    return NOT_CODE.sub(lambda found: "" if found[0][0] in "#/" else found[0], text).strip()


def without_comma(text: str) -> str:
    """Return what stays of an item whether or not it is the last of its list."""
    return without_comment(text).rstrip(",") or text.strip()


def code_of(text: str) -> str:
    """Return the text with its strings emptied and its comments taken out."""
    return NOT_CODE.sub(lambda found: "" if found[0][0] in "#/" else '""', text).strip()


def open_brackets(text: str) -> int:
    """Count the brackets that the text opens, less those that it closes."""
    code = code_of(text)
    return sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))


def unmatched_brackets(text: str) -> str:
    """Return the brackets in the text whose partners are not in it."""
    left: list[str] = []
    for bracket in re.findall(r"[()\[\]{}]", code_of(text)):
        if left and left[-1] + bracket in ("()", "[]", "{}"):
            left.pop()
        else:
            left.append(bracket)
    return "".join(left)


def has_items(text: str) -> bool:
    """Say whether text is several items of a list whose brackets are not in it."""
    depth = 0
    for mark in re.findall(r"[()\[\]{},]", code_of(text).rstrip(",")):
        if mark == "," and depth == 0:
            return True
        depth = max(0, depth + (mark in "([{") - (mark in ")]}"))
    return False


def guessed_name(line: str) -> str | None:
    """Return the name that a line seems to define, by how that looks in most languages."""
    found = DEFINITION.match(line[:MAX_DEFINITION])
    return next(filter(None, found.groups())).strip("'\"") if found else None


def continues(text: str) -> bool:
    """Say whether a line belongs to the statement above it, though it is not indented further."""
    return bool(CLAUSE.match(text) or CLOSER.match(text))


def introduces(text: str) -> bool:
    """Say whether a line belongs to the statement below it."""
    return bool(DECORATOR.match(text) or REMARK.match(text))


def quoted(lines: Sequence[Line], prose: bool) -> set[int]:
    """Return the indexes of the lines that start inside a string, or a fence in prose."""
    ends = list(accumulate(len(line.text) for line in lines))
    inside: set[int] = set()
    for found in (FENCE if prose else QUOTATION).finditer(text_of(lines)):
        if "\n" in found[0]:
            first, last = bisect_right(ends, found.start()), bisect_right(ends, found.end() - 1)
            inside.update(range(first + 1, last + 1))
    return inside


def statements(lines: Sequence[Line]) -> list[list[Line]]:
    """Group lines into whole statements, each with the blanks, comments and decorators above it."""
    groups: list[list[Line]] = []
    blanks: list[Line] = []
    inside = quoted(lines, prose=False)
    level = brackets = 0
    complete = True
    for index, line in enumerate(lines):
        if not line.text.strip():
            blanks.append(line)
            continue
        nested = index in inside or brackets > 0 or depth_of(line.text) > level
        if not groups or not (nested or continues(line.text)):
            if complete:
                groups.append([])
            level, complete = depth_of(line.text), not introduces(line.text)
        if index not in inside:
            brackets = max(0, brackets + open_brackets(line.text))
        groups[-1] += [*blanks, line]
        blanks = []
    return [*groups, blanks] if blanks else groups


def level_of(text: str, following: str, prose: bool) -> int:
    """Return how deep a line is nested. Headings and `[sections]` are above all indentation."""
    if prose and (heading := HEADING.match(text)):
        return len(heading[0]) - 7
    if prose and UNDERLINE.match(following):
        return UNDERLINES.index(following[0]) - len(UNDERLINES)
    return -1 if SECTION.match(text) else depth_of(text)


class Block(NamedTuple):
    level: int
    statement: Address
    body: Address  # what a deeper line is inside: the statement, or its latest clause


def addresses(lines: Sequence[Line], prose: bool) -> Iterator[tuple[Line, Address]]:
    """Yield each line with its address. Blank lines and closing brackets have none.

    An `else` is inside its `if`, and an added decorator is inside what it decorates.
    """
    blocks = [Block(-10, (), ())]
    decorators: dict[int, list[Line]] = {}
    inside = quoted(lines, prose)
    for index, line in enumerate(lines):
        text = line.text
        name = without_comma(text) if line.origin is None else line.origin
        if not text.strip():
            continue
        if index in inside:
            yield line, (*blocks[-1].statement, name)
            continue
        level = level_of(text, text_of(lines[index + 1 : index + 2]), prose)
        while blocks[-1].level > level:
            blocks.pop()
        if CLOSER.match(text) and not CLAUSE.match(text):
            if blocks[-1].level == level and not code_of(text).endswith((":", "(", "[", "{", ">")):
                blocks[-1] = blocks[-1]._replace(body=(*blocks[-1].statement, "closed"))
            continue
        sibling = blocks.pop() if blocks[-1].level == level else None
        if sibling and CLAUSE.match(text):
            block = Block(level, sibling.statement, (*sibling.statement, name))
        else:
            block = Block(level, (*blocks[-1].body, name), (*blocks[-1].body, name))
        blocks.append(block)
        yield line, block.body
        if DECORATOR.match(text):
            decorators.setdefault(level, []).append(line)
        elif not REMARK.match(text):
            for decorator in decorators.pop(level, []):
                if decorator.origin is None:
                    yield decorator, (*block.body, decorator.text)


def misplaced(
    base: Sequence[Line],
    ours: Sequence[Line],
    theirs: Sequence[Line],
    merged: Sequence[Line],
    prose: bool,
) -> list[Line]:
    """List the sides' lines that a merge lacks, or has in another block than their author did.

    A reworded line may have gained blocks around it. An added one may not.
    """
    old, our, their, new = (list(addresses(one, prose)) for one in (base, ours, theirs, merged))
    added = Counter(address for line, address in new if line.origin is None)
    strays = []
    for side in (our, their):
        lost = Counter(address for line, address in side if line.origin is None) - added
        strays += [line for line, address in side if address in lost]
    versions = [
        {line.origin: (line, address) for line, address in one if line.origin is not None}
        for one in (old, our, their, new)
    ]
    for origin in set(versions[0]).intersection(*versions[1:]):
        was, in_ours, in_theirs, (_, now) = (version[origin] for version in versions)
        expected = three_way(was[1], in_ours[1], in_theirs[1])
        for line, address in {in_ours, in_theirs} - {was}:
            if now != expected or not is_subsequence(address, now):
                strays.append(line)
    return strays
