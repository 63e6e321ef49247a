"""A project's settings, and which of them need the word of this machine's admin."""

import json
from typing import Any

from agora import durations
from agora.refusal import Refusal
from agora.square import limits
from agora.square.call import Call
from agora.square.messaging import messages
from agora.square.seats.powers import operators
from agora.square.teams import backoff, projects, specs, workers
from agora.square.teams.projects import Project

LONGEST_COMMAND = 4000
MOST = {"parallel": 64, "max_runs": 10**6, "max_tokens": 2 * 10**9}
BUDGETS = ("max_runs", "max_tokens")


def change(call: Call, project: Project, given: dict[str, Any]) -> None:
    """Store what the caller may set, and put the rest to the person."""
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
    projects.store(call, project.name, asked=json.dumps(asked), **changed)
    if changed:  # without the values: a command line may hold a key, and the thread is public
        said = f"{call.seat} set {projects.spoken(changed)}."
        projects.tell(call, project, "project_updated", said, fields=list(changed))
        backoff.clear_all(call, project.name)
    if new := {field: value for field, value in asked.items() if project.asked.get(field) != value}:
        step = f"agora project approve {project.name}"
        said = f"{call.seat} asks for {projects.spoken(new)}. That waits for the person: {step}"
        to = [seat for seat in operators(call) if seat != call.seat]
        messages.event(call, project.thread, "approval_asked", said, to=to, fields=list(new))
        call.warn(f"The person has to approve {projects.spoken(new)}: {step}")


def _widens(project: Project, field: str, value: Any) -> bool:
    if field in BUDGETS:
        return (now := getattr(project, field)) is not None and not 0 < value <= now
    if field == "speaker":  # another harness may have no sandbox
        return specs.is_command(value) or project.allow_unattended
    return field == "check" or (field == "allow_unattended" and bool(value))


def _checked(field: str, value: Any) -> Any:
    limits.check_text(value)
    if field == "speaker":
        return specs.checked(value)
    if field == "check":
        limits.at_most(LONGEST_COMMAND, len(value), "characters a command", "Put it in a script.")
        return value.strip()
    if field == "allow_unattended":
        return bool(value)
    option = f"--{field.replace('_', '-')}"
    if field in ("heartbeat", "time_limit"):
        if (value := durations.seconds(value)) < 1:
            raise Refusal("bad_duration", f"{option} is at least a second.", "Give more, like 15m.")
    elif not (least := int(field not in BUDGETS)) <= value <= MOST[field]:
        said = f"{option} is from {least} to {MOST[field]:,}."
        raise Refusal("bad_limit", said, "Give another number.")
    return value
