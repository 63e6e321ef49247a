"""A project as text."""

import time
from collections.abc import Mapping, Sequence

from agora.durations import typed
from agora.square.teams.overview import ProjectStatus
from agora.square.teams.project_control import Requests
from agora.square.teams.project_settings import BUDGETS, SETTINGS, described, option
from agora.square.teams.projects import ACTIVE, Project
from agora.square.teams.worker_runs import Cost
from agora.square.work.tasks import CLOSED
from agora.text import counted
from agora.views.tables import Table


def listing(found: Sequence[Project], supervisors: Sequence[str]) -> Table:
    rows = [
        (p.name, p.state, supervisor, p.team, p.goal)
        for p, supervisor in zip(found, supervisors, strict=True)
    ]
    empty = "There are no projects. `agora project start --help` says how to start one."
    return Table(("project", "state", "supervisor", "team", "goal"), rows, empty, 120)


def heading(status: ProjectStatus) -> str:
    """Format a project's state and spending. No seat wrote any of it, so it needs no fence."""
    project = status.project
    state = f"{project.name} is {project.state}"
    state += ", and its supervisor is running" * (status.supervisor == "running")
    return "\n".join([f"{state}. Its thread is {project.thread}.", *status.holdups, spent(status)])


def updated(project: Project, given: Mapping[str, object]) -> str:
    """Say how the fields that an update gave stand now. One that waits for approval is left out."""
    fields = [f for f, value in given.items() if value is not None and f not in project.asked]
    texts = [field.replace("_", " ") for field in ("goal", "stop_condition") if field in fields]
    now = [f"the {text} is as you wrote it" for text in texts]
    now += filter(None, [described(project, [field for field in fields if field in SETTINGS])])
    return f"In {project.name}, {', '.join(now)}." if now else ""


def called(project: Project) -> str:
    return f"{project.name} tries again." if project.light else f"{project.leader} is called."


def spent(status: ProjectStatus) -> str:
    project, spend = status.project, status.spend
    runs = counted(spend.runs, "run") + (f" of {project.max_runs:,}" if project.max_runs else "")
    tokens = counted(spend.tokens, "token")
    tokens += f" of {project.max_tokens:,}" if project.max_tokens else ""
    return f"Spent: {runs}, {tokens}."


def words(status: ProjectStatus) -> str:
    """Format the goal, the limits, recent failures and the outcome. It holds seats' words."""
    project = status.project
    leading = "a light team" if project.light else f"a heartbeat of {typed(project.heartbeat)}"
    limits = f"{project.parallel} tasks at a time, {typed(project.time_limit)} a run, {leading}"
    turns = {"a speaker": project.speak_timeout, "the chair": project.chair_timeout}
    limits += "".join(f", {typed(limit)} a turn of {who}" for who, limit in turns.items() if limit)
    lines = [
        f"Goal: {_short(project.goal)}",
        f"Stop condition: {_short(project.stop_condition)}",
        f"Check: {_short(project.check) or 'none'}",
        f"In {project.workdir}: {limits}",
        project.fallback and f"Fallback: {project.fallback}",
        *(f"Failure: {setback.reason}" for setback in status.setbacks[-5:]),
        status.outcome,
    ]
    return "\n".join(filter(None, lines))


def tables(status: ProjectStatus) -> list[Table]:
    project, spend = status.project, status.spend
    doing = {job.worker: f"{job.kind} {job.subject}".strip() for job in status.jobs}
    for setback in status.setbacks:
        until = setback.until and time.strftime("%H:%M:%S", time.localtime(setback.until))
        doing.setdefault(setback.subject, f"retries at {until}" if until else "out of action")
    team = [
        (w.handle, w.role, w.speaker or project.speaker, doing.get(w.handle, ""), *cost)
        for w in status.workers
        for cost in [_cost(spend.by_worker.get(w.handle))]
    ]
    board = [
        (t.number, t.state, t.holder or t.assignee, t.title, t.why_not_running, *cost)
        for t in sorted(status.tasks, key=lambda task: task.state in CLOSED)
        for cost in [_cost(spend.by_task.get(str(t.number)))]
    ]
    found = [Table(("worker", "role", "speaker", "doing", "runs", "tokens"), team, "No workers.")]
    if project.state == ACTIVE:
        columns = ("task", "state", "worker", "title", "why not running", "runs", "tokens")
        found.append(Table(columns, board, "The board is empty."))
    elif status.archived:
        rows = [(t.number, t.title, *_cost(spend.by_task[str(t.number)])) for t in status.archived]
        found.append(Table(("archived task", "title", "runs", "tokens"), rows, ""))
    if status.motions:
        motions = [(motion.thread, motion.question) for motion in status.motions]
        found.append(Table(("open motion", "question"), motions, ""))
    return found


def requested(requests: Requests) -> str:
    """List what an agent asked for that needs the person's approval.

    Each command is shown as a Python literal, so that no character of it can hide.
    """
    meanings = {
        "allow_unattended": "Workers may write files and run any command as you, without asking",
        "check": "This runs as you, as the check: {!r}",
        "speaker": "This runs as you, as the workers' speaker: {!r}",
        "fallback": "This runs as you, as the workers' fallback: {!r}",
    }
    meanings |= {name: f"{option(name)} becomes {{:,}} (0 is no limit)" for name in BUDGETS}
    budget = {"run": requests.max_runs, "token": requests.max_tokens}
    within = " and ".join(counted(most, unit) for unit, most in budget.items() if most)
    lines = [
        f"In {requests.workdir}, for the goal {_short(requests.goal)!r},"
        f" until {_short(requests.stop_condition)!r},"
        f" on {requests.speaker or 'the speakers of its workers'!r},"
        f" with {within or 'no budget'}:"
    ]
    lines += [f"- {meanings[field].format(value)}" for field, value in requests.settings.items()]
    lines += [f"- This runs as you, as {w}: {spec!r}" for w, spec in requests.commands.items()]
    return "\n".join(lines)


def _cost(cost: Cost | None) -> tuple[str, str]:
    return (f"{cost.runs:,}", f"{cost.tokens:,}") if cost else ("", "")


def _short(text: str) -> str:
    return text if len(text) <= 1000 else f"{text[:1000]}…"
