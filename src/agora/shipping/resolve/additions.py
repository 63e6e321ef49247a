"""Joining the lines that two sides added at one place."""

import re
from collections.abc import Sequence

from agora.shipping.resolve.outline import (
    COMMENT,
    REMARK,
    STRING,
    Line,
    code_of,
    indentation,
    statements,
    text_of,
)

IMPORT = re.compile(r"(import|from \S+ import|(pub )?use|using|#include|require)\b")
# What says the same thing twice if it is there twice, unlike a statement that does something.
DECLARATION = re.compile(
    r"""(?mx) ^\s* (
        (export|pub|default|async|public|private|static|\s)*
        (def|class|func|function|fn|struct|enum|interface|type|mod|impl|trait)\ [\w(]
      | (it|test)\(['"`]
    )"""
)
# A bullet, a lone name or path, a `key: value`, or what ends in a comma, if it has a letter.
ENTRY = re.compile(
    rf"""(?sx) (?=.*[^\W\d]) (
        [-*]\ [^\n]* | (?!(break|continue|return|pass|yield)\b)[\w./*!@=<>~\[\]-]+(?<!--) | .*,
      | (\w+\ )?{STRING} | ([\w.-]+|{STRING}):\ [^\n]*
    )"""
)
CONSTANT = re.compile(r"(export )?(const |var |static )?[\w.-]+(: [^=\n]+)? ?=")
# Starts an entry whose lines are not indented, so two that start alike are still two.
REPEATABLE = re.compile(r"\[\[|```|~~~|---")


def is_declaration(statement: Sequence[Line]) -> bool:
    """Say whether a statement that both sides added should be there only once."""
    text = text_of(line for line in statement if not REMARK.match(line.text)).strip("\n")
    code = without_comment(text)
    return bool(
        IMPORT.match(code)
        or DECLARATION.search(text)
        or CONSTANT.match(text)
        or ENTRY.fullmatch(code)
    )


def is_listing(lines: Sequence[Line]) -> bool:
    """Say whether lines only list things, as an ignore file or a file of settings does."""
    return all(is_declaration(one) for one in statements(lines) if key_of(one))


def without_comment(text: str) -> str:
    """Return a line without the space around it and the comment at its end."""
    return re.sub(f"({STRING})|{COMMENT}", lambda found: found[1] or "", text).strip()


def key_of(statement: Sequence[Line]) -> str:
    """Return what two copies of a statement have in common, whatever follows them."""
    return "\n".join(line.text.rstrip() for line in statement if line.text.strip()).rstrip(",")


def join(first: list[Line], second: list[Line], above: str, below: str) -> list[Line]:
    """Put two additions one after the other, each whole, with what they share only once.

    `above` and `below` are the nearest lines with text.
    """
    ones, others = statements(first), statements(second)
    keys, other_keys = ([key_of(one) for one in side if key_of(one)] for side in (ones, others))
    if holds(keys, other_keys):
        return first
    if holds(other_keys, keys):
        return second
    shared = 0
    while keys[shared] == other_keys[shared] and not REPEATABLE.match(keys[shared]):
        shared += 1
    places = {key: place for place, key in enumerate(keys)}
    joined, waiting, done = ones[:shared], [], shared
    for statement in others[shared:]:
        place = places.get(key_of(statement))
        if place is None or not is_declaration(statement) or REPEATABLE.match(keys[place]):
            waiting.append(statement)
        elif place >= done:  # what either side put before it stays before it
            joined += [*ones[done:place], *waiting, ones[place]]
            waiting, done = [], place + 1
    rest = ones[done:]
    if done and rest and not key_of(rest[-1]) and waiting:
        rest.pop()  # the blank lines that end the first addition
    joined += rest + waiting
    if all(IMPORT.match(key.lstrip()) for key in keys + other_keys):
        joined = sorted_imports(joined)
    if is_list(above, below, keys[-1]):
        joined = with_commas(joined)
    return [line for statement in joined for line in statement]


def holds(keys: list[str], others: list[str]) -> bool:
    """Say whether one addition has all the statements of the other, in their order."""
    remaining = iter(keys)
    return all(key in remaining for key in others)


def sorted_imports(imports: list[list[Line]]) -> list[list[Line]]:
    """Sort one-line imports as linters want them: `import a` before `from a import b`."""
    if any(
        len(one) > 1 or not re.match(r"\s*(import [\w.]+$|from \w)", one[0].text) for one in imports
    ):
        return imports
    return sorted(imports, key=lambda one: ("from " in one[0].text, one[0].text.lower()))


def is_list(above: str, below: str, item: str) -> bool:
    """Say whether lines at this place end a list whose items are parted by commas."""
    opener, closer = code_of(above)[-1:], below.lstrip()[:1]
    if opener == "{":
        return closer == "}" and bool(re.match(rf"\s*(\w+|{STRING}):\s", item))
    if opener == "(" and re.fullmatch(r"(import|const|var|type|require) \(", above.strip()):
        return False  # Go's groups have a line for each item, and no commas
    return opener in (",", "(", "[") and closer in (")", "]", "}")


def with_commas(items: list[list[Line]]) -> list[list[Line]]:
    """Give each item but the last the comma that it lacked when it was the last."""
    last = max(index for index, item in enumerate(items) if key_of(item))
    return [*map(with_comma, items[:last]), *items[last:]]


def with_comma(item: list[Line]) -> list[Line]:
    text = item[-1].text
    code = without_comment(text)
    if not code or code.endswith((",", ";")):
        return item
    end = len(indentation(text)) + len(code)
    return [*item[:-1], Line(f"{text[:end]},{text[end:]}")]
