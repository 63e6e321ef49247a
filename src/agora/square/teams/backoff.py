"""Backoff: a worker or a job that fails waits longer each time, and in the end for a person."""

from collections.abc import Sequence
from typing import NamedTuple

from agora.durations import spoken
from agora.square.call import Call
from agora.square.messaging import messages
from agora.square.teams import projects, worker_runs
from agora.square.teams.projects import Project
from agora.square.teams.worker_runs import LIMITS, WorkerRun
from agora.text import one_line

WORKER = "worker"
# The seconds of each delay in a row. After the last, nothing is tried again by itself.
JOB_DELAYS = (0, 10, 120)
LIMIT_DELAYS = (60, 120, 240, 480, 960, 1920, *[3600] * 6)  # plans renew within five hours
WORKER_DELAYS = {
    **dict.fromkeys(LIMITS, LIMIT_DELAYS),
    "crashed": (10, 120),
    "bad_key": (),
    "unknown_model": (),
}


class Setback(NamedTuple):
    """A worker or a job that has failed, and when it is tried again.

    `kind` is "worker" or a job's. `until` is None once it waits for a person.
    """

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
    """Back off from a worker whose last run could not work at all, and say whether it was so."""
    if run.cause not in WORKER_DELAYS:
        if not run.cause:
            clear(call, project, WORKER, run.worker)
        return False
    code = "" if run.exit_code is None else f", exit code {run.exit_code}"
    said = f"{run.worker} cannot work ({run.cause.replace('_', ' ')}{code}, run {run.number}):"
    delays: Sequence[float] = WORKER_DELAYS[run.cause]
    urgent = False
    if run.cause in LIMITS:
        delays = _delays_after_limit(call, project, run)
        # The person can add credit, and may not want to wait for days.
        urgent = run.cause == "quota" or delays[0] > LIMIT_DELAYS[-1]
    record_failure(call, project, WORKER, run.worker, f"{said} {run.error}", delays, urgent=urgent)
    return True


def _delays_after_limit(call: Call, project: Project, run: WorkerRun) -> list[float]:
    """Wait for as long as the service says, or until the worker's other speaker is free.

    A limit that is met again is waited for longer each time, whatever it says.
    """
    speakers = worker_runs.speakers_of(call, project.name, run.worker)
    met = [run, *(worker_runs.limit_met(call, project.name, spec) for spec in speakers)]
    told = min(
        max(1, each.retry_at - call.now) if each and each.retry_at else LIMIT_DELAYS[0]
        for each in met
    )
    return [told, *(max(told, delay) for delay in LIMIT_DELAYS[1:])]


def record_failure(
    call: Call,
    project: Project,
    kind: str,
    subject: str,
    why: str,
    delays: Sequence[float] = JOB_DELAYS,
    *,
    urgent: bool = False,
) -> None:
    """Count a failure, and wait the next of `delays`, or after the last for the person.

    The person is told of that, and of the first in a row if it is `urgent`.
    """
    sql = "SELECT strikes FROM setbacks WHERE project = ? AND kind = ? AND subject = ?"
    strikes = call.db.value(sql, project.name, kind, subject) or 0
    if strikes < len(delays):
        delay = delays[strikes]
        until = call.now + delay
        then = f"It is tried again {f'after {spoken(delay)}' if delay else 'now'}."
    else:
        until, then = None, f"Once that is fixed: agora project trigger {project.name}"
    said = f"{one_line(why, 1000)}\n{then}"
    final = until is None
    person = final or (urgent and not strikes)
    told = projects.tell(call, project, "setback", said, person=person, final=final, kind=kind)
    clear(call, project, kind, subject)
    row = {"project": project.name, "kind": kind, "subject": subject, "until": until}
    call.db.insert("setbacks", strikes=strikes + 1, seq=told.seq, **row)


def clear(call: Call, project: Project, kind: str, subject: str = "") -> None:
    sql = "DELETE FROM setbacks WHERE project = ? AND kind = ? AND subject = ?"
    call.db.write(sql, project.name, kind, subject)


def clear_all(call: Call, project: str) -> None:
    call.db.write("DELETE FROM setbacks WHERE project = ?", project)
