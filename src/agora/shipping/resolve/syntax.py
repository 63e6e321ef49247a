"""The cheap tests of a merged file: whether it parses, and whether it defines a name twice."""

import json
import tomllib
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from agora.shipping.resolve import grammars, python_names
from agora.shipping.resolve.outline import (
    SECTION,
    Address,
    Line,
    addresses,
    guessed_name,
    level_of,
    open_brackets,
    quoted,
    split_lines,
)

# Yields the names of each scope in a text. Raises ValueError or SyntaxError if it does not parse.
Reader = Callable[[str], Iterable[list[str]]]

SYNTAX = "<syntax>"
PROSE = (".md", ".markdown", ".mdx", ".rst", ".adoc")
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
    from ruamel.yaml import YAML, MappingNode, SequenceNode
    from ruamel.yaml.error import YAMLError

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
    """List the names of each scope in a language that has no parser here, by indentation."""
    lines = [Line(line, index) for index, line in enumerate(split_lines(text))]
    scopes: dict[Address, list[str]] = {}
    for line, address in addresses(lines, prose=False):
        names = scopes.setdefault(address[:-1], [])
        if SECTION.match(line.text) and not line.text.startswith("[["):
            names.append(line.text.strip())
        elif name := guessed_name(line.text):
            names.append(name)
    return scopes.values()


def heading_scopes(text: str) -> Iterable[list[str]]:
    """List the headings under each heading of a document."""
    texts = split_lines(text)
    lines = [Line(line, index) for index, line in enumerate(texts)]
    fenced = quoted(lines, prose=True)
    headings = {
        index
        for index, (line, following) in enumerate(pairwise([*texts, ""]))
        if index not in fenced and level_of(line, following, prose=True) < 0
    }
    scopes: dict[Address, list[str]] = {}
    for line, address in addresses(lines, prose=True):
        if line.origin in headings:
            scopes.setdefault(address[:-1], []).append(line.text.strip())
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


class Names(NamedTuple):
    """How often a text defines each name, and how often that is beyond once in a scope."""

    defined: Counter[str]
    repeated: Counter[str]


def names_in(text: str, reader: Reader) -> Names | None:
    """Count the names in a text, or return None if it does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):  # such as of a bad escape in a string
            scopes = list(filter(None, reader(text)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    except ImportError:  # in the one-file build
        return None
    found = Names(Counter(), Counter())
    for names in scopes:
        found.defined.update(names)
        if len(names) > len(set(names)):
            found.repeated.update(Counter(names) - Counter(set(names)))
    return found


class Judge:
    """Finds the faults in a merge of one file that neither side had."""

    def __init__(self, path: str, base: str, ours: str, theirs: str) -> None:
        self.reader: Reader = heading_scopes if is_prose(path) else guessed_scopes
        parser = READERS.get(PurePosixPath(path).suffix.lower())
        our = their = None
        if parser and (our := names_in(ours, parser)) and (their := names_in(theirs, parser)):
            self.reader = parser
        nothing = Names(Counter(), Counter())
        if not (our and their):
            our, their = (names_in(text, self.reader) or nothing for text in (ours, theirs))
        old = names_in(base, self.reader)
        summed = our.repeated + their.repeated - old.repeated if old else Counter()
        self.repeats = our.repeated | their.repeated | summed
        self.added = (our.defined | their.defined) - old.defined if old else Counter()
        self.counts_brackets = self.guesses and not any(map(open_brackets, (ours, theirs)))

    @property
    def guesses(self) -> bool:
        """Whether this is code for which no parser is at hand."""
        return self.reader is guessed_scopes

    def faults(self, merged: str, *, complete: bool) -> set[str]:
        """Return the names that a merge repeats, or SYNTAX if it does not parse.

        A merge that is `complete` must also define each name that a side added.
        """
        names = names_in(merged, self.reader)
        if names is None or (self.counts_brackets and open_brackets(merged)):
            return {SYNTAX}
        lost = self.added - names.defined if complete else ()
        return {*(names.repeated - self.repeats), *lost}
