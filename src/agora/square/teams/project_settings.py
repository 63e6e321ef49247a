"""A project's settings, and which of them the admin of this machine has to approve.

The flags of `agora project`, the arguments of the tools and the page's fields come from `Settings`.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

from agora import durations
from agora.refusal import Refusal
from agora.square import limits
from agora.square.call import Call
from agora.square.messaging import messages
from agora.square.seats.identity import operators
from agora.square.teams import backoff, projects, specs, workers
from agora.square.teams.projects import Project

LONGEST_COMMAND = 4000


class Setting(NamedTuple):
    """How one setting is checked and shown. `default` holds until somebody sets it.

    A duration whose default is 0 is optional, and 0 takes it back.
    """

    kind: Literal["speaker", "command", "permission", "switch", "duration", "count", "budget"]
    label: str
    help: str
    default: Any = None
    most: int = 0  # of a count or a budget


class Settings(TypedDict, total=False):
    """What can be set on a project. One that is left out, or None, stays as it is."""

    speaker: Annotated[
        str | None,
        Setting(
            "speaker",
            "Harness and model",
            "HARNESS[:MODEL], acp:COMMAND or cmd:COMMAND, for workers with none",
            default="",
        ),
    ]
    fallback: Annotated[
        str | None,
        Setting("speaker", "Fallback", "runs a worker whose speaker has met a limit", default=""),
    ]
    check: Annotated[
        str | None,
        Setting(
            "command",
            "Check command",
            "must pass on each merge and at the end; by default .agora.toml's",
            default="",
        ),
    ]
    heartbeat: Annotated[
        float | None,
        Setting(
            "duration",
            "Heartbeat",
            "how often the leader looks, if anything has changed",
            default=900,
        ),
    ]
    parallel: Annotated[
        int | None, Setting("count", "Tasks at a time", "tasks at a time", default=2, most=64)
    ]
    time_limit: Annotated[
        float | None, Setting("duration", "Time for a run", "for one run of a worker", default=3600)
    ]
    speak_timeout: Annotated[
        float | None,
        Setting(
            "duration",
            "Time for a speaker",
            "for a member's turn in a motion; by default, or with 0, the time for a run",
            default=0,
        ),
    ]
    chair_timeout: Annotated[
        float | None,
        Setting(
            "duration",
            "Time for the chair",
            "for the chair's turn in a motion; by default, or with 0, the time for a run",
            default=0,
        ),
    ]
    max_runs: Annotated[
        int | None,
        Setting(
            "budget",
            "Most runs (0 for any)",
            "stop after so many worker runs; 0 for no limit",
            most=10**6,
        ),
    ]
    max_tokens: Annotated[
        int | None,
        Setting(
            "budget",
            "Most tokens (0 for any)",
            "stop at so many tokens; 0 for no limit",
            most=2 * 10**9,
        ),
    ]
    light: Annotated[
        bool | None,
        Setting(
            "switch",
            "Light team",
            "build, review and check the goal as one task, with no leader's wakes and no vote",
            default=0,
        ),
    ]
    allow_unattended: Annotated[
        bool | None,
        Setting(
            "permission",
            "Work unattended",
            "let workers write files and run commands without asking",
            default=0,
        ),
    ]


SETTINGS: dict[str, Setting] = {
    name: hint.__metadata__[0] for name, hint in Settings.__annotations__.items()
}
DEFAULTS = {name: setting.default for name, setting in SETTINGS.items()}
BUDGETS = [name for name, setting in SETTINGS.items() if setting.kind == "budget"]


def option(name: str) -> str:
    """A setting's flag on the command line, by which messages name it."""
    return f"--{name.replace('_', '-')}"


def described(project: Project, fields: Iterable[str]) -> str:
    """Say what these settings are now. No command is quoted, since one may hold a key."""
    unattended = "work unattended" if project.allow_unattended else "only read and plan"
    runs, tokens = (
        f"{most:,}" if most else "any number of" for most in (project.max_runs, project.max_tokens)
    )
    speak, chair = (durations.spoken(projects.turn_limit(project, chair=c)) for c in (False, True))
    words = {
        "speaker": "the speaker is set" if project.speaker else "there is no speaker",
        "check": "the check is set" if project.check else "there is no check",
        "heartbeat": f"the heartbeat is {durations.spoken(project.heartbeat)}",
        "parallel": f"tasks run {project.parallel} at a time",
        "time_limit": f"a run may take {durations.spoken(project.time_limit)}",
        "speak_timeout": f"a speaker's turn may take {speak}",
        "chair_timeout": f"the chair's turn may take {chair}",
        "max_runs": f"the budget is {runs} runs",
        "max_tokens": f"the budget is {tokens} tokens",
        "allow_unattended": f"workers {unattended}",
    }
    return ", ".join(words.get(f) or f"{option(f)} is {getattr(project, f)}" for f in fields)


def drop_requests(call: Call, project: Project, fields: Iterable[str]) -> None:
    """End the requests for these settings without granting them."""
    if dropped := [field for field in fields if field in project.asked]:
        left = {field: value for field, value in project.asked.items() if field not in dropped}
        projects.store(call, project.name, asked=json.dumps(left))
        said = f"{call.seat} dropped the request for {projects.spoken(dropped)}."
        projects.tell(call, project, "request_dropped", said, fields=dropped)


def change(call: Call, project: Project, given: Mapping[str, object]) -> None:
    """Store what the caller may set, and put the rest to the person.

    To give a setting the value that it has drops a request for another.
    """
    asked, changed = dict(project.asked), {}
    for field, typed in given.items():
        if typed is None:
            continue
        value = _checked(field, typed)
        asked.pop(field, None)
        if (value or None) == (getattr(project, field) or None):
            continue
        if _widens(project, field, value) and not workers.is_machines_admin(call):
            asked[field] = value
        else:
            changed[field] = (value or None) if field in BUDGETS else value
    drop_requests(call, project, [f for f in project.asked if f not in asked and f not in changed])
    projects.store(call, project.name, asked=json.dumps(asked), **changed)
    if changed:
        now = described(projects.find(call, project.name), changed)
        said = f"{call.seat} changed {project.name}: {now}."
        projects.tell(call, project, "project_updated", said, fields=list(changed))
        backoff.clear_all(call, project.name)
    if new := {field: value for field, value in asked.items() if project.asked.get(field) != value}:
        step = f"agora project approve {project.name}"
        said = f"{call.seat} asks for {projects.spoken(new)}. That waits for the person: {step}"
        to = [seat for seat in operators(call) if seat != call.seat]
        messages.event(call, project.thread, "approval_asked", said, to=to, fields=list(new))
        call.warn(f"The person has to approve {projects.spoken(new)}: {step}")


def _widens(project: Project, field: str, value: Any) -> bool:
    """Whether the new value lets the team do more than it may now."""
    if field in BUDGETS:
        return (now := getattr(project, field)) is not None and not 0 < value <= now
    kind = SETTINGS[field].kind
    if kind == "speaker":  # another harness may have no sandbox
        return specs.is_command(value) or project.allow_unattended
    return kind == "command" or (kind == "permission" and bool(value))


def _checked(field: str, value: Any) -> Any:
    limits.check_text(value)
    setting = SETTINGS[field]
    if setting.kind == "speaker":
        return specs.checked(value)
    if setting.kind == "command":
        limits.at_most(LONGEST_COMMAND, len(value), "characters a command", "Put it in a script.")
        return value.strip()
    if setting.kind in ("permission", "switch"):
        return bool(value)
    if setting.kind == "duration":
        if (value := durations.seconds(value)) < 1 and (value or setting.default):
            raise Refusal(
                "bad_duration", f"{option(field)} is at least a second.", "Give more, like 15m."
            )
    elif not (least := int(field not in BUDGETS)) <= value <= setting.most:
        said = f"{option(field)} is from {least} to {setting.most:,}."
        raise Refusal("bad_limit", said, "Give another number.")
    return value
