"""Cursor, as its documentation describes it. It has not been run."""

from agora.harnesses.hooks import EVENTS
from agora.harnesses.wiring import (
    Entry,
    Harness,
    Own,
    Settings,
    data,
    default,
    handler,
    item,
    matching,
    server,
    skills,
)

FRONT = "---\ndescription: Working beside other agents through Agora\nalwaysApply: true\n---\n"


def _server(program: str) -> list[Entry]:
    return [default("mcpServers", "agora", value=server(program))]


def _hooks(program: str) -> list[Entry]:
    return [default("version", value=1)] + [
        item("hooks", event.on, value=handler("cursor", event, program) | matching(event))
        for event in EVENTS["cursor"]
    ]


HARNESS = Harness(
    "cursor",
    programs=("cursor", "cursor-agent"),
    files=[
        Settings(".cursor/mcp.json", _server),
        Settings(".cursor/hooks.json", _hooks),
        Own(".cursor/rules/agora.mdc", lambda _: FRONT + data("rules.md")),
        *skills(),
    ],
    works="tools, hooks and rules, written from its documentation and never run",
    limits=(
        "you have to allow the MCP server agora in Cursor's settings",
        "it wakes only while its agent keeps `agora listen` running in the background",
    ),
)
