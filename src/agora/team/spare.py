"""A process that is started ahead of its job, so that no task has to wait for Python's imports."""

import os
import subprocess
import sys
from contextlib import suppress
from importlib import import_module

from agora.client.base import Client
from agora.team import job_runner, project_processes


class Spare:
    """It waits on a pipe for a job's number, and exits if that closes, as when its parent dies."""

    def __init__(self, client: Client, project: str) -> None:
        reader, writer = os.pipe()
        self._pipe = open(writer, "wb", buffering=0)  # noqa: SIM115
        with open(reader, "rb"):
            self.process = project_processes.start(
                client, project, __name__, project, str(reader), hold=[reader]
            )

    def give(self, job: int) -> subprocess.Popen[bytes] | None:
        """Make it that job's process. None if it has died."""
        with suppress(BrokenPipeError), self._pipe:
            self._pipe.write(b"%d" % job)
            return self.process
        self.process.wait()
        return None

    def dismiss(self) -> None:
        self._pipe.close()
        self.process.kill()  # it may still be importing
        self.process.wait()


def _main(square: str, project: str, reader: str) -> None:
    import_module("agora.team.jobs.work")
    with open(int(reader)) as pipe:
        number = pipe.read()
    if number:
        job_runner.main(square, project, number)


if __name__ == "__main__":
    _main(*sys.argv[1:])
