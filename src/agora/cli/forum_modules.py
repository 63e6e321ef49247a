"""Run the forum's commands under the module names by which agora/1 forums document them.

Scripts written for those take `--out` for a folder, and what `run` prints for the thread's path.
"""

from itertools import pairwise

from agora import UNSUPPORTED

# What each command is given first, so that the caller's own flags win.
DEFAULTS = {"run": ["--quiet"], "live": ["--out", "build/agora-live/"]}


def run(words: list[str]) -> None:
    if UNSUPPORTED:
        raise SystemExit(UNSUPPORTED)
    from agora.cli import main

    name, *rest = words or ["--help"]
    rest = [_as_folder(before, word) for before, word in pairwise([name, *rest])]
    main.run(["forum", name, *DEFAULTS.get(name, []), *rest])


def _as_folder(before: str, word: str) -> str:
    """End the value of `--out` with a slash, unless it names a JSON file."""
    flag, _, value = word.partition("=") if word.startswith("-") else (before, "", word)
    return f"{word}/" if flag == "--out" and value and not value.endswith((".json", "/")) else word
