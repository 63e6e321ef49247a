"""Declare a command's arguments, and parse them."""

import argparse
import re
from collections.abc import Callable
from typing import Any, NoReturn

from agora import durations
from agora.refusal import Refusal

Args = argparse.Namespace
Action = Callable[[Any, Args], int | None]  # given the `Shell`, and gives the exit code
_SHIELD = "\0"  # argparse drops a value of "--" unless something precedes it; argv holds no NUL

# Agora has no translations, and argparse's search for some takes a twentieth of a command's time.
vars(argparse)["_"] = lambda message: message


class Arg:
    """One argument of a command, as `add_argument` takes it."""

    def __init__(self, *flags: str, **options: Any) -> None:
        self.flags = flags
        self.options = options
        self.dest: str = options.get("dest") or flags[-1].lstrip("-").replace("-", "_")


class Command:
    def __init__(self, action: Action, args: tuple[Arg, ...], example: str) -> None:
        self.action = action
        self.args = args
        self.example = example
        self.doc = (action.__doc__ or "").replace("\n    ", "\n").strip()


def command(*args: Arg, example: str) -> Callable[[Action], Command]:
    """Declare a command. The function's docstring is the command's help."""
    return lambda action: Command(action, args, example)


def flag(name: str, help: str) -> Arg:
    return Arg(name, action="store_true", help=help)


def repeated(name: str, dest: str, metavar: str, help: str) -> Arg:
    return Arg(name, dest=dest, action="append", default=[], metavar=metavar, help=help)


def _seconds(text: str) -> float:
    try:
        return durations.seconds(text)
    except Refusal as refusal:
        raise argparse.ArgumentTypeError(f"{refusal.message} {refusal.next}"[:-1]) from None


def duration(name: str, help: str, **options: Any) -> Arg:
    return Arg(name, type=_seconds, metavar="DURATION", help=help, **options)


def text(dest: str, metavar: str, help: str) -> tuple[Arg, Arg]:
    """The two ways to give a text. `Shell.text` reads whichever was used."""
    help = f"{help}; - reads it from stdin"
    return (
        Arg("-m", "--message", dest=dest, type=_unshielded, metavar=metavar, help=help),
        Arg("--file", metavar="F", help="read that text from a UTF-8 file"),
    )


def _unshielded(text: str) -> str:
    return text.removeprefix(_SHIELD)


def usage(message: str, name: str = "") -> Refusal:
    return Refusal("usage", message, f"agora {name} --help".replace("  ", " "))


EVERYWHERE = (
    flag("--json", "print one JSON object"),
    Arg("--as", dest="acting_as", metavar="HANDLE", help="act as a seat that exists"),
    Arg("--square", metavar="NAME|PATH", help="use this square, not the repository's"),
)
TEXT = text("body", "TEXT", "the text")
TIME_LIMIT = duration(
    "--time-limit", "for each run of the command; by default .agora.toml's, or 1h"
)
RUN = Arg("command", nargs="*", metavar="-- CMD", help="the command, with its arguments")


def leading_flags(words: list[str]) -> tuple[list[str], list[str]]:
    """Split off the flags that may stand before the command."""
    widths = {arg.flags[0]: 1 if "action" in arg.options else 2 for arg in EVERYWHERE}
    end = 0
    while end < len(words) and (name := words[end].partition("=")[0]) in widths:
        end += 1 if "=" in words[end] else widths[name]
    return words[:end], words[end:]


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str, command: Command) -> None:
        super().__init__(
            prog=f"agora {name}",
            description=command.doc,
            epilog=f"example:\n  {command.example}",
            allow_abbrev=False,
            # Without a width, argparse imports shutil to ask for one, on every run.
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, 2, 28, 100),
        )
        self.name = name
        self.runs = any(arg.flags == RUN.flags for arg in command.args)
        for arg in (*command.args, *EVERYWHERE):
            self.add_argument(*arg.flags, **arg.options)

    def parse(self, words: list[str]) -> Args:
        if not self.runs:
            return self._parse(words)
        # Argparse would take flags, and any further `--`, out of the command.
        end = words.index("--") if "--" in words else len(words)
        args = self._parse(words[:end])
        if args.command:
            self.error("put the text in quotes" if "text" in args else "put -- before the command")
        args.command = words[end + 1 :]
        return args

    def _parse(self, words: list[str]) -> Args:
        words = _with_text_attached(words)
        args, unplaced = self.parse_known_args(words)
        # Slower, but it places the words of `thread invite plans ada --json bo`.
        return self.parse_intermixed_args(words) if unplaced else args

    def error(self, message: str) -> NoReturn:
        message = re.sub(r"(postgres(ql)?://)\S+", r"\1…", message)  # it may hold a password
        message = re.sub(r"(AGORA1\.|agora_)[\w-]{20,}", r"\1…", message)  # an invite or a key
        raise usage(f"{message[0].upper()}{message[1:]}.", self.name)


def _with_text_attached(words: list[str]) -> list[str]:
    """Join -m to its text. Otherwise argparse would take the text of `-m --force` for a flag."""
    attached: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            return [*attached, word, *rest]
        given = next(rest, None) if word in TEXT[0].flags else None
        attached.append(word if given is None else f"--message={_SHIELD}{given}")
    return attached
