"""What is particular to each harness: its settings, its command line and its tools' names."""

import json
import re
import shutil
import subprocess

import pytest

from .harness import Harness
from .isolation import TOOLS
from .steps import Call


class Claude(Harness):
    name = "claude"
    interactive = ("--permission-mode", "acceptEdits", "--allowedTools=Bash")
    ready = "accept edits on"
    busy = "esc to interrupt"

    def prepare(self):
        approved = {"approved": ["dummy"]}
        settings = {"hasCompletedOnboarding": True, "customApiKeyResponses": approved}
        self.configure(".claude.json", settings)
        return {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def trust(self, folder=None):
        projects = {str(folder or self.machine.repo): {"hasTrustDialogAccepted": True}}
        self.configure(".claude.json", {"projects": projects})

    def headless(self, prompt, resume):
        return ["-p", prompt, "--output-format=json", *self.interactive, *given("--resume", resume)]

    def parse(self, stdout, stderr):
        result = json.loads(stdout)
        return result["session_id"], result["result"]

    def shell(self, command):
        return Call("Bash", {"command": command})

    def write(self, path, text):
        return Call("Write", {"file_path": path, "content": text})

    def tool(self, name, arguments):
        return Call(f"mcp__agora__{name}", arguments)


CODEX_SETTINGS = """\
model = "gpt-6-sol"
model_provider = "scripted"
check_for_update_on_startup = false
sandbox_mode = "workspace-write"
approval_policy = "never"
[analytics]
enabled = false
# The test's HOME lies under /tmp, and must be as closed to the sandbox as a real one.
[sandbox_workspace_write]
exclude_slash_tmp = true
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
"""


class Codex(Harness):
    """The shell runs in Codex's own sandbox, which can write only to the working folder.

    All terminals of a test share one daemon, which keeps the variables of the first.
    """

    name = "codex"
    interactive = ()
    ready = r"(?i)gpt-6-sol.* · "
    busy = "esc to interrupt"

    def prepare(self):
        settings = CODEX_SETTINGS.format(url=self.model.url)
        self.machine.write({".codex/config.toml": settings}, cwd=self.machine.home)
        return {"SCRIPTED_KEY": "dummy"}

    def trust(self, folder=None):
        """This trusts no hook: Codex asks about each of those separately."""
        key = json.dumps(str(folder or self.machine.repo))
        with (self.machine.home / ".codex/config.toml").open("a") as file:
            file.write(f'[projects.{key}]\ntrust_level = "trusted"\n')

    def close(self):
        # The daemon copies the program into HOME, 400 MB a test, and pytest keeps that folder.
        shutil.rmtree(self.machine.home / ".codex/packages", ignore_errors=True)
        super().close()

    def headless(self, prompt, resume):
        return ["exec", "--json", *given("resume", resume), prompt]

    def parse(self, stdout, stderr):
        events = json_lines(stdout)
        items = [event["item"] for event in events if event["type"] == "item.completed"]
        texts = [item["text"] for item in items if item["type"] == "agent_message"]
        return events[0]["thread_id"], texts[-1]

    def shell(self, command):
        return Call("exec_command", {"cmd": command})

    def write_all(self, files):
        lines = ["*** Begin Patch"]
        for path, text in files.items():
            name = path.relative_to(self.cwd) if path.is_relative_to(self.cwd) else path
            if path.exists():
                lines += [f"*** Update File: {name}", "@@"]
                lines += [f"-{line}" for line in path.read_text().splitlines()]
            else:
                lines += [f"*** Add File: {name}"]
            lines += [f"+{line}" for line in text.splitlines()]
        patch = json.dumps("\n".join([*lines, "*** End Patch"]))
        return [Call("exec", f"text(await tools.apply_patch({patch}))")]

    def tool(self, name, arguments):
        return Call(name, arguments, namespace="mcp__agora")


class Gemini(Harness):
    """It refuses to run headless in a folder that is not trusted."""

    name = "gemini"
    interactive = ("--approval-mode=yolo",)
    ready = "Type your message"
    busy = "esc to cancel"

    def prepare(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "model": {"name": "gemini-2.5-flash"},
        }
        self.configure(".gemini/settings.json", settings)
        return {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": self.model.url}

    def trust(self, folder=None):
        folders = {str(folder or self.machine.repo): "TRUST_FOLDER"}
        self.configure(".gemini/trustedFolders.json", folders)

    def headless(self, prompt, resume):
        return ["-p", prompt, "-o", "json", "--approval-mode=yolo", *given("--resume", resume)]

    def parse(self, stdout, stderr):
        result = json.loads(stdout)
        return result["session_id"], result["response"]

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def write(self, path, text):
        return Call("write_file", {"file_path": path, "content": text})

    def tool(self, name, arguments):
        return Call(f"mcp_agora_{name}", arguments)


class OpenCode(Harness):
    name = "opencode"
    interactive = ()
    ready = "Ask anything"
    busy = "esc interrupt"
    clear = "/new"

    def prepare(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"},
            "models": {"m": {}},
        }
        settings = {"model": "scripted/m", "provider": {"scripted": provider}}
        self.configure(".config/opencode/opencode.json", settings)
        # It spends seconds trying to install its plugin library, unless that seems to be there.
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        self.configure(".config/opencode/package-lock.json", lock)
        (self.machine.home / ".config/opencode/node_modules").mkdir()
        return {
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "npm_config_offline": "true",
        }

    def headless(self, prompt, resume):
        return ["run", prompt, "--format=json", *given("--session", resume)]

    def parse(self, stdout, stderr):
        last = [event for event in json_lines(stdout) if event["type"] == "text"][-1]
        return last["sessionID"], last["part"]["text"]

    def shell(self, command):
        return Call("bash", {"command": command, "description": "A command"})

    def write(self, path, text):
        return Call("write", {"filePath": path, "content": text})

    def tool(self, name, arguments):
        return Call(f"agora_{name}", arguments)


class Pi(Harness):
    name = "pi"
    interactive = ()
    ready = r"0\.0%"
    busy = "Working"
    clear = "/new"

    def prepare(self):
        node = subprocess.check_output(["node", "--version"], env=self.machine.env, text=True)
        if [int(part) for part in node[1:].split(".")[:2]] < [22, 19]:
            pytest.skip(f"pi needs Node.js 22.19 or later, and this is {node.strip()}")
        provider = {
            "api": "openai-completions",
            "baseUrl": f"{self.model.url}/v1",
            "apiKey": "dummy",
            "models": [{"id": "m"}],
        }
        self.configure(".pi/agent/models.json", {"providers": {"scripted": provider}})
        settings = {"defaultProvider": "scripted", "defaultModel": "m"}
        self.configure(".pi/agent/settings.json", settings)
        return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def trust(self, folder=None):
        self.configure(".pi/agent/trust.json", {str(folder or self.machine.repo): True})

    def headless(self, prompt, resume):
        return ["--mode", "json", *given("--session", resume), prompt]

    def parse(self, stdout, stderr):
        events = json_lines(stdout)
        last = [event for event in events if event["type"] == "message_end"][-1]
        return events[0]["id"], last["message"]["content"][0]["text"]

    def shell(self, command):
        return Call("bash", {"command": command})

    def write(self, path, text):
        return Call("write", {"path": path, "content": text})

    def tool(self, name, arguments):
        return Call(f"mcp__agora__{name}", arguments)


class Hermes(Harness):
    """Its settings are YAML, of which JSON is a part, and it has none for a project."""

    name = "hermes"
    folder = TOOLS / "hermes/bin"

    def prepare(self):
        model = {
            "provider": "custom",
            "default": "m",
            "base_url": f"{self.model.url}/v1",
            "api_key": "dummy",
            "context_length": 200_000,
        }
        # Each of these two would try to download something at every start.
        security = {"tirith_enabled": False, "allow_lazy_installs": False}
        # After a long turn it reviews its skills, with requests that race with its exit.
        skills = {"creation_nudge_interval": 0}
        settings = {"model": model, "security": security, "skills": skills}
        self.configure(".hermes/config.yaml", settings)
        return {}

    def headless(self, prompt, resume):
        return ["chat", "-Q", "-q", prompt, "--yolo", *given("--resume", resume)]

    def parse(self, stdout, stderr):
        return re.search(r"session_id: (\S+)", stderr)[1], stdout.strip().splitlines()[-1]

    def shell(self, command):
        return Call("terminal", {"command": command})

    def write(self, path, text):
        return Call("write_file", {"path": path, "content": text})

    def tool(self, name, arguments):
        return Call(f"mcp__agora__{name}", arguments)


PROGRAMS = {program.name: program for program in (Claude, Codex, Gemini, OpenCode, Pi, Hermes)}


def given(option, value):
    return [option, value] if value else []


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]
