"""Support pi. An extension brings the hooks and the rules."""

from agora.harnesses.harness import Harness, Opening
from agora.harnesses.headless import Start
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


def _server(program: str) -> list[Entry]:
    return [default("mcpServers", "agora", value=server(program, exposure="direct"))]


def _trust(site: Site) -> list[File]:
    entries = [setting(worktree, value=True) for worktree in site.worktrees]
    file = f"{site.home('PI_CODING_AGENT_DIR', '.pi/agent')}/trust.json"
    return [Settings(file, lambda _: entries)]


class Pi(Harness):
    name = "pi"
    programs = ("pi",)
    mcp_client = "pi"
    works = "tools, messages in mid-turn, edit guard, re-prompt, waking"
    limits = ("each later worktree has to be trusted too, unless `agora start` made it",)
    extra = Extra("trust", _trust, "Trust each worktree in pi: headless, it skips others silently.")

    idles_on = ("Idle",)
    edit_tools = ("write", "edit")

    def files(self) -> list[File]:
        return [
            Settings(".pi/mcp.json", _server),
            self.plugin(".pi/extensions/agora.ts", "bridge.js", "pi.js"),
            *skills(),
        ]

    def interactive(self, opening: Opening) -> Start:
        arguments = ["--session", opening.conversation] if opening.conversation else []
        arguments += ["--model", opening.model] if opening.model else []
        arguments += ["--approve"] if opening.trusted else []
        return Start([*arguments, *opening.extra, "--", opening.prompt], "")


HARNESS = Pi()
