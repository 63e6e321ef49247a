"""pi. An extension brings the hooks and the rules."""

from agora.harnesses.wiring import (
    Entry,
    Extra,
    File,
    Harness,
    Settings,
    Site,
    default,
    plugin,
    server,
    setting,
    skills,
)


def _server(program: str) -> list[Entry]:
    return [default("mcpServers", "agora", value=server(program, exposure="direct"))]


def _trust(site: Site) -> list[File]:
    entries = [setting(str(worktree), value=True) for worktree in site.worktrees]
    file = site.home("PI_CODING_AGENT_DIR", ".pi/agent") / "trust.json"
    return [Settings(file, lambda _: entries)]


HARNESS = Harness(
    "pi",
    programs=("pi",),
    files=[
        Settings(".pi/mcp.json", _server),
        plugin("pi", ".pi/extensions/agora.ts", "bridge.js", "pi.js"),
        *skills(),
    ],
    works="tools, messages in mid-turn, edit guard, re-prompt, waking",
    limits=("each later worktree has to be trusted too",),
    extra=Extra("trust", _trust, "Trust each worktree in pi: headless, it skips others silently."),
)
