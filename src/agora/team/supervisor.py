"""The supervisor: it starts the jobs that are due, and clears up after those that died.

It remembers nothing that matters, and its jobs outlive it, so it can be killed at any moment.
"""

import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from typing import NoReturn

from agora.client.base import Client
from agora.client.waiting import RECHECK, SHORTEST, UNREACHABLE
from agora.refusal import Refusal
from agora.square.teams import alarms, jobs, projects, schedule, worker_runs
from agora.square.teams.jobs import Job
from agora.square.teams.projects import Project
from agora.square.teams.schedule import Tick
from agora.system import processes
from agora.team import (
    chairing,
    context_block,
    finishing,
    leading,
    merging,
    project_processes,
    reviewing,
    working,
)
from agora.team.job import Context, job_client, own_client, seat
from agora.text import one_line, storable

KINDS = {
    jobs.LEAD: leading,
    jobs.WORK: working,
    jobs.REVIEW: reviewing,
    jobs.MERGE: merging,
    jobs.MOTION: chairing,
    jobs.FINISH: finishing,
}
_GLANCE = 0.25  # seconds between looks at whether the jobs' processes live


class Supervisor:
    """Whoever makes one holds the project's lock. `ticked` is called after each look."""

    def __init__(
        self, client: Client, name: str, ticked: Callable[[Project], object] = lambda _: None
    ) -> None:
        with seat(client, projects.own_seat(name)) as own:
            self.project = own.call(projects.show_project, name)
        self.client = own_client(client, self.project)
        client.close()  # no connection may be open at a fork
        self.ticked = ticked
        self.children: dict[int, int] = {}  # the pid for each job's number
        self._beat_at = 0.0

    def run(self) -> None:
        """Until the project has ended."""
        with self.client:
            self.log(f"The supervisor is process {os.getpid()}.")
            try:
                while due := self._await_jobs():
                    for job in due:
                        self._fork(job)
            except Exception:
                with suppress(Refusal):  # the record itself may be what has failed
                    self.client.call(alarms.report_dead_supervisor, self.project.name, os.getpid())
                raise
            project_processes.wind_up(self.client, self.project)
            self._reap()
            self.log(f"The project is {self.project.state}.")

    def tick(self) -> tuple[Tick, list[Job]]:
        """What the record says, and the jobs that need a process."""
        gone = self._reap()  # first, so that the record has all that these wrote
        tick = self.client.call(schedule.start_due_jobs, self.project.name)
        self.project, due = tick.project, []
        for job in tick.jobs:
            if job.ended_at is not None:
                project_processes.end_job(self.client, job)
            elif job.pid is None and job.number not in gone:
                due += [] if job.number in self.children else [job]
            elif not project_processes.lives(job.pid, job.pid_started):
                self._bury(job)
        if self.project.state == projects.ACTIVE and self.client.clock() >= self._beat_at:
            self._beat_at = self.client.clock() + self.project.heartbeat
            self._refresh()
        self.ticked(self.project)
        return tick, due

    def log(self, line: str) -> None:
        with project_processes.open_log(self.client, self.project.name) as log:
            log.write(_stamped(line).encode(errors="backslashreplace") + b"\n")

    def _await_jobs(self) -> list[Job]:
        """None once the project has ended. The doorbell may have a thread, so no fork sees it."""
        with closing(self.client.doorbell()) as doorbell:
            while True:
                if not os.path.isdir(self.client.path()):
                    raise SystemExit("The square was deleted.")  # and nobody could stop this
                try:
                    tick, due = self.tick()
                except Refusal as refusal:
                    if refusal.code not in UNREACHABLE:
                        raise
                    time.sleep(RECHECK)
                    continue
                if due or tick.project.state != projects.ACTIVE:
                    return due
                until = min(tick.wake_at, self._beat_at, self.client.transport.next_due)
                nap = min(until - self.client.clock(), _GLANCE if tick.jobs else RECHECK)
                doorbell.wait(max(nap, SHORTEST))

    def _refresh(self) -> None:
        try:
            context_block.write(self.client, self.project)
        except Refusal as refusal:  # the jobs that need git will say so where the person looks
            self.log(f"The context block was not written. {refusal.message}")

    def _fork(self, job: Job) -> None:
        self.client.close()  # a connection that crosses a fork damages the database
        if pid := os.fork():
            self.children[job.number] = pid
        else:
            self._become(job)

    def _become(self, job: Job) -> NoReturn:
        try:
            os.setsid()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            with project_processes.open_log(self.client, job.project) as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
            os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # above all the supervisor's lock
            sys.stdout = sys.stderr = open(1, "w", 1, "utf-8", "backslashreplace")  # noqa: SIM115
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            perform(self.client, job)
        except Refusal as refusal:  # the record is out of reach, and the supervisor will clear up
            print(_stamped(refusal.message))
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)

    def _reap(self) -> set[int]:
        gone = {number for number, pid in self.children.items() if os.waitpid(pid, os.WNOHANG)[0]}
        self.children = {n: pid for n, pid in self.children.items() if n not in gone}
        return gone

    def _bury(self, job: Job) -> None:
        """Its worker is ended first, so that no two ever work on one task."""
        project_processes.end_processes(self.client, job)
        with suppress(Refusal):  # it may have ended by itself since the last look
            project = self.client.call(jobs.project_of_job, job.number)
            self.log(f"{jobs.spoken(job)} has died.")
            _give_up(Context(self.client, project, job), "Its process died.")


def perform(client: Client, job: Job) -> None:
    """Do a job in this process, unless it has ended or has another."""
    pid = os.getpid()
    with job_client(client, job) as own:
        try:
            job = own.call(jobs.enter_job, job.number, pid, processes.start_time(pid))
            context = Context(own, own.call(jobs.project_of_job, job.number), job)
        except Refusal as refusal:
            print(_stamped(refusal.message))
            return
        print(_stamped(f"{jobs.spoken(job)} has begun."))
        try:
            KINDS[job.kind].run(context)
        except Exception as fault:
            if not isinstance(fault, Refusal):
                traceback.print_exc()
            why = fault.message if isinstance(fault, Refusal) else f"Agora failed: {fault!r}"
            print(_stamped(f"{jobs.spoken(job)} has failed. {one_line(why, 1000)}"))
            _give_up(context, why)
        else:
            own.call(schedule.end_job, job.number)
        runs = [str(run.number) for run in own.call(worker_runs.worker_runs_of_job, job.number)]
        print(_stamped(f"{jobs.spoken(job)} has ended. Its runs: {', '.join(runs) or 'none'}."))
        kept = own.call(projects.bookkeeping, job.project)
        if kept.pid and not project_processes.lives(kept.pid, kept.pid_started):
            own.call(alarms.report_dead_supervisor, job.project, kept.pid)


def _give_up(context: Context, why: str) -> None:
    try:
        KINDS[context.job.kind].abandon(context, why)
    except Exception as fault:  # the job must end all the same, or its task would hang for ever
        if getattr(fault, "code", "") != "job_ended":
            traceback.print_exc()
    context.client.call(schedule.end_job, context.job.number, fault=storable(why))


def _stamped(line: str) -> str:
    return f"{time.strftime('%Y-%m-%d %H:%M:%S')} {line}"


if __name__ == "__main__":
    Supervisor(Client(square=sys.argv[1], terminal=False, warn=print), sys.argv[2]).run()
