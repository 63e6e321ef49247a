"""Codex. A worktree uses the main checkout's hooks and trust, once it has a `.codex/` folder."""

import json
import re
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from agora.harnesses.wiring import (
    Entry,
    Extra,
    File,
    Harness,
    Settings,
    Site,
    default,
    hooks,
    server,
    setting,
    skills,
)

HOOKS = ".codex/hooks.json"
PATIENCE = 30  # seconds for the MCP server to start on a busy machine
# Codex gives an MCP server only the variables that it is told to.
VARIABLES = ["AGORA_DIR", "AGORA_HANDLE", "AGORA_HOME", "AGORA_ID", "AGORA_KEY", "AGORA_URL"]


def _server(program: str) -> list[Entry]:
    value = server(program, env_vars=VARIABLES, startup_timeout_sec=PATIENCE)
    value["default_tools_approval_mode"] = "approve"  # or `codex exec` cancels every call
    # By default Codex starts a turn without the tools of a server that is slow to start.
    patience = default("mcp_optional_startup_grace_ms", value=PATIENCE * 1000)
    return [patience, default("mcp_servers", "agora", value=value)]


def _trust(site: Site) -> list[File]:
    folder = setting("projects", str(site.main), "trust_level", value="trusted")
    entries = [folder, *_hook_trust(site)]
    return [Settings(site.home("CODEX_HOME", ".codex") / "config.toml", lambda _: entries)]


def _hook_trust(site: Site) -> Iterator[Entry]:
    """Codex trusts a hook by its place in the file and its hash. Only Agora's get that here."""
    planned, ours = site.planned(HOOKS)
    for entry in ours:
        event, group = entry.keys[-1], entry.value
        name = re.sub(r"\B(?=[A-Z])", "_", event).lower()
        key = f"{site.main / HOOKS}:{name}:{planned['hooks'][event].index(group)}:0"
        yield setting("hooks", "state", key, "trusted_hash", value=_hash(name, group))


def _hash(event: str, group: dict[str, Any]) -> str:
    identity = group | {"event_name": event, "hooks": [group["hooks"][0] | {"async": False}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode()).hexdigest()}"


HARNESS = Harness(
    "codex",
    programs=("codex",),
    files=[
        Settings(".codex/config.toml", _server),
        Settings(HOOKS, lambda program: hooks("codex", program), link=False),
        *skills(),
    ],
    works="tools, messages in mid-turn, edit guard, re-prompt, waking, worktrees",
    limits=(
        "its sandbox keeps the shell out of the square, so it uses the tools",
        "it cannot be woken before its first prompt, and /clear gives it a new seat",
    ),
    extra=Extra(
        "trust",
        _trust,
        "Trust this folder in Codex, and Agora's hooks under /hooks: it skips others silently.",
        vital=True,
    ),
)
