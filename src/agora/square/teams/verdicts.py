"""What becomes of a change that was handed in: its review, and its merge."""

from agora.square.call import Call, internal, reads, unmetered, writes
from agora.square.messaging import messages
from agora.square.teams import briefs, jobs, task_claims
from agora.square.teams.briefs import Brief
from agora.square.work import task_links, tasks
from agora.square.work.tasks import Task

_STATES = {jobs.REVIEW: "review", jobs.MERGE: "merging"}


@reads
@internal
def brief_for_verdict(call: Call, job: int) -> Brief | None:
    """For a review or a merge. None if the task no longer waits for it."""
    task = _awaiting(call, job)
    return briefs.of(call, task) if task else None


@writes
@internal
@unmetered
def record_review(call: Call, job: int, reasons: str, *, approved: bool) -> None:
    if not (task := _awaiting(call, job)):
        return
    reviewer = jobs.live(call, job).worker
    if not approved:
        send_back(call, task, f"{reviewer} rejected the change:\n{reasons}")
        return
    if reasons.strip():
        messages.append(call, task.thread, "note", reasons, author=reviewer)
    tasks.move(call, task.number, "merging", f"{reviewer} approved task {task.number}.")


@writes
@internal
@unmetered
def record_merge(call: Call, job: int, facts: str, *, merged: bool) -> None:
    if not (task := _awaiting(call, job)):
        return
    if merged:
        tasks.move(call, task.number, "done", facts)
    else:
        send_back(call, task, facts)


def reviewers(call: Call, task: Task) -> list[str]:
    """The team's reviewers, less any that has worked on the task."""
    sql = "SELECT worker FROM jobs WHERE project = ? AND kind = 'work' AND subject = ?"
    authors = call.db.column(sql, task.project, str(task.number))
    team = task_links.team_of(call, task.project)
    return [worker for worker in team if team[worker] == "reviewer" and worker not in authors]


def send_back(call: Call, task: Task, facts: str, *, keep: bool = True) -> None:
    if tasks.send_back(call, task.number, facts, keep=keep).state == "blocked":
        task_claims.free(call, task.number, task.thread, f"Task {task.number} is blocked")


def _awaiting(call: Call, job: int) -> Task | None:
    mine = jobs.live(call, job)
    task = tasks.find(call, int(mine.subject))
    return task if task.state == _STATES[mine.kind] and not task.archived else None
