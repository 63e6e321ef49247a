"""What the race asks of a tool."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

from benchmarks.bench import Command
from benchmarks.serving import Served


class Entrant(NamedTuple):
    """A tool with a history of messages, all read, and two seats.

    One seat runs `post`, which is addressed to the other. That one runs `inbox`, `hook` and `wait`.
    `catch_up` hears what `post` printed, and makes sure that the message is no longer unread.
    """

    post: Command
    inbox: Command
    hook: Command
    wait: Command
    catch_up: Callable[[bytes], object] = lambda _: None
    tool: Callable[[], object] | None = None
    hub: Served | None = None


@contextmanager
def tool_of(server: Command, name: str, **arguments: object) -> Iterator[Callable[[], object]]:
    """Calls a tool of an MCP server that stays running."""
    with mcp_server(server) as (_, call):
        yield lambda: call(name, arguments)


@contextmanager
def mcp_server(server: Command) -> Iterator[tuple[int, Callable[[str, object], object]]]:
    """A running MCP server's process id, and a function that calls a tool of it."""
    numbers = count()
    with server._replace(input=b"").running() as process:

        def tell(**message: object) -> None:
            assert process.stdin
            process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            process.stdin.flush()

        def ask(method: str, **params: object) -> Any:
            assert process.stdout
            tell(id=next(numbers), method=method, params=params)
            result = json.loads(process.stdout.readline())["result"]
            assert not result.get("isError"), result
            return result

        client = {"name": "bench", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        tell(method="notifications/initialized")
        yield process.pid, lambda name, given: ask("tools/call", name=name, arguments=given)
