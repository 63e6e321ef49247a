"""A speaker that needs no model. It fills any shape with placeholders that say what they are."""

import json
import math
from zlib import crc32

from agora.speakers.speaker import ONE_CALL, Reply, Schema, resolved

LABEL = "[mock]"
_DEEPEST = 8  # below this, a shape that contains itself gets only what it requires
_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "time": "00:00:00",
    "duration": "PT1S",
    "email": "mock@mock.invalid",
    "uri": "https://mock.invalid/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


class Mock:
    """A speaker that answers with placeholders.

    Its answer depends on the role and the schema alone, so a seat keeps its vote. A string with a
    `pattern` needs `examples` in its schema.
    """

    label = "mock"
    mock = True
    session = ""

    def say(self, role: str, prompt: str, schema: Schema, timeout: float) -> Reply:
        def fill(part: Schema, name: str, index: int, depth: int) -> object:
            part = resolved(part, schema)
            deep, depth = depth > _DEEPEST, depth + 1
            if "const" in part:
                return part["const"]
            if choices := part.get("enum") or part.get("examples"):
                # Sorted, because a caller may shuffle the choices for each reader.
                choices = sorted(choices, key=str)
                return choices[(crc32(f"{role} {name}".encode()) + index) % len(choices)]
            if kinds := part.get("anyOf") or part.get("oneOf") or part.get("allOf"):
                kind = min(kinds, key=lambda kind: (kind.get("type") == "null") != deep)
                return fill(kind, name, index, depth)
            match part.get("type"):
                case "object":
                    fields = part.get("properties", {})
                    names = part.get("required", []) if deep else fields
                    return {field: fill(fields[field], field, index, depth) for field in names}
                case "array":
                    count = max(part.get("minItems", 0), min(part.get("maxItems", 1), 1 - deep))
                    items = part.get("prefixItems") or [part.get("items", {})] * count
                    return [fill(item, name, index + n, depth) for n, item in enumerate(items)]
                case "integer" | "number":
                    return _number(part, index)
                case "boolean":
                    return part.get("default", False)
                case "null":
                    return None
            number = f" {index + 1}" if index else ""
            return _text(part, f"{LABEL} {name.replace('_', ' ')}{number} from {role}")

        return Reply(json.dumps(fill(schema, "answer", 0, 0)), ONE_CALL, self.label)


def _text(part: Schema, text: str) -> str:
    if part.get("format") in _FORMATS:
        return _FORMATS[part["format"]]
    return text.ljust(part.get("minLength", 0), ".")[: part.get("maxLength")]


def _number(part: Schema, index: int) -> float:
    low: float = {"minimum": part.get("exclusiveMinimum", -math.inf), **part}["minimum"]
    high: float = {"maximum": part.get("exclusiveMaximum", math.inf), **part}["maximum"]
    step: float = part.get("multipleOf", 1)
    near = min(max((index + 1) * step, low), high) // step
    barred = (part.get("exclusiveMinimum"), part.get("exclusiveMaximum"))
    tried = (int(near + offset) * step for offset in (0, 1, -1))
    return next((n for n in tried if low <= n <= high and n not in barred), (low + high) / 2)
