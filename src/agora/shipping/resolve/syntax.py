"""The cheap tests of a merged file: whether it parses, and whether it defines a name twice."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from agora.shipping.resolve import grammars, python_names
from agora.shipping.resolve.outline import (
    SECTION,
    STRING,
    Line,
    addresses,
    open_brackets,
    split_lines,
)

# Yields the names of each scope in a text. Raises ValueError or SyntaxError if it does not parse.
Reader = Callable[[str], Iterable[list[str]]]

PROSE = (".md", ".markdown", ".mdx", ".rst", ".adoc")
DEFINITION = re.compile(
    rf"""(?x) \s* (?:
        (?:[\w@]+\ )*? (?:def|defp|class|module|function|func|fun|fn|sub|struct|enum|interface|
            trait|message|\#define)\ +([\w.?!]+)
      | (?:it|test|@test)[\ (]({STRING})
      | (?!(?:if|for|foreach|while|switch|catch|else|return|do|try|with)\b)
        (\w[^=(;]*\([^;]*\))\s*\{{\s*$
      | (?:(?:export|const|let|var|val|final|static|readonly|public|private)\ )*
        ([\w.$/-]+|{STRING})\s*(?:[<>~:?]?=|:(?!\S))
    )"""
)
MAX_DEFINITION = 300  # characters of a line that are searched for its name
MAX_YAML = 200_000  # characters, since that parser is slow


def is_prose(path: str) -> bool:
    return path.lower().endswith(PROSE)


def json_scopes(text: str) -> list[list[str]]:
    scopes: list[list[str]] = []
    json.loads(text, object_pairs_hook=lambda pairs: scopes.append([key for key, _ in pairs]))
    return scopes


def toml_scopes(text: str) -> list[list[str]]:
    tomllib.loads(text)  # a key that is there twice does not parse
    return []


def yaml_scopes(text: str) -> Iterator[list[str]]:
    from ruamel.yaml import YAML, MappingNode, SequenceNode, YAMLError

    if len(text) > MAX_YAML:
        raise ValueError("too long to parse")
    try:
        pending: list[Any] = list(YAML(typ="safe", pure=True).compose_all(text))
    except YAMLError as error:
        raise ValueError(str(error)) from error
    seen = set()
    while pending:
        node = pending.pop()
        if id(node) in seen:  # an alias
            continue
        seen.add(id(node))
        if isinstance(node, MappingNode):
            yield [key.value for key, _ in node.value if isinstance(key.value, str)]
            pending += [value for _, value in node.value]
        elif isinstance(node, SequenceNode):
            pending += node.value


def guessed_scopes(text: str) -> Iterable[list[str]]:
    """Find definitions and keys by how they look in most languages, and scopes by indentation."""
    lines = [Line(line, index) for index, line in enumerate(split_lines(text))]
    scopes: dict[object, list[str]] = {}
    for line, address in addresses(lines, prose=False):
        names = scopes.setdefault(address[:-1], [])
        if SECTION.match(line.text) and not line.text.startswith("[["):
            names.append(line.text.strip())
        elif found := DEFINITION.match(line.text[:MAX_DEFINITION]):
            names.append(next(filter(None, found.groups())))
    return scopes.values()


READERS: dict[str, Reader] = {
    ".py": python_names.scopes,
    ".pyi": python_names.scopes,
    ".json": json_scopes,
    ".toml": toml_scopes,
    ".yaml": yaml_scopes,
    ".yml": yaml_scopes,
    **{suffix: grammar.scopes for suffix, grammar in grammars.BY_SUFFIX.items()},
}


def repeats(reader: Reader, text: str) -> Counter[str] | None:
    """Count each name's definitions beyond its first in a scope. None if it does not parse."""
    repeated: Counter[str] = Counter()
    try:
        for names in reader(text):
            if len(names) > len(set(names)):
                repeated += Counter(names) - Counter(set(names))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    except ImportError:  # in the one-file build
        return None
    return repeated


class Judge:
    """Says whether a merge of one file has a fault that neither side had."""

    def __init__(self, path: str, base: str, ours: str, theirs: str) -> None:
        self.base, self.ours, self.theirs = base, ours, theirs
        self.prose = is_prose(path)
        self.parser = READERS.get(PurePosixPath(path).suffix.lower())

    @cached_property
    def reading(self) -> tuple[Reader, Counter[str]]:
        """The best reader that can read both sides, and the repeats that they have between them."""
        for reader in filter(None, (self.parser, guessed_scopes)):
            ours, theirs = repeats(reader, self.ours), repeats(reader, self.theirs)
            if ours is not None and theirs is not None:
                break
        ours, theirs = ours or Counter(), theirs or Counter()
        base = repeats(reader, self.base) if ours and theirs else None
        return reader, ours | theirs | (ours + theirs - (base or Counter()))

    @property
    def parses(self) -> bool:
        """Whether a parser is at hand."""
        return self.reading[0] is not guessed_scopes

    def accepts(self, merged: str) -> bool:
        if self.prose:
            return True
        reader, allowed = self.reading
        if not self.parses:
            ours, theirs = open_brackets(self.ours), open_brackets(self.theirs)
            if ours == theirs != open_brackets(merged) and ours == 0:
                return False
        repeated = repeats(reader, merged)
        return repeated is not None and not repeated - allowed
