"""What a kick or a ban means for a project's worker: it stops, and none of its work is merged."""

from agora.durations import spoken
from agora.square.call import Call, internal, reads
from agora.square.messaging.threads import EVERYWHERE
from agora.square.teams import jobs, projects
from agora.square.teams.projects import Project
from agora.square.work import tasks
from agora.square.work.tasks import Task

BANNED = "is banned"


def blocked(call: Call, project: Project, task: Task | None = None) -> dict[str, str]:
    """Map each worker that is shut out of the project, or of this task, to a few words on that.

    That is a block from the square, from the project's thread or from the task's.
    """
    rows = call.db.rows(
        "SELECT seat, until FROM blocks JOIN team_members ON worker = seat"
        " WHERE team = ? AND thread IN (?, ?, ?) ORDER BY until IS NULL, until",
        project.team,
        EVERYWHERE,
        project.thread,
        task.thread if task else EVERYWHERE,
    )
    return {
        seat: f"is kicked for another {spoken(until + call.lag - call.now)}" if until else BANNED
        for seat, until in rows
    }


@reads
@internal
def workers_shut_out(call: Call, name: str) -> list[str]:
    return list(blocked(call, projects.find(call, name)))


def any_kicked(call: Call, project: Project) -> bool:
    """Whether a worker is out for a time, and so will be back with nobody's help."""
    sql = "SELECT 1 FROM blocks JOIN team_members ON worker = seat WHERE team = ? AND until > 0"
    return bool(call.db.row(sql, project.team))


def stop_worker(call: Call, seat: str) -> None:
    """End the jobs that a new block forbids. The supervisor then ends their processes."""
    where = "WHERE state = 'active' AND team IN (SELECT team FROM team_members WHERE worker = ?)"
    for project in projects.select(call, where, seat):
        live = jobs.running(call, project.name)
        if seat in blocked(call, project):
            for job in live:
                if (job.kind, job.worker) == (jobs.LEAD, seat):
                    jobs.end(call, job.number)
        in_hand = "project = ? AND archived = 0 AND state IN ('running', 'review', 'merging')"
        for task in tasks.select(call, in_hand, project.name):
            if how := blocked(call, project, task).get(seat):
                own = [job for job in live if job.subject == str(task.number)]
                _stop_task(call, task, own, seat, banned=how == BANNED)


def _stop_task(call: Call, task: Task, live: list[jobs.Job], seat: str, *, banned: bool) -> None:
    """Take a worker off a task, at no cost of an attempt. Its files stay on the task's branch."""
    for job in live:
        if seat in (task.holder, job.worker):
            jobs.end(call, job.number)
    if task.holder != seat:
        return
    number = task.number
    if banned:
        said = f"{seat} is banned. Its work on task {number} is not merged, and stays in the files."
        tasks.move(call, number, "blocked", said, holder="", assignee="")
        call.warn(f"That has blocked task {number}. Unblock it for another worker, or cancel it.")
        return
    if task.state == "running" or any(job.kind == jobs.WORK for job in live):
        said = f"{seat} is kicked, so its work on task {number} has stopped."
        tasks.move(call, number, "open", said, assignee=seat)
    call.warn(f"The work of {seat} on task {number} waits until the kick has ended.")
