"""Checking a Python caller's arguments against the method's type hints."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, wraps
from inspect import Signature, isfunction, signature
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

from agora.refusal import Refusal, did_you_mean
from agora.square import limits

Class = TypeVar("Class", bound=type)
# What serves as well as the hinted type does.
_ALSO: dict[object, tuple[type, ...]] = {float: (int,), bytes: (bytearray,)}


def checked(client: Class) -> Class:
    """Make the constructor and the class's own methods refuse arguments of the wrong type."""
    for name in {"__init__", *vars(client)}:
        if isfunction(method := getattr(client, name)):
            setattr(client, name, _checking(method, name.replace("__init__", client.__name__)))
    return client


def _checking(method: Callable[..., object], name: str) -> Callable[..., object]:
    @wraps(method)
    def call(*args: object, **kwargs: object) -> object:
        form = _signature(method)
        try:
            given = form.bind(*args, **kwargs).arguments
        except TypeError as fault:
            unknown = next((word for word in kwargs if word not in form.parameters), "")
            raise _wrong(name, f"{fault}.{did_you_mean(unknown, form.parameters)}") from None
        for argument, value in list(given.items())[1:]:
            if not _fits(value, hint := form.parameters[argument].annotation):
                raise _wrong(name, f"{argument} takes {_spelt(hint)}, not {_type_of(value)}.")
            if hint is not Any and not _is_text(value):
                raise limits.not_text(f"The argument {argument}")
        return method(*args, **kwargs)

    return call


@cache
def _signature(method: Callable[..., object]) -> Signature:
    return signature(method, eval_str=True)


def _fits(value: object, hint: Any) -> bool:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Any, object):
        return True
    if kind in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if not isinstance(value, (kind, *_ALSO.get(kind, ()))):
        return False
    if isinstance(value, bool):
        return kind is bool
    if kind is tuple and isinstance(value, tuple):
        return len(value) == len(parts) and all(map(_fits, value, parts))
    # An iterator is left alone, since looking would use it up.
    if parts and isinstance(value, Iterable) and iter(value) is not value:
        if isinstance(value, Mapping):
            return all(_fits(item, tuple[parts]) for item in value.items())  # type: ignore[valid-type]
        return all(_fits(item, parts[0]) for item in value)
    return True


def _is_text(value: object) -> bool:
    """Return False for text with a NUL, or a surrogate that no file name can hold."""
    if isinstance(value, list | tuple):
        return all(map(_is_text, value))
    try:
        return not isinstance(value, str) or b"\0" not in value.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return False


def _spelt(hint: Any) -> str:
    kind, parts = get_origin(hint), get_args(hint)
    if kind in (Union, UnionType):
        return " | ".join(map(_spelt, parts))
    if kind is None:
        return "None" if hint is NoneType else str(hint.__name__)
    inside = "" if kind is Callable else f"[{', '.join(map(_spelt, parts))}]"
    return f"{kind.__name__}{inside}"


def _type_of(value: object) -> str:
    """Name a value's type, but never the value, which may be long or private."""
    if isinstance(value, list | tuple | set) and value:
        inside = dict.fromkeys(_spelt(type(item)) for item in value)
        return f"{type(value).__name__}[{' | '.join(inside)}]"
    return _spelt(type(value))


def _wrong(name: str, fact: str) -> Refusal:
    where = name if name[0].isupper() else f"Agora.{name}"
    return Refusal("bad_argument", f"{name}(): {fact}", f"See help({where}).")
