"""What runs a worker: a harness, perhaps with a model, or a command."""

import os
import re

from agora.known_harnesses import SPEAKERS
from agora.refusal import Refusal, did_you_mean
from agora.square import limits
from agora.text import one_line, quoted

HARNESSES = tuple(SPEAKERS)
WITH_KEY = "+key"  # after a harness: bill the key in the environment, and not its login
COMMANDS = ("cmd", "acp")  # the kinds whose rest is a command line
COMMAND = 4096  # characters


def split(spec: str) -> tuple[str, str]:
    """Split a speaker into its kind, and its model or command."""
    kind, _, rest = spec.partition(":")
    return kind.strip().lower(), rest.strip()


def harness_of(kind: str) -> str:
    """Return the name of the harness that a kind of speaker runs, or "" if it is no harness."""
    return SPEAKERS.get(kind.removesuffix(WITH_KEY), "")


def checked(spec: str) -> str:
    """A worker's speaker as it is stored. Empty stands for that of the project."""
    limits.at_most(COMMAND, len(spec), "characters a speaker", "Put the command in a script.")
    kind, rest = split(spec)
    # A model's name becomes an argument of the harness, and must not pass for an option.
    model = harness_of(kind) and re.fullmatch(r"(\w[!-~]{0,199})?", rest, re.ASCII)
    if model or (kind in COMMANDS and rest) or not spec.strip():
        return f"{kind}:{rest}" if rest else kind
    meant = did_you_mean(kind, set(HARNESSES) - {kind})
    raise Refusal(
        "bad_speaker",
        f"{quoted(spec)} cannot run a worker, which needs tools of its own.{meant}",
        f"Use {', '.join(HARNESSES)} (each with an optional :MODEL), acp:COMMAND or cmd:COMMAND.",
    )


def is_command(spec: str) -> bool:
    return split(spec)[0] in COMMANDS


def label(spec: str) -> str:
    """What anyone may be shown of a speaker."""
    kind, rest = split(spec)
    return command_label(rest, kind) if kind in COMMANDS else spec


def command_label(command: str, kind: str = "cmd") -> str:
    """Label a command by its program alone: labels are published, and a command may hold a key."""
    program = re.sub(r"""\A\s*(\w+=("[^"]*"|'[^']*'|\S)*\s+)*""", "", command).split()[:1]
    return f"{kind}:{one_line(os.path.basename(''.join(program)), 40)}"
