"""Support Hermes.

It reads nothing from a project, so its plugin is user-level and checks which project it is in.
"""

import re

from agora.harnesses.harness import Harness, Opening
from agora.harnesses.headless import Access, Output, Result, ServiceError, Start, option
from agora.harnesses.wiring import (
    Entry,
    Extra,
    File,
    Own,
    Settings,
    Site,
    data,
    default,
    item,
    server,
    skills,
)
from agora.workspace.sessions import NOWHERE

# What it prints in place of an answer.
_API_ERROR = re.compile(r"^(?:API call failed after \d+ retries: )?HTTP (\d{3}): (.*)", re.M | re.S)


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
        Settings(f"{home}/config.yaml", _settings),
        HARNESS.plugin(f"{home}/plugins/agora/__init__.py", "hermes_plugin.py"),
        Own(f"{home}/plugins/agora/plugin.yaml", lambda _: data("hermes_plugin.yaml")),
        *skills(f"{home}/skills"),
    ]


class Hermes(Harness):
    name = "hermes"
    programs = ("hermes",)
    mcp_client = ""  # it gives only the SDK's default, so its server is started with --harness
    works = "tools, messages in mid-turn, edit guard, worktrees"
    limits = (
        "it is re-prompted only after a turn that edited code, and an idle session is not woken",
        "its tools and skills show in every project, and do not see AGORA_* variables",
    )
    extra = Extra("user", _user_files, "Hermes has only user-level settings.", vital=True)

    edit_tools = ("write_file", "patch")
    mcp_prefixes = ("mcp__agora__", "mcp_agora_")

    def interactive(self, opening: Opening) -> Start:
        """Build the arguments of `hermes chat`. It takes no prompt, so the plugin types it."""
        arguments = [*option("--resume", opening.conversation), *option("--model", opening.model)]
        env = {"AGORA_FIRST_PROMPT": opening.prompt}
        return Start(["chat", "--cli", *arguments, *opening.extra], "", env)

    def launch(self, prompt: str, session: str, model: str, access: Access) -> Start:
        """Build the arguments of `hermes chat`.

        It reads no prompt from stdin, and its tools that read files come with those that write.
        """
        tools = ["file", *["terminal"] * access.may_write, *["web"] * access.may_search]
        arguments = ["chat", "--quiet", f"--toolsets={','.join(tools)}", "--source=tool"]
        arguments += [f"--query={prompt}", *option("--resume", session), *option("--model", model)]
        if access.may_write:
            return Start([*arguments, "--yolo"], "", {"HERMES_SAFE_MODE": "1"})
        return Start(arguments, "", {"HERMES_SAFE_MODE": "1", "HERMES_WRITE_SAFE_ROOT": NOWHERE})

    def parse(self, output: Output, session: str) -> Result:
        session = re.findall(r"^session_id: (\S+)", output.stderr, re.MULTILINE)[-1]
        said = f"{output.stderr.replace(f'session_id: {session}', '')} {output.stdout}"
        error = f"It exited with {output.code}. {said}" if output.code else ""
        found = _API_ERROR.search(output.stdout) if output.code else None
        reported = ServiceError(found[2], int(found[1])) if found else None
        return Result(output.stdout, session, error=error, reported=reported)


HARNESS = Hermes()
