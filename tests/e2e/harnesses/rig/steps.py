"""What the model does, in words that hold for every harness.

A script is a sequence of these steps, and the model answers each request with the next one.
A script can also hold plain functions. One runs when the request for the step after it has
arrived, so the hooks of that next step are the first to see what it did.
"""

from typing import NamedTuple


class Say(NamedTuple):
    text: str


class Shell(NamedTuple):
    command: str


class Write(NamedTuple):
    files: dict


class Tool(NamedTuple):
    name: str
    arguments: dict


class Limit(NamedTuple):
    status: int
    error: dict
    headers: dict


class Call(NamedTuple):
    name: str
    arguments: dict | str
    namespace: str | None = None


def say(text):
    """Answer in words, which ends the turn."""
    return Say(text)


def limit(status=429, headers=None, **error):
    """Answer with an error that ends the turn: by default, that the usage limit is reached."""
    return Limit(
        status, {"type": "usage_limit_reached", "message": "Spent."} | error, headers or {}
    )


def shell(command):
    """Run a command with the harness's shell tool."""
    return Shell(command)


def write(path, text):
    """Create or replace a file with the harness's edit tool. `path` may be relative."""
    return Write({path: text})


def write_all(files):
    """Write `{path: text}`: in one patch for Codex, with one request a file elsewhere."""
    return Write(files)


def tool(name, arguments=None):
    """Call a tool of the MCP server `agora`."""
    return Tool(name, arguments or {})


def call(name, arguments):
    """Call a tool by one harness's own name for it, such as the one that starts a subagent."""
    return Call(name, arguments)
