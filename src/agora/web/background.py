"""The page's long actions. Each is a process, so it outlives its request and even the server.

A job's folder has what it is, what it has printed and, once it has ended, its outcome.
`web/job.py` is that process.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from agora.durations import UNITS
from agora.record.errors import explain
from agora.refusal import Step
from agora.system import processes
from agora.system.files import make_folder, save
from agora.web.login_client import LoginClient
from agora.workspace.workspace import labelled

OUTCOME = "outcome.json"
POLL = 0.5  # seconds between looks at a running job
KEPT = UNITS["d"]  # for so long an outcome is shown, unless it is dismissed
TAIL = 1500  # bytes of a job's output
_FACTS, _OUTPUT = "job.json", "output"


class Outcome(NamedTuple):
    """How a job ended. `step` is what to do next: advice, or an operation and its arguments."""

    succeeded: bool
    said: str
    warnings: list[str]
    step: str | tuple[str, dict[str, object]] = ""


class Job(NamedTuple):
    """One long action. It is `about` a branch, and `typed` is the person's text in it.

    `output` is the end of what it has printed. It has no `outcome` while it runs.
    """

    id: str
    title: str
    about: str
    typed: str
    began_at: float
    pid: int
    started: float
    output: str = ""
    outcome: Outcome | None = None


class Background:
    """Starts jobs, and follows those that run.

    `changed` tells the open pages, `ended` is called after each job, and `in_shell` spells a step.
    """

    def __init__(
        self,
        changed: Callable[[], None],
        ended: Callable[[], None],
        in_shell: Callable[[Step], str],
    ) -> None:
        self.changed = changed
        self.in_shell = in_shell
        self._ended = ended
        self._lock = threading.Lock()
        self._followers: dict[Path, threading.Thread] = {}
        self._closed = threading.Event()

    def start(
        self, client: LoginClient, action: str, *arguments: str, title: str, about: str, typed: str
    ) -> None:
        """Run one of the actions of `web/job.py`. A request that is sent again starts nothing."""
        client.require_admin()
        workspace = client.workspace
        folder = (
            _folder(client) / sha256(client.retry_key.encode() or os.urandom(16)).hexdigest()[:16]
        )
        order = [str(folder), client.path(), client.who, action, arguments]
        with self._lock:
            if folder.exists():
                return
            try:
                make_folder(str(folder))
                with open(folder / _OUTPUT, "ab") as output:
                    process = subprocess.Popen(
                        [sys.executable, "-P", "-m", "agora.web.job"],
                        cwd=workspace.cwd,
                        env=workspace.env,
                        stdin=subprocess.PIPE,
                        stdout=output,
                        stderr=output,
                        start_new_session=True,  # Ctrl-C is for the server alone
                    )
                threading.Thread(target=process.wait, daemon=True).start()
                facts = [title, about, typed, client.clock(), process.pid]
                assert process.stdin
                with process.stdin:  # it does nothing without its order, and so nothing unlisted
                    started = processes.start_time(process.pid)
                    save(str(folder / _FACTS), json.dumps([*facts, started]), 0o600)
                    process.stdin.write(json.dumps(order).encode())
            except OSError as fault:
                shutil.rmtree(folder, ignore_errors=True)
                raise explain(fault, str(folder)) from None
        self._follow(folder)
        self.changed()

    def jobs(self, client: LoginClient) -> list[Job]:
        """List the jobs that run or have lately ended, the latest first. Only the admin has any."""
        found = []
        for folder in _folder(client).glob("*") if client.has_files else ():
            if not (job := _read(folder)):
                continue
            if job.outcome and client.clock() - job.began_at > KEPT:
                shutil.rmtree(folder, ignore_errors=True)
                continue
            found.append(job)
            if not job.outcome:
                self._follow(folder)  # an earlier server may have started it
        return sorted(found, key=lambda job: (-job.began_at, -job.started))

    def dismiss(self, client: LoginClient, id: str) -> None:
        client.require_admin()
        if any(job.id == id and job.outcome for job in self.jobs(client)):
            shutil.rmtree(_folder(client) / id, ignore_errors=True)
            self.changed()

    def close(self) -> None:
        self._closed.set()
        for follower in list(self._followers.values()):
            follower.join()

    def _follow(self, folder: Path) -> None:
        def follow() -> None:
            last = None
            while (job := _read(folder)) and not job.outcome:
                if job != last:
                    last = job
                    self.changed()
                if self._closed.wait(POLL):
                    return
            self._ended()
            self.changed()
            with self._lock:
                del self._followers[folder]

        with self._lock:
            if folder not in self._followers:
                self._followers[folder] = threading.Thread(target=follow, name="job", daemon=True)
                self._followers[folder].start()


def _folder(client: LoginClient) -> Path:
    """Where a square's jobs are. It is outside the square, so that no backup holds their output."""
    square = client.path()
    return Path(client.workspace.home, ".page-jobs", labelled(os.path.basename(square), square))


def _read(folder: Path) -> Job | None:
    with suppress(FileNotFoundError, NotADirectoryError):  # it may be dismissed meanwhile
        job = Job(folder.name, *json.loads((folder / _FACTS).read_bytes()))
        lives = processes.lives(job.pid, job.started)  # first, since it may end at any moment
        with open(folder / _OUTPUT, "rb") as output:
            output.seek(max(0, os.fstat(output.fileno()).st_size - TAIL))
            job = job._replace(output=output.read(TAIL).decode(errors="replace"))
        if (folder / OUTCOME).exists():
            return job._replace(outcome=Outcome(*json.loads((folder / OUTCOME).read_bytes())))
        cut_short = Outcome(False, f"It was cut short.\n{job.output}", [], "Try it again.")
        return job if lives else job._replace(outcome=cut_short)
    return None
