"""A team whose work, review and merge jobs run in the test's process. Its leader never wakes."""

import pytest

from agora.square.teams import schedule
from agora.team import context_block
from agora.team.job_context import Context, own_client
from agora.team.jobs import merge, review, work

from support.projects import Script, start_project

KINDS = {"work": work, "review": review, "merge": merge}
NO_REVIEWER = {"lea": "leader", "dev": "developer", "dex": "developer"}
APPROVE = {"answer": {"verdict": "approve"}}


def done(write=None, run="", **answer):
    step = {"write": write or {}, "answer": {"outcome": "done", "summary": "Made.", **answer}}
    return step | ({"run": run} if run else {})


class Team:
    def __init__(self, machine, person):
        self.machine, self.person = machine, person
        self.script = Script(machine).on("review", APPROVE)
        self.on = self.script.on

    def start(self, *titles, **settings):
        self.project = start_project(self.machine, self.person, self.script, **settings)
        self.client = own_client(self.person, self.project)
        self.machine.clients.append(self.client)
        context_block.write(self.client, self.project)
        for title in titles:
            self.add(title)

    def add(self, title, **options):
        return self.person.create_task(title, project="shop", **options)

    def due(self):
        tick = self.client.call(schedule.start_due_jobs, "shop")
        live = [job for job in tick.jobs if job.kind in KINDS and not job.ended_at]
        return [Context(self.client, tick.project, job) for job in live]

    def do(self, context):
        KINDS[context.job.kind].run(context)
        self.client.call(schedule.end_job, context.job.number)

    def step(self):
        self.do(self.due()[0])

    def settle(self):
        for _ in range(40):
            if not (due := self.due()):
                return
            for context in due:
                self.do(context)
        pytest.fail("The team never came to rest.")

    def standing(self, number=1):
        task = self.person.show_task(number)
        return task.state, task.attempts

    def prompts(self, task=1, job="work"):
        return [run["prompt"] for run in self.script.runs(job=job, task=str(task))]

    def merged(self):
        return self.machine.git("ls-tree", "-r", "--name-only", "agora/shop").stdout.split()

    def said(self, thread):
        return "\n".join(message.body for message in self.person.read(thread).messages)

    def claims(self):
        return [(claim.owner, claim.path) for claim in self.person.claims()]
