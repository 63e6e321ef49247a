"""Jobs: the pieces of a project's work that have a process of their own."""

from typing import NamedTuple

from agora.refusal import Refusal
from agora.square.call import Call, internal, reads, writes
from agora.square.teams import projects

LEAD, WORK, REVIEW, MERGE, MOTION, FINISH = "lead", "work", "review", "merge", "motion", "finish"


class Job(NamedTuple):
    """A piece of a project's work that has a process of its own.

    `subject` is a task's number, a motion's thread, or empty. A merge has no `worker`.
    """

    number: int
    project: str
    kind: str
    subject: str
    worker: str
    started_at: float
    ended_at: float | None
    pid: int | None
    pid_started: float | None


def live(call: Call, number: int) -> Job:
    """Find a job, or refuse if it has ended: another may then be doing its work."""
    if found := select(call, "WHERE number = ? AND ended_at IS NULL", number):
        return found[0]
    raise Refusal("job_ended", f"Job {number} has ended, and can change nothing.", "Leave it.")


def start(call: Call, project: str, kind: str, subject: str = "", worker: str = "") -> Job:
    """Record a new job. The caller has checked that it is due."""
    number = next_number(call)
    where = {"project": project, "kind": kind, "subject": subject, "worker": worker}
    call.db.insert("jobs", number=number, started_at=call.now, **where)
    return live(call, number)


def end(call: Call, number: int) -> None:
    call.db.write(
        "UPDATE jobs SET ended_at = ? WHERE number = ? AND ended_at IS NULL", call.now, number
    )
    call.rings = True  # its worker is free


def spoken(job: Job) -> str:
    """Name a job, as in `Job 7 (work 3, by ada)`."""
    what = f"{job.kind} {job.subject}".strip() + (job.worker and f", by {job.worker}")
    return f"Job {job.number} ({what})"


def unsettled(call: Call, project: str) -> list[Job]:
    """The live jobs, and the ended ones whose processes nobody has ended yet."""
    ended = select(call, "WHERE project = ? AND pid IS NOT NULL AND ended_at IS NOT NULL", project)
    return ended + running(call, project)


def running(call: Call, project: str) -> list[Job]:
    return select(call, "WHERE project = ? AND ended_at IS NULL ORDER BY number", project)


def next_number(call: Call) -> int:
    return int(call.db.value("SELECT COALESCE(MAX(number), 0) + 1 FROM jobs"))


def select(call: Call, rest: str, *values: object) -> list[Job]:
    sql = f"SELECT {', '.join(Job._fields)} FROM jobs {rest}"
    return [Job(*row) for row in call.db.rows(sql, *values)]


@writes
@internal
def enter_job(call: Call, number: int, pid: int, pid_started: float) -> Job:
    """Record the job's process. A second process for the same job is refused."""
    if live(call, number).pid is not None:
        raise Refusal("job_ended", f"Job {number} has a process already.", "Leave it.")
    sql = "UPDATE jobs SET pid = ?, pid_started = ? WHERE number = ?"
    call.db.write(sql, pid, pid_started, number)
    return live(call, number)


@reads
@internal
def project_of_job(call: Call, number: int) -> projects.Project:
    """The project as it is now, for a job that still lives."""
    return projects.find(call, live(call, number).project)


@reads
@internal
def unsettled_jobs(call: Call, project: str) -> list[Job]:
    return unsettled(call, project)


@writes
@internal
def forget_job_process(call: Call, number: int) -> None:
    call.db.write("UPDATE jobs SET pid = NULL WHERE number = ? AND ended_at IS NOT NULL", number)


# The state that a task is in while a job of that kind has it.
TASK_STATES = {WORK: "running", REVIEW: "review", MERGE: "merging"}
