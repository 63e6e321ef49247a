"""Gemini CLI. It counts timeouts in milliseconds, and trusts each worktree separately."""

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


def _settings(program: str) -> list[Entry]:
    tools = default("mcpServers", "agora", value=server(program, trust=True))
    return [tools, *hooks("gemini", program, per_second=1000)]


def _trust(site: Site) -> list[File]:
    entries = [setting(str(worktree), value="TRUST_FOLDER") for worktree in site.worktrees]
    file = site.home("GEMINI_CLI_HOME") / ".gemini/trustedFolders.json"
    return [Settings(file, lambda _: entries, comments=True)]


HARNESS = Harness(
    "gemini",
    programs=("gemini",),
    files=[Settings(".gemini/settings.json", _settings, comments=True), *skills()],
    works="tools, messages in mid-turn, edit guard, re-prompt",
    limits=(
        "an idle session cannot be woken",
        "each later worktree has to be trusted too",
        "its shell turns git's hooks off, so a worktree that it adds needs `agora setup`",
    ),
    extra=Extra("trust", _trust, "Trust each worktree when Gemini CLI asks."),
)
