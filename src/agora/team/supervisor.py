"""The supervisor: it starts the jobs that are due, and clears up after those that died.

It remembers nothing that matters, and its jobs outlive it, so it can be killed at any moment.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress

from agora.client.base import Client
from agora.client.waiting import RECHECK, SHORTEST, UNREACHABLE
from agora.durations import spoken
from agora.refusal import Refusal
from agora.shipping.config import Clone
from agora.shipping.trunk import NETWORK
from agora.square.teams import alerts, jobs, projects, schedule, worker_runs
from agora.square.teams.jobs import Job
from agora.square.teams.projects import Project
from agora.square.teams.schedule import Tick
from agora.system import folders, processes
from agora.team import context_block, job_runner, project_processes
from agora.team.branches import Branches
from agora.team.job_context import Context, job_client, log, own_client, seat, stamped
from agora.team.spare import Spare

_POLL_INTERVAL = 0.25  # seconds between looks at whether the jobs' processes live
_CHECKS = 10  # that one job may run: the queue bisects, tries other resolutions, and tries the base
SLACK = 60.0  # seconds that a job has for Agora's own work, beyond its commands' time limits


class Supervisor:
    """Starts a project's jobs and watches their processes.

    Whoever makes one holds the project's lock. `ticked` is called after each look.
    """

    def __init__(
        self, client: Client, name: str, ticked: Callable[[Project], object] = lambda _: None
    ) -> None:
        with seat(client, projects.own_seat(name)) as own:
            self.project = own.call(projects.show_project, name)
        self.client = own_client(client, self.project)
        self.warn = client.warn
        self.ticked = ticked
        self.children: dict[int, subprocess.Popen[bytes]] = {}  # by their job's number
        self._spare: Spare | None = None
        self._beat_at = 0.0
        self._watched_since: dict[int, float] = {}  # by `time.monotonic`, for each live job
        self._full_since: float | None = None
        self._full_until = 0.0

    def run(self) -> None:
        """Supervise until the project has ended."""
        with self.client:
            self.log(f"The supervisor is process {os.getpid()}.")
            try:
                self._supervise()
            except Exception:
                with suppress(Refusal):  # the record itself may be what has failed
                    self.client.call(alerts.report_dead_supervisor, self.project.name, os.getpid())
                raise
            finally:
                if self._spare:
                    self._spare.dismiss()
            project_processes.wind_up(self.client, self.project)
            self._reap()
            self.log(f"The project is {self.project.state}.")

    def tick(self) -> tuple[Tick, list[Job]]:
        """Look at the record once, clear up after dead jobs, and give those that need a process."""
        gone = self._reap()  # first, so that the record has all that these wrote
        tick = self.client.call(schedule.start_due_jobs, self.project.name)
        self.project, due = tick.project, []
        watched = {} if tick.paused else self._watched_since  # a job waits out a pause
        now = time.monotonic()
        self._watched_since = {job.number: watched.get(job.number, now) for job in tick.jobs}
        for job in tick.jobs:
            if job.ended_at is not None:
                project_processes.end_job(self.client, job)
            elif job.pid is None and job.number not in gone:
                if job.number not in self.children:
                    due.append(job)
                elif self._overrun(job):  # it hangs in its start
                    self.children[job.number].kill()
            elif not processes.lives(job.pid, job.pid_started):
                self._end_lost_job(job, "has died", "Its process died.")
            elif limit := self._overrun(job):
                why = f"It made no progress for {spoken(limit)}, and was ended."
                self._end_lost_job(job, "has passed its time limit", why, blameless=True)
        if self.project.state == projects.ACTIVE and self.client.clock() >= self._beat_at:
            self._beat_at = self.client.clock() + self.project.heartbeat
            self._refresh()
        self.ticked(self.project)
        return tick, due

    def log(self, line: str) -> None:
        """Write a line to the project's log. A full disk loses it."""
        with (
            suppress(OSError, Refusal),
            project_processes.open_log(self.client, self.project.name) as file,
        ):
            file.write(stamped(line))

    def _supervise(self) -> None:
        with closing(self.client.doorbell()) as doorbell:
            while self.project.state == projects.ACTIVE:
                if not os.path.isdir(self.client.path()):
                    raise SystemExit("The square was deleted.")  # and nobody could stop this
                try:
                    nap = self._step()
                    if not self._spare and self.project.state == projects.ACTIVE:
                        self._spare = Spare(self.client, self.project.name)
                    doorbell.wait(nap)
                except (Refusal, OSError) as fault:
                    if job_runner.is_full_disk(fault) or folders.is_full(self.client.path()):
                        self._note_full_disk()
                        time.sleep(1)
                    elif isinstance(fault, Refusal) and fault.code in UNREACHABLE:
                        time.sleep(RECHECK)
                    else:
                        raise

    def _step(self) -> float:
        """Start what is due, and give the seconds until the next look."""
        if folders.is_full(self.client.path()):  # a job that started now would only fail
            self._note_full_disk()
            self.project = self.client.call(projects.show_project, self.project.name)
            return 1
        if self._full_since is not None:
            self._note_room(self._full_since)
        tick, due = self.tick()
        for job in due:
            self._start(job)
        if tick.project.state != projects.ACTIVE:
            return 0
        until = min(tick.wake_at, self._beat_at, self.client.transport.next_due)
        nap = min(until - self.client.clock(), _POLL_INTERVAL if tick.jobs else RECHECK)
        return max(nap, SHORTEST)

    def _note_full_disk(self) -> None:
        if self._full_since is None:
            self._full_since = self.client.clock()
            with suppress(OSError):
                self.warn(f"The disk that holds {self.client.path()} is full. No job starts.")

    def _note_room(self, since: float) -> None:
        self._full_until = self.client.clock()
        seconds = self._full_until - since
        self.client.call(alerts.report_full_disk, self.project.name, seconds)
        self.log(f"The disk was full for {spoken(seconds)}.")
        self._full_since, self._watched_since = None, {}

    def _refresh(self) -> None:
        try:
            if Branches(self.client, self.project).is_free(project_processes.LOCK_TIMEOUT):
                context_block.write(self.client, self.project)
        except Refusal as refusal:  # the jobs that need git will say so where the person looks
            self.log(f"The context block was not written. {refusal.message}")

    def _start(self, job: Job) -> None:
        """Start a job's process, by exec: on macOS, SQLite is not safe after a fork."""
        spare, self._spare = self._spare, None
        self.children[job.number] = (spare and spare.give(job.number)) or project_processes.start(
            job_client(self.client, job),
            job.project,
            job_runner.__name__,
            job.project,
            str(job.number),
        )

    def _reap(self) -> set[int]:
        gone = {number for number, child in self.children.items() if child.poll() is not None}
        self.children = {n: child for n, child in self.children.items() if n not in gone}
        return gone

    def _overrun(self, job: Job) -> float:
        """The job's time limit, if it has passed it. Each run of a worker begins it anew.

        It is counted on a clock that stands still while the machine sleeps.
        """
        watched, limit = time.monotonic() - self._watched_since[job.number], self.project.time_limit
        if job.kind == jobs.MOTION:
            limit = max(limit, projects.longest_turn(self.project))
        if watched < limit + SLACK:
            return 0
        with suppress(Refusal):
            limit = max(limit, self._commands_limit(job))
        runs = self.client.call(worker_runs.worker_runs_of_job, job.number)
        last = max((run.ended_at or run.started_at for run in runs), default=0)
        return limit + SLACK if min(watched, self.client.clock() - last) > limit + SLACK else 0

    def _commands_limit(self, job: Job) -> float:
        """The longest that its `prepare`, fetch and checks may take between two worker runs."""
        clone = Clone(self.client, self.project.workdir)
        prepare = clone.time_limit if clone.config.prepare else 0
        if job.kind not in (jobs.MERGE, jobs.FINISH):
            return prepare
        check = prepare + (clone.config.time_limit or self.project.time_limit)
        return NETWORK * bool(clone.config.remote) + _CHECKS * check * bool(self.project.check)

    def _end_lost_job(self, job: Job, fate: str, why: str, *, blameless: bool = False) -> None:
        """End a job that died or hangs. Its worker goes first, so that no two work on one task."""
        project_processes.end_processes(self.client, job)
        try:
            project = self.client.call(jobs.project_of_job, job.number)
        except Refusal as refusal:
            if refusal.code == "job_ended":  # by itself, since the last look
                return
            raise
        self.log(f"{jobs.spoken(job)} {fate}.")
        blameless |= job.started_at < self._full_until
        job_runner.give_up(Context(self.client, project, job), why, blameless=blameless)


if __name__ == "__main__":
    Supervisor(Client(square=sys.argv[1], terminal=False, warn=log), sys.argv[2]).run()
