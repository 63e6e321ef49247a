"""Apply the commit guard to a shell command that git will run without its hooks.

The command has not run yet, so what it would stage is read from its words.
"""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import groupby

from agora.client.base import Client
from agora.client.commit_guard import ANYWAY
from agora.git.command import Git
from agora.git.repository import find_repository
from agora.square.work.guard import guard_commit
from agora.text import storable

_SEPARATORS = "();&|\n"
_TAKES_A_VALUE = re.compile(r"-[a-z]*[mFCct]|--(message|file|author|date|fixup|squash|trailer)")


def guard_command(client: Client, command: str, folder: str) -> None:
    """Refuse if a `git commit` in the command would change another seat's files."""
    workspace = client.workspace
    ours, folder, added, anyway = workspace.require_repository(), workspace.path(folder), [], ""
    for words in _commands(command):
        anyway = next((w.partition("=")[2] for w in words if w.startswith(f"{ANYWAY}=")), anyway)
        if words[0] == "cd" and words[1:]:
            folder = os.path.join(folder, words[1])
        place, verb, rest = _git_call(words, folder)
        repository = find_repository(place)
        if not (verb and repository and repository.common == ours.common):
            continue
        git, (flags, paths) = Git(place, workspace.env), _split(rest, verb)
        if verb in ("add", "rm", "mv"):
            everything = not paths and flags & {"A", "u", "--all", "--update"}
            tracked = ["--cached"] if verb != "add" else ["--modified"]
            new = ["--others"] if verb == "add" and not flags & {"u", "--update"} else []
            added += _files(git, [*tracked, *new], [":/"] if everything else paths)
        elif verb == "commit" and not repository.merging:
            files = _files(git, ["--modified"], [":/"] if flags & {"a", "--all"} else paths)
            if not paths or flags & {"i", "--include"}:
                staged = git("diff", "--cached", "--name-only", "--no-renames", "-z")
                files += added + staged.split("\0")[:-1]
            client.call(guard_commit, sorted(set(map(storable, files))), anyway=anyway)


def _commands(command: str) -> Iterator[list[str]]:
    """Split a command line into simple commands, as far as its quoting can be followed."""
    lexer = shlex.shlex(command.replace("\\\n", ""), posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words = []
    try:
        for word in lexer:
            words.append(word)
    except ValueError:  # such as an apostrophe in a here-document
        pass
    for separates, run in groupby(words, lambda word: bool(word) and not word.strip(_SEPARATORS)):
        if not separates:
            yield list(run)


def _git_call(words: list[str], folder: str) -> tuple[str, str, list[str]]:
    """Return the folder that git runs in, its subcommand, and the subcommand's arguments.

    The subcommand is empty if the program is not git.
    """
    rest = iter(words)
    program = next((w for w in rest if "=" not in w and w not in ("env", "command", "then")), "")
    if os.path.basename(program) == "git":
        for word in rest:
            if word == "-C":
                folder = os.path.join(folder, next(rest, ""))
            elif word == "-c":
                next(rest, "")
            elif not word.startswith("-"):
                return folder, word, list(rest)
    return folder, "", []


def _split(words: list[str], verb: str) -> tuple[set[str], list[str]]:
    """Split arguments into options and paths. Short options are split letter by letter."""
    flags: set[str] = set()
    paths: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            paths += rest
        elif re.match(r"\d?[<>]", word):
            break
        elif not word.startswith("-"):
            paths.append(word)
        else:
            flags |= {word} if word.startswith("--") else set(word.partition("m")[0])
            if verb == "commit" and _TAKES_A_VALUE.fullmatch(word):
                next(rest, "")
    return flags, paths


def _files(git: Git, kinds: list[str], paths: list[str]) -> list[str]:
    if not paths:
        return []
    found = git.ask("ls-files", "-z", "--full-name", "--exclude-standard", *kinds, "--", *paths)
    return (found or "").split("\0")[:-1]
