"""Scripts for `scripted_acp.py`, and what it was sent."""

import json
import shlex
import sys
from pathlib import Path

PROGRAM = Path(__file__).with_name("scripted_acp.py")


class Agent:
    """`prompts` are its turns. A keyword gives those of `initialize` or of a `session/` method."""

    def __init__(self, machine, *prompts, capabilities=None, **methods):
        file = machine.root / f"acp-{len(list(machine.root.glob('acp-*.json')))}.json"
        named = {m if m == "initialize" else f"session/{m}": t for m, t in methods.items()}
        script = {"capabilities": capabilities or {}, "session/prompt": prompts, **named}
        file.write_text(json.dumps(script))
        self.log = Path(f"{file}.log")
        self.command = shlex.join([sys.executable, "-S", str(PROGRAM), str(file)])
        self.speaker = f"acp:{self.command}"

    def messages(self):
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        return [json.loads(line) for line in lines]

    def got(self, method):
        return [m["params"] for m in self.messages() if m.get("method") == f"session/{method}"]

    def prompts(self):
        return [params["prompt"][0]["text"] for params in self.got("prompt")]

    def outcomes(self):
        """The option that was chosen for each request for permission, or `cancelled`."""
        found = [m["result"]["outcome"] for m in self.messages() if "result" in m]
        return [outcome.get("optionId", outcome["outcome"]) for outcome in found]


def answer(**fields):
    return {"say": json.dumps(fields)}


def ask(kind, *paths, **more):
    return {"ask": {"kind": kind, "locations": [{"path": str(path)} for path in paths], **more}}


def error(code, message, **more):
    return {"error": {"code": code, "message": message, **more}}
