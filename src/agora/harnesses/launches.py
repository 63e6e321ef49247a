"""The command line of each harness for one headless turn, with no more access than it is given."""

import json
import os
import sys
from collections.abc import Mapping
from typing import NamedTuple

from agora.workspace.sessions import NOWHERE

_DATA = os.path.join(os.path.dirname(__file__), "data")
# Without -P, a folder called `agora` in the worktree would be run in Agora's place.
_SERVER = [sys.executable, "-P", "-m", "agora", "mcp"]
_SEAT = ["AGORA_DIR", "AGORA_HOME", "AGORA_HANDLE", "AGORA_SESSION", "AGORA_RUN"]
_PATIENCE = 60  # seconds for the MCP server to start on a busy machine


class Access(NamedTuple):
    """What a turn may do beyond reading its folder.

    `square` is a worker's square, by its folder. With `may_write` the turn edits its own folder,
    runs commands, and reaches that square as the seat that its environment names.
    """

    may_write: bool = False
    may_search: bool = False
    square: str = ""


READ_ONLY = Access()


class Start(NamedTuple):
    arguments: list[str]
    stdin: str
    env: Mapping[str, str] = {}


def claude(prompt: str, session: str, model: str, access: Access = READ_ONLY) -> Start:
    """Tools are allowed by name, because it refuses to skip its permissions for root."""
    web = ["WebSearch", "WebFetch"] if access.may_search else []
    arguments = ["-p", "--output-format=json", "--strict-mcp-config"]
    if access.may_write:
        servers = {"mcpServers": {"agora": {"command": _SERVER[0], "args": _SERVER[1:]}}}
        arguments += ["--permission-mode=acceptEdits", f"--mcp-config={json.dumps(servers)}"]
        arguments += _option("--allowedTools", ",".join(["Bash", "mcp__agora", *web]))
        arguments += _option("--disallowedTools", "" if web else "WebSearch,WebFetch")
    else:
        arguments += ["--permission-mode=dontAsk", "--disable-slash-commands"]
        arguments += ['--settings={"disableAllHooks":true}']
        arguments += _option("--tools", ",".join(["Read", "Grep", "Glob", *web]))
        arguments += _option("--allowedTools", ",".join(web))
    return Start([*arguments, *_option("--resume", session), *_option("--model", model)], prompt)


def codex(prompt: str, session: str, model: str, access: Access = READ_ONLY) -> Start:
    """Its sandbox can write neither to `.git` nor, unless it is named, to the square."""
    arguments = ["exec", "--json", "--skip-git-repo-check", *_option("--model", model)]
    settings: dict[str, object] = {"web_search": "live"} if access.may_search else {}
    if access.may_write:
        arguments += ["--sandbox=workspace-write", *_option("--add-dir", access.square)]
        server = {
            "enabled": True,
            "command": _SERVER[0],
            "args": _SERVER[1:],
            "env_vars": _SEAT,
            "startup_timeout_sec": _PATIENCE,
            "default_tools_approval_mode": "approve",
        }
        settings |= {f"mcp_servers.agora.{name}": value for name, value in server.items()}
        settings["mcp_optional_startup_grace_ms"] = _PATIENCE * 1000
    else:
        arguments += ["--sandbox=read-only", "--ignore-rules", "--disable=hooks"]
    # Before `exec`, where the other settings stand: any that came after it would replace those.
    leading = [f"--config={k}={json.dumps(v, ensure_ascii=False)}" for k, v in settings.items()]
    resume = ["resume", session.split()[0]] if session else []
    return Start([*leading, *arguments, *resume, "-"], prompt)


def gemini(prompt: str, session: str, model: str, access: Access = READ_ONLY) -> Start:
    """It takes MCP servers only from settings files, so a worker has the `agora` command."""
    arguments = ["--output-format=json", "--allowed-mcp-server-names=none", "--extensions=none"]
    policies = ["gemini_search.toml"] if access.may_search else []
    if access.may_write:
        arguments += ["--approval-mode=yolo"]
    else:
        arguments += ["--approval-mode=default"]
        policies += ["gemini_read_only.toml"]
    arguments += [f"--policy={os.path.join(_DATA, policy)}" for policy in policies]
    # It refuses to start in a folder that is not trusted, which a new worktree never is.
    arguments += ["--skip-trust"] if access.square else []
    return Start([*arguments, *_option("--resume", session), *_option("--model", model)], prompt)


def opencode(prompt: str, session: str, model: str, access: Access = READ_ONLY) -> Start:
    tools = ["read", "grep", "glob", "list"]
    tools += ["edit", "bash", "todowrite", "agora_*"] if access.may_write else []
    tools += ["websearch", "webfetch"] if access.may_search else []
    allowed = {"*": "deny"} | dict.fromkeys(tools, "allow")
    # An agent of its own, since the rules of one in the user's settings would win over ours.
    settings: dict[str, object] = {"agent": {"speaker": {"mode": "primary", "permission": allowed}}}
    if access.may_write:
        server = {"type": "local", "command": _SERVER, "timeout": _PATIENCE * 1000, "enabled": True}
        settings["mcp"] = {"agora": server}
    arguments = ["run", "--format=json", "--pure", "--agent=speaker", "--title=Agora speaker"]
    arguments += [*_option("--session", session), *_option("--model", model)]
    env = {"OPENCODE_ENABLE_EXA": "1"} if access.may_search else {}
    return Start(arguments, prompt, env | {"OPENCODE_CONFIG_CONTENT": json.dumps(settings)})


def hermes(prompt: str, session: str, model: str, access: Access = READ_ONLY) -> Start:
    """It reads no prompt from stdin, and its tools for reading files come with those that write."""
    tools = ["file", *["terminal"] * access.may_write, *["web"] * access.may_search]
    arguments = ["chat", "--quiet", f"--toolsets={','.join(tools)}", "--source=tool"]
    arguments += [f"--query={prompt}", *_option("--resume", session), *_option("--model", model)]
    if access.may_write:
        return Start([*arguments, "--yolo"], "", {"HERMES_SAFE_MODE": "1"})
    return Start(arguments, "", {"HERMES_SAFE_MODE": "1", "HERMES_WRITE_SAFE_ROOT": NOWHERE})


def _option(name: str, value: str) -> list[str]:
    return [f"{name}={value}"] if value else []
