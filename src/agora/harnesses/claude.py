"""Claude Code. Of the main checkout's files, a worktree lacks only `.mcp.json`."""

from agora.harnesses.wiring import (
    Entry,
    Extra,
    File,
    Harness,
    Settings,
    Site,
    default,
    hooks,
    item,
    server,
    setting,
    skills,
)


def _server(program: str) -> list[Entry]:
    return [default("mcpServers", "agora", value=server(program))]


def _settings(program: str) -> list[Entry]:
    return [
        item("enabledMcpjsonServers", value="agora"),
        item("permissions", "allow", value="mcp__agora"),
        *hooks("claude", program),
    ]


def _trust(site: Site) -> list[File]:
    entry = setting("projects", str(site.main), "hasTrustDialogAccepted", value=True)
    return [Settings(site.home("CLAUDE_CONFIG_DIR") / ".claude.json", lambda _: [entry])]


HARNESS = Harness(
    "claude",
    programs=("claude",),
    files=[
        Settings(".mcp.json", _server),
        Settings(".claude/settings.local.json", _settings, link=False),
        *skills(".claude/skills", link=False),
    ],
    works="tools, messages in mid-turn, edit guard, re-prompt, waking, worktrees",
    extra=Extra("trust", _trust, "Say yes when Claude Code asks whether to trust this folder."),
)
