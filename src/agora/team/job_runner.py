"""A job's own process: it does the job, and ends it in the record whatever happens."""

import errno
import os
import sys
import traceback
from importlib import import_module
from types import ModuleType

from agora.client.base import Client
from agora.refusal import Refusal
from agora.square.teams import alerts, attempts, jobs, projects, schedule, worker_runs
from agora.square.teams.jobs import Job
from agora.system import folders, processes
from agora.team import worker_processes
from agora.team.job_context import Context, fit, job_client, log, seat
from agora.text import one_line, storable

# Faults of the set-up, which cost no attempt. Their next step is for the person.
_OF_THE_SET_UP = (
    "prepare_failed",
    "check_cannot_run",
    "other_checkout",
    "no_ports",
    "no_trunk",
    "git_failed",
    "fetch_failed",
)


def perform(client: Client, job: Job) -> None:
    """Do a job in this process, unless it has ended or has another."""
    pid = os.getpid()
    with job_client(client, job) as own:
        try:
            job = own.call(jobs.enter_job, job.number, pid, processes.start_time(pid))
            context = Context(own, own.call(jobs.project_of_job, job.number), job)
        except Refusal as refusal:
            log(refusal.message)
            return
        log(f"{jobs.spoken(job)} has begun.")
        try:
            _module(job).run(context)
        except Exception as fault:
            full = is_full_disk(fault) or folders.is_full(own.path())
            why = "The disk was full." if full else _why(fault)
            log(f"{jobs.spoken(job)} has failed. {one_line(why, 1000)}")
            worker_processes.end_runs(own, job.number)
            give_up(context, why, blameless=full or getattr(fault, "code", "") in _OF_THE_SET_UP)
        else:
            own.call(schedule.end_job, job.number)
        runs = [str(run.number) for run in own.call(worker_runs.worker_runs_of_job, job.number)]
        log(f"{jobs.spoken(job)} has ended. Its runs: {', '.join(runs) or 'none'}.")
        kept = own.call(projects.bookkeeping, job.project)
        if kept.pid and not processes.lives(kept.pid, kept.pid_started):
            own.call(alerts.report_dead_supervisor, job.project, kept.pid)


def give_up(context: Context, why: str, *, blameless: bool = False) -> None:
    """End a job that has failed. If it is `blameless`, that costs its task no attempt."""
    client, _, job = context
    try:
        if blameless and job.kind == jobs.WORK:
            client.call(attempts.put_off_attempt, job.number, why)
        else:
            _module(job).abandon(context, why)
    except Exception as fault:  # the job must end all the same, or its task would hang for ever
        if is_full_disk(fault):
            raise
        if getattr(fault, "code", "") != "job_ended":
            log(traceback.format_exc())
    client.call(schedule.end_job, job.number, fault=storable(why))


def is_full_disk(fault: Exception) -> bool:
    if isinstance(fault, Refusal):
        return fault.code == "disk_full" or os.strerror(errno.ENOSPC) in fault.message
    return isinstance(fault, OSError) and fault.errno in (errno.ENOSPC, errno.EDQUOT)


def _why(fault: Exception) -> str:
    if not isinstance(fault, Refusal):
        log(traceback.format_exc())
        return f"Agora failed: {fault!r}"
    if fault.code in _OF_THE_SET_UP:  # a setback holds 1,000 characters, and the fix must be there
        return f"{fit(fault.message, 600)}\n{fault.next}"
    return fault.message


def _module(job: Job) -> ModuleType:
    """Load the module of the job's kind, and none of the others."""
    return import_module(f"agora.team.jobs.{job.kind}")


def main(square: str, project: str, number: str) -> None:
    """Be the process of the job with this number."""
    try:
        with seat(Client(square=square, terminal=False), projects.own_seat(project)) as own:
            found = own.call(jobs.unsettled_jobs, project)
            workdir = own.call(projects.show_project, project).workdir
        for job in found:
            if job.number == int(number):
                perform(seat(own, own.handle, workdir), job)
    except Refusal as refusal:  # the record is out of reach, and the supervisor will clear up
        log(refusal.message)


if __name__ == "__main__":
    main(*sys.argv[1:])
