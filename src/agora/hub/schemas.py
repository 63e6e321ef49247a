"""Read an operation's arguments from JSON, and describe them and its result as JSON schemas."""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import cache
from types import UnionType
from typing import Annotated, Any, NotRequired, Union, get_args, get_origin

from pydantic import ConfigDict, Field, TypeAdapter
from pydantic_core import from_json
from typing_extensions import TypedDict

from agora.client.arguments import EXACT, Fields, errors, fields
from agora.hub.responses import bad_request
from agora.square import call, wire
from agora.text import one_line

Operation = Callable[..., object]
_BASE64 = {"contentEncoding": "base64"}


def arguments(operation: Operation, body: bytes) -> dict[str, object]:
    """The arguments in a request's body, as the operation takes them."""
    declared = fields(operation)
    given = validated(declared, body or b"{}", operation.__name__)
    try:
        return {name: wire.typed(declared.hints[name], value) for name, value in given.items()}
    except ValueError:
        raise bad_request("A file's content is not in base64.") from None


def validated(declared: Fields, text: bytes | str, what: str) -> dict[str, Any]:
    """Parse a JSON object that must have these fields."""
    try:
        given = from_json(text)  # unlike `json`, it refuses a lone surrogate
    except ValueError as error:
        raise bad_request(f"{what}: Invalid JSON: {one_line(str(error))}.") from None
    if not isinstance(given, dict):
        raise bad_request(f"{what}: It takes a JSON object.")
    if found := errors(declared, given, json=True):
        raise bad_request(f"{what}: {found[0]}")
    return given


def takes(operation: Operation) -> TypeAdapter[Any]:
    """The source of the schema of an operation's arguments."""
    return TypeAdapter(_object(f"{operation.__name__}_arguments", *fields(operation)))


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
    made = _object(hint.__name__, *fields(hint))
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
        many = list[parts[0]]  # type: ignore[valid-type]
        # As in Python, one string stands for a list of one.
        return many | str if origin is Sequence and mentions(hint, str) else many
    return origin[parts] if origin in (tuple, dict) else hint


_OWN = {name: call.Caller.__annotations__[name] for name in call.PLACE}
PLACE = Fields(_OWN, _OWN)


def place_schema() -> dict[str, Any]:
    """The schema of the header Agora-Place."""
    return TypeAdapter(_object("Place", *PLACE)).json_schema()
