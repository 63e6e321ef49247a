"""A project: a team, a goal, and the limits within which it works."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from agora.refusal import Refusal, Step, did_you_mean
from agora.square import names
from agora.square.call import Call, for_guests, internal, reads
from agora.square.messaging import messages
from agora.square.messaging.messages import Message
from agora.square.seats.identity import operators
from agora.square.seats.powers import has_power
from agora.square.teams import roles, specs
from agora.text import listed

ACTIVE, COMPLETED, STOPPED = "active", "completed", "stopped"
STOP_CONDITION = "\n\nStop condition: "  # stands between the two in their message


class Project(NamedTuple):
    """A team at work on a goal, with its limits.

    `asked` has the settings that an agent asked for and the person has yet to approve.
    A `speak_timeout` or `chair_timeout` of 0 leaves a motion's turns to `time_limit`.
    """

    name: str
    state: str
    thread: str
    owner: str
    team: str
    leader: str
    workdir: str
    speaker: str
    check: str
    allow_unattended: bool
    heartbeat: float
    parallel: int
    time_limit: float
    max_runs: int | None
    max_tokens: int | None
    asked: dict[str, Any]
    goal: str
    stop_condition: str
    fallback: str = ""
    light: bool = False
    speak_timeout: float = 0.0
    chair_timeout: float = 0.0


class Bookkeeping(NamedTuple):
    """What the supervisor keeps about a project. The schema explains each column."""

    seq: int
    state_seq: int
    heard: int
    woken_at: float
    quiet_wakes: int
    declared: int
    fruitless: int
    stalled: int
    pid: int | None
    pid_started: float | None


_STORED = (*(name for name in Project._fields if name not in ("goal", "stop_condition")), "seq")


@reads
@for_guests
def projects(call: Call) -> list[Project]:
    """Every project, the active ones first."""
    return [shown(project) for project in select(call, "ORDER BY state, name")]


@reads
@internal
@for_guests
def show_project(call: Call, name: str) -> Project:
    """A project's goal, team and limits."""
    return shown(find(call, name))


@reads
@internal
@for_guests
def bookkeeping(call: Call, name: str) -> Bookkeeping:
    sql = f"SELECT {', '.join(Bookkeeping._fields)} FROM projects WHERE name = ?"
    return Bookkeeping(*call.db.rows(sql, name)[0])


def find(call: Call, name: str) -> Project:
    if found := select(call, "WHERE name = ?", name := names.name(name, "project name")):
        return found[0]
    near = did_you_mean(name, call.db.column("SELECT name FROM projects"))
    raise Refusal("no_such_project", f"There is no project {name}.{near}", Step("projects"))


def active(call: Call, name: str) -> Project:
    if (project := find(call, name)).state != ACTIVE:
        raise Refusal(
            "project_ended",
            f"The project {project.name} is {project.state}.",
            f"Go on with it: agora project update {project.name} --reactivate",
        )
    return project


def select(call: Call, rest: str, *values: object) -> list[Project]:
    found = []
    sql = f"SELECT {', '.join(map(_column, _STORED))} FROM projects {rest}"
    for row in call.db.rows(sql, *values):
        fields = dict(zip(_STORED, row, strict=True))
        brief = messages.at(call, fields["thread"], fields.pop("seq"))
        cut = brief.data.get("goal_length", len(brief.body))
        fields |= {
            "allow_unattended": bool(fields["allow_unattended"]),
            "light": bool(fields["light"]),
            "asked": json.loads(fields["asked"]),
            "goal": brief.body[:cut],
            "stop_condition": brief.body[cut:].removeprefix(STOP_CONDITION),
        }
        found.append(Project(**fields))
    return found


def shown(project: Project) -> Project:
    """Give a project as anyone may see it, with a speaker's command by its label alone."""
    labels = {name: specs.label(getattr(project, name)) for name in ("speaker", "fallback")}
    asked = {k: specs.label(v) if k in labels else v for k, v in project.asked.items()}
    return project._replace(speaker=labels["speaker"], fallback=labels["fallback"], asked=asked)


def spoken(fields: Iterable[str]) -> str:
    words = {
        "allow_unattended": "unattended work",
        "check": "the check",
        "speaker": "the speaker",
    }
    return listed([words.get(field, f"--{field.replace('_', '-')}") for field in fields], 10)


def insert(call: Call, **fields: object) -> None:
    call.db.insert("projects", **{_column(field): value for field, value in fields.items()})


def store(call: Call, name: str, **fields: object) -> None:
    assignments = ", ".join(f"{_column(field)} = ?" for field in fields)
    values = (int(value) if isinstance(value, bool) else value for value in fields.values())
    call.db.write(f"UPDATE projects SET {assignments} WHERE name = ?", *values, name)


def _column(field: str) -> str:
    return "check_command" if field == "check" else field  # CHECK is a word of SQL


def members(call: Call, project: Project) -> dict[str, str]:
    """The role of each of its workers, by handle."""
    return team_of(call, project.name)


def turn_limit(project: Project, *, chair: bool) -> float:
    """The seconds that one run in a motion may take, of the chair or of another member."""
    return (project.chair_timeout if chair else project.speak_timeout) or project.time_limit


def longest_turn(project: Project) -> float:
    return max(turn_limit(project, chair=True), turn_limit(project, chair=False))


def own_seat(name: str) -> str:
    """The handle under which a project's supervisor and jobs call the square."""
    return f"{name}.supervisor"


def branch(name: str) -> str:
    """The branch on which a project's work is merged."""
    return f"agora/{name}"


def tell(
    call: Call, project: Project, event: str, body: str, *, person: bool = False, **facts: object
) -> Message:
    """Note something in the team's thread, and with `person` in the inbox of those in charge."""
    to = in_charge(call, project) if person else []
    data = {"event": event, **facts}
    return messages.append(call, project.thread, "system", body, to=to, data=data)


def in_charge(call: Call, project: Project) -> list[str]:
    """The project's owner and the operators, other than the caller."""
    return [seat for seat in dict.fromkeys([project.owner, *operators(call)]) if seat != call.seat]


def team_of(call: Call, project: str) -> dict[str, str]:
    """The role of each worker of the project."""
    sql = (
        "SELECT handle, role FROM projects JOIN team_members USING (team)"
        " JOIN workers ON handle = worker WHERE name = ? ORDER BY handle"
    )
    return dict(call.db.rows(sql, project))


def known_project(call: Call, typed: str) -> str:
    known = call.db.column("SELECT name FROM projects")
    if (name := names.name(typed, "project name")) not in known:
        fact = f"No project is called {name}.{did_you_mean(name, known)}"
        raise Refusal("no_such_project", fact, "Leave the project out, or start it first.")
    return name


def require_say(call: Call, project: Project, deed: str) -> None:
    """Refuse a caller who may not steer the project.

    On its own machine, anyone but a worker may: the person can act through any of their agents.
    """
    roles.refuse_workers(call, f"{deed} a project")
    if call.caller.key and call.seat != project.owner and not has_power(call, "operational"):
        raise Refusal(
            "not_owner",
            f"From another machine, only {project.owner}, a delegate with operational or an"
            f" operator can {deed} {project.name}.",
            Step("dm", handle=project.owner, body="..."),
        )
