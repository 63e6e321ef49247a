"""Projects for tests: scripted `cmd:` workers, and jobs that run in the test's own process."""

import json
import shlex
import sys
from pathlib import Path

from agora.square.call import internal, writes
from agora.square.teams import jobs, project_control
from agora.team.job_context import Context, own_client

ROLES = {"lea": "leader", "dev": "developer", "dex": "developer", "rev": "reviewer"}
WORKER = Path(__file__).with_name("scripted_worker.py")


class Script:
    """What the workers will do. `speaker` is the value of --speaker that follows it.

    `on("work 1", first, second)` gives the steps for the runs with that AGORA_JOB and AGORA_TASK,
    and the last step repeats. The keys tried are `HANDLE KIND TASK`, `KIND TASK`, `HANDLE KIND`,
    `KIND` and `HANDLE`. A step may have, in the order in which they are done: `write` (files by
    name), `run` (a shell command), `wait` (for a file of that name in `folder`), `print` (text),
    `stderr`, `answer` (printed as JSON) and `exit`.
    """

    def __init__(self, machine):
        self.folder = machine.root / "script"
        self.folder.mkdir(exist_ok=True)
        self.steps = {}
        self.on("")
        words = [sys.executable, "-S", str(WORKER), str(self.folder)]
        self.speaker = f"cmd:{shlex.join(words)}"

    def on(self, key, *steps):
        self.steps[key] = steps
        (self.folder / "steps.new").write_text(json.dumps(self.steps))
        (self.folder / "steps.new").replace(self.folder / "steps.json")
        return self

    def let(self, name):
        """Let the steps go on that `wait` for this name."""
        (self.folder / name).touch()

    def runs(self, **having):
        """Each run so far: its handle, job, task, key, cwd, pid, env and prompt."""
        log = self.folder / "runs.jsonl"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [run for run in map(json.loads, lines) if having.items() <= run.items()]


@writes
@internal
def _hire(call, team, roles):
    nowhere = dict.fromkeys(("harness", "repo", "branch", "worktree", "session"), "")
    for handle, role in roles.items():
        call.db.insert("seats", handle=handle, kind="member", seen_at=0, **nowhere)
        call.db.insert("workers", handle=handle, role=role, speaker="")
        call.db.insert("team_members", team=team, worker=handle)


def start_project(machine, person, script=None, *, name="shop", roles=ROLES, **settings):
    """An active, unattended project with no supervisor. `settings` are fields of `Project`."""
    person.set_setting("rate_per_minute", 0)
    person.call(_hire, name, roles)
    settings = {"allow_unattended": True, "speaker": script and script.speaker} | settings
    return person.call(
        project_control.start_project,
        name,
        "Sell things.",
        "The tests pass.",
        str(machine.repo),
        name,
        settings=settings,
    )


@writes
@internal
def _start_job(call, project, kind, subject, worker):
    return jobs.start(call, project, kind, subject, worker)


@writes
@internal
def _end_job(call, number):
    jobs.end(call, number)


def job_context(machine, person, project, kind, subject="", worker=""):
    """A live job, whether or not it is due. It changes no task's state."""
    client = own_client(person, project)
    machine.clients.append(client)
    job = client.call(_start_job, project.name, kind, str(subject), worker)
    return Context(client, client.call(jobs.project_of_job, job.number), job)


def end_job(context):
    context.client.call(_end_job, context.job.number)
