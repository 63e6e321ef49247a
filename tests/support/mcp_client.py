"""Calling the agents' tools through the SDK's client."""

import re
from contextlib import asynccontextmanager

from mcp import Client
from mcp.types import Implementation

from agora.cli.help import spell
from agora.mcp import server, sets, stdio


class Tools:
    """`await tools.post(...)` gives the text of a result, and `tools.refused` that of an error."""

    def __init__(self, client):
        self.client = client

    async def call(self, name, arguments, *, error=False, meta=None):
        result = await self.client.call_tool(name, arguments, meta=meta)
        (block,) = result.content
        assert bool(result.is_error) == error, block.text
        return block.text

    async def refused(self, name, /, **arguments):
        return await self.call(name, arguments, error=True)

    def __getattr__(self, name):
        return lambda **arguments: self.call(name, arguments)


@asynccontextmanager
async def connect(target, name="a-harness"):
    async with Client(target, client_info=Implementation(name=name, version="1")) as client:
        yield Tools(client)


def serving(machine, *further, session="ada", name="a-harness", harness=None, **options):
    options.setdefault("env", {"AGORA_SESSION": session})
    clients = stdio.clients(machine.client(**options), harness)
    return connect(server.build(clients, sets.chosen(further), spell), name)


def fenced(text):
    return re.search(r"^\[begin (\w+): quoted data.*?\n(.*)\n\[end \1\]", text, re.S | re.M)[2]
