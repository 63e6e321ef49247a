"""The `agora` program."""

import os
import sys
from contextlib import suppress
from typing import NoReturn

from agora.cli import catalog
from agora.cli.parser import Parser, leading_flags, usage
from agora.cli.shell import OutputClosed, Shell
from agora.refusal import Refusal, did_you_mean
from agora.text import quoted

EXIT_CODES = {"usage": 2, "no_check": 2, "timed_out": 3}


def run(words: list[str] | None = None) -> NoReturn:
    code = main(sys.argv[1:] if words is None else words)
    # All is written and closed, and tearing the interpreter down takes a tenth of a command's time.
    os._exit(code)


def main(words: list[str]) -> int:
    shell = Shell(json="--json" in words)
    try:
        return _perform(shell, words)
    except Refusal as refusal:
        with suppress(OutputClosed):
            shell.refuse(refusal)
        harnessed = leading_flags(words)[1][:1] in (["hook"], ["listen"])  # 2 is block, or wake
        return 1 if harnessed else EXIT_CODES.get(refusal.code, 1)
    except OutputClosed:
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        shell.close()


def _perform(shell: Shell, words: list[str]) -> int:
    if words[:1] == ["hook"] and not any(word.startswith("-") for word in words):
        from agora.cli.commands.hooks import answer

        return answer(shell, words[1:])  # it runs after every tool, so it does without a parser
    leading, words = leading_flags(words)
    if words[:1] == ["--version"]:
        from agora import __version__

        shell.done({"version": __version__}, f"agora {__version__}")
        return 0
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    name, words = _command_name(words)
    if name not in catalog.COMMANDS:
        from agora.cli.help import overview

        shell.out(overview(name))
        return 0
    try:
        command = catalog.load(name)
        args = Parser(name, command).parse([*leading, *words])
        shell.begin(name, args)
        return command.action(shell, args) or 0
    except ModuleNotFoundError as fault:
        if (library := (fault.name or "agora").partition(".")[0]) == "agora":
            raise
        said = f"`agora {name}` needs the library {library}, which this copy of Agora lacks."
        raise Refusal("missing_library", said, "Install Agora with pip or pipx.") from None


def _command_name(words: list[str]) -> tuple[str, list[str]]:
    """The command and its arguments; or, where help is wanted, a group's name or nothing."""
    if not words or words[0] in ("-h", "--help"):
        return "", []
    flags, rest = leading_flags(words[1:])
    if rest and (name := f"{words[0]} {rest[0]}") in catalog.COMMANDS:
        return name, [*flags, *rest[1:]]
    if words[0] in catalog.COMMANDS:
        return words[0], words[1:]
    group = [name for name in catalog.COMMANDS if name.startswith(f"{words[0]} ")]
    if not group:
        if meant := catalog.GUESSES.get(words[0]):
            raise Refusal("usage", f"There is no command {quoted(words[0])}.", f"agora {meant}")
        known = {name.split()[0] for name in catalog.COMMANDS}
        raise usage(f"There is no command {quoted(words[0])}.{did_you_mean(words[0], known)}")
    if rest[:1] in (["-h"], ["--help"]):
        return words[0], []
    if not rest and words[0] in catalog.DEFAULTS:
        return catalog.DEFAULTS[words[0]], flags
    choices = ", ".join(name.split()[1] for name in group)
    raise usage(f"`agora {words[0]}` takes one of {choices}.", words[0])
