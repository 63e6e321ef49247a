"""What goes into a harness's headless run, and what comes out of it.

Every hook loads this module, so its classes are plain ones: a named tuple is slow to make.
"""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

# Without -P, a folder called `agora` in the worktree would be run in Agora's place.
MCP_SERVER = [sys.executable, "-P", "-m", "agora", "mcp"]
MCP_TIMEOUT = 60  # seconds for that server to start on a busy machine


class Access:
    """What a run may do beyond reading its folder.

    `square` is a worker's square, by its folder. With `may_write` the run edits its own folder,
    runs commands, and reaches that square as the seat that its environment names.
    """

    def __init__(self, may_write: bool = False, may_search: bool = False, square: str = "") -> None:
        self.may_write = may_write
        self.may_search = may_search
        self.square = square


READ_ONLY = Access()


class Start:
    """The arguments and the input of a run, and the variables to add for it."""

    def __init__(self, arguments: list[str], stdin: str, env: Mapping[str, str] = {}) -> None:
        self.arguments = arguments
        self.stdin = stdin
        self.env = env


class Output:
    def __init__(self, code: int, stdout: str, stderr: str) -> None:
        self.code = code
        self.stdout = stdout
        self.stderr = stderr


class ServiceError:
    """An error as a model's API or a harness itself reports it, and never a tool's output.

    `status` is HTTP's. `codes` are its names for the error, the most exact first, and
    `retry_after` is as in the header of that name.
    """

    def __init__(
        self, message: str, status: object = 0, codes: Iterable[object] = (), retry_after: str = ""
    ) -> None:
        self.message = message
        self.status = status if isinstance(status, int) else 0
        self.codes = [code for code in codes if isinstance(code, str)]
        self.retry_after = retry_after


class Account:
    """Who pays for a harness's runs, in words.

    `key` names a variable that is set, and that the harness would bill in place of that account.
    """

    def __init__(self, name: str, key: str = "") -> None:
        self.name = name
        self.key = key


class Result:
    """What a harness answered, or its error.

    The tokens are this run's, and 0 if it tells none. `session` is for the next `launch`.
    `reported` is the error if the harness gave it as one, and `error` the text to show.
    """

    def __init__(
        self,
        text: str = "",
        session: str = "",
        input_tokens: int = 0,
        output_tokens: int = 0,
        model: str = "",
        error: str = "",
        reported: ServiceError | None = None,
    ) -> None:
        self.text = text
        self.session = session
        self.input_tokens = input_tokens
        self.output_tokens = output_tokens
        self.model = model
        self.error = error or (reported.message if reported else "")
        self.reported = reported


def option(name: str, value: str) -> list[str]:
    """Format an option as one argument, or as none if its value is empty."""
    return [f"{name}={value}"] if value else []


def stored(*path: str) -> dict[str, Any]:
    """Read a JSON file of a harness's own. One that cannot be read counts as empty."""
    try:
        with open(os.path.join(*path), "rb") as file:
            found = json.load(file)
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def json_lines(stdout: str) -> list[Any]:
    """Parse the lines that hold a JSON object, and skip the others."""
    return [json.loads(line) for line in stdout.split("\n") if line.startswith("{")]
