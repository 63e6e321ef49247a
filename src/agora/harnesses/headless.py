"""What goes into a harness's headless turn, and what comes out of it."""

import json
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

# Without -P, a folder called `agora` in the worktree would be run in Agora's place.
MCP_SERVER = [sys.executable, "-P", "-m", "agora", "mcp"]
MCP_TIMEOUT = 60  # seconds for that server to start on a busy machine


class Access(NamedTuple):
    """What a turn may do beyond reading its folder.

    `square` is a worker's square, by its folder. With `may_write` the turn edits its own folder,
    runs commands, and reaches that square as the seat that its environment names.
    """

    may_write: bool = False
    may_search: bool = False
    square: str = ""


READ_ONLY = Access()


class Start(NamedTuple):
    """The arguments and the input of a turn, and the variables to add for it."""

    arguments: list[str]
    stdin: str
    env: Mapping[str, str] = {}


class Output(NamedTuple):
    code: int
    stdout: str
    stderr: str


class Result(NamedTuple):
    """What a harness answered, or its error.

    The tokens are this turn's, and 0 if it tells none. `session` is for the next `launch`.
    """

    text: str = ""
    session: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    model: str = ""
    error: str = ""


def option(name: str, value: str) -> list[str]:
    """Format an option as one argument, or as none if its value is empty."""
    return [f"{name}={value}"] if value else []


def json_lines(stdout: str) -> list[Any]:
    """Parse the lines that hold a JSON object, and skip the others."""
    return [json.loads(line) for line in stdout.split("\n") if line.startswith("{")]
