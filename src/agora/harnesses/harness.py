"""The base class of the harnesses, and the way to load one by its name.

A hook loads this module and that of its own harness. So both import at the top only what is quick
to load, and the rest where it is used.
"""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from agora.client.base import Client
from agora.harnesses.headless import Access, Account, Output, Result, Start, option
from agora.harnesses.wiring import Entry, Extra, File, Own, data, item
from agora.known_harnesses import HARNESSES
from agora.workspace.sessions import LINKS

Json = dict[str, Any]

IDLE = 86400  # seconds for which an idle session can be woken
FAILURE = {"PostToolUseFailure": "after_tool"}  # Claude fires no PostToolUse if a command fails
_TIMEOUTS = {"stop": 30, "end": 3, "idle": IDLE + 60}  # Codex allows a session's end no more
_LINKS = f"${{AGORA_HOME:-$HOME/.agora}}/{LINKS}"


class Event(NamedTuple):
    """A hook to wire: `name` goes to `command_line`, and `on` is the harness's event that runs it.

    They differ only for `Idle`. An empty `matcher` stands for every tool. `timeout` is in seconds.
    """

    name: str
    matcher: str
    timeout: int
    on: str

    @property
    def matching(self) -> Json:
        return {"matcher": self.matcher} if self.matcher else {}


class Opening:
    """What an interactive run begins with. All but the prompt may be empty.

    `conversation` is a session to go on with. `trusted` says that the person trusts the main
    checkout in this harness. `extra` are the person's own arguments.
    """

    def __init__(
        self, prompt: str, conversation: str, model: str, trusted: bool, extra: list[str]
    ) -> None:
        self.prompt = prompt
        self.conversation = conversation
        self.model = model
        self.trusted = trusted
        self.extra = extra


class Harness:
    """The setup, the hooks, and the interactive and headless runs of one coding agent's program.

    The hooks' defaults are those of Claude Code, which most harnesses and Agora's plugins follow.
    """

    name: str  # that of its module, and of its entry in `known_harnesses.py`
    programs: tuple[str, ...]  # any of them on PATH shows that it is installed; the first is run
    mcp_client = ""  # the name with which it introduces itself to an MCP server

    # Setup

    works: str  # what `doctor` says that it can do
    limits: tuple[str, ...] = ()  # what it cannot do
    extra: Extra | None = None

    def files(self) -> list[File]:
        """List the files that setup writes in the repository."""
        return []

    # Hooks

    events: Mapping[str, str] = {  # each event's job
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_tool",
        "PostToolUse": "after_tool",
        "Stop": "stop",
        "SessionEnd": "end",
        "PermissionRequest": "permission",
    }
    idles_on: tuple[str, ...] = ()  # the events at which the hook `Idle` starts to wait
    edit_tools: tuple[str, ...] = ("Edit", "Write", "MultiEdit", "NotebookEdit")
    mcp_prefixes: tuple[str, ...] = ("mcp__agora__",)  # how the names of Agora's own tools begin
    notices = ""  # the kinds of its notifications which mean that it waits for the person
    shell_tool = ""  # its shell tool, if that has no session id of its own
    session_variable = ""  # holds the session's id in a hook's environment
    process_variable = ""  # holds the id of the harness's process there
    sets_process_variable = True  # if not, the hook's command line does
    project_variable = "CLAUDE_PROJECT_DIR"  # holds the folder in which the session began
    any_shell = False  # whether hooks run in the user's shell, which may be fish
    timeout_units = 1  # in a second
    prompt_takes_context = True
    before_tool_takes_context = True
    clear_takes_context = True  # whether the start that follows /clear does

    def session_id(self, payload: Json) -> object:
        return payload.get("session_id")

    def folders(self, payload: Json) -> list[Any]:
        """List where the session may stand, the likeliest first."""
        return [cwd] if isinstance(cwd := payload.get("cwd"), str) else []

    def ignores(self, job: str, payload: Json, env: Mapping[str, str]) -> bool:
        """Return whether this call of a hook should do nothing."""
        return False

    def process_id(self, payload: Json, env: Mapping[str, str], worktree: str) -> int:
        """Return the id of the process that ends when the session does, or 0 if none is known."""
        pid = str(payload.get("agora_pid") or env.get(self.process_variable, ""))
        return int(pid) if pid.isascii() and pid.isdigit() and len(pid) < 10 else 0

    def last_words(self, payload: Json) -> object:
        """Return the text with which the agent ended its turn."""
        return payload.get("last_assistant_message")

    def unguarded_folder(self, arguments: Json) -> str:
        """Return the folder that a shell call runs in if it turns git's hooks off, else ""."""
        return ""

    def recap(self, text: str, session: str) -> str:
        """Add to a session's recap what only this harness's agent has to be told."""
        return text

    def after_stop(self, client: Client, id: str) -> None:
        """Act when the agent has stopped and is not re-prompted."""

    def listen(self, client: Client, id: str) -> bool:
        """Wait for a reason to wake the session, and wake it in this harness's own way.

        Return False if it has none: the hook `Idle` then wakes it by exiting with 2.
        """
        return False

    def context(self, event: str, text: str) -> Json:
        """Build the reply that shows the agent a text."""
        return specific(event, additionalContext=text)

    def deny(self, event: str, reason: str) -> Json:
        """Build the reply that stops a tool."""
        return specific(event, permissionDecision="deny", permissionDecisionReason=reason)

    def rewrite(self, event: str, arguments: Json) -> Json:
        """Build the reply that replaces a tool's arguments."""
        return specific(event, updatedInput=arguments)

    def reprompt(self, reason: str) -> Json:
        """Build the reply that re-prompts an agent that wants to stop."""
        return {"decision": "block", "reason": reason}

    # The interactive run of `agora start`

    busy = "esc to interrupt"  # on its screen while it works, and not while it asks permission
    logs_failures = False  # whether `failure_in` is needed

    def interactive(self, opening: Opening) -> Start:
        """Build the arguments that open it in a terminal, with a first prompt."""
        arguments = [*option("--resume", opening.conversation), *option("--model", opening.model)]
        return Start([*arguments, *opening.extra, "--", opening.prompt], "")

    def failure_in(self, transcript: str) -> tuple[str, str] | None:
        """Read from its log the stall and the words of a turn that failed and ran no hook."""
        return None

    # The headless run, for a harness whose entry in the list has a `speaker`

    api_key = ""  # the variable whose key it would bill even though it has a login

    def account(self, env: Mapping[str, str]) -> Account:
        """Tell from its variables and files who pays for its runs."""
        return Account("the account in its own settings")

    def launch(self, prompt: str, session: str, model: str, access: Access) -> Start:
        """Build the command line of one headless run, with no more than `access`.

        The session and the model may be empty.
        """
        raise NotImplementedError

    def parse(self, output: Output, session: str) -> Result:
        """Parse a run's output. It may raise a ValueError or a LookupError if it cannot."""
        raise NotImplementedError

    def leading_arguments(self, run: Callable[[list[str]], Output]) -> list[str]:
        """Give arguments that depend on the user's settings. `run` runs the program, to ask it."""
        return []

    # What follows from the above, and is the same for every harness

    def result(self, output: Output, session: str) -> Result:
        """Parse a run's output, and report one that cannot be parsed as an error."""
        try:
            found = self.parse(output, session)
            if found.error or not output.code:
                return found
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        said = output.stderr.strip() or output.stdout.strip()
        return Result(error=f"It exited with {output.code} and no result. {said}")

    def event_named(self, typed: str) -> str:
        """Find the harness's own name for an event that was typed in any case, or with dashes."""
        plain = typed.replace("-", "").replace("_", "").lower()
        for name in (*self.events, *FAILURE, "Idle"):
            if name.lower() == plain:
                return name
        raise ValueError(f"there is no event {typed!r}")

    def job_of(self, event: str) -> str:
        return {**self.events, **FAILURE, "Idle": "idle"}[self.event_named(event)]

    def wired_events(self) -> list[Event]:
        ours = [f"{prefix}.*" for prefix in self.mcp_prefixes]
        tools = "|".join(filter(None, [*self.edit_tools, self.shell_tool, *ours]))
        matchers = {"before_tool": tools, "notice": self.notices}
        found = [
            Event(name, matchers.get(job, ""), _TIMEOUTS.get(job, 20), name)
            for name, job in self.events.items()
        ]
        return [*found, *(Event("Idle", "", _TIMEOUTS["idle"], on) for on in self.idles_on)]

    def command_line(self, event: str, program: str = "agora") -> str:
        """Build a hook's shell command. Where the program is missing, it quietly does nothing."""
        from shlex import quote

        job = self.job_of(event)
        hook, found = f"{quote(program)} hook {self.name} {event}", f"command -v {quote(program)}"
        if job == "idle":
            return f"{found} >/dev/null || exit 0; exec {hook}"
        if not self.sets_process_variable:
            hook = f"{self.process_variable}=$PPID {hook}"
        test = ""
        if job == "after_tool" and self.session_variable:
            # The payload is drained, or the harness would write a long one into a closed pipe.
            test = f'[ -f "{_LINKS}/${self.session_variable}" ] && exec cat >/dev/null; '
        elif job == "after_tool":
            # The id is the payload's first value. If it is not, no flag is found, and Python runs.
            test = f'p=$(cat); IFS=\\"; set -f; set -- $p; [ -f "{_LINKS}/$4" ] && exit; '
            hook = f'printf %s "$p" | {hook}'
        # The last exit keeps another program of the same name from blocking the harness with a 2.
        line = f"{test}{found} >/dev/null && {hook}; exit 0"
        return f"sh -c {quote(line)}" if self.any_shell else line

    def handler(self, event: Event, program: str) -> Json:
        """Build the settings of one hook."""
        command = self.command_line(event.name, program)
        timeout = event.timeout * self.timeout_units
        waits = {"asyncRewake": True} if event.name == "Idle" else {}
        return {"type": "command", "command": command, "timeout": timeout, **waits}

    def hook_entries(self, program: str) -> list[Entry]:
        """Build the settings of all the hooks, in the shape of Claude Code's.

        The rules arrive at each start, so that no AGENTS.md or CLAUDE.md has to be edited.
        """
        from shlex import quote

        reply = json.dumps(specific("SessionStart", additionalContext=data("rules.md")))
        command, timeout = f"printf %s {quote(reply)}", 10 * self.timeout_units
        rules = {"type": "command", "command": command, "timeout": timeout}
        entries = [item("hooks", "SessionStart", value={"hooks": [rules]})]
        for event in self.wired_events():
            group = {"hooks": [self.handler(event, program)]}
            entries.append(item("hooks", event.on, value=event.matching | group))
        return entries

    def plugin(self, path: str, *parts: str) -> Own:
        """Join files of `data/` into a plugin. Each "@NAME@" in them becomes its value, as JSON."""

        def text(program: str) -> str:
            commands = {
                event.name: {
                    "command": self.command_line(event.name, program),
                    "matcher": event.matcher,
                    "seconds": event.timeout,
                }
                for event in self.wired_events()
            }
            values = {"PROGRAM": program, "HOOKS": commands, "RULES": data("rules.md")}
            source = "\n".join(map(data, parts))
            return re.sub(r'"@(\w+)@"', lambda name: json.dumps(values[name[1]], indent=2), source)

        return Own(path, text)


def specific(event: str, **reply: object) -> Json:
    """Wrap a reply as Claude Code wants those that belong to one event."""
    return {"hookSpecificOutput": {"hookEventName": event, **reply}}


def load(name: str) -> Harness:
    """Import the module of one harness of the list, and no other."""
    harness: Harness = __import__(f"{__package__}.{name}", fromlist=["HARNESS"]).HARNESS
    return harness


def load_all() -> list[Harness]:
    return [load(name) for name in HARNESSES]
