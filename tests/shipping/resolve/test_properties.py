"""The resolver's promises, held against programs and lists that two sides change at random."""

import ast
import json
import re
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agora.shipping.resolve import candidates, with_markers

quick = settings(max_examples=60)
small = st.integers(0, 3)


@dataclass
class Function:
    name: str
    parameters: list[str]
    calls: list[str]
    decorators: list[str] = field(default_factory=list)
    wrapped: bool = False


# How each language spells a file's start, a signature, a call, a function's end and a decorator.
LANGUAGES = {
    "a.py": ("import os\n", "def {}({}):\n", "    {}()\n", "", "@{}\n"),
    "a.js": ("'use strict';\n", "function {}({}) {{\n", "  {}();\n", "}\n", None),
    "a.rs": ("use std::io;\n", "fn {}({}) {{\n", "    {}();\n", "}\n", "#[{}]\n"),
    "a.go": ("package a\n", "func {}({}) {{\n", "\t{}()\n", "}\n", None),
    "a.rb": ("require 'a'\n", "def {}({})\n", "  {}()\n", "end\n", None),
}
TYPES = {"a.rs": ": u8", "a.go": " int"}


def write(path, functions):
    start, signature, call, end, decorator = LANGUAGES[path]
    parts = [start]
    for function in functions:
        parameters = [name + TYPES.get(path, "") for name in function.parameters]
        listed = ", ".join(parameters)
        if function.wrapped and parameters:
            listed = "\n" + "".join(f"    {one},\n" for one in parameters)
        parts.append(
            "".join(decorator.format(name) for name in function.decorators if decorator)
            + signature.format(function.name, listed)
            + "".join(call.format(name) for name in function.calls)
            + end
        )
    return "\n".join(parts).encode()


def read(content):
    """List the functions of a file, by the first letters of the words in it."""
    functions, decorators = [], []
    for word in re.findall(r"\b[dfpc]_\w+", content.decode()):
        if word[0] == "d":
            decorators.append(word)
        elif word[0] == "f":
            functions.append(Function(word, [], [], decorators))
            decorators = []
        else:
            (functions[-1].parameters if word[0] == "p" else functions[-1].calls).append(word)
    return functions


def new_function(name):
    """All functions start and end alike, which is what makes git interleave two new ones."""
    return Function(f"f_{name}", ["p_self"], ["c_start", f"c_{name}", "c_check"], ["d_test"])


BASE = [new_function(f"base{number}") for number in range(2)]
ADDITIONS = ["function", "parameter", "call", "decorator", "wrap"]


def steps(kinds):
    return st.lists(st.tuples(st.sampled_from(kinds), small, small), min_size=1, max_size=4)


def kinds_of(steps):
    return {kind for kind, _, _ in steps}


def changed(side, steps):
    functions = deepcopy(BASE)
    for number, (kind, which, where) in enumerate(steps):
        function, name = functions[which % len(functions)], f"{side}{number}"
        if kind == "function":
            functions.insert(where, new_function(name))
        elif kind == "parameter":
            function.parameters.insert(where, f"p_{name}")
        elif kind == "call":
            function.calls.insert(where, f"c_{name}")
        elif kind == "decorator":
            function.decorators.insert(where, f"d_{name}")
        elif kind == "wrap":
            function.wrapped = True
        elif kind == "twin" and "f_twin" not in [one.name for one in functions]:
            functions.insert(where, new_function("twin"))
            functions[min(where, len(functions) - 1)].calls.append(f"c_{name}")
        elif kind == "delete" and len(functions) > 1:
            functions.remove(function)
    return functions


def assert_keeps(merged, side):
    """Each of the side's words is in its own function, once, and in the side's order."""
    by_name = {function.name: function for function in merged}
    assert len(by_name) == len(merged)
    old = {function.name: function for function in BASE}
    for function in side:
        if function.name not in by_name:
            was = old[function.name]
            assert (function.parameters, function.calls) == (was.parameters, was.calls)
            assert set(function.decorators) <= set(was.decorators)
            continue
        for part in ("parameters", "calls", "decorators"):
            words, found = getattr(function, part), getattr(by_name[function.name], part)
            assert (
                found if function.name not in old else [w for w in found if w in words]
            ) == words


@pytest.mark.parametrize("path", LANGUAGES)
@quick
@given(steps(ADDITIONS), steps(ADDITIONS))
def test_additions_resolve_and_each_is_whole_once_and_in_its_place(path, ours, theirs):
    sides = [write(path, changed("ours", ours)), write(path, changed("theirs", theirs))]

    found = candidates(path, write(path, BASE), *sides)

    # A new function and a change beside it leave open which of two equal lines is the old one.
    kinds = [kinds_of(ours), kinds_of(theirs)]
    assert found or any("function" in one and one & {"decorator", "call"} for one in kinds)
    assert len(found) == len({one.content for one in found}) <= 3
    for result in found:
        for side in sides:
            assert_keeps(read(result.content), read(side))
        if path == "a.py":
            ast.parse(result.content)


@pytest.mark.parametrize("path", LANGUAGES)
@quick
@given(*[steps([*ADDITIONS, "twin", "delete"])] * 2)
def test_no_deletion_takes_an_addition_with_it_and_no_name_comes_twice(path, ours, theirs):
    if {"twin", "delete"} <= kinds_of(ours) & kinds_of(theirs):
        return  # both may have renamed one function alike
    sides = [write(path, changed("ours", ours)), write(path, changed("theirs", theirs))]

    for result in candidates(path, write(path, BASE), *sides):
        for side in sides:
            assert_keeps(read(result.content), read(side))


LAYOUTS = {
    "flat": lambda items: ", ".join(items),
    "hugged": lambda items: "\n    " + ", ".join(items) + "\n",
    "exploded": lambda items: "\n" + ",\n".join(f"    {item}" for item in items) + "\n",
    "trailing": lambda items: "\n" + "".join(f"    {item},\n" for item in items),
}
layouts = st.sampled_from(list(LAYOUTS))


def table(keys, layout):
    return "{" + LAYOUTS[layout]([f'"{key}": {value}' for key, value in keys]) + "}\n"


def with_keys(keys, side, places):
    keys = list(keys)
    for number, place in enumerate(places):
        keys.insert(place, (f"{side}{number}", number))
    return keys


places = st.lists(small, min_size=1, max_size=2)


@settings(max_examples=200)
@given(st.integers(1, 3), places, places, st.tuples(layouts, layouts, layouts))
def test_keys_join_however_each_side_wrapped_them(size, ours, theirs, layouts):
    base = [(f"base{number}", number) for number in range(size)]
    versions = [base, with_keys(base, "ours", ours), with_keys(base, "theirs", theirs)]
    path = "a.py" if "trailing" in layouts else "a.json"
    texts = [table(keys, layout).encode() for keys, layout in zip(versions, layouts, strict=True)]

    found = candidates(path, *texts)

    assert found
    for result in found:
        merged = (ast.literal_eval if path == "a.py" else json.loads)(result.content.decode())
        assert merged == dict(versions[1] + versions[2])
        assert result.content.count(b":") == len(merged)


@settings(max_examples=200)
@given(small, st.booleans(), places, places, st.tuples(layouts, layouts, layouts))
@pytest.mark.slow
def test_it_never_chooses_between_two_changes_of_one_value(which, delete, ours, theirs, layouts):
    base = [(f"base{number}", number) for number in range(4)]
    one, other = list(base), list(base)
    one[which] = (f"base{which}", 77)
    other[which : which + 1] = [] if delete else [(f"base{which}", 88)]
    versions = [base, with_keys(one, "ours", ours), with_keys(other, "theirs", theirs)]
    old, *sides = (table(*version).encode() for version in zip(versions, layouts, strict=True))

    assert candidates("a.py", old, *sides) == candidates("a.py", old, *sides[::-1]) == []


PIECES = [
    "\n",
    "\n",
    "\n    ",
    "\n\n",
    " ",
    ", ",
    ",\n",
    *"(){}[]:=#@'`\"",
    "else",
    "and",
    "x",
    "NEW",
]
pieces = st.lists(st.sampled_from(PIECES), max_size=25)
splices = st.lists(st.tuples(st.integers(0, 25), small, pieces.map(lambda p: p[:6])), max_size=3)


def spliced(base, side, splices):
    """Change a text at random. Each NEW becomes a word that only this side has."""
    result = list(base)
    for start, length, new in splices:
        result[start : start + length] = [piece.replace("NEW", f" {side}? ") for piece in new]
    numbers = iter(range(100))
    return re.sub(r"\?", lambda _: str(next(numbers)), "".join(result)).encode()


@settings(max_examples=300)
@given(st.sampled_from(["a.txt", "a.md", "a.py", "a.ts", "a.yml"]), pieces, splices, splices)
@pytest.mark.slow
def test_in_any_text_each_new_word_comes_once_and_hunks_say_where(path, base, ours, theirs):
    base = [piece.replace("NEW", f" old{number} ") for number, piece in enumerate(base)]
    versions = [spliced(base, *one) for one in (("", []), ("ours", ours), ("theirs", theirs))]
    added = Counter(re.findall(rb"(?:ours|theirs)\d+", b" ".join(versions)))

    found = candidates(path, *versions)
    marked = with_markers(path, *versions, ("main", "ada"))

    assert not found or marked == found[0]
    for result in [*found, marked]:
        assert Counter(re.findall(rb"(?:ours|theirs)\d+", result.content)) == added
        lines = (result.content.decode() + "\n").split("\n")
        for hunk in result.hunks:
            rest = "\n".join(lines[hunk.line - 1 :])
            assert rest.startswith(
                hunk.merged.removesuffix("\n") if hunk.merged else "<<<<<<< main"
            )


@quick
@given(steps(ADDITIONS), steps(ADDITIONS), st.booleans(), st.booleans(), st.booleans())
def test_line_ends_a_bom_and_a_missing_final_newline_are_kept(ours, theirs, crlf, bom, cut):
    def styled(content):
        content = content.removesuffix(b"\n" * cut)
        return b"\xef\xbb\xbf" * bom + (content.replace(b"\n", b"\r\n") if crlf else content)

    plain = [write("a.py", one) for one in (BASE, changed("a", ours), changed("b", theirs))]

    assert [one.content for one in candidates("a.py", *map(styled, plain))] == [
        styled(one.content) for one in candidates("a.py", *plain)
    ]
