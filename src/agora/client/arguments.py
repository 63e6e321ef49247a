"""Check a call's arguments against the function's type hints, for Python, the hub and MCP."""

import inspect
import math
from collections.abc import Callable, Container, Iterable, Mapping
from functools import cache, wraps
from inspect import Parameter, Signature
from types import NoneType, UnionType
from typing import (
    Any,
    Literal,
    NamedTuple,
    TypeVar,
    Union,
    Unpack,
    get_args,
    get_origin,
    get_type_hints,
)

from agora.refusal import Refusal, did_you_mean
from agora.square import limits
from agora.text import quoted

Class = TypeVar("Class", bound=type)
EXACT = 2**53  # beyond it, many readers of JSON round a whole number
_MOST_ERRORS = 5
# What serves as well as the hinted type does.
_ALSO: dict[object, tuple[type, ...]] = {float: (int,), bytes: (bytearray,)}
_IN_JSON: dict[object, type] = {bytes: str, tuple: list}


class Fields(NamedTuple):
    """The names that may be given, each with its type, and those that may be left out."""

    hints: Mapping[str, Any]
    optional: Container[str]


class _BadNumber(Exception):
    """A number in JSON is not finite, or too large to be exact."""


@cache
def signature(function: Callable[..., object]) -> Signature:
    """Its signature, with a keyword for each key of a `**name: Unpack[SomeTypedDict]`."""
    found = inspect.signature(function, eval_str=True)
    parameters = list(found.parameters.values())
    if parameters and _is_unpacked(parameters[-1].annotation):
        hints = get_type_hints(get_args(parameters.pop().annotation)[0])
        parameters += [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=hint)
            for name, hint in hints.items()
        ]
    return found.replace(parameters=parameters)


@cache
def fields(declared: Any) -> Fields:
    """The fields of a named tuple, or the parameters of a function after its first."""
    if hasattr(declared, "_fields"):
        return Fields(get_type_hints(declared), declared._field_defaults)
    parameters = list(signature(declared).parameters.values())[1:]
    optional = {p.name for p in parameters if p.default is not p.empty}
    return Fields({p.name: p.annotation for p in parameters}, optional)


def errors(takes: Fields, given: Mapping[str, object], *, json: bool = False) -> list[str]:
    """One sentence for each argument that is unknown, of the wrong type or missing.

    With `json`, the values are as `square.wire` writes them.
    """
    found = []
    for name, value in given.items():
        if name not in takes.hints:
            meant = did_you_mean(name[:80], takes.hints)
            found.append(f"There is no argument {quoted(name)}.{meant}")
            continue
        try:
            if not _fits(value, hint := takes.hints[name], json):
                found.append(f"{name} takes {_formatted(hint)}, not {_type_of(value)}.")
        except _BadNumber:
            found.append(f"{name} has a number that is too large, or not finite.")
        if len(found) == _MOST_ERRORS:
            break
    missing = (name for name in takes.hints if name not in given and name not in takes.optional)
    return [*found, *(f"{name} is missing." for name in missing)][:_MOST_ERRORS]


def checked(client: Class) -> Class:
    """Make the constructor and the class's own methods refuse arguments of the wrong type."""
    for name in {"__init__", *vars(client)}:
        if inspect.isfunction(method := getattr(client, name)):
            setattr(client, name, _checking(method, name.replace("__init__", client.__name__)))
    return client


def _checking(method: Callable[..., object], name: str) -> Callable[..., object]:
    @wraps(method)
    def call(*args: object, **kwargs: object) -> object:
        takes = fields(method)
        try:
            _, *bound = signature(method).bind(*args, **kwargs).arguments.items()
        except TypeError as error:
            unknown = next((word for word in kwargs if word not in takes.hints), "")
            raise _bad_argument(name, f"{error}.{did_you_mean(unknown, takes.hints)}") from None
        if found := errors(takes, dict(bound)):
            raise _bad_argument(name, found[0])
        for argument, value in bound:
            if takes.hints[argument] is not Any and not _is_text(value):
                raise limits.not_text(f"The argument {argument}")
        return method(*args, **kwargs)

    if any(map(_is_unpacked, method.__annotations__.values())):
        call.__dict__["__signature__"] = signature(method)  # so that help() names each keyword
    return call


def _is_unpacked(hint: object) -> bool:
    origin: object = get_origin(hint)
    return origin is Unpack


def _fits(value: Any, hint: Any, json: bool) -> bool:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Any, object):
        return True
    if kind in (Union, UnionType):
        return any(_fits(value, part, json) for part in parts)
    if kind is Literal:
        return value in parts
    if json and hasattr(kind, "_fields"):
        return isinstance(value, dict) and not errors(fields(kind), value, json=True)
    if not isinstance(value, (json and _IN_JSON.get(kind)) or (kind, *_ALSO.get(kind, ()))):
        return False
    if isinstance(value, bool):
        return kind is bool
    if json and isinstance(value, int | float):
        if not (abs(value) <= EXACT if isinstance(value, int) else math.isfinite(value)):
            raise _BadNumber
        return True
    return not parts or _items_fit(value, kind, parts, json)


def _items_fit(value: Any, kind: object, parts: tuple[Any, ...], json: bool) -> bool:
    if kind is tuple and ... not in parts:
        pairs = zip(value, parts, strict=False)
        return len(value) == len(parts) and all(_fits(item, part, json) for item, part in pairs)
    if isinstance(value, Mapping):
        return _all_fit(value, parts[0], json) and _all_fit(value.values(), parts[-1], json)
    if isinstance(value, str):  # one string stands for a list of one
        return _fits(value, parts[0], json)
    if not isinstance(value, Iterable) or iter(value) is value:  # looking would use an iterator up
        return True
    return _all_fit(value, parts[0], json)


def _all_fit(items: Iterable[object], hint: Any, json: bool) -> bool:
    if hint is str:  # a commit may have a hundred thousand paths, and a hub has other callers
        return all(isinstance(item, str) for item in items)
    return all(_fits(item, hint, json) for item in items)


def _is_text(value: object) -> bool:
    """Whether it is free of what not even a file's name or a command can hold."""
    if isinstance(value, list | tuple):
        return all(map(_is_text, value))
    try:
        return not isinstance(value, str) or b"\0" not in value.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return False


def _formatted(hint: Any) -> str:
    kind, parts = get_origin(hint), get_args(hint)
    if kind in (Union, UnionType):
        return " | ".join(map(_formatted, parts))
    if kind is Literal:
        return " | ".join(map(repr, parts))
    if kind is None:
        return {NoneType: "None", ...: "..."}.get(hint) or str(hint.__name__)
    inside = "" if kind is Callable else f"[{', '.join(map(_formatted, parts))}]"
    return f"{kind.__name__}{inside}"


def _type_of(value: object) -> str:
    """Name a value's type. The value itself may be long or private."""
    if isinstance(value, list | tuple | set) and value:
        inside = dict.fromkeys(_formatted(type(item)) for item in value)
        return f"{type(value).__name__}[{' | '.join(inside)}]"
    return _formatted(type(value))


def _bad_argument(name: str, fact: str) -> Refusal:
    where = name if name[0].isupper() else f"Agora.{name}"
    return Refusal("bad_argument", f"{name}(): {fact}", f"See help({where}).")
