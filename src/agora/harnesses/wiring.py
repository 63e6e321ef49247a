"""The words in which each harness's file declares what it needs."""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, NamedTuple

from agora.harnesses.hooks import EVENTS, Event, command_line

PROGRAM = "agora"
TEAM_SKILLS = {"agora-team": "team_skill.md", "agora-deliberate": "deliberate_skill.md"}
SKILLS = {"agora": "SKILL.md", **TEAM_SKILLS}  # the data file of each


class Settings(NamedTuple):
    """A file that is shared with its owner. `entries` is given the name to call Agora by.

    `link` says whether another worktree needs a link to it.
    """

    path: str | Path
    entries: Callable[[str], list[Entry]]
    link: bool = True
    comments: bool = False

    @property
    def format(self) -> str:
        return "jsonc" if self.comments else Path(self.path).suffix[1:] or "lines"


class Own(NamedTuple):
    """A file that is Agora's alone. With `folder`, other worktrees link to its folder."""

    path: str | Path
    text: Callable[[str], str]
    link: bool = True
    folder: bool = False


File = Settings | Own


class Site(NamedTuple):
    """What user-level files depend on.

    `planned` gives a project file's data as it will be, and Agora's entries in it.
    """

    main: Path
    worktrees: list[Path]
    env: Mapping[str, str]
    planned: Callable[[str], tuple[Any, list[Entry]]]

    def home(self, variable: str, folder: str = "") -> Path:
        """The harness's own folder: where the variable says, or else under HOME."""
        return Path(self.env.get(variable) or Path(self.env.get("HOME") or Path.home(), folder))


class Extra(NamedTuple):
    """Files outside the repository, written only with `flag`, and the step to take without it."""

    flag: str
    files: Callable[[Site], list[File]]
    step: str
    vital: bool = False  # without it the harness skips Agora and says nothing


class Harness(NamedTuple):
    """`programs` on PATH show that it is installed. `limits` are what it cannot do."""

    name: str
    programs: tuple[str, ...]
    files: list[File]
    works: str
    limits: tuple[str, ...] = ()
    extra: Extra | None = None


def data(name: str) -> str:
    return (files("agora.harnesses") / "data" / name).read_text(encoding="utf-8")


def skills(path: str | Path = ".agents/skills", *, link: bool = True) -> list[File]:
    def skill(name: str) -> Own:
        return Own(Path(path, name, "SKILL.md"), lambda _: data(SKILLS[name]), link, folder=True)

    return [skill(name) for name in SKILLS]


def plugin(harness: str, path: str | Path, *parts: str) -> Own:
    """Source files joined into one. Each "@NAME@" in them becomes that value, as JSON."""

    def text(program: str) -> str:
        commands = {
            event.name: {
                "command": command_line(harness, event.name, program),
                "matcher": event.matcher,
                "seconds": event.timeout,
            }
            for event in EVENTS[harness]
        }
        values = {"PROGRAM": program, "HOOKS": commands, "RULES": data("rules.md")}
        source = "\n".join(map(data, parts))
        return re.sub(r'"@(\w+)@"', lambda found: json.dumps(values[found[1]], indent=2), source)

    return Own(path, text)


def server(program: str, **more: object) -> dict[str, object]:
    return {"command": program, "args": ["mcp"], **more}


def handler(harness: str, event: Event, program: str, *, per_second: int = 1) -> dict[str, Any]:
    command = command_line(harness, event.name, program)
    waits = {"asyncRewake": True} if event.name == "Idle" else {}
    return {"type": "command", "command": command, "timeout": event.timeout * per_second, **waits}


def hooks(harness: str, program: str, *, per_second: int = 1) -> list[Entry]:
    """The hooks of Claude Code, Codex and Gemini CLI, which share one shape."""
    entries = [rules_hook(10 * per_second)]
    for event in EVENTS[harness]:
        group = {"hooks": [handler(harness, event, program, per_second=per_second)]}
        entries.append(item("hooks", event.on, value=matching(event) | group))
    return entries


def matching(event: Event) -> dict[str, Any]:
    return {"matcher": event.matcher} if event.matcher else {}


def rules_hook(timeout: int) -> Entry:
    """The rules arrive at each start, so that no AGENTS.md or CLAUDE.md has to be edited."""
    context = {"hookEventName": "SessionStart", "additionalContext": data("rules.md")}
    command = f"printf %s {shlex.quote(json.dumps({'hookSpecificOutput': context}))}"
    handler = {"type": "command", "command": command, "timeout": timeout}
    return item("hooks", "SessionStart", value={"hooks": [handler]})


class Entry(NamedTuple):
    """A `default` yields to a value that is there, `set` replaces it, an `item` joins a list."""

    keys: list[str]
    how: Literal["default", "set", "item"]
    value: Any


def default(*keys: str, value: object) -> Entry:
    return Entry(list(keys), "default", value)


def setting(*keys: str, value: object) -> Entry:
    return Entry(list(keys), "set", value)


def item(*keys: str, value: object) -> Entry:
    return Entry(list(keys), "item", value)
