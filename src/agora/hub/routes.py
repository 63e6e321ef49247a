"""`POST /v1/<operation>`, and the routes that are other spellings of an operation."""

import asyncio
import json
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from agora import __version__
from agora.client.arguments import fields
from agora.hub import bodies, callers, schemas
from agora.hub.responses import answer
from agora.hub.write_batcher import WriteBatcher
from agora.refusal import Refusal, Step, did_you_mean
from agora.square import dispatcher, wire
from agora.square.authority import blocks, charter, keys
from agora.square.call import Caller
from agora.square.operations import operations
from agora.square.sessions import attendance, joining
from agora.square.talk import ledger
from agora.text import quoted

if TYPE_CHECKING:
    from agora.hub.tools import Tools


class Health(NamedTuple):
    version: str
    protocol: int


class NewAgent(NamedTuple):
    id: str
    operator: bool = False


class Agent(NamedTuple):
    """A new seat and its key. `api_key` is shown this once."""

    id: str
    operator: bool
    api_key: str


class Alias(NamedTuple):
    """A GET route. Its arguments are those in its path, and the `flags` in its query."""

    path: str
    operation: schemas.Operation
    flags: tuple[str, ...] = ()
    admin: bool = False

    async def get(self, request: Request) -> Response:
        caller, query = callers.caller(request.headers), request.query_params
        if self.admin:
            await _run(request, caller, keys.keys, {})  # which only the admin may
        flags = {flag: _BOOLEANS.get(query[flag], "") for flag in self.flags if flag in query}
        body = json.dumps({**request.path_params, **flags}).encode()
        arguments = schemas.arguments(self.operation, body)
        return answer(*await _run(request, caller, self.operation, arguments))


ALIASES = (
    Alias("/whoami", joining.whoami),
    Alias("/presence", attendance.who),
    Alias("/blocks", blocks.blocks),
    Alias("/charter", charter.read_charter, ("full",)),
    Alias("/admin/charter", charter.get_charter, admin=True),
    Alias("/channels/{thread}/ledger", ledger.ledger),
)
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


async def operate(request: Request) -> Response:
    caller, name = callers.caller(request.headers), request.path_params["name"]
    if not (operation := operations().get(name)):
        raise no_such_operation(name)
    body = await _body(request, caller, bodies.cap(operation))
    return answer(*await _run(request, caller, operation, schemas.arguments(operation, body)))


async def healthz(request: Request) -> Response:
    """Say that the hub is up, with its version and protocol."""
    return answer(Health(__version__, wire.PROTOCOL))


async def agents(request: Request) -> Response:
    """Make a seat and its key, as `register` does. It takes the admin's key."""
    caller = callers.caller(request.headers)
    body = await _body(request, caller, bodies.SMALL)
    new = NewAgent(**schemas.validated(fields(NewAgent), body, "agents"))
    arguments = {"handle": new.id, "operator": new.operator}
    made, warnings = await _run(request, caller, keys.register, arguments)
    return answer(Agent(made.handle, made.operator, made.key), warnings)


class Mcp:
    """The route for MCP.

    The SDK is slow to load and large, so a hub loads it when it is first asked to.
    """

    def __init__(
        self, connect: Callable[[], dispatcher.Dispatcher], in_shell: Callable[[Step], str]
    ) -> None:
        self._needs = connect, in_shell
        self._tools: Tools | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        caller = callers.caller(request.headers)
        await _run(request, caller, keys.square_id, {})  # a bad key is a 401, not a tool's error
        body = await _body(request, caller, bodies.SMALL)
        if not self._tools:
            module = await asyncio.to_thread(import_module, "agora.hub.tools")
            self._tools = module.Tools(*self._needs)
        await self._tools.serve(request, caller, body, send)


def no_such_operation(name: str) -> Refusal:
    said = f"This hub has no {quoted(name)}.{did_you_mean(name[:80], operations())}"
    return Refusal("no_such_operation", said, "The hub's /openapi.json lists what it has.")


async def _body(request: Request, caller: Caller, most: int) -> bytes:
    return await bodies.read(request, most, lambda: _run(request, caller, keys.square_id, {}))


async def _run(
    request: Request, caller: Caller, operation: schemas.Operation, arguments: Mapping[str, object]
) -> tuple[Any, list[str]]:
    batcher: WriteBatcher = request.state.batcher
    retry_key = callers.retry_key(request.headers)
    return await batcher.run(dispatcher.Request(operation, caller, dict(arguments), retry_key))
