"""A project's processes on this machine: its lock, its log, starting and ending them."""

import fcntl
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

import psutil

from agora.client.base import Client
from agora.record.faults import explain
from agora.refusal import Refusal
from agora.square.teams import ending, jobs, projects, schedule
from agora.square.teams.jobs import Job
from agora.square.teams.projects import Project
from agora.system import processes
from agora.system.files import make_folder
from agora.team import branches, worker_processes
from agora.team.job import marks
from agora.team.task_branch import TaskBranch


def place(client: Client, project: str, name: str) -> str:
    return os.path.join(client.path(), "projects", project, name)


def log_file(client: Client, project: str) -> str:
    return place(client, project, "supervisor.log")


def open_log(client: Client, project: str) -> IO[bytes]:
    return _open(client, log_file(client, project))


@contextmanager
def locked(client: Client, project: str, patience: float = 0) -> Iterator[IO[bytes] | None]:
    """The supervisor's lock, or None if another keeps it. It ends with a process that is killed."""
    end = time.monotonic() + patience
    with _open(client, place(client, project, "supervisor.lock")) as lock:
        while not (held := _take(lock)) and time.monotonic() < end:
            time.sleep(0.02)
        yield lock if held else None


def detach(client: Client, project: Project, lock: IO[bytes]) -> None:
    """Start the supervisor, which inherits the lock, so that no second one comes between."""
    with open_log(client, project.name) as log:
        process = subprocess.Popen(
            # Without -P, a file of the repository could stand in for one of Agora's modules.
            [sys.executable, "-P", "-m", "agora.team.supervisor", client.path(), project.name],
            cwd=client.path(),
            env={**client.workspace.env, "AGORA_HOME": client.workspace.home},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
    note(client, project, process.pid)
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay as a zombie


def note(client: Client, project: Project, pid: int) -> None:
    client.call(schedule.note_supervisor, project.name, pid, processes.start_time(pid))


def lives(pid: int | None, started: float | None) -> bool:
    with suppress(psutil.Error):
        if process := processes.find(pid, started):
            return process.status() != psutil.STATUS_ZOMBIE
    return False


def end_processes(client: Client, job: Job) -> None:
    """The job's own first, so that it starts no other."""
    if job.pid is not None:
        processes.end(job.pid, job.pid_started, marks(client, job))
    worker_processes.end_runs(client, job.number)


def end_job(client: Client, job: Job) -> None:
    """For a job that was ended in the record while it ran."""
    end_processes(client, job)
    if job.kind == jobs.WORK:
        with suppress(Refusal):  # what git cannot commit stays in the task's worktree
            project = client.call(projects.show_project, job.project)
            TaskBranch(client, project, int(job.subject)).collect(job.worker)
    client.call(jobs.forget_job_process, job.number)


def wind_up(client: Client, project: Project) -> None:
    """What the record's transaction could not do for an ended project. Twice does no harm."""
    for job in client.call(jobs.unsettled_jobs, project.name):
        if job.ended_at is not None:
            end_job(client, job)
    client.call(ending.free_projects_claims, project.name)  # any taken in their last moment
    try:
        branches.retire(client, project)
    except Refusal as refusal:
        client.warn(f"Its worktrees were left as they are. {refusal.message}")


def _open(client: Client, file: str) -> IO[bytes]:
    try:
        make_folder(os.path.dirname(file))
        return open(file, "ab", buffering=0)
    except OSError as fault:
        raise explain(fault, client.path()) from None


def _take(lock: IO[bytes]) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
