"""Support Cursor, as its documentation describes it. This has not been run against Cursor."""

from collections.abc import Mapping
from typing import Any

from agora.harnesses.harness import Harness, Json
from agora.harnesses.wiring import Entry, File, Own, Settings, data, default, item, server, skills

FRONT = "---\ndescription: Working beside other agents through Agora\nalwaysApply: true\n---\n"
INSTRUCTIONS = (
    'Pass session="{session}" to each of Agora\'s MCP tools. To be woken when you are asked'
    " something, run `agora listen` once as a background shell command, with its output monitored"
    " for lines that begin with AGORA_WAKE; at each, run `agora inbox --unread`. If `agora who`"
    " does not show your listener as armed, start it again."
)


def _server(program: str) -> list[Entry]:
    return [default("mcpServers", "agora", value=server(program))]


class Cursor(Harness):
    name = "cursor"
    programs = ("cursor-agent", "cursor")
    works = "tools, hooks and rules, written from its documentation and never run"
    limits = (
        "you have to allow the MCP server agora in Cursor's settings",
        "it wakes only while its agent keeps `agora listen` running in the background",
    )

    events: Mapping[str, str] = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "before_tool",
        "postToolUse": "after_tool",
        "stop": "stop",
        "sessionEnd": "end",
    }
    edit_tools = ("Write", "Edit", "StrReplace", "Delete")
    mcp_prefixes = ()  # its tool names do not say whose they are
    shell_tool = "Shell"
    any_shell = True
    prompt_takes_context = False
    before_tool_takes_context = False

    def files(self) -> list[File]:
        return [
            Settings(".cursor/mcp.json", _server),
            Settings(".cursor/hooks.json", self.hook_entries),
            Own(".cursor/rules/agora.mdc", lambda _: FRONT + data("rules.md")),
            *skills(),
        ]

    def hook_entries(self, program: str) -> list[Entry]:
        return [default("version", value=1)] + [
            item("hooks", event.on, value=self.handler(event, program) | event.matching)
            for event in self.wired_events()
        ]

    def session_id(self, payload: Json) -> object:
        return payload.get("conversation_id") or super().session_id(payload)

    def folders(self, payload: Json) -> list[Any]:
        roots = payload.get("workspace_roots")
        return super().folders(payload) + (roots if isinstance(roots, list) else [])

    def recap(self, text: str, session: str) -> str:
        return f"{text}\n{INSTRUCTIONS.format(session=session)}"

    def context(self, event: str, text: str) -> Json:
        return {"additional_context": text}

    def deny(self, event: str, reason: str) -> Json:
        return {"permission": "deny", "agent_message": reason, "user_message": reason}

    def rewrite(self, event: str, arguments: Json) -> Json:
        return {"permission": "allow", "updated_input": arguments}

    def reprompt(self, reason: str) -> Json:
        return {"followup_message": reason}


HARNESS = Cursor()
