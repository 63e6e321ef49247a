"""Extract the JSON answer from a speaker's reply."""

import json
import re
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from agora.speakers.speaker import Failure, Schema

Shape = TypeVar("Shape", bound=BaseModel)
_TAG = "(?:think|thinking|thought|reasoning)>"
# Some models' templates write the opening tag, so only the closing one is in the reply.
_REASONING = re.compile(rf"\A.*</{_TAG}", re.DOTALL | re.IGNORECASE)
_UNFINISHED = re.compile(rf"\s*<{_TAG}", re.IGNORECASE)
_LEAKED = re.compile(rf'[:\[,]\s*"\s*<{_TAG}', re.IGNORECASE)
_OPENING = re.compile(r'\{\s*["}]')


def parse(text: str, shape: type[Shape]) -> Shape:
    """Parse a reply into `shape`, or raise a `Failure` that tells the speaker what to fix."""
    found = _last_object(_without_reasoning(text))
    if _LEAKED.search(found):
        raise Failure("invalid", "A field holds your reasoning. Give only the answer.")
    try:
        return shape.model_validate_json(found)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc'])) or 'The answer'}: {fault['msg']}."
            for fault in error.errors()
        )
        raise Failure("invalid", " ".join(faults)) from None


def fits(text: str, schema: Schema) -> bool:
    """Return whether the text ends in an attempt at the answer, not in other JSON or none."""
    try:
        found = json.loads(_last_object(_without_reasoning(text)))
    except Failure:
        return False
    return bool(found.keys() & schema.get("properties", {}).keys())


def _without_reasoning(text: str) -> str:
    try:
        json.loads(text)  # then any tag in it is the speaker's subject, not its reasoning
    except (ValueError, RecursionError):
        text = _REASONING.sub("", text)
    if _UNFINISHED.match(text):
        raise Failure("cut_off", "The reply ended while still reasoning.")
    if not text.strip():
        raise Failure("empty", "The reply held no answer.")
    return text.strip()


def _last_object(text: str) -> str:
    """Return the last JSON object in the text.

    Earlier ones are drafts or quotations, so none of them stands in for a broken last one.
    """
    found: str | Failure = Failure("invalid", "The reply held no JSON object.")
    end = 0
    while opening := _OPENING.search(text, end):
        try:
            end = json.JSONDecoder().raw_decode(text, opening.start())[1]
            found = text[opening.start() : end]
        except json.JSONDecodeError as error:
            if error.pos >= len(text) or error.msg.startswith("Unterminated"):
                raise Failure("cut_off", "The reply ended in the middle of its JSON.") from None
            found, end = Failure("invalid", f"The JSON is broken: {error}."), error.pos
        except (ValueError, RecursionError):
            raise Failure("invalid", "The JSON is too deep, or a number too long.") from None
    if isinstance(found, Failure):
        raise found
    return found
