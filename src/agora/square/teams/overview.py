"""How a project stands, and why whatever is not moving is not."""

from collections.abc import Sequence
from typing import NamedTuple

from agora.durations import spoken
from agora.square.call import Call, for_guests, internal, reads
from agora.square.messaging import messages
from agora.square.teams import (
    backoff,
    blocked_workers,
    ending,
    jobs,
    leader_wakes,
    light,
    motions,
    projects,
    staffing,
    teams,
    worker_runs,
    workers,
)
from agora.square.teams.backoff import Setback
from agora.square.teams.jobs import Job
from agora.square.teams.motions import Motion
from agora.square.teams.projects import ACTIVE, Project
from agora.square.teams.worker_runs import Spend
from agora.square.teams.workers import Worker
from agora.square.work import tasks
from agora.square.work.tasks import Task
from agora.text import listed

TASKS = 500


class RunningJob(NamedTuple):
    """A job that has not ended.

    `kind` is lead, work, review, merge, motion or finish, and `subject` its task or motion.
    """

    kind: str
    subject: str
    worker: str
    started_at: float


class ProjectStatus(NamedTuple):
    """How a project stands.

    `holdups` are the square's own words, while `setbacks` and `outcome` quote others.

    `outcome` says why an ended project ended and how to merge its work. `supervisor` is "running"
    or "dead" where that can be seen: for an active project, by a command or a tool on the record's
    machine. `archived` are the tasks of an ended project that its spend went to.
    """

    project: Project
    workers: list[Worker]
    tasks: list[Task]
    motions: list[Motion]
    jobs: list[RunningJob]
    holdups: list[str]
    setbacks: list[Setback]
    spend: Spend
    outcome: str
    supervisor: str = ""
    archived: Sequence[Task] = ()


class Outline(NamedTuple):
    """What every worker of a project should know of it.

    `members` has each worker's role, and `motions` each open motion's question by its thread.
    """

    project: Project
    members: dict[str, str]
    motions: dict[str, str]


@reads
@for_guests
def project_status(call: Call, name: str) -> ProjectStatus:
    """A project's goal, board, open motions and spend, and whatever holds it up."""
    project = projects.find(call, name)
    live = jobs.running(call, project.name)
    board = tasks.select(call, "project = ? AND archived = 0", project.name, limit=TASKS)
    spend = worker_runs.spend(call, project.name)
    spent_on = [] if project.state == ACTIVE else list(spend.by_task)[:TASKS]
    return ProjectStatus(
        project=projects.shown(project),
        workers=[workers.shown(worker) for worker in teams.members(call, project.team)],
        tasks=[staffing.explained(call, task) for task in board],
        motions=motions.open_in(call, project.name),
        jobs=[RunningJob(job.kind, job.subject, job.worker, job.started_at) for job in live],
        holdups=_holdups(call, project, live) if project.state == ACTIVE else [],
        setbacks=[s for s in backoff.of(call, project) if s.holds(call.now)],
        spend=spend,
        outcome=ending.outcome(call, project),
        archived=[tasks.find(call, int(number)) for number in spent_on],
    )


@reads
@internal
@for_guests
def outline_of_project(call: Call, name: str) -> Outline:
    project = projects.find(call, name)
    sql = "SELECT thread FROM motions WHERE project = ? AND state = 'open' ORDER BY thread"
    motions = {thread: messages.at(call, thread, 1).body for thread in call.db.column(sql, name)}
    return Outline(project, projects.members(call, project), motions)


def _holdups(call: Call, project: Project, live: list[Job]) -> list[str]:
    name, found = project.name, []
    approve = f"The person can allow it: agora project approve {name}"
    if call.paused:
        found.append("The square is paused, so no job starts until `agora resume`.")
    if project.asked:
        found.append(f"Waiting for approval: {projects.spoken(project.asked)}. {approve}")
    if (waiting := staffing.unapproved(call, project)) and "speaker" not in project.asked:
        found.append(f"Waiting for approval: the command of {listed(waiting)}. {approve}")
    for worker, how in blocked_workers.blocked(call, project).items():
        found.append(f"{worker} {how}, and gets no job. To end that: agora unban {worker}")
    if not project.allow_unattended:
        found.append(
            "Nothing is being built: without --allow-unattended, workers can read, discuss and"
            " plan, but not write or run commands."
            + (
                ""
                if "allow_unattended" in project.asked
                else f" agora project update {name} --allow-unattended"
            )
        )
    if spent := worker_runs.over_budget(call, name):
        found.append(f"{spent} It stops when its jobs have ended.")
    kept = projects.bookkeeping(call, name)
    idle = not (live or kept.declared or ending.unfinished(call, project))
    if project.light:
        if not (live or ending.unfinished(call, project)) and light.is_given_up(call, project):
            found.append(f"Its task was cancelled. To add it again: agora project trigger {name}")
    elif (
        idle
        and kept.woken_at
        and leader_wakes.next_wake(call, project, idle=True) == leader_wakes.NEVER
    ):
        found.append(
            f"The board is clear, and {project.leader} added nothing"
            f" {spoken(call.now - kept.woken_at)} ago. Post in {project.thread}, or:"
            f" agora project trigger {name}"
        )
    return found
