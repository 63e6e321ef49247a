"""The OpenAPI 3.1 document, made from the operations' signatures and docstrings."""

import asyncio
import inspect
import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from starlette.requests import Request
from starlette.responses import Response

from agora import __version__
from agora.hub import routes, schemas
from agora.hub.responses import answer
from agora.square import limits
from agora.square.call import marked
from agora.square.operations import operations
from agora.web.statuses import CODES

Schema = dict[str, Any]
_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}


class NextStep(NamedTuple):
    """An operation to try next."""

    operation: str
    arguments: dict[str, Any]


class Error(NamedTuple):
    """A refusal.

    `quotes` says that `message` holds another seat's words. `retry_after` is in seconds.
    """

    code: str
    message: str
    next: NextStep | str
    quotes: bool
    retry_after: float | None


class Refused(NamedTuple):
    """The request was not carried out."""

    error: Error


async def serve(request: Request) -> Response:
    return answer(await asyncio.to_thread(document))


@cache
def document() -> Schema:
    components: Schema = {}

    def content(adapter: TypeAdapter[Any]) -> Schema:
        schema = adapter.json_schema(ref_template="#/components/schemas/{model}")
        components.update(schema.pop("$defs", {}))
        return {"content": {"application/json": {"schema": schema}}}

    def described(id: str, function: Callable[..., object], gives: Any, **more: object) -> Schema:
        summary, _, rest = (inspect.getdoc(function) or "").partition("\n\n")
        result = {"description": "The result.", **content(schemas.adapter(gives))}
        refused = {"$ref": "#/components/responses/Refused"}
        responses = {"200": result, "4XX": refused, "5XX": refused}
        words = {"summary": " ".join(summary.split()), "description": rest}
        return {"operationId": id, **words, "responses": responses, **more}

    def takes(adapter: TypeAdapter[Any]) -> Schema:
        return {"required": True, **content(adapter)}

    new_agent = takes(schemas.adapter(routes.NewAgent))
    paths = {
        "/healthz": {"get": described("healthz", routes.healthz, routes.Health, security=[])},
        "/agents": {
            "post": described("agents", routes.agents, routes.Agent, requestBody=new_agent)
        },
    }
    for name, operation in operations().items():
        post = described(
            name,
            operation,
            operation.__annotations__["return"],
            tags=[
                "admin" if marked(operation, "for_admin") else operation.__module__.split(".")[2]
            ],
            parameters=[{"$ref": f"#/components/parameters/{header}"} for header in _HEADERS],
            requestBody=takes(schemas.takes(operation)),
        )
        paths[f"/v1/{name}"] = {"post": post}
    for path, operation, flags, _ in routes.ALIASES:
        named = re.findall(r"{(\w+)}", path)
        parameters = [{"name": n, "in": "path", "required": True, "schema": _TEXT} for n in named]
        parameters += [{"name": flag, "in": "query", "schema": _FLAG} for flag in flags]
        id, gives = f"GET {path}", operation.__annotations__["return"]
        paths[path] = {"get": described(id, operation, gives, parameters=parameters)}
    statuses = (f"- {status}: {', '.join(codes.split())}" for status, codes in CODES.items())
    refusal = "\n".join(
        ["A refusal. Its code decides the status:\n", *statuses, "- 400: all others"]
    )
    return {
        "openapi": "3.1.0",
        "info": {"title": "Agora hub", "version": __version__},
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "parameters": {
                name: {"name": name, "in": "header", **h} for name, h in _HEADERS.items()
            },
            "responses": {"Refused": {"description": refusal, **content(schemas.adapter(Refused))}},
            "schemas": components,
        },
    }


_HEADERS = {
    "Idempotency-Key": {
        "description": "A write that is sent again under the same one is stored once.",
        "schema": {**_TEXT, "maxLength": limits.KEY},
    },
    "Agora-Place": {
        "description": "Where the caller works. Claims need its `repo`.",
        "content": {"application/json": {"schema": schemas.place_schema()}},
    },
}
