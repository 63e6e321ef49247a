"""The `team` tools as a plugin of Hermes Agent, which finds this module by its entry point.

Hermes pins other versions of libraries that Agora needs, so Agora is there without them. This
module loads only what Hermes has, and hands each call to the `agora` on PATH. A supervisor and its
workers then run on a whole installation.
"""

import json
import os
import subprocess
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from agora.harnesses.wiring import PROGRAM, TEAM_SKILLS
from agora.mcp import sets
from agora.mcp.tool import SESSION

PREFIX = "agora_"
TOOLSET = "agora-team"
SECONDS = 120


def register(context: Any) -> None:
    for name, tool in sets.named("team").items():
        parameters = tool.schema()
        del parameters["properties"][SESSION]  # Hermes tells the handler
        schema = {"name": PREFIX + name, "description": tool.help(), "parameters": parameters}
        context.register_tool(PREFIX + name, TOOLSET, schema, partial(_call, PREFIX + name))
    for name, file in TEAM_SKILLS.items():
        context.register_skill(name, Path(str(files("agora.harnesses") / "data" / file)))


def _call(
    name: str, arguments: dict[str, object], session_id: str | None = None, **_: object
) -> str:
    """Call a tool for Hermes. Hermes takes a result as JSON, and one with `error` as a failure."""
    try:
        done = subprocess.run(
            [PROGRAM, "mcp", "--harness", "hermes", "--tools", "team", "--call", name],
            input=json.dumps(arguments | {SESSION: session_id}).encode(),
            cwd=os.environ.get("TERMINAL_CWD") or None,
            capture_output=True,
            timeout=SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as fault:
        advice = "Ask the person to check that Agora is installed, and on Hermes's PATH."
        return json.dumps({"error": f"`{PROGRAM}` gave no answer: {fault}. {advice}"})
    text = (done.stdout or done.stderr).decode(errors="replace").rstrip("\n")
    return json.dumps({"error" if done.returncode else "result": text}, ensure_ascii=False)
