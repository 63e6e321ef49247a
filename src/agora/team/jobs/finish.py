"""The job that completes a project: it takes in the trunk, the check runs, and the team votes."""

from collections import Counter
from typing import Any

from pydantic import BaseModel

from agora.speakers.rounds import saved
from agora.speakers.speaker import Failure, Usage
from agora.square.deciding.counting import majority
from agora.square.teams import blocked_workers, completion, overview
from agora.square.teams.completion import HOLDS, NOT_YET, Verdict
from agora.square.work.landings import Landing
from agora.team import branches, catch_up, checking, destination
from agora.team.branches import Branches
from agora.team.job_context import Context, fit
from agora.team.jobs import lead
from agora.team.jobs.answers import Remark
from agora.team.worker_rounds import WorkerRounds
from agora.team.worker_speaker import WorkerSpeaker
from agora.views.fence import fence


class Judgement(BaseModel):
    holds: bool
    reason: Remark = ""

    def __str__(self) -> str:
        return f"Ballot: {HOLDS if self.holds else NOT_YET}. {self.reason}".strip()


class FinalPoll(WorkerRounds):
    """One round, in which each voter says whether the stop condition holds."""

    def __init__(self, context: Context, folder: str, commit: str) -> None:
        run = context.client.call(completion.lead_final_poll, context.job.number, commit)
        super().__init__(context, run, folder)
        self.failures: list[Failure] = []
        for key in run.sealed:  # left by a job that died
            self._close([key])

    def verdicts(self, workers: list[str], prompt: str) -> list[Verdict]:
        """Ask those who have not answered yet, also any that an earlier job found missing."""
        missed = Counter(turn.role for turn in self.posted.values() if turn.missing)
        requests = []
        for worker in workers:
            voice = WorkerSpeaker(self.context, worker, self.folder)
            key = f"ballot {worker} {missed[worker] + 1}"
            requests.append(self.ask(key, worker, voice, prompt, Judgement))
        said = {t.role: saved(t.id, t.answer, Judgement) for t in self.poll(requests) if t.answer}
        return [Verdict(worker, answer.holds, answer.reason) for worker, answer in said.items()]

    def stops_for(self, failure: Failure) -> bool:
        """Go on without any worker, and keep its failure in case too few answer."""
        self.failures.append(failure)
        return False

    def seal(
        self, key: str, role: str | None, body: str, facts: dict[str, Any], usage: Usage
    ) -> None:
        job, thread = self.context.job.number, self.run.thread
        self.client.call(
            completion.save_poll_turn, job, thread, key, role, body, facts, usage._asdict()
        )


def run(context: Context) -> None:
    """Take in the trunk and run the check, which cost no tokens, then poll the team and vote."""
    client, project, job = context
    if (trunk := _land_trunk(context)) and trunk.state != "landed":
        why = catch_up.failure(trunk)
        client.call(completion.fail_completion, job.number, why, lacks=trunk.tip)
        return
    folder, proof = branches.prepare_integration(client, project), ""
    tip = Branches(client, project).commit_of(branches.result_branch(client, project))
    if project.check:
        proof, faults = checking.prove(context, tip)
        if faults:
            client.call(completion.fail_completion, job.number, fit(faults))
            return
    if project.light:
        client.call(completion.complete_lightly, job.number, proof, project)
        return
    verdicts = _poll(context, folder, tip, proof)
    client.call(completion.vote_on_completion, job.number, verdicts, proof, project)


def abandon(context: Context, why: str) -> None:
    """Do nothing: each answer was saved as it came, and the vote is held in one step."""


def _land_trunk(context: Context) -> Landing | None:
    branches.start(context.client, context.project)
    with destination.opened(context) as onto:
        trunk = catch_up.missing(onto.branches, onto.scratch, onto.tip(), fetch=True)
        return onto.land([trunk])[0] if trunk else None


def _poll(context: Context, folder: str, tip: str, proof: str) -> list[Verdict]:
    status = context.client.call(overview.project_status, context.project.name)
    asked = lead.prompt(
        "ballot",
        project=context.project.name,
        state=fence("\n\n".join(lead.standing(status))),
        check="The project's check passes on it." if proof else "The project has no check.",
    )
    resting = {setback.subject for setback in status.setbacks}
    resting.update(context.client.call(blocked_workers.workers_shut_out, context.project.name))
    poll = FinalPoll(context, folder, tip)
    voters = context.client.call(completion.voters_on_completion, context.job.number)
    verdicts = poll.verdicts([worker for worker in voters if worker not in resting], asked)
    if poll.failures and len(verdicts) < majority(len(voters)):
        raise poll.failures[0].refusal()
    return verdicts
