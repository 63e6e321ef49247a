"""Started agents whose harness is a small program that runs Agora's real hooks, in real tmux."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from support import BIN, eventually

# It does what the lines of its task say, and then what is typed. See `obey`.
PROGRAM = r"""
import json, os, subprocess, sys, uuid

words = sys.argv[1:]
with open(os.path.expanduser("~/runs.jsonl"), "a") as log:
    print(json.dumps({"words": sys.argv, "cwd": os.getcwd(), "env": dict(os.environ)}), file=log)
if "--nonsense" in words:
    sys.exit("error: unknown option --nonsense")
name, resumed = os.path.basename(sys.argv[0]), words[0].startswith("--resume=")
if resumed and os.path.exists(os.path.expanduser("~/forgotten")):
    sys.exit("No conversation found")
session = words[0].partition("=")[2] if resumed else str(uuid.uuid4())
os.environ["CLAUDE_CODE_SESSION_ID" if name == "claude" else "CODEX_THREAD_ID"] = session
os.environ |= {"CLAUDE_PID": str(os.getpid())} if name == "claude" else {}


def hook(event, **fields):
    payload = json.dumps({"session_id": session, "cwd": os.getcwd(), **fields})
    subprocess.run(["agora", "hook", name, event], input=payload, text=True, capture_output=True)


def obey(line):
    verb, _, rest = line.strip().partition(" ")
    if verb == "RUN":
        subprocess.run(rest, shell=True)
        hook("PostToolUse")
    elif verb == "SAY":
        print(rest, flush=True)
        hook("Stop", last_assistant_message=rest)
    elif verb == "ASK":
        hook("PermissionRequest", tool_name="Bash", tool_input={"command": rest})
    elif verb == "LIMIT":
        hook("StopFailure", error="rate_limit", last_assistant_message=rest)
    elif verb == "EXIT":
        hook("SessionEnd")
        sys.exit()


hook("SessionStart", source="resume" if resumed else "startup")
hook("UserPromptSubmit")
if not resumed and "An earlier session" not in words[-1]:
    for line in words[-1].splitlines():
        obey(line)
print("ready", flush=True)
for line in sys.stdin:
    obey(line)
"""
TOOLS = ("cat", "dirname", "git", "ln", "mkdir", "rm", "sh", "sleep", "tmux", "touch")


class Day:
    """A machine on which `claude` and `codex` are that program, and are set up."""

    def __init__(self, machine):
        self.machine = machine
        (tools := machine.root / "bin").mkdir()
        for tool in TOOLS:
            (tools / tool).symlink_to(shutil.which(tool))
        for name in ("claude", "codex"):
            (tools / name).write_text(f"#!{sys.executable} -S\n{PROGRAM}")
            (tools / name).chmod(0o755)
        machine.env["PATH"] = f"{BIN}:{tools}"
        machine.run("setup", "--trust", "--no-check")

    def start(self, name, *lines, options=()):
        """Start an agent, and wait until it has done its task's lines. Gives its worktree."""
        text = "\n".join([f"Work on {name}", *lines])
        done = self.machine.run("start", text, "--name", name, "--json", *options)
        if "EXIT" in lines:
            eventually(lambda: not list(self._launchers(name)))
        else:
            self.sees(name, "ready")
        return Path(done.json["worktree"])

    def sees(self, name, text):
        peek = self.machine.client().peek
        eventually(lambda: text in peek(name).screen)

    def type(self, name, line):
        client = self.machine.client()
        folder = client.workspace.agent_folder(client.path(), name)
        words = ["tmux", "-S", "tmux.sock", "send-keys", line, "Enter"]
        subprocess.run(words, cwd=folder, env=self.machine.env, check=True)

    def kill(self, name=None):
        """Kill one agent's harness, or as a reboot would every process of the machine."""
        found = [
            p for p in self._processes() if name in (None, p.info["environ"].get("AGORA_AGENT"))
        ]
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        eventually(lambda: not any(psutil.pid_exists(process.pid) for process in found))
        eventually(lambda: not list(self._launchers(name)))

    @property
    def runs(self):
        """The command line, folder and variables of each run of a harness."""
        log = self.machine.home / "runs.jsonl"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def brief(self, *options):
        return self.machine.run("brief", "--json", *options).json

    def agent(self, name):
        return next(agent for agent in self.brief()["agents"] if agent["handle"] == name)

    def needs(self):
        return [(need["kind"], need["command"]) for need in self.brief()["needs_you"]]

    def close(self):
        for process in self._processes():
            with suppress(psutil.Error):
                process.kill()

    def _launchers(self, name):
        wanted = ["agora.agents.launcher", name]
        return (p for p in self._processes() if p.info["cmdline"][-3::2] == wanted)

    def _processes(self):
        return [
            process
            for process in psutil.process_iter(["environ", "cmdline"])
            if (process.info["environ"] or {}).get("HOME") == str(self.machine.home)
            and process.pid != os.getpid()
        ]
