"""Converting arguments, results and refusals to JSON and back, guided by type annotations."""

from collections.abc import Callable, Sequence
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from agora.refusal import Refusal, Step

PROTOCOL = 1  # raised when a client and a hub of different numbers cannot work together


def plain(value: object) -> Any:
    """Convert a value for JSON: named tuples become objects, and bytes become base64."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [plain(item) for item in value]
    if isinstance(value, bytes):
        from binascii import b2a_base64

        return b2a_base64(value, newline=False).decode()
    return value


def typed(hint: Any, value: Any) -> Any:
    """Rebuild a value of type `hint` from what `plain` made of it.

    Fields that a newer version adds are dropped.
    """
    origin, args = get_origin(hint), get_args(hint)
    if value is None:
        return None
    if origin in (Union, UnionType):
        options = [option for option in args if option is not NoneType]
        fitting = [o for o in options if (o is str) == isinstance(value, str)]
        return typed((fitting or options)[0], value)
    if hasattr(hint, "_fields"):
        hints = hint.__annotations__
        return hint(**{name: typed(hints[name], v) for name, v in value.items() if name in hints})
    if origin is tuple:
        kinds = args[:1] * len(value) if ... in args else args
        return tuple(map(typed, kinds, value))
    if origin in (list, Sequence) and not isinstance(value, str):
        return [typed(args[0], item) for item in value]
    if origin is dict:
        return {name: typed(args[1], item) for name, item in value.items()}
    if hint is bytes:
        from binascii import a2b_base64

        return a2b_base64(value, strict_mode=True)
    return value


def result_of(operation: Callable[..., object], value: Any) -> Any:
    return typed(operation.__annotations__["return"], value)


def by_name(
    operation: Callable[..., object], args: Sequence[object], kwargs: dict[str, object]
) -> dict[str, object]:
    """Merge a call's positional and keyword arguments into one dict, by name."""
    code = operation.__code__
    names = code.co_varnames[1 : code.co_argcount]
    if len(args) > len(names):
        raise TypeError(f"{operation.__name__}() takes at most {len(names)} positional arguments")
    return dict(zip(names, args, strict=False)) | kwargs


def error(refusal: Refusal) -> dict[str, Any]:
    step = refusal.next
    formatted = step if isinstance(step, str) else plain(vars(step))
    return {
        "code": refusal.code,
        "message": refusal.message,
        "next": formatted,
        "quotes": refusal.quotes,
        "retry_after": refusal.retry_after,
    }


def refusal(error: dict[str, Any]) -> Refusal:
    step = error["next"]
    step = step if isinstance(step, str) else Step(step["operation"], **step["arguments"])
    return Refusal(error["code"], error["message"], step, error["quotes"], error.get("retry_after"))
