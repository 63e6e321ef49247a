"""Support OpenCode.

One plugin brings the hooks, the rules and the MCP server, so no settings change.
"""

import json
import re
from collections.abc import Mapping

from agora.harnesses.harness import Harness, Json, Opening
from agora.harnesses.headless import (
    MCP_SERVER,
    MCP_TIMEOUT,
    Access,
    Output,
    Result,
    ServiceError,
    Start,
    json_lines,
    option,
)
from agora.harnesses.wiring import (
    File,
    skills,
)

_STATUSES = {"ProviderAuthError": 401, "ProviderModelNotFoundError": 404}


class OpenCode(Harness):
    name = "opencode"
    programs = ("opencode",)
    mcp_client = "opencode"
    works = "tools, messages in mid-turn, edit guard, re-prompt, waking, worktrees"
    limits = ("`opencode run` ends without a re-prompt, and /new takes a new seat",)

    events: Mapping[str, str] = {**Harness.events, "StopFailure": "failure"}
    busy = "esc interrupt"
    idles_on = ("Idle",)
    edit_tools = ("write", "edit", "multiedit", "patch", "apply_patch")
    mcp_prefixes = ("agora_",)

    def files(self) -> list[File]:
        return [self.plugin(".opencode/plugins/agora.js", "bridge.js", "opencode.js"), *skills()]

    def interactive(self, opening: Opening) -> Start:
        """Build the arguments of `opencode`. Only the plugin can prompt a session that goes on."""
        arguments = [*option("--model", opening.model), *opening.extra]
        if not opening.conversation:
            return Start([f"--prompt={opening.prompt}", *arguments], "")
        env = {"AGORA_FIRST_PROMPT": opening.prompt, "AGORA_CONVERSATION": opening.conversation}
        return Start([f"--session={opening.conversation}", *arguments], "", env)

    def launch(self, prompt: str, session: str, model: str, access: Access) -> Start:
        tools = ["read", "grep", "glob", "list"]
        tools += ["edit", "bash", "todowrite", "agora_*"] if access.may_write else []
        tools += ["websearch", "webfetch"] if access.may_search else []
        allowed = {"*": "deny"} | dict.fromkeys(tools, "allow")
        # An agent of its own: the rules of one in the user's settings would win over ours.
        settings: dict[str, object] = {
            "agent": {"speaker": {"mode": "primary", "permission": allowed}}
        }
        if access.may_write:
            mcp = {
                "type": "local",
                "command": MCP_SERVER,
                "timeout": MCP_TIMEOUT * 1000,
                "enabled": True,
            }
            settings["mcp"] = {"agora": mcp}
        arguments = ["run", "--format=json", "--pure", "--agent=speaker", "--title=Agora speaker"]
        arguments += [*option("--session", session), *option("--model", model)]
        env = {"OPENCODE_ENABLE_EXA": "1"} if access.may_search else {}
        return Start(arguments, prompt, env | {"OPENCODE_CONFIG_CONTENT": json.dumps(settings)})

    def parse(self, output: Output, session: str) -> Result:
        events = json_lines(output.stdout)
        last = {event["type"]: event for event in events}
        if "error" in last:
            return Result(reported=_reported(last["error"]["error"]))
        steps = [event["part"]["tokens"] for event in events if event["type"] == "step_finish"]
        sent = sum(step["input"] + sum(step["cache"].values()) for step in steps)
        got = sum(step["output"] + step["reasoning"] for step in steps)
        text = last["text"]["part"]["text"] if "text" in last else ""
        return Result(text, events[-1]["sessionID"], sent, got)


def _reported(error: Json) -> ServiceError:
    data = error.get("data", {})
    said = data.get("message") or str(error)
    status = _STATUSES.get(error.get("name", ""), data.get("statusCode"))
    codes = re.findall(r'"(?:code|type)": ?"(\w+)"', data.get("responseBody", ""))
    return ServiceError(said, status, codes, data.get("responseHeaders", {}).get("retry-after", ""))


HARNESS = OpenCode()
