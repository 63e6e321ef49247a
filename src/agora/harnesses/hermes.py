"""Hermes. It reads nothing from a project, so its plugin is the user's and asks where it is."""

from agora.harnesses.wiring import (
    Entry,
    Extra,
    File,
    Harness,
    Own,
    Settings,
    Site,
    data,
    default,
    item,
    plugin,
    server,
    skills,
)


def _settings(program: str) -> list[Entry]:
    return [
        default("mcp_servers", "agora", value=server(program, args=["mcp", "--harness", "hermes"])),
        # By itself it waits 1.5 s, and a server that is later misses the first turn.
        default("mcp_discovery_timeout", value=30),
        item("plugins", "enabled", value="agora"),
    ]


def _user_files(site: Site) -> list[File]:
    home = site.home("HERMES_HOME", ".hermes")
    return [
        Settings(home / "config.yaml", _settings),
        plugin("hermes", home / "plugins/agora/__init__.py", "hermes_plugin.py"),
        Own(home / "plugins/agora/plugin.yaml", lambda _: data("hermes_plugin.yaml")),
        *skills(home / "skills"),
    ]


HARNESS = Harness(
    "hermes",
    programs=("hermes",),
    files=[],
    works="tools, messages in mid-turn, edit guard, worktrees",
    limits=(
        "it is re-prompted only after a turn that edited code, and an idle session is not woken",
        "its tools and skills show in every project, and do not see AGORA_* variables",
    ),
    extra=Extra("user", _user_files, "Hermes has only user-level settings.", vital=True),
)
