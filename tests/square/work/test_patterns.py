"""Overlap, held against brute force."""

import re
from functools import cache
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agora.square.patterns import overlap, overlapping


def words(letters, longest):
    return ["".join(word) for n in range(1, longest + 1) for word in product(letters, repeat=n)]


# Two names of up to four characters can only meet in one of up to six, and two paths of up to
# three names in one of up to six. So these hold a witness for every pair that has one.
FILES = {
    "names": words("ab", 6),
    "paths": [
        *("/".join(path) for path in words("ab", 6)),
        *("/".join(path) for n in range(1, 5) for path in product(["a", "b", "ab"], repeat=n)),
    ],
}


@cache
def matched(pattern, files):
    """The files that a pattern matches, by a plain translation into a regular expression."""
    *folders, last = pattern.split("/")
    name = lambda glob: glob.replace("*", "[^/]*").replace("?", "[^/]")  # noqa: E731
    parts = ["([^/]+/)*" if folder == "**" else f"{name(folder)}/" for folder in folders]
    regex = re.compile("".join(parts) + (".+" if last in ("", "**") else name(last)))
    return frozenset(filter(regex.fullmatch, FILES[files]))


def test_every_pair_of_short_names():
    names = [name for name in words("ab?*", 4) if name != "**"]

    for one, other in product(names, repeat=2):
        assert overlap(one, other) == bool(matched(one, "names") & matched(other, "names")), (
            one,
            other,
        )


paths = st.builds(
    lambda names, end: "/".join(names) + end,
    st.lists(st.sampled_from(["a", "b", "*", "?", "**", "a*", "*b"]), min_size=1, max_size=3),
    st.sampled_from(["", "", "/"]),
)


@settings(max_examples=500)
@given(paths, paths)
def test_paths_folders_and_globs(one, other):
    share_a_file = bool(matched(one, "paths") & matched(other, "paths"))
    file_or_folder = any(
        inner.startswith(f"{name}/") and not {"*", "?"} & set(name)
        for name, inner in ((one, other), (other, one))
    )

    assert bool(list(overlapping([one], [other]))) == (share_a_file or file_or_folder)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("src/auth/*", "src/auth/login.py", True),
        ("src/**/test_*.py", "**/auth/*_login.py", True),
        ("**/*.py", "**/*.md", False),
        ("**/*.py", "README.md", False),
        ("**/*.py", "docs/", True),
        ("src/*", "src/auth/login.py", False),
        ("src/*/", "src/auth/login.py", True),
        ("src/", "src2/app.py", False),
        ("src/new", "src/new/*.py", True),
        ("app/[id]/page.tsx", "app/i/page.tsx", False),
        ("app/[id]/page.tsx", "app/*/page.tsx", True),
        ("*a" * 200 + "*b*", "a" * 900, False),
    ],
)
def test_everyday_pairs(one, other, expected):
    assert overlap(one, other) == overlap(other, one) == expected
