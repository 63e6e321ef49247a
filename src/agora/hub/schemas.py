"""What an operation takes and gives, as pydantic types. They follow `square.wire`."""

import inspect
from collections.abc import Callable, Container, Mapping, Sequence
from functools import cache
from types import UnionType
from typing import Annotated, Any, NotRequired, Union, get_args, get_origin, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from agora.hub.responses import bad_request
from agora.square import call, wire
from agora.text import one_line

Operation = Callable[..., object]
EXACT = 2**53  # beyond it, many readers of JSON round a whole number
_BASE64 = {"contentEncoding": "base64"}


def arguments(operation: Operation, body: bytes) -> dict[str, object]:
    hints = operation.__annotations__
    given = validated(takes(operation), body or b"{}", operation.__name__)
    try:
        return {name: wire.typed(hints[name], value) for name, value in given.items()}
    except ValueError:
        raise bad_request("A file's content is not in base64.") from None


def validated(shape: TypeAdapter[Any], text: bytes | str, what: str) -> dict[str, Any]:
    try:
        return dict(shape.validate_json(text, strict=True))
    except ValidationError as fault:
        first = fault.errors(include_url=False, include_input=False)[0]
        place = "".join(f", {one_line(str(part), 64)}" for part in first["loc"][:1])
        raise bad_request(f"{what}{place}: {one_line(first['msg'])}.") from None


@cache
def takes(operation: Operation) -> TypeAdapter[Any]:
    parameters = list(inspect.signature(operation).parameters.values())[1:]
    optional = [p.name for p in parameters if p.default is not p.empty]
    hints = {p.name: p.annotation for p in parameters}
    return TypeAdapter(_object(f"{operation.__name__}_arguments", hints, optional))


def adapter(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(_shape(hint))


def _object(name: str, hints: Mapping[str, Any], optional: Container[str] = ()) -> Any:
    """A JSON object with these fields and no others."""
    shapes = {f: NotRequired[_shape(h)] if f in optional else _shape(h) for f, h in hints.items()}
    made = TypedDict(name, shapes)  # type: ignore[misc]
    made.__pydantic_config__ = ConfigDict(extra="forbid")  # type: ignore[attr-defined]
    return made


def mentions(hint: Any, kind: type) -> bool:
    return hint is kind or any(mentions(part, kind) for part in get_args(hint))


@cache
def _named(hint: Any) -> Any:
    made = _object(hint.__name__, get_type_hints(hint), hint._field_defaults)
    made.__doc__ = hint.__doc__
    return made


def _shape(hint: Any) -> Any:
    if hint is int:
        return Annotated[int, Field(ge=-EXACT, le=EXACT)]
    if hint is float:
        return Annotated[float, Field(allow_inf_nan=False)]
    if hint is bytes:
        return Annotated[str, Field(json_schema_extra=dict(_BASE64))]
    if hasattr(hint, "_fields"):
        return _named(hint)
    origin, parts = get_origin(hint), tuple(map(_shape, get_args(hint)))
    if origin in (Union, UnionType):
        return Union[parts]  # noqa: UP007
    if origin in (list, Sequence):
        many = Annotated[list[parts[0]], Field(fail_fast=True)]  # type: ignore[valid-type]
        # As in Python, one string stands for a list of one.
        return many | str if origin is Sequence and mentions(hint, str) else many
    return origin[parts] if origin in (tuple, dict) else hint


_OWN = {name: call.Caller.__annotations__[name] for name in call.PLACE}
PLACE: TypeAdapter[Any] = TypeAdapter(_object("Place", _OWN, _OWN))
