"""A supervisor for tests: in the test's own process and on its clock, or the real one."""

import os
import signal
from contextlib import suppress

import psutil

from agora import Refusal
from agora.square.teams.projects import bookkeeping
from agora.system import processes
from agora.team import projects
from agora.team.job_runner import perform
from agora.team.supervisor import Supervisor

from support import eventually

DONE = {"outcome": "done", "summary": "It is there."}
APPROVE = {"answer": {"verdict": "approve"}}
NOTHING = {"answer": {}}
DECLARE = {"answer": {"stop_condition_holds": True}}


def plan(*titles, **more):
    return {"answer": {"tasks": [{"key": title, "title": title} for title in titles], **more}}


def adds(file, **more):
    return {"write": {file: "x = 1\n"}, "answer": DONE, **more}


class Stepper:
    """The real supervisor's ticks, with each job done on the spot in place of a process."""

    def __init__(self, machine, person, name="shop"):
        self.supervisor = Supervisor(person, name)
        machine.clients.append(self.supervisor.client)

    def settle(self):
        """Until nothing is due. Gives the jobs that were done, as `work 1`."""
        done = []
        while more := self.step():
            done += more
            assert len(done) < 100, done
        return done

    def step(self):
        """One tick. Gives the jobs that were done."""
        for job in (due := self.supervisor.tick()[1]):
            perform(self.supervisor.client, job)
        return [f"{job.kind} {job.subject}".strip() for job in due]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill(pid, started):
    """Only a process that the test's own project has started."""
    if processes.lives(pid, started):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    eventually(lambda: not processes.lives(pid, started))


def kill_supervisor(client, name="shop"):
    kept = client.call(bookkeeping, name)
    kill(kept.pid, kept.pid_started)


def stop_all(client):
    with suppress(Refusal):
        for project in client.projects():
            projects.stop(client, project.name)
