"""Joining the lines that two sides added at one place."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise, takewhile

from agora.shipping.resolve.diff import is_subsequence
from agora.shipping.resolve.edits import Edit
from agora.shipping.resolve.outline import (
    CLAUSE,
    CLOSER,
    REMARK,
    STRING,
    Line,
    code_of,
    depth_of,
    introduces,
    open_brackets,
    statements,
    text_of,
    without_comment,
)

Statement = list[Line]

JUMP = re.compile(r"(return|raise|throw|break|continue)\b(?!\s*[=:,])")
IMPORT = re.compile(r"(import|from \S+ import|(pub )?use|using|#include|require)\b")
# What says the same thing twice if it is there twice, unlike a statement that does something.
DECLARATION = re.compile(
    r"""(?mx) ^[\ \t]*+ (
        ((export|pub|default|async|public|private|static)\ )*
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
REPEATABLE = re.compile(r"\[\[|```|~~~$|---$")


def is_declaration(statement: Statement) -> bool:
    """Say whether a statement that both sides added should be there only once."""
    text = uncommented(statement)
    if text.strip() == '"""':  # the end of a docstring that both made longer
        return True
    return bool(IMPORT.match(text.lstrip()) or DECLARATION.search(text) or CONSTANT.match(text))


def is_listing(added: list[Statement]) -> bool:
    """Say whether statements only list things, as the items of a list or an ignore file do."""
    return all(
        is_declaration(one) or ENTRY.fullmatch(without_comment(uncommented(one)))
        for one in added
        if key_of(one)
    )


def uncommented(statement: Statement) -> str:
    """Return a statement's text without the lines that are only comments."""
    return text_of(line for line in statement if not REMARK.match(line.text)).strip("\n")


def key_of(statement: Statement) -> str:
    """Return what two copies of a statement have in common, whatever follows them."""
    return "\n".join(line.text.rstrip() for line in statement if line.text.strip()).rstrip(",")


def join(first: list[Line], second: list[Line], above: str, below: str) -> list[Line] | None:
    """Put two additions one after the other, each whole, with what they share only once.

    `above` and `below` are the nearest lines with text. Return None if one addition would
    return before the other could run.
    """
    ones, others = statements(first), statements(second)
    keys, other_keys = ([key_of(one) for one in side if key_of(one)] for side in (ones, others))
    if is_subsequence(other_keys, keys):
        return first
    if is_subsequence(keys, other_keys):
        return second
    if not all(map(is_whole, ones + others)):
        return first + second
    joined = deepest_first(interleave(ones, others))
    own = {id(one) for one in ones}
    for one, following in pairwise(filter(key_of, joined)):
        crosses = (id(one) in own) != (id(following) in own)
        if crosses and leaves_block(one) and level(one) == level(following):
            return None
    if all(IMPORT.match(key.lstrip()) for key in keys + other_keys):
        joined = sorted_imports(joined)
    if is_list(above, below, keys[-1]):
        joined = with_commas(joined)
    return [line for statement in joined for line in statement]


def is_whole(statement: Statement) -> bool:
    """Say whether a statement neither starts nor ends with a bracket that is not its own."""
    texts = [line.text for line in statement if line.text.strip()]
    return not any(CLOSER.match(text) for text in texts[:1]) and all(
        depth_of(text) >= depth_of(texts[0]) for text in texts if CLOSER.match(text)
    )


def level(statement: Statement) -> int:
    """Return the indentation of a statement's first line of text."""
    return next((depth_of(line.text) for line in statement if line.text.strip()), 0)


def leaves_block(statement: Statement) -> bool:
    return bool(JUMP.match(code_of(text_of(statement))))


def interleave(ones: list[Statement], others: list[Statement]) -> list[Statement]:
    """List both sides' statements in order, with a common start and common declarations once."""
    keys = [key_of(one) for one in ones]
    shared = 0
    while keys[shared] == key_of(others[shared]) and not REPEATABLE.match(keys[shared]):
        shared += 1
    places = {key: place for place, key in enumerate(keys)}
    listing = is_listing(ones[shared:] + others[shared:]) and not any(map(REPEATABLE.match, keys))
    joined, waiting, done = ones[:shared], [], shared
    for statement in others[shared:]:
        place = places.get(key_of(statement))
        if place is None or not keys[place] or not (listing or is_declaration(statement)):
            waiting.append(statement)
        elif place >= done:  # what either side put before it stays before it
            joined += [*ones[done:place], *waiting, ones[place]]
            waiting, done = [], place + 1
    rest = ones[done:]
    if done and rest and not keys[-1] and waiting:
        rest.pop()  # the blank lines that end the first addition
    return joined + rest + waiting


def deepest_first(joined: list[Statement]) -> list[Statement]:
    """Put what both sides added to the block above before the blocks that either added after it."""
    levels = accumulate(joined, lambda last, one: level(one) if key_of(one) else last, initial=0)
    ranked = zip(list(levels)[1:], joined, strict=True)
    return [statement for _, statement in sorted(ranked, key=lambda found: -found[0])]


def sorted_imports(imports: list[Statement]) -> list[Statement]:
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


def with_commas(items: list[Statement]) -> list[Statement]:
    """Give each item but the last the comma that it lacked when it was the last."""
    last = max(index for index, item in enumerate(items) if key_of(item))
    return [*map(with_comma, items[:last]), *items[last:]]


def with_comma(item: Statement) -> Statement:
    text = item[-1].text
    code = without_comment(text)
    if not code or code.endswith((",", ";")):
        return item
    end = depth_of(text) + len(code)
    return [*item[:-1], Line(f"{text[:end]},{text[end:]}")]


def lateness(added: list[Line], edits: list[Edit], at: int) -> int:
    """Say how much an addition belongs to what is above it (below 0), or to what is below it.

    `edits` are its side's edits nearby, and `at` is its place in the base.
    """
    texts = [line.text for line in added if line.text.strip()]
    if not texts or code_of(texts[-1]).endswith(","):
        return 0  # parameters and their arguments must come in the same order everywhere
    if CLAUSE.match(texts[0]):
        return -2
    *_, last = filter(key_of, statements(added))
    if introduces(texts[-1]) or code_of(texts[-1]).endswith(":") or leaves_block(last):
        return 2
    changes = [edit for edit in edits if not edit.adds]
    return any(edit.start == at for edit in changes) - any(edit.end == at for edit in changes)


def without_repeated_imports(ours: list[Edit], theirs: list[Edit]) -> tuple[list[Edit], list[Edit]]:
    """Take out the later copy of each one-line import that both added, at different places."""

    def without(edits: list[Edit], others: list[Edit]) -> Iterator[Edit]:
        earliest = {line.text: one.start for one in reversed(others) for line in imports_of(one)}
        for edit in edits:
            imports = imports_of(edit)
            kept = [line for line in imports if earliest.get(line.text, edit.end) >= edit.end]
            yield edit._replace(lines=kept + edit.lines[len(imports) :])

    return list(without(ours, theirs)), list(without(theirs, ours))


def imports_of(edit: Edit) -> list[Line]:
    """List the one-line imports, outside any block, that an addition starts with."""
    lines = edit.lines if edit.adds else []
    return list(
        takewhile(lambda one: IMPORT.match(one.text) and not open_brackets(one.text), lines)
    )
