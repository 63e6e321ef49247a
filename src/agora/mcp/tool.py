"""Declare a tool: a method of `Agora`, a choice of its arguments, and what it does."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from enum import Enum
from types import NoneType, UnionType
from typing import Any, NamedTuple, Self, get_args, get_origin

from agora.client.arguments import Fields, errors, fields
from agora.mcp.context import ToolContext
from agora.refusal import Refusal

Given = dict[str, Any]
Action = Callable[[ToolContext, Given], str]
SESSION = "session"
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}
_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "off", "0"), False
)


class Effect(Enum):
    """What a tool does, as MCP's three hints: read-only, destructive and idempotent."""

    LOOKS = True, False, True
    ADDS = False, False, False  # marking a message as seen is one way to add
    ENSURES = False, False, True
    REPLACES = False, True, False
    ENDS = False, True, True


class Alias(NamedTuple):
    """A second spelling of a method's argument, with its own type and the way to convert it."""

    argument: str
    hint: type = str
    convert: Callable[[Any], object] = lambda value: value


class Tool:
    open_world = False  # whether it reaches beyond the square

    def __init__(
        self,
        action: Action,
        method: Callable[..., object],
        arguments: str,
        effect: Effect,
        kinds: Mapping[str, object],
        own_help: bool = False,
    ) -> None:
        self.name = action.__name__
        self.action = action
        self.method = method
        self.arguments = arguments.split()
        self.effect = effect
        self._inherited_help = "" if own_help else method.__doc__
        self._declared = declared = fields(method)
        hints = {name: kinds.get(name) or _as_json(declared.hints[name]) for name in self.arguments}
        optional = {name for name in hints if name in declared.optional}
        self._takes = Fields({**hints, SESSION: str}, {*optional, SESSION})
        self.aliases: dict[str, Alias] = {}

    def also(self, **aliases: Alias) -> Self:
        """The same tool, taking these second spellings too. Its action sees only the first."""
        tool, (hints, optional) = copy(self), self._takes
        tool.aliases = self.aliases | aliases
        more = {name: alias.hint for name, alias in aliases.items()}
        tool._takes = Fields({**hints, **more}, {*filter(optional.__contains__, hints), *more})
        return tool

    def schema(self) -> dict[str, Any]:
        """The JSON schema of its arguments.

        Plain types only: Gemini's and OpenAI's function calling each refuse some of the rest.
        """
        hints, optional = self._takes
        properties = {name: _schema(hint) for name, hint in hints.items()}
        properties[SESSION]["description"] = "Leave out."
        schema = {"type": "object", "properties": properties}
        # Either spelling will do, which `required` cannot say.
        either = {alias.argument for alias in self.aliases.values()}
        required = [name for name in hints if name not in optional and name not in either]
        return {**schema, "required": required} if required else schema

    def checked(self, arguments: Mapping[str, object]) -> Given:
        """Check the arguments and give them. Some models send null for those they leave out."""
        hints, optional = self._takes
        given = {n: _coerced(v, hints.get(n)) for n, v in arguments.items() if v is not None}
        spelled = {alias.argument for name, alias in self.aliases.items() if name in given}
        takes = Fields(hints, {*filter(optional.__contains__, hints), *spelled})
        found = errors(takes, given, json=True) or [
            f"{name} cannot be negative."  # every float is a duration
            for name, value in given.items()
            if hints[name] is float and value < 0
        ]
        if found:
            raise self._refusal(" ".join(found))
        for name, alias in self.aliases.items():
            if name in given:
                value = alias.convert(given.pop(name))
                if given.setdefault(alias.argument, value) != value:
                    raise self._refusal(
                        f"{name} is another spelling of {alias.argument}, and the two differ."
                        " Give one of them."
                    )
        return given

    def _refusal(self, fact: str) -> Refusal:
        takes = ", ".join(self.arguments) or "no arguments"
        return Refusal("bad_argument", fact, f"Call {self.name} again. It takes {takes}.")

    def help(self) -> str:
        """The method's docstring, less the sentences on arguments left out, and then the tool's."""
        absent = {f"`{name}" for name in self._declared.hints if name not in self.arguments}
        text = " ".join(f"{self._inherited_help} {self.action.__doc__ or ''}".split())
        sentences = re.split(r"(?<=\.) ", text)
        return " ".join(s for s in sentences if absent.isdisjoint(re.findall(r"`\w+", s)))


def tool(
    method: Callable[..., object],
    arguments: str,
    effect: Effect,
    *,
    own_help: bool = False,
    **kinds: object,
) -> Callable[[Action], Tool]:
    """Declare a tool. It has the function's name, whose docstring adds to the method's.

    With `own_help` it replaces the method's, where that is too long for every session to read.
    `kinds` gives the type of an argument whose annotation has no like in JSON.
    """
    return lambda action: Tool(action, method, arguments, effect, kinds, own_help)


def also(**aliases: Alias) -> Callable[[Tool], Tool]:
    """Give the tool that is declared below these second spellings of its arguments."""
    return lambda declared: declared.also(**aliases)


def _as_json(annotation: Any) -> Any:
    if get_origin(annotation) is UnionType:
        (annotation,) = set(get_args(annotation)) - {NoneType}
    if items := get_args(annotation):
        return list.__class_getitem__(items)
    return annotation


def _schema(hint: Any) -> dict[str, Any]:
    if items := get_args(hint):
        return {"type": "array", "items": _schema(items[0])}
    return {"type": _TYPES[hint]}


def _coerced(value: Any, hint: Any) -> Any:
    """Forgive a model its "5" for 5, its 5 for "5" and its "true". All else is left as it is."""
    if isinstance(value, list) and (items := get_args(hint)):
        return [_coerced(item, items[0]) for item in value]
    if type(value) not in (str, int, float) or type(value) is hint:
        return value
    if hint is str:
        return str(value)
    if hint is bool:
        return _BOOLEANS.get(str(value).lower(), value)
    with suppress(ValueError, OverflowError):
        if hint is float or (hint is int and float(value).is_integer()):
            return hint(float(value))
    return value
