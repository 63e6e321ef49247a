"""Paths, folders and globs, relative to a repository, and whether two of them share a file.

`*` and `?` stay within one name, `**` stands for any number of folders, a final `/` for all that
is inside, and every other character for itself.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile

from agora.refusal import Refusal
from agora.square import limits
from agora.text import quoted

# No path holds a NUL and none is stored with a lone surrogate, so these collide with nothing.
_AS_LITERALS = str.maketrans("*?", "\0\ud800")


def checked(given: str | Iterable[str]) -> list[str]:
    """Check a request's patterns, and return them in their stored form, without duplicates."""
    found = [given] if isinstance(given, str) else list(given)
    limits.check_paths(len(found))
    for pattern in found:
        limits.at_most(limits.PATH, len(pattern), "characters a path")
        if {"", ".", ".."} & set(pattern.removesuffix("/").split("/")):
            raise Refusal(
                "bad_path",
                f"{quoted(pattern)} is not a plain path inside the repository.",
                "Write it from the repository's top, like src/auth.py, src/ or src/**/*.py.",
            )
    return list(dict.fromkeys(map(_composed, found)))


def literal(path: str) -> str:
    """Return the pattern for exactly this file, even if its name holds `*` or `?`."""
    return _composed(path).translate(_AS_LITERALS)


def overlapping(
    ours: Sequence[str],
    theirs: Sequence[str],
    *,
    case_blind: bool = False,
    spend: Callable[[int], None] = lambda _: None,
    test: Callable[[str, str], bool] | None = None,
) -> Iterator[tuple[int, int]]:
    """Yield the index pairs of patterns that overlap, or that pass a stricter `test`.

    `spend` is told of the most steps that each next part of the work can take.
    """
    test = test or overlap
    if case_blind:
        ours, theirs = [p.lower() for p in ours], [p.lower() for p in theirs]
    stems = [_stem(pattern) for pattern in theirs]
    for i, one in enumerate(ours):
        own = _stem(one)
        spend(4 * len(stems))
        for j, stem in enumerate(stems):
            if stem.startswith(own) or own.startswith(stem):
                spend((len(one) + 20) * (len(theirs[j]) + 20))
                if test(one, theirs[j]):
                    yield i, j


def overlap(one: str, other: str) -> bool:
    """Return whether some file, existing or not, matches both patterns."""
    # A plain name that turns out to be a folder holds what is inside it.
    for name, inner in ((one, other), (other, one)):
        if inner.startswith(f"{name}/") and _stem(name) == name:
            return True
    return _intersect(_names(one), _names(other), "**", _names_intersect)


def contains(outer: str, inner: str) -> bool:
    """Return whether `inner` is `outer`, lies in that folder, or is a file that it matches."""
    folder = outer.removesuffix("/")
    if outer == "**" or f"{inner}/".startswith(f"{folder}/"):
        return True
    return (
        _stem(inner) == inner
        and not inner.endswith("/")
        and _stem(outer) != outer
        and overlap(outer, inner)
    )


def _composed(path: str) -> str:
    if path.isascii():
        return path
    from unicodedata import normalize

    return normalize("NFC", path)


def _stem(pattern: str) -> str:
    """Return the part of a pattern before its first wildcard."""
    return pattern.partition("*")[0].partition("?")[0]


def _names(pattern: str) -> list[str]:
    *folders, last = pattern.split("/")
    return [*folders, "**", "*"] if last in ("", "**") else [*folders, last]


def _names_intersect(one: str, other: str) -> bool:
    return one == other or _intersect(one, other, "*", lambda a, b: a == b or "?" in (a, b))


def _intersect(
    one: Sequence[str], other: Sequence[str], star: str, fit: Callable[[str, str], bool]
) -> bool:
    """Return whether some sequence matches both patterns.

    `star` stands for any run of items, and `fit` compares two items. It is used for the characters
    of a name, and for the names of a path.
    """
    if star not in one:
        one, other = other, one
    if star not in one:
        return len(one) == len(other) and all(map(fit, one, other))
    head, tail = (list(takewhile(star.__ne__, end)) for end in (one, one[::-1]))
    for ours, theirs in ((head, other), (tail, other[::-1])):
        if not all(map(fit, ours, takewhile(star.__ne__, theirs))):
            return False
    if star in other:
        return True  # the stars of each can take up whatever the other has between its ends
    start, end = len(head), len(other) - len(tail)
    run: list[str] = []
    for item in one[len(head) : len(one) - len(tail)]:
        if item != star:
            run.append(item)
            continue
        # The earliest place that takes a run leaves the most room for the later ones.
        while start + len(run) <= end and not all(map(fit, run, other[start : start + len(run)])):
            start += 1
        start, run = start + len(run), []
    return start <= end
