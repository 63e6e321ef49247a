"""Declaring a tool: a method of `Agora`, a choice of its arguments, and what it does."""

import inspect
import re
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cached_property
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, ValidationError, create_model

from agora.mcp.context import ToolContext
from agora.refusal import Refusal, did_you_mean
from agora.text import quoted

Given = dict[str, Any]
Action = Callable[[ToolContext, Given], str]
SESSION = "session"


class Effect(Enum):
    """Whether a tool is read-only, whether it can end something, whether twice is as once."""

    LOOKS = True, False, True
    ADDS = False, False, False  # marking a message as seen is one way to add
    ENSURES = False, False, True
    REPLACES = False, True, False
    ENDS = False, True, True


class Tool:
    open_world = False  # whether it reaches beyond the square

    def __init__(
        self,
        action: Action,
        method: Callable[..., object],
        arguments: str,
        effect: Effect,
        kinds: Mapping[str, object],
    ) -> None:
        self.name = action.__name__
        self.action = action
        self.method = method
        self.arguments = arguments.split()
        self.effect = effect
        self._kinds = kinds
        self._parameters = inspect.signature(method).parameters

    def schema(self) -> dict[str, Any]:
        """Plain types only: Gemini's and OpenAI's function calling each refuse some of the rest."""
        full = self._model.model_json_schema()
        properties = {
            name: {key: field[key] for key in ("type", "items") if key in field}
            for name, field in full["properties"].items()
        }
        properties[SESSION]["description"] = "Leave out."
        required = {"required": full["required"]} if "required" in full else {}
        return {"type": "object", "properties": properties, **required}

    def checked(self, arguments: Mapping[str, object]) -> Given:
        """The arguments that were given. Some models send null for those that they leave out."""
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            return self._model.model_validate(given).model_dump(exclude_unset=True)
        except ValidationError as invalid:
            faults = [self._fault(e["type"], e["loc"], e["msg"]) for e in invalid.errors()]
            takes = ", ".join(self.arguments) or "no arguments"
            raise Refusal(
                "bad_argument", " ".join(faults[:5]), f"Call {self.name} again. It takes {takes}."
            ) from None

    def _fault(self, kind: str, place: tuple[int | str, ...], message: str) -> str:
        name = str(place[0]) if place else "arguments"
        if kind == "extra_forbidden":
            return f"There is no argument {quoted(name)}.{did_you_mean(name, self.arguments)}"
        return f"{name} is missing." if kind == "missing" else f"{name}: {message}."

    def help(self) -> str:
        """The method's docstring, less the sentences on arguments left out, and then the tool's."""
        absent = {f"`{name}" for name in self._parameters if name not in self.arguments}
        text = " ".join(f"{self.method.__doc__} {self.action.__doc__ or ''}".split())
        sentences = re.split(r"(?<=\.) ", text)
        return " ".join(s for s in sentences if absent.isdisjoint(re.findall(r"`\w+", s)))

    @cached_property
    def _model(self) -> type[BaseModel]:
        fields: dict[str, Any] = {}
        for name in self.arguments:
            parameter = self._parameters[name]
            kind = self._kinds.get(name) or _as_json(parameter.annotation)
            fields[name] = kind, ... if parameter.default is parameter.empty else None
        config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)
        return create_model(self.name, __config__=config, **fields, session=(str, None))


def tool(
    method: Callable[..., object], arguments: str, effect: Effect, **kinds: object
) -> Callable[[Action], Tool]:
    """The function's name is the tool's, and its docstring adds to the method's.

    `kinds` gives the type of an argument whose annotation has no like in JSON.
    """
    return lambda action: Tool(action, method, arguments, effect, kinds)


def _as_json(annotation: Any) -> Any:
    if get_origin(annotation) is UnionType:
        (annotation,) = set(get_args(annotation)) - {NoneType}
    if items := get_args(annotation):
        return list.__class_getitem__(items)
    return NonNegativeFloat if annotation is float else annotation  # every float is a duration
