"""Support Gemini CLI. It counts timeouts in milliseconds, and trusts each worktree separately."""

import json
import os
from collections.abc import Mapping

from agora.harnesses.harness import Harness, Json, Opening, specific
from agora.harnesses.headless import (
    Access,
    Output,
    Result,
    Start,
    option,
)
from agora.harnesses.wiring import (
    DATA,
    Entry,
    Extra,
    File,
    Settings,
    Site,
    default,
    server,
    setting,
    skills,
)


def _trust(site: Site) -> list[File]:
    entries = [setting(worktree, value="TRUST_FOLDER") for worktree in site.worktrees]
    file = f"{site.home('GEMINI_CLI_HOME')}/.gemini/trustedFolders.json"
    return [Settings(file, lambda _: entries, comments=True)]


class Gemini(Harness):
    name = "gemini"
    programs = ("gemini",)
    mcp_client = "gemini-cli-mcp-client"
    works = "tools, messages in mid-turn, edit guard, re-prompt"
    limits = (
        "an idle session cannot be woken",
        "each later worktree has to be trusted too, unless `agora start` made it",
        "its shell turns git's hooks off, so a worktree that it adds needs `agora setup`",
    )
    extra = Extra("trust", _trust, "Trust each worktree when Gemini CLI asks.")

    events: Mapping[str, str] = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "before_tool",
        "AfterTool": "after_tool",
        "AfterAgent": "stop",
        "SessionEnd": "end",
        "Notification": "notice",
    }
    notices = "ToolPermission"
    busy = "esc to cancel"
    edit_tools = ("write_file", "replace")
    mcp_prefixes = ("mcp_agora_",)
    shell_tool = "run_shell_command"
    session_variable = "GEMINI_SESSION_ID"
    process_variable = "GEMINI_PID"
    sets_process_variable = False
    timeout_units = 1000
    before_tool_takes_context = False
    clear_takes_context = False

    def files(self) -> list[File]:
        return [Settings(".gemini/settings.json", self._settings, comments=True), *skills()]

    def _settings(self, program: str) -> list[Entry]:
        tools = default("mcpServers", "agora", value=server(program, trust=True))
        return [tools, *self.hook_entries(program)]

    def last_words(self, payload: Json) -> object:
        return payload.get("prompt_response")

    def interactive(self, opening: Opening) -> Start:
        arguments = [*option("--resume", opening.conversation), *option("--model", opening.model)]
        # With --skip-trust it would still leave out the project's hooks and servers.
        env = {"GEMINI_CLI_TRUST_WORKSPACE": "true"} if opening.trusted else {}
        return Start(
            [*arguments, f"--prompt-interactive={opening.prompt}", *opening.extra], "", env
        )

    def unguarded_folder(self, arguments: Json) -> str:
        return str(arguments.get("dir_path") or ".")

    def deny(self, event: str, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def rewrite(self, event: str, arguments: Json) -> Json:
        return specific(event, tool_input=arguments)

    def launch(self, prompt: str, session: str, model: str, access: Access) -> Start:
        """Build the arguments of a headless `gemini`.

        It takes MCP servers only from settings files, so a worker has the `agora` command.
        """
        arguments = ["--output-format=json", "--allowed-mcp-server-names=none", "--extensions=none"]
        policies = ["gemini_search.toml"] if access.may_search else []
        if access.may_write:
            arguments += ["--approval-mode=yolo"]
        else:
            arguments += ["--approval-mode=default"]
            policies += ["gemini_read_only.toml"]
        arguments += [f"--policy={os.path.join(DATA, policy)}" for policy in policies]
        # It refuses to start in a folder that is not trusted, which a new worktree never is.
        arguments += ["--skip-trust"] if access.square else []
        return Start([*arguments, *option("--resume", session), *option("--model", model)], prompt)

    def parse(self, output: Output, session: str) -> Result:
        # An error comes last on stderr, after a stack trace.
        found = json.loads(output.stdout or "{" + f"\n{output.stderr}".rpartition("\n{")[2])
        if error := found.get("error"):
            return Result(error=f"{error['message']} ({error.get('code')})")
        tokens = {name: model["tokens"] for name, model in found["stats"]["models"].items()}
        sent = sum(count["prompt"] for count in tokens.values())
        got = sum(count["candidates"] + count["thoughts"] for count in tokens.values())
        model = max(tokens, key=lambda name: tokens[name]["candidates"], default="")
        return Result(found["response"], found["session_id"], sent, got, model)


HARNESS = Gemini()
