"""What every job is given: its project, its seats, its log, and a way to shorten its messages."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Concatenate, NamedTuple

from agora.client.base import Arguments, Client, Result
from agora.refusal import Refusal
from agora.square.call import Call
from agora.square.teams import projects
from agora.square.teams.jobs import Job
from agora.square.teams.projects import Project
from agora.text import printable, storable
from agora.workspace import sessions

_PAUSED = 0.5  # seconds between tries
_MESSAGE = 32_000  # bytes  # bytes


class Seat(Client):
    """A client that waits out a pause and the rate limit, because what it has to say was paid for.

    A job's seats wait out a full disk too.
    """

    waits_out: tuple[str, ...] = ("paused", "rate_limited")

    def call(
        self,
        operation: Callable[Concatenate[Call, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        while True:
            try:
                return super().call(operation, *args, **kwargs)
            except Refusal as refusal:
                if refusal.code not in self.waits_out:
                    raise
                time.sleep(refusal.retry_after or _PAUSED)


class Context(NamedTuple):
    """What a job is given.

    `client` has the project's own seat. `project` is as it was when the job began.
    """

    client: Client
    project: Project
    job: Job

    def seat(self, handle: str, folder: str = "") -> Seat:
        """A worker's seat, standing in `folder` or else where the job does."""
        return seat(self.client, handle, folder)


def own_client(client: Client, project: Project) -> Client:
    """The project's own seat in the square of `client`."""
    return seat(client, projects.own_seat(project.name), project.workdir)


def job_client(client: Client, job: Job) -> Seat:
    """Open the same seat again, with the job's mark on whatever it starts."""
    own = seat(client, client.handle, **marks(client, job))
    own.waits_out += ("disk_full",)
    return own


def marks(client: Client, job: Job) -> dict[str, str]:
    """Give the variable that marks a job's processes.

    It is not AGORA_..., since those are kept from a check and from workers.
    """
    return {"STARTED_BY_AGORA": f"job {job.number} {client.path()}"}


def seat(client: Client, handle: str, folder: str = "", **variables: str) -> Seat:
    """Open a seat as an agent, and so never as the admin, whoever started the supervisor."""
    folder = folder or client.workspace.cwd
    env = sessions.outsider(client.workspace.env, folder) | {
        "AGORA_HOME": client.workspace.home,
        "AGORA_DIR": client.path(),
        "AGORA_SESSION": f"worker:{handle}",
        **variables,
    }
    found = Seat(handle, cwd=folder, env=env, terminal=False, clock=client.clock, warn=log)
    found.waits_out = getattr(client, "waits_out", found.waits_out)
    return found


def log(line: str) -> None:
    """Write to the project's log, which is this process's output. A full disk loses the line."""
    with suppress(OSError):
        os.write(1, stamped(line))


def stamped(line: str) -> bytes:
    return f"{time.strftime('%Y-%m-%d %H:%M:%S')} {line}\n".encode(errors="backslashreplace")


def fit(text: str, room: int = _MESSAGE) -> str:
    """Cut a text to what a message can hold. A long one keeps its start and its end."""
    raw = printable(storable(text)).encode()
    if len(raw) > room:
        cut = f"\n[{len(raw) - room:,} bytes are left out]\n".encode()
        raw = raw[: room // 2] + cut + raw[len(raw) - room // 2 :]
    return raw.decode(errors="ignore")
