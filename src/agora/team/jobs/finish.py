"""The job that completes a project: the check runs on the merged work, and the team votes."""

from pydantic import BaseModel

from agora.speakers.speaker import Failure
from agora.square.deciding.counting import majority
from agora.square.teams import completion
from agora.square.teams.completion import Verdict
from agora.team import branches, checking
from agora.team.branches import Branches
from agora.team.job_context import Context
from agora.team.jobs import lead
from agora.team.jobs.answers import Remark
from agora.team.jobs.task_prompts import fit
from agora.team.worker_speaker import WorkerSpeaker
from agora.views.fence import fence


class Judgement(BaseModel):
    holds: bool
    reason: Remark = ""


def run(context: Context) -> None:
    """The check is first, because it costs no tokens."""
    client, project, job = context
    folder, proof = branches.prepare_integration(client, project), ""
    if project.check:
        tip = Branches(client, project).commit_of(branches.result_branch(client, project))
        proof, faults = checking.check(context, tip, project.thread)
        if faults:
            client.call(completion.fail_completion, job.number, fit(faults))
            return
    verdicts = _poll(context, folder, proof)
    client.call(completion.vote_on_completion, job.number, verdicts, proof, project)


def abandon(context: Context, why: str) -> None:
    """Nothing is to undo: the vote is opened, cast and counted in one step."""


def _poll(context: Context, folder: str, proof: str) -> list[Verdict]:
    status = context.client.project_status(context.project.name)
    asked = lead.prompt(
        "ballot",
        project=context.project.name,
        state=fence("\n\n".join(lead.standing(status))),
        check="The project's check passes on it." if proof else "The project has no check.",
    )
    resting = {setback.subject for setback in status.setbacks}
    verdicts, failures = [], []
    for handle in (worker.handle for worker in status.workers if worker.handle not in resting):
        if isinstance(
            said := WorkerSpeaker(context, handle, folder).ask(asked, Judgement), Failure
        ):
            failures.append(said)
        else:
            verdicts.append(Verdict(handle, said.value.holds, said.value.reason))
    if failures and len(verdicts) < majority(len(status.workers)):
        raise failures[0].refusal()
    return verdicts
