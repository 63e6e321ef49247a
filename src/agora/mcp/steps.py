"""A next step, spelt as a call of a tool where one that is offered can take it."""

import json
from collections.abc import Iterable

from agora.api import Agora
from agora.mcp.tool import Tool
from agora.refusal import Step
from agora.views.transcript import Spelling

# Operations without a tool of their own, whose answer another one's holds.
COVERED_BY = {"whoami": "join", "roster": "who", "owed": "inbox"}


def spelling(tools: Iterable[Tool], otherwise: Spelling, prefix: str = "") -> Spelling:
    operations = {method: name for name, method in vars(Agora).items() if callable(method)}
    offered = {operations.get(tool.method, tool.name): tool for tool in tools}

    def spell(step: Step) -> str:
        operation = step.operation
        given = {name: v for name, v in step.arguments.items() if v is not None and v is not False}
        if operation == "dm":
            operation, given = "post", {"thread": f"@{given.pop('handle')}", **given}
        for name in (operation, COVERED_BY.get(operation, "")):
            tool = offered.get(name)
            if tool and given.keys() <= set(tool.arguments):
                spelt = (f"{key}={json.dumps(v, ensure_ascii=False)}" for key, v in given.items())
                return f"{prefix}{tool.name}({', '.join(spelt)})"
        return otherwise(step)

    return spell
