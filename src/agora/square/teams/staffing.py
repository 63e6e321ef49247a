"""Which workers a project's task can go to, and why none of them has it."""

from agora.durations import spoken
from agora.square.call import Call
from agora.square.teams import backoff, blocked_workers, jobs, projects, worker_runs
from agora.square.teams.backoff import WORKER, Setback
from agora.square.teams.jobs import MERGE, REVIEW, WORK
from agora.square.teams.projects import ACTIVE, Project
from agora.square.work.tasks import Task
from agora.text import listed

_NEXT_JOB = {"open": WORK, "review": REVIEW, "merging": MERGE}


def explained(call: Call, task: Task) -> Task:
    """Add to a task what in its project holds it up, unless something of its own does."""
    if task.why_not_running or not task.project or task.state not in _NEXT_JOB:
        return task
    return task._replace(why_not_running=_holdup(call, task))


def busy(call: Call) -> list[str]:
    """The workers that work on a task or review one, in any project."""
    sql = "SELECT worker FROM jobs WHERE ended_at IS NULL AND kind IN ('work', 'review')"
    return call.db.column(sql)


def unapproved(call: Call, project: Project) -> list[str]:
    """The workers whose command waits for the person."""
    return call.db.column(
        "SELECT handle FROM team_members JOIN workers ON handle = worker WHERE team = ?"
        " AND (asked_speaker <> '' OR (speaker = '' AND 1 = ?)) ORDER BY handle",
        project.team,
        int("speaker" in project.asked),
    )


def candidates(call: Call, task: "Task") -> list[str]:
    """The workers of its project that a task can go to, busy or not.

    One with neither an assignee nor a role is for the developers, or first for the researchers if
    it is research. A team without those does it with whom it has, the leader last.
    """
    team = projects.team_of(call, task.project)
    if task.assignee or task.role:
        return [w for w in team if (w == task.assignee if task.assignee else team[w] == task.role)]
    for role in ("researcher", "developer")[task.kind != "research" :]:
        if found := [worker for worker in team if team[worker] == role]:
            return found
    return [worker for worker in team if team[worker] != "leader"] or list(team)


def _holdup(call: Call, task: Task) -> str:
    project, kind = projects.find(call, task.project), _NEXT_JOB[task.state]
    if project.state != ACTIVE:
        return f"{project.name} is {project.state}"
    live = jobs.running(call, project.name)
    for job in live:
        if job.kind in jobs.TASK_STATES and job.subject == str(task.number):
            if job.kind != kind:
                return f"its {job.kind} job is ending"
            return "being merged and checked" if kind == MERGE else f"{job.worker} is reviewing it"
    setbacks = {(s.kind, s.subject): s for s in backoff.of(call, project) if s.holds(call.now)}
    if setback := setbacks.get((kind, str(task.number))):
        return f"its {kind} job failed, and {_backoff_text(call, project, setback)}"
    if how := blocked_workers.blocked(call, project, task).get(task.holder):
        return f"{task.holder} {how}, so its work is held back"
    if kind == MERGE:
        asked = "check" in project.asked
        return "the check waits for the person's approval" if asked else "waits in the merge queue"
    if worker_runs.over_budget(call, project.name):
        return f"{project.name} has spent its budget"
    if kind == REVIEW:
        team = projects.members(call, project)
        able = [w for w, role in team.items() if role == "reviewer" and w != task.holder]
        return _nobody_free(call, project, task, able, setbacks) or "waits for its review"
    if task.kind == "change" and not project.allow_unattended:
        return f"{project.name} may not work unattended, so its workers cannot write"
    if not (able := candidates(call, task)):
        return f"the team has no {task.assignee or task.role}"
    if nobody := _nobody_free(call, project, task, able, setbacks):
        return nobody
    if sum(job.kind == WORK for job in live) >= project.parallel:
        return f"{project.name} runs {project.parallel} at a time"
    return "ready, for the supervisor to start"


def _nobody_free(
    call: Call,
    project: Project,
    task: Task,
    able: list[str],
    setbacks: dict[tuple[str, str], Setback],
) -> str:
    """Say why none of these workers is free, or nothing if one is."""
    reasons = dict.fromkeys(busy(call), "is busy")
    for (kind, worker), setback in setbacks.items():
        if kind == WORKER:
            reasons[worker] = _backoff_text(call, project, setback)
    waiting = unapproved(call, project)
    reasons |= dict.fromkeys(waiting, "waits for the person to approve its command")
    reasons |= blocked_workers.blocked(call, project, task)
    if not able or set(able) - set(reasons):
        return ""
    return f"no free worker: {listed([f'{worker} {reasons[worker]}' for worker in able], 3)}"


def _backoff_text(call: Call, project: Project, setback: Setback) -> str:
    if setback.until is None:
        return f"waits for `agora project trigger {project.name}`"
    return f"cools down for another {spoken(max(1, setback.until - call.now))}"
