"""A worker run on this machine: its environment, its log, and ending it from outside."""

import os
import sysconfig

from agora.client.base import Client
from agora.shipping import isolation, prepare
from agora.shipping.config import Clone
from agora.square.teams import worker_runs
from agora.square.teams.jobs import Job
from agora.system import processes
from agora.team import branches, trespasses
from agora.team.job import seat


def environment(client: Client, job: Job, handle: str, folder: str) -> dict[str, str]:
    """That of an agent which belongs to no earlier session, and sits in the square as `handle`."""
    clone = Clone(seat(client, handle, folder), client.workspace.cwd)
    env = isolation.worker_environment(clone, folder)
    env = {**env, **trespasses.variables(env, handle, client.path())}
    # Last, because that folder also holds a `python` that is Agora's and not the project's.
    path = [env["PATH"], sysconfig.get_path("scripts")]
    return {
        **env,
        isolation.PORT: str(prepare.port_of(clone, folder)),
        "PATH": os.pathsep.join(path),
        "AGORA_HANDLE": handle,
        "AGORA_JOB": job.kind,
        **({"AGORA_TASK": job.subject} if job.kind in ("work", "review") else {}),
    }


def marks(client: Client, run: int) -> dict[str, str]:
    return {"AGORA_RUN": f"{run} {client.path()}"}


def log_file(client: Client, project: str, run: int) -> str:
    return os.path.join(branches.home(client, project), "runs", f"{run}.log")


def end_runs(client: Client, job: int, why: str = "Its job ended before it did.") -> None:
    """End what a job has left running, with its children, and close those runs' records."""
    for run in client.call(worker_runs.worker_runs_of_job, job):
        if run.ended_at is None:
            processes.end(run.pid, run.pid_started, marks(client, run.number))
            client.call(worker_runs.end_worker_run, run.number, cause="ended", error=why)
