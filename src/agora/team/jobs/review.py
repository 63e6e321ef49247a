"""The review job: a reviewer reads a task's change, and approves or rejects it."""

from agora.speakers.speaker import Failure
from agora.square.teams import attempts, backoff
from agora.team import branches, context_block
from agora.team.job_context import Context, fit
from agora.team.jobs import task_prompts
from agora.team.jobs.task_prompts import Review
from agora.team.task_branch import TaskBranch
from agora.team.worker_speaker import PAUSES, WorkerSpeaker


def run(context: Context) -> None:
    """Ask the reviewer for a verdict. If it gives none, the task stays in review at no cost."""
    client, project, job = context
    if not (brief := client.call(attempts.brief_for_verdict, job.number)):
        return
    branch = TaskBranch(client, project, brief.task.number)
    branch.restore()
    diff = branches.diff(client, project, brief.task.number)
    about = context_block.for_reader(client, project)
    prompt = task_prompts.review(brief, about, branch.folder, diff)
    answer = WorkerSpeaker(context, job.worker, branch.folder).ask(prompt, Review, _unfounded)
    if not isinstance(answer, Failure):
        reasons, approved = fit(answer.value.reasons), answer.value.verdict == "approve"
        client.call(attempts.record_review, job.number, reasons, approved=approved)
    elif answer.cause not in (
        *PAUSES,
        *backoff.WORKER_DELAYS,
    ):  # for those, the reviewer itself rests
        raise answer.refusal()


def abandon(context: Context, why: str) -> None:
    """Do nothing: the task is still in review, so it gets another."""


def _unfounded(review: Review) -> str:
    return "" if review.verdict == "approve" or review.reasons.strip() else "reasons: Give some."
