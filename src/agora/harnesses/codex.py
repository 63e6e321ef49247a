"""Support Codex.

A worktree uses the main checkout's hooks and trust, once it has a `.codex/` folder.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from agora.client.base import Client
from agora.git.repository import find_repository
from agora.harnesses.harness import IDLE, Harness, Json, Opening, specific
from agora.harnesses.headless import (
    MCP_SERVER,
    MCP_TIMEOUT,
    Access,
    Account,
    Output,
    Result,
    ServiceError,
    Start,
    json_lines,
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
    server,
    setting,
    skills,
)

if TYPE_CHECKING:
    from psutil import Process

    from agora.square.sessions.waking import Wake

HOOKS = ".codex/hooks.json"
STARTUP_TIMEOUT = 30  # seconds for the MCP server to start on a busy machine
# Codex gives an MCP server only the variables that it is told to: a session's, and a worker's.
VARIABLES = ["AGORA_DIR", "AGORA_HANDLE", "AGORA_HOME", "AGORA_ID", "AGORA_KEY", "AGORA_URL"]
_SEAT = ["AGORA_DIR", "AGORA_HOME", "AGORA_HANDLE", "AGORA_SESSION", "AGORA_RUN"]
_TAIL = 16 * 1024  # bytes of a transcript that hold its last event, if that ends a turn
_LIMITS = ("usage_limit_exceeded", "rate_limit_exceeded")
_NO_TERMINAL = {"exec", "e", "review", "queue", "app-server", "mcp-server"}  # subcommands


def _server(program: str) -> list[Entry]:
    value = server(program, env_vars=VARIABLES, startup_timeout_sec=STARTUP_TIMEOUT)
    value["default_tools_approval_mode"] = "approve"  # or `codex exec` cancels every call
    # By default Codex starts a turn without the tools of a server that is slow to start.
    grace = default("mcp_optional_startup_grace_ms", value=STARTUP_TIMEOUT * 1000)
    return [grace, default("mcp_servers", "agora", value=value)]


def _trust(site: Site) -> list[File]:
    folder = setting("projects", site.main, "trust_level", value="trusted")
    entries = [folder, *_hook_trust(site)]
    return [Settings(f"{site.home('CODEX_HOME', '.codex')}/config.toml", lambda _: entries)]


def _hook_trust(site: Site) -> Iterator[Entry]:
    """Trust Agora's hooks and no others. Codex knows a hook by its place and its hash."""
    planned, ours = site.planned(HOOKS)
    for entry in ours:
        event, group = entry.keys[-1], entry.value
        name = re.sub(r"\B(?=[A-Z])", "_", event).lower()
        key = f"{os.path.join(site.main, HOOKS)}:{name}:{planned['hooks'][event].index(group)}:0"
        yield setting("hooks", "state", key, "trusted_hash", value=_hash(name, group))


def _hash(event: str, group: Json) -> str:
    from hashlib import sha256

    identity = group | {"event_name": event, "hooks": [group["hooks"][0] | {"async": False}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode()).hexdigest()}"


class Codex(Harness):
    name = "codex"
    programs = ("codex",)
    mcp_client = "codex-mcp-client"
    works = "tools, messages in mid-turn, edit guard, re-prompt, waking, worktrees"
    limits = (
        "its sandbox keeps the shell out of the square, so it uses the tools",
        "it cannot be woken before its first prompt, and /clear gives it a new seat",
    )
    extra = Extra(
        "trust",
        _trust,
        "Trust this folder in Codex, and Agora's hooks under /hooks: it skips others silently.",
        vital=True,
    )

    logs_failures = True
    before_tool_takes_context = False  # its older releases reject such a reply
    edit_tools = ("apply_patch",)
    any_shell = True
    api_key = "CODEX_API_KEY"

    def files(self) -> list[File]:
        return [
            Settings(".codex/config.toml", _server),
            Settings(HOOKS, self.hook_entries, link=False),
            *skills(),
        ]

    def rewrite(self, event: str, arguments: Json) -> Json:
        return specific(event, permissionDecision="allow", updatedInput=arguments)

    def process_id(self, payload: Json, env: Mapping[str, str], worktree: str) -> int:
        """Find the Codex that runs this hook or, if that is the shared daemon, its one terminal."""
        import psutil

        above = next((p for p in psutil.Process().parents() if _is_codex(p.cmdline())), None)
        if above and "app-server" not in above.cmdline():
            return above.pid
        terminals = _terminals(worktree) if above else []
        outermost = [process for process in terminals if process.parent() not in terminals]
        return outermost[0].pid if len(outermost) == 1 else 0

    def interactive(self, opening: Opening) -> Start:
        """Build the arguments of `codex`, without the daemon that its terminals would share.

        That keeps the first terminal's variables, and goes on with a turn after a stop.
        """
        arguments = ["--no-daemon", *option("--model", opening.model), *opening.extra, "--"]
        if opening.conversation:
            arguments = ["resume", *arguments, opening.conversation]
        return Start([*arguments, opening.prompt], "")

    def failure_in(self, transcript: str) -> tuple[str, str] | None:
        try:
            with open(transcript, "rb") as log:
                log.seek(max(0, os.fstat(log.fileno()).st_size - _TAIL))
                last = json.loads(log.read().splitlines()[-1])["payload"]
            error = last["error"] if last["type"] == "task_complete" else None
            stall = "limit" if error and error["codex_error_info"] in _LIMITS else "error"
            return (stall, str(error["message"])) if error else None
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def after_stop(self, client: Client, id: str) -> None:
        """Start a detached listener, since Codex has no hook that waits.

        It takes the place of the session's last one, and the session's end dismisses it.
        """
        import subprocess

        env = client.workspace.env
        listener = subprocess.Popen(
            [sys.executable, "-P", "-m", "agora", "hook", self.name, "Idle"],
            env={**env, "AGORA_DIR": client.path()} if client.given_square else env,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert listener.stdin
        with listener.stdin as payload:
            payload.write(json.dumps({"session_id": id, "cwd": client.workspace.cwd}).encode())

    def listen(self, client: Client, id: str) -> bool:
        """Wake the session with `codex queue`, as long as its terminal is open.

        Codex would run a queued turn even after that was closed, with nobody watching.
        """
        import subprocess

        from agora.client.listening import listen
        from agora.views.presence import wake_line

        def queue(wake: "Wake") -> None:
            words = ["codex", "queue", "--thread", id, "--message", wake_line(wake)]
            subprocess.run(words, stdin=subprocess.DEVNULL, timeout=60, check=True)

        if terminals := _terminals(client.workspace.worktree):
            listen(
                client,
                queue,
                once=True,
                max_wait=IDLE,
                when_idle=True,
                wanted=lambda: any(map(_is_open, terminals)),
            )
        return True

    def account(self, env: Mapping[str, str]) -> Account:
        import tomllib

        folder = env.get("CODEX_HOME") or f"{env.get('HOME', '')}/.codex"
        with suppress(OSError, ValueError), open(f"{folder}/config.toml", "rb") as file:
            if tomllib.load(file).get("model_provider", "openai") != "openai":
                return super().account(env)
        key = self.api_key if env.get(self.api_key) else ""
        if stored(folder, "auth.json").get("tokens"):
            return Account("your ChatGPT login", key)
        return Account(f"the key in {key}") if key else super().account(env)

    def leading_arguments(self, run: Callable[[list[str]], Output]) -> list[str]:
        """Turn off the user's MCP servers, one by one, since they run outside its sandbox."""
        off = []
        for mcp in json.loads(run(["mcp", "list", "--json"]).stdout):
            way = 'url="http://off.invalid"' if "url" in mcp["transport"] else 'command="true"'
            off.append(f"{json.dumps(mcp['name'], ensure_ascii=False)}={{{way},enabled=false}}")
        return ["-c", 'approval_policy="never"', "-c", f"mcp_servers={{{','.join(off)}}}"]

    def launch(self, prompt: str, session: str, model: str, access: Access) -> Start:
        """Build the arguments of `codex exec`.

        Its sandbox can write neither to `.git` nor, unless it is named, to the square.
        """
        arguments = ["exec", "--json", "--skip-git-repo-check", *option("--model", model)]
        settings: dict[str, object] = {"web_search": "live"} if access.may_search else {}
        if access.may_write:
            arguments += ["--sandbox=workspace-write", *option("--add-dir", access.square)]
            mcp = {
                "enabled": True,
                "command": MCP_SERVER[0],
                "args": MCP_SERVER[1:],
                "env_vars": _SEAT,
                "startup_timeout_sec": MCP_TIMEOUT,
                "default_tools_approval_mode": "approve",
            }
            settings |= {f"mcp_servers.agora.{name}": value for name, value in mcp.items()}
            settings["mcp_optional_startup_grace_ms"] = MCP_TIMEOUT * 1000
        else:
            arguments += ["--sandbox=read-only", "--ignore-rules", "--disable=hooks"]
        # Before `exec`, where the other settings stand: any that came after it would replace those.
        leading = [f"--config={k}={json.dumps(v, ensure_ascii=False)}" for k, v in settings.items()]
        resume = ["resume", session.split()[0]] if session else []
        return Start([*leading, *arguments, *resume, "-"], prompt)

    def parse(self, output: Output, session: str) -> Result:
        """Parse the events of `codex exec`.

        Codex counts tokens per session, so the totals so far are kept with the session's id.
        """
        events = json_lines(output.stdout)
        last = {event["type"]: event for event in events}
        if "turn.failed" in last:
            said = last["turn.failed"]["error"]["message"]  # it has no other field
            status = re.match(r"(?:unexpected status|exceeded retry .*? status:) (\d{3})\b", said)
            return Result(reported=ServiceError(said, status and int(status[1])))
        items = [event["item"] for event in events if event["type"] == "item.completed"]
        texts = ["", *(item["text"] for item in items if item["type"] == "agent_message")]
        id, usage = last["thread.started"]["thread_id"], last["turn.completed"]["usage"]
        sent, got = usage["input_tokens"], usage["output_tokens"]
        before = [int(n) for n in session.split()[1:]] if session.startswith(f"{id} ") else [0, 0]
        return Result(texts[-1], f"{id} {sent} {got}", sent - before[0], got - before[1])


def _terminals(worktree: str) -> list["Process"]:
    """Find this user's interactive Codex processes in the worktree."""
    import psutil

    found = []
    for process in psutil.process_iter(["cmdline", "cwd", "terminal"]):
        words, cwd = process.info["cmdline"] or [], process.info["cwd"]
        if _is_codex(words) and cwd and process.info["terminal"] and _NO_TERMINAL.isdisjoint(words):
            moved = [words[n + 1] for n, word in enumerate(words[:-1]) if word in ("-C", "--cd")]
            repository = find_repository(folder := os.path.join(cwd, *moved))
            if (repository.worktree if repository else folder) == worktree:
                found.append(process)
    return found


def _is_codex(words: list[str]) -> bool:
    return any(os.path.basename(word).startswith("codex") for word in words[:2])


def _is_open(process: "Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


HARNESS = Codex()
