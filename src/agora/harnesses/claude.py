"""Support Claude Code. Of the main checkout's files, a worktree lacks only `.mcp.json`."""

import json
from collections.abc import Mapping

from agora.harnesses.harness import FAILURE, Harness, Json
from agora.harnesses.headless import (
    MCP_SERVER,
    Access,
    Account,
    Output,
    Result,
    ServiceError,
    Start,
    option,
    stored,
)
from agora.harnesses.wiring import (
    Entry,
    Extra,
    File,
    Settings,
    Site,
    default,
    item,
    server,
    setting,
    skills,
)

_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_ERROR_CODES = ("api_error", "api_error_type", "stop_reason")  # fields of a result


def _server(program: str) -> list[Entry]:
    return [default("mcpServers", "agora", value=server(program))]


def _trust(site: Site) -> list[File]:
    entry = setting("projects", site.main, "hasTrustDialogAccepted", value=True)
    return [Settings(f"{site.home('CLAUDE_CONFIG_DIR')}/.claude.json", lambda _: [entry])]


class Claude(Harness):
    name = "claude"
    programs = ("claude",)
    mcp_client = "claude-code"
    works = "tools, messages in mid-turn, edit guard, re-prompt, waking, worktrees"
    extra = Extra("trust", _trust, "Say yes when Claude Code asks whether to trust this folder.")

    events: Mapping[str, str] = {
        **Harness.events,
        **FAILURE,
        "Notification": "notice",
        "StopFailure": "failure",
    }
    notices = "permission_prompt|elicitation_dialog|agent_needs_input"
    idles_on = ("SessionStart", "Stop")
    session_variable = "CLAUDE_CODE_SESSION_ID"
    process_variable = "CLAUDE_PID"
    api_key = "ANTHROPIC_API_KEY"

    def files(self) -> list[File]:
        return [
            Settings(".mcp.json", _server),
            Settings(".claude/settings.local.json", self._settings, link=False),
            *skills(".claude/skills", link=False),
        ]

    def _settings(self, program: str) -> list[Entry]:
        return [
            item("enabledMcpjsonServers", value="agora"),
            item("permissions", "allow", value="mcp__agora"),
            *self.hook_entries(program),
        ]

    def ignores(self, job: str, payload: Json, env: Mapping[str, str]) -> bool:
        if "cursor_version" in payload:
            return True  # Cursor runs Claude's hooks beside its own
        # `claude -p` would wait for the process that idles.
        return job == "idle" and env.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"

    def account(self, env: Mapping[str, str]) -> Account:
        own, home = env.get("CLAUDE_CONFIG_DIR"), env.get("HOME", "")
        folder = own or f"{home}/.claude"
        settings = stored(folder, "settings.json")
        added = settings["env"] if isinstance(settings.get("env"), dict) else {}
        given = {name for name, value in {**env, **added}.items() if value not in ("", "0")}
        # A gateway's key stays, or the login's token would be sent there in its place.
        for name in (*_CLOUDS, "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN"):
            if name in given:
                return Account(f"the account behind {name}")
        if self.api_key in added or settings.get("apiKeyHelper"):
            return Account("the key in its own settings")
        key = self.api_key if self.api_key in given else ""
        # On macOS the token is in the keychain, and only the account is in a file.
        if (
            "CLAUDE_CODE_OAUTH_TOKEN" in given
            or stored(folder, ".credentials.json").get("claudeAiOauth")
            or stored(own or home, ".claude.json").get("oauthAccount")
        ):
            return Account("your Claude login", key)
        return Account(f"the key in {key}") if key else super().account(env)

    def launch(self, prompt: str, session: str, model: str, access: Access) -> Start:
        """Build the arguments of `claude -p`.

        Tools are allowed by name, because it refuses to skip its permissions for root.
        """
        web = ["WebSearch", "WebFetch"] if access.may_search else []
        arguments = ["-p", "--output-format=json", "--strict-mcp-config"]
        if access.may_write:
            servers = {"mcpServers": {"agora": {"command": MCP_SERVER[0], "args": MCP_SERVER[1:]}}}
            arguments += ["--permission-mode=acceptEdits", f"--mcp-config={json.dumps(servers)}"]
            arguments += option("--allowedTools", ",".join(["Bash", "mcp__agora", *web]))
            arguments += option("--disallowedTools", "" if web else "WebSearch,WebFetch")
        else:
            arguments += ["--permission-mode=dontAsk", "--disable-slash-commands"]
            arguments += ['--settings={"disableAllHooks":true}']
            arguments += option("--tools", ",".join(["Read", "Grep", "Glob", *web]))
            arguments += option("--allowedTools", ",".join(web))
        return Start([*arguments, *option("--resume", session), *option("--model", model)], prompt)

    def parse(self, output: Output, session: str) -> Result:
        found = json.loads(output.stdout)
        if isinstance(found, list):  # with `verbose` in its settings
            found = found[-1]
        usage, text = found["usage"], found.get("result", "")
        sent = sum(count for kind, count in usage.items() if kind.endswith("input_tokens"))
        models = found.get("modelUsage", {})
        model = max(models, key=lambda name: models[name]["outputTokens"], default="")
        error = str(text or found.get("errors") or found["subtype"]) if found["is_error"] else ""
        reported = None
        if error and text:  # `errors` may hold a stack trace
            codes = map(found.get, _ERROR_CODES)
            reported = ServiceError(error, found.get("api_error_status"), codes)
        got = usage["output_tokens"]
        return Result(text, found["session_id"], sent, got, model, error, reported)


HARNESS = Claude()
