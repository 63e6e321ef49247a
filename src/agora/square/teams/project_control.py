"""Starting a project and changing it, and who may."""

import re
from typing import Any, NamedTuple, Unpack

from agora.record.chain import sha256
from agora.refusal import Refusal, Step
from agora.square import limits, names
from agora.square.call import Call, for_admin, for_guests, internal, reads, writes
from agora.square.messaging import messages, threads
from agora.square.teams import (
    backoff,
    blocked_workers,
    default_team,
    jobs,
    motions,
    project_settings,
    projects,
    roles,
    staffing,
    teams,
    worker_runs,
    workers,
)
from agora.square.teams.project_settings import Settings
from agora.square.teams.projects import ACTIVE, STOP_CONDITION, Project, require_say
from agora.text import listed, quoted

LONGEST_NAME = 40
AGENTS_RUNS = 100  # the budget of a project that an agent starts
DRY_RUN_PASSED = "rehearsed"
_RESET = {"state": ACTIVE} | dict.fromkeys(
    ("woken_at", "quiet_wakes", "declared", "fruitless", "stalled"), 0
)


class Requests(NamedTuple):
    """The project as it is, and what waits for approval: `settings`, and `commands` by worker."""

    project: str
    workdir: str
    goal: str
    stop_condition: str
    speaker: str
    max_runs: int | None
    max_tokens: int | None
    settings: dict[str, Any]
    commands: dict[str, str]

    @property
    def fingerprint(self) -> str:
        """A hash of all this, by which an approval names exactly what the person saw."""
        return sha256(ascii(self).encode()).hexdigest()[:20]


@writes
@internal
def start_project(
    call: Call,
    name: str,
    goal: str,
    stop_condition: str,
    workdir: str,
    team: str,
    *,
    leader: str = "",
    settings: Settings | None = None,
    trusted_check: str = "",
    dry_run: bool = False,
) -> Project:
    """Begin a project, or begin an ended one anew.

    `trusted_check` is one that the admin has approved before. A `dry_run` ends in a refusal in
    any case, and so changes nothing.
    """
    roles.refuse_workers(call, "start a project")
    name = project_name(name)
    team, leader = _team(call, name, team, leader)
    thread = threads.for_writing(call, _thread(call, name))
    columns = {
        **project_settings.DEFAULTS,
        **_RESET,
        "asked": "{}",
        "check": trusted_check,
        "thread": thread,
        "seq": (seq := _post_goal(call, thread, goal, stop_condition)),
        "state_seq": seq,
        "heard": messages.position(call, messages.at(call, thread, seq)) - 1,
        "owner": call.seat,
        "team": team,
        "leader": leader,
        "workdir": workdir,
        "first_job": jobs.next_number(call),
    }
    if not (earlier := projects.select(call, "WHERE name = ?", name)):
        projects.insert(call, name=name, **columns)
        _create_seat(call, name, thread)
    elif earlier[0].state == ACTIVE:
        said = f"The project {name} is active."
        raise Refusal("already_running", said, Step("project_status", name=name))
    else:
        motions.close_all(call, name, "The project was started anew.")
        if not workers.is_machines_admin(call):  # starting anew is no way to a larger budget
            for column in ("first_job", *project_settings.BUDGETS):
                del columns[column]
        projects.store(call, name, **columns)
    backoff.clear_all(call, name)
    _bound(call, name)
    project = projects.find(call, name)
    for seat in (call.seat, *projects.members(call, project)):
        threads.add_member(call, thread, seat)
    workers.ask_again(call, teams.members(call, team))
    project_settings.change(call, project, settings or {})
    if dry_run:
        raise Refusal(DRY_RUN_PASSED, "It could start.", "Start it.")
    return projects.find(call, name)


@writes
def update_project(
    call: Call,
    name: str,
    *,
    goal: str | None = None,
    stop_condition: str | None = None,
    **settings: Unpack[Settings],
) -> Project:
    """Change a project. A budget of 0 is none.

    A command, unattended work and a larger budget wait for the person's approval.
    """
    require_say(call, project := projects.find(call, name), "change")
    given = any(value is not None for value in (goal, stop_condition, *settings.values()))
    goal = project.goal if goal is None else goal
    stop_condition = project.stop_condition if stop_condition is None else stop_condition
    if (goal, stop_condition) != (project.goal, project.stop_condition):
        seq = _post_goal(call, project.thread, goal, stop_condition)
        projects.store(call, project.name, seq=seq, declared=0)
    project_settings.change(call, project, settings)
    if (now := projects.find(call, name)) == project and given:
        call.warn(f"That changes nothing in {project.name}.")
    return projects.shown(now)


@writes
@internal
def reactivate_project(call: Call, name: str) -> Project:
    """Go on with an ended project, on a clean board and with a fresh budget."""
    require_say(call, project := projects.find(call, name), "reactivate")
    if project.state == ACTIVE:
        return project
    _team(call, project.name, project.team, project.leader)
    default_team.require_unchanged(call, project)
    told = projects.tell(call, project, "project_reactivated", f"{call.seat} reactivated it.")
    heard, first_job = messages.position(call, told) - 1, jobs.next_number(call)
    projects.store(call, project.name, **_RESET, state_seq=told.seq, heard=heard)
    _bound(call, project.name)
    backoff.clear_all(call, project.name)
    if workers.is_machines_admin(call):
        projects.store(call, project.name, first_job=first_job)
    elif project.allow_unattended:  # the person allowed that for the work that has ended
        projects.store(call, project.name, allow_unattended=0)
        project_settings.change(call, projects.find(call, name), {"allow_unattended": True})
    return projects.find(call, name)


@writes
def trigger_project(call: Call, name: str) -> Project:
    """Wake a project's leader now, and try again the workers and jobs that have failed."""
    require_say(call, project := projects.active(call, name), "trigger")
    backoff.clear_all(call, project.name)
    projects.tell(call, project, "project_triggered", f"{call.seat} called the leader.")
    if why := _keeps_leader_asleep(call, project):
        call.warn(cannot_wake(project, why))
    return projects.shown(project)


@reads
@internal
@for_admin
@for_guests
def requests_of_project(call: Call, name: str) -> Requests:
    """What waits for approval. Each command is whole, since the person must see what it runs."""
    project = projects.find(call, name)
    members = teams.members(call, project.team)
    commands = {worker.handle: worker.asked_speaker for worker in members if worker.asked_speaker}
    return Requests(
        project.name,
        project.workdir,
        project.goal,
        project.stop_condition,
        project.speaker,
        project.max_runs,
        project.max_tokens,
        project.asked,
        commands,
    )


@writes
@internal
@for_admin
def approve_project(call: Call, name: str, fingerprint: str) -> Requests:
    """Grant what was asked for, provided that it is still what the person was shown."""
    shown = _as_shown(call, name, fingerprint, "approved")
    for worker in shown.commands:
        workers.approve(call, worker)
    project_settings.change(call, projects.find(call, shown.project), shown.settings)
    return shown


@writes
@internal
@for_admin
def refuse_requests(call: Call, name: str, fingerprint: str) -> None:
    """Drop what was asked for, provided that it is still what the person was shown."""
    shown = _as_shown(call, name, fingerprint, "refused")
    for worker in shown.commands:
        workers.drop_request(call, worker)
        said = f"{call.seat} dropped the request for a command for {worker}."
        workers.log(call, "request_dropped", said, workers.find(call, worker))
    project_settings.drop_requests(call, projects.find(call, shown.project), shown.settings)


def cannot_wake(project: Project, why: str) -> str:
    return f"{project.leader} cannot wake yet: {why}."


def project_name(typed: str) -> str:
    """Check and normalize a project's name. It names branches too, so git's rules apply."""
    name = names.name(typed, "project name")
    limits.at_most(LONGEST_NAME, len(name), "characters a project name", "Choose a shorter one.")
    if re.search(r"\.\.|\.$|\.lock$|-task-\d+$", name):
        said = f"{quoted(name)} cannot name a project, because agora/{name} cannot be its branch."
        raise Refusal("bad_name", said, "Choose another.")
    return name


def _as_shown(call: Call, name: str, fingerprint: str, deed: str) -> Requests:
    roles.refuse_workers(call, "approve anything")
    if (shown := requests_of_project(call, name)).fingerprint != fingerprint:
        said = f"What is asked for has changed since it was shown, so nothing was {deed}."
        raise Refusal("changed", said, Step("approve", name=shown.project))
    return shown


def _keeps_leader_asleep(call: Call, project: Project) -> str:
    if call.paused:
        return "the square is paused"
    if how := blocked_workers.blocked(call, project).get(project.leader):
        return f"it {how}"
    if project.leader in staffing.unapproved(call, project):
        return "its command waits for the person's approval"
    return "the budget is spent" if worker_runs.over_budget(call, project.name) else ""


def _bound(call: Call, name: str) -> None:
    """Give a project a budget if it has none, unless the person on this machine starts it."""
    project = projects.find(call, name)
    if not (project.max_runs or project.max_tokens or workers.is_machines_admin(call)):
        projects.store(call, name, max_runs=worker_runs.total(call, name).runs + AGENTS_RUNS)


def _thread(call: Call, name: str) -> str:
    if known := call.db.value("SELECT thread FROM projects WHERE name = ?", name):
        return str(known)
    thread = f"project-{name}"
    if threads.kind(call, thread) is None:
        threads.start(call, thread, "public")
    elif threads.kind(call, thread) != "public":
        raise Refusal("name_taken", f"The name {thread} is not open to a team.", "Choose another.")
    return thread


def _create_seat(call: Call, name: str, thread: str) -> None:
    """Make the project's own seat. Like a run's seats, it is outside the roster."""
    if call.db.row("SELECT 1 FROM seats WHERE handle = ?", handle := projects.own_seat(name)):
        raise Refusal("name_taken", f"A seat is called {handle}.", "Choose another name.")
    nowhere = dict.fromkeys(("harness", "repo", "branch", "worktree", "session"), "")
    call.db.insert("seats", handle=handle, kind="member", seen_at=0, run=thread, **nowhere)


def _post_goal(call: Call, thread: str, goal: str, stop_condition: str) -> int:
    for text in (goal, stop_condition, body := f"{goal}{STOP_CONDITION}{stop_condition}"):
        limits.check_body(text)
    data = {"event": "project_goal", "goal_length": len(goal)}
    return messages.append(call, thread, "announce", body, data=data).seq


def _team(call: Call, project: str, team: str, leader: str) -> tuple[str, str]:
    """The team and who leads it. With none named, the project has one of its own name."""
    if not team:
        default_team.provide(call, project, leader)
    found = teams.find(call, team or project)
    if (leader := names.handle(leader) if leader else found.leader) not in found.workers:
        said = f"{leader} is not in the team {found.name}."
        raise Refusal("not_in_team", said, f"Name one of {listed(found.workers)} with --leader.")
    return found.name, leader
