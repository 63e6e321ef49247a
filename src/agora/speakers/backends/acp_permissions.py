"""Judge what an ACP agent asks leave for, by the run's rights and the claims."""

import os
import re

from acp.schema import FileEditToolCallContent, ToolCallUpdate

from agora.harnesses.hooks.tools import named_files
from agora.refusal import Refusal
from agora.speakers.backends.processes import Setting

# The protocol has no field for a tool's MCP server, so agents put it in front of the tool's name.
_OWN_TOOL = re.compile(r"(mcp_+)?agora[_/.:]")
_READ_ONLY = "This run may only read."


def objection(call: ToolCallUpdate, setting: Setting) -> str:
    """Say why a tool call is refused, or nothing if it may go ahead."""
    access, files = setting.access, _files(call, setting.folder)
    top = os.path.realpath(setting.folder)
    outside = any(os.path.commonpath([top, file]) != top for file in files)
    match call.kind:
        case "think":
            return ""
        case "read" | "search":
            # A run that may start any command can read anything by that.
            return "It is outside your folder." if outside and not access.may_write else ""
        case "fetch":
            return "" if access.may_search else "This run may not use the web."
        case "execute":
            return "" if access.may_write else _READ_ONLY
        case "edit" | "delete" | "move":
            if not access.may_write:
                return _READ_ONLY
            if outside or not files:
                return "It is outside your folder." if outside else "It names no file."
            return _held(files, setting)
        case "other" | None if _is_own(call):
            return "" if access.may_write else _READ_ONLY
    return "Agora cannot tell what this tool does."


def _files(call: ToolCallUpdate, folder: str) -> list[str]:
    """List the real paths that a call names anywhere."""
    named = [location.path for location in call.locations or ()]
    named += [part.path for part in call.content or () if isinstance(part, FileEditToolCallContent)]
    named += named_files(call.raw_input) if isinstance(call.raw_input, dict) else []
    paths = (os.path.join(folder, os.path.expanduser(name)) for name in named if "\0" not in name)
    return list(dict.fromkeys(map(os.path.realpath, paths)))


def _held(files: list[str], setting: Setting) -> str:
    try:
        setting.guard(files)
    except Refusal as refusal:
        return refusal.message
    return ""


def _is_own(call: ToolCallUpdate) -> bool:
    return any(_OWN_TOOL.match(name or "") for name in (call.name, call.title, call.tool_call_id))
