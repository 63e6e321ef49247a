"""A worker or a job that fails rests longer each time, and in the end waits for a person."""

from typing import NamedTuple

from agora.durations import spoken
from agora.square.call import Call
from agora.square.messaging import messages
from agora.square.teams import projects
from agora.square.teams.projects import Project
from agora.square.teams.worker_runs import WorkerRun
from agora.text import one_line

WORKER = "worker"
# The seconds of each rest in a row. After the last, nothing is tried again by itself.
JOB_RESTS = (0, 10, 120)
RESTS = {
    "rate_limited": (60, 120, 240, 480, 960, 1920, *[3600] * 6),  # plans renew within five hours
    "crashed": (10, 120),
    "bad_key": (),
    "unknown_model": (),
}


class Setback(NamedTuple):
    """`kind` is "worker" or a job's. `until` is None once it waits for a person."""

    kind: str
    subject: str
    until: float | None
    reason: str

    def holds(self, now: float) -> bool:
        return self.until is None or self.until > now


def of(call: Call, project: Project) -> list[Setback]:
    sql = "SELECT kind, subject, until, seq FROM setbacks WHERE project = ? ORDER BY seq"
    return [
        Setback(kind, subject, until, messages.at(call, project.thread, seq).body)
        for kind, subject, until, seq in call.db.rows(sql, project.name)
    ]


def judge_worker(call: Call, project: Project, run: WorkerRun) -> bool:
    """Rest a worker whose last run could not work at all, and say whether it was so."""
    if run.cause not in RESTS:
        if not run.cause:
            clear(call, project, WORKER, run.worker)
        return False
    code = "" if run.exit_code is None else f", exit code {run.exit_code}"
    said = f"{run.worker} cannot work ({run.cause.replace('_', ' ')}{code}, run {run.number}):"
    strike(call, project, WORKER, run.worker, f"{said} {run.error}", RESTS[run.cause])
    return True


def strike(
    call: Call,
    project: Project,
    kind: str,
    subject: str,
    why: str,
    rests: tuple[int, ...] = JOB_RESTS,
) -> None:
    sql = "SELECT strikes FROM setbacks WHERE project = ? AND kind = ? AND subject = ?"
    strikes = call.db.value(sql, project.name, kind, subject) or 0
    if strikes < len(rests):
        until = call.now + rests[strikes]
        then = (
            f"It is tried again {f'after {spoken(rest)}' if (rest := rests[strikes]) else 'now'}."
        )
    else:
        until, then = None, f"Once that is mended: agora project trigger {project.name}"
    said = f"{one_line(why, 1000)}\n{then}"
    final = until is None
    told = projects.tell(call, project, "setback", said, person=final, final=final, kind=kind)
    clear(call, project, kind, subject)
    row = {"project": project.name, "kind": kind, "subject": subject, "until": until}
    call.db.insert("setbacks", strikes=strikes + 1, seq=told.seq, **row)


def clear(call: Call, project: Project, kind: str, subject: str = "") -> None:
    sql = "DELETE FROM setbacks WHERE project = ? AND kind = ? AND subject = ?"
    call.db.write(sql, project.name, kind, subject)


def clear_all(call: Call, project: str) -> None:
    call.db.write("DELETE FROM setbacks WHERE project = ?", project)
