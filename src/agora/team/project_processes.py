"""A project's processes on this machine: its lock, its log, starting and ending them."""

import os
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from agora.client.base import Client
from agora.record.errors import explain
from agora.refusal import Refusal
from agora.square.teams import alerts, ending, jobs, projects, schedule
from agora.square.teams.jobs import Job
from agora.square.teams.projects import Project
from agora.system import commands, locks, processes
from agora.system.files import make_folder
from agora.team import branches, merge_advice, worker_processes
from agora.team.job_context import marks
from agora.team.task_branch import TaskBranch

LOCK_TIMEOUT = 10.0  # seconds for which the supervisor waits for its turn at git


def place(client: Client, project: str, name: str) -> str:
    return os.path.join(branches.home(client, project), name)


def log_file(client: Client, project: str) -> str:
    return place(client, project, "supervisor.log")


def open_log(client: Client, project: str) -> IO[bytes]:
    return _open(client, log_file(client, project))


@contextmanager
def locked(client: Client, project: str, timeout: float = 0) -> Iterator[IO[bytes] | None]:
    """The supervisor's lock, or None if another keeps it. It ends with a process that is killed."""
    _open(client, file := place(client, project, "supervisor.lock")).close()  # to explain a fault
    with locks.locked_if_free(file, timeout) as lock:
        yield lock


def detach(client: Client, project: Project, lock: IO[bytes]) -> None:
    """Start the supervisor, which inherits the lock, so that no second one comes between."""
    process = start(
        client, project.name, "agora.team.supervisor", project.name, hold=[lock.fileno()]
    )
    note(client, project, process.pid)
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay as a zombie


def start(
    client: Client, project: str, module: str, *arguments: str, hold: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    """Start the supervisor or a job, with the project's log as its output."""
    env = {**client.workspace.env, "AGORA_HOME": client.workspace.home}
    with open_log(client, project) as log:
        square = client.path()
        return commands.start_module(
            module, square, *arguments, folder=square, env=env, log=log, hold=hold
        )


def note(client: Client, project: Project, pid: int) -> None:
    client.call(schedule.note_supervisor, project.name, pid, processes.start_time(pid))


def end_processes(client: Client, job: Job) -> None:
    """End a job's processes, its own first, so that it starts no other."""
    if job.pid is not None:
        processes.end(job.pid, job.pid_started, marks(client, job))
    worker_processes.end_runs(client, job.number)


def end_job(client: Client, job: Job) -> None:
    """Clean up after a job that was ended in the record while it ran."""
    end_processes(client, job)
    if job.kind == jobs.WORK:
        with suppress(Refusal):  # what git cannot commit stays in the task's worktree
            project = client.call(projects.show_project, job.project)
            if branches.Branches(client, project).is_free(LOCK_TIMEOUT):
                TaskBranch(client, project, int(job.subject)).collect(job.worker)
    client.call(jobs.forget_job_process, job.number)


def wind_up(client: Client, project: Project) -> None:
    """End an ended project's processes, and remove its spare worktrees. Twice does no harm."""
    found = client.call(jobs.unsettled_jobs, project.name)
    ended = [job for job in found if job.ended_at is not None]
    for job in ended:  # all of them first, since any may hold the lock on git
        end_processes(client, job)
    for job in ended:
        end_job(client, job)
    client.call(ending.free_projects_claims, project.name)  # any taken in their last moment
    try:
        branches.retire(client, project)
    except Refusal as refusal:
        client.warn(f"Its worktrees were left as they are. {refusal.message}")
    if warning := merge_advice.warning(client, project):
        client.call(alerts.warn_of_merge, project.name, warning)


def _open(client: Client, file: str) -> IO[bytes]:
    try:
        make_folder(os.path.dirname(file))
        return open(file, "ab", buffering=0)
    except OSError as fault:
        raise explain(fault, client.path()) from None
