"""A patch's lines as HTML, in the colours of their language."""

from collections.abc import Sequence
from functools import lru_cache

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String, _TokenType
from pygments.util import ClassNotFound

from agora.git.diffs import Line, Patch
from agora.text import counted

LINE = 2000  # characters of a line that are shown
LEXED_LINE = 500  # a longer line stays plain, since some lexers take quadratic time
LEAD = 40_000  # characters; a file is lexed from its start if the lines shown end within so many
_CLASSES = {
    Comment: "c",
    Keyword: "k",
    Operator.Word: "k",
    Name.Tag: "k",
    Number: "d",
    Name.Constant: "d",
    Name.Builtin: "d",
    String: "s",
    Name.Function: "f",
    Name.Class: "f",
    Name.Decorator: "f",
    Name.Attribute: "f",
}


def highlighted(path: str, patch: Patch, lines: Sequence[Line]) -> list[Markup]:
    """Give the text of some of a patch's lines, escaped."""
    lexer = _lexer(path.rpartition("/")[2])
    old: dict[int, Markup] = {}
    new: dict[int, Markup] = {}
    if lexer:
        new = _side(lexer, patch.new, [line.new for line in lines if line.new])
    if lexer and any(line.sign == "-" for line in lines):
        old = _side(lexer, patch.old, [line.old for line in lines if line.old])
    return [new.get(line.new) or old.get(line.old) or _plain(line.text) for line in lines]


def _plain(text: str) -> Markup:
    if len(text) <= LINE:
        return escape(text)
    rest = counted(len(text) - LINE, "more character")
    return Markup('{}<em class="cut">… {}</em>').format(text[:LINE], rest)


def _side(lexer: Lexer, texts: list[str], numbers: list[int]) -> dict[int, Markup]:
    """Colour the lines of one side. From the file's start, a lexer knows where a string is open."""
    if numbers and sum(map(len, texts[: numbers[-1]])) <= LEAD:
        numbers = list(range(1, numbers[-1] + 1))
    numbers = [number for number in numbers if len(texts[number - 1]) <= LEXED_LINE]
    source = "".join(f"{texts[number - 1]}\n" for number in numbers)
    tokens = [(_class(kind), text) for _, kind, text in lexer.get_tokens_unprocessed(source)]
    if "".join(text for _, text in tokens) != source:  # some lexers drop or reorder text
        return {}
    rows = [""]
    for name, text in tokens:
        for index, piece in enumerate(str(escape(text)).split("\n")):
            rows += [""] * (index > 0)
            rows[-1] += f'<span class="{name}">{piece}</span>' if name and piece else piece
    return dict(zip(numbers, map(Markup, rows), strict=False))


@lru_cache(maxsize=4096)
def _lexer(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name)
    except ClassNotFound:
        return None


@lru_cache(maxsize=1024)
def _class(kind: _TokenType) -> str:
    return _CLASSES.get(kind) or (_class(kind.parent) if kind.parent else "")
