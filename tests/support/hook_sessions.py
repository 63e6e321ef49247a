"""A harness's session, played by firing the wired commands with the payloads that it sends."""

import json
import subprocess

from agora.harnesses.harness import load
from agora.harnesses.hooks.faults import recent_faults

GEMINI = {
    "UserPromptSubmit": "BeforeAgent",
    "PreToolUse": "BeforeTool",
    "PostToolUse": "AfterTool",
    "Stop": "AfterAgent",
}
NAMES = {"gemini": GEMINI, "cursor": {"UserPromptSubmit": "beforeSubmitPrompt"}}
EDITS = {
    "claude": ("Write", "file_path"),
    "gemini": ("write_file", "file_path"),
    "opencode": ("edit", "filePath"),
    "cursor": ("Write", "file_path"),
    "pi": ("write", "path"),
    "hermes": ("write_file", "path"),
}
VARIABLES = {"claude": "CLAUDE_CODE_SESSION_ID", "gemini": "GEMINI_SESSION_ID"}


class Session:
    def __init__(self, machine, harness="claude", id="one", *, cwd=None, **env):
        self.machine, self.harness, self.id, self.cwd = machine, harness, id, cwd or machine.repo
        self.env = machine.env | env | ({VARIABLES[harness]: id} if harness in VARIABLES else {})
        square = {name: value for name, value in env.items() if name == "AGORA_DIR"}
        self.seat = machine.client(cwd=self.cwd, env={"AGORA_SESSION": id} | square)

    def named(self, handle):
        if remote := self.machine.key_for(handle):
            self.env |= remote
            self.seat = self.machine.client(cwd=self.cwd, env={"AGORA_SESSION": self.id} | remote)
            self.seat.join(handle)
        self.fire("SessionStart", source="startup")
        self.seat.join(handle)
        return self

    def spawn(self, event, *, program="agora", stdout=subprocess.PIPE, **fields):
        event = NAMES.get(self.harness, {}).get(event, event)
        place = {"session_id": self.id, "transcript_path": None, "cwd": str(self.cwd)}
        if self.harness == "cursor":
            place = {"conversation_id": self.id, "workspace_roots": [str(self.cwd)]}
        file = self.machine.root / f"payload-{len(self.machine.processes)}.json"
        file.write_text(json.dumps(place | {"hook_event_name": event} | fields))
        with file.open() as payload:
            process = subprocess.Popen(
                ["sh", "-c", load(self.harness).command_line(event, program)],
                cwd=self.cwd,
                env=self.env,
                stdin=payload,
                stdout=stdout,
                stderr=subprocess.PIPE,
                encoding="utf-8",
            )
        self.machine.processes.append(process)
        return process

    def fire(self, event, **fields):
        """The hook's reply. It must have run without a fault."""
        before = recent_faults(self.env)
        process = self.spawn(event, **fields)
        out, err = process.communicate(timeout=60)
        assert (process.returncode, err, recent_faults(self.env)) == (0, "", before)
        return json.loads(out or "{}")

    def context(self, event="PostToolUse", **fields):
        reply = self.fire(event, **fields)
        specific = reply.get("hookSpecificOutput", {})
        return specific.get("additionalContext") or reply.get("additional_context", "")

    def edit(self, path, **fields):
        """Why the edit is denied, or nothing."""
        if self.harness == "codex":
            patch = f"*** Begin Patch\n*** Add File: n.py\n+y\n*** Update File: {path}\n@@\n-a\n+b"
            return self.denial("apply_patch", command=f"{patch}\n*** End Patch")
        tool, key = EDITS[self.harness]
        return self.denial(tool, **{key: str(path)})

    def denial(self, tool, **arguments):
        reply = self.fire("PreToolUse", tool_name=tool, tool_input=arguments)
        specific = reply.get("hookSpecificOutput", {})
        for where, verdict, reason in (
            (specific, "permissionDecision", "permissionDecisionReason"),
            (reply, "decision", "reason"),
            (reply, "permission", "agent_message"),
        ):
            if where.get(verdict) == "deny":
                return where[reason]
        return ""

    def stop(self, **fields):
        """The re-prompt, or nothing."""
        reply = self.fire("Stop", **fields)
        return (
            reply["reason"] if reply.get("decision") == "block" else reply.get("followup_message")
        )


def presence(client, handle):
    return next(seat for seat in client.who() if seat.handle == handle)
