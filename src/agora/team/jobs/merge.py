"""The merge job: a task goes through the merge queue, together with what is new on the trunk."""

from agora.refusal import Refusal
from agora.square.teams import attempts, merges
from agora.square.teams.attempts import Brief
from agora.square.work.landings import Landing, Wanted
from agora.team import catch_up, destination
from agora.team.destination import ProjectDestination
from agora.team.job_context import Context, fit
from agora.team.task_branch import TaskBranch
from agora.text import listed, one_line


def run(context: Context) -> None:
    """Merge a task's change and check the result, or send the task back."""
    client, project, job = context
    if not (brief := client.call(attempts.brief_for_verdict, job.number)):
        return
    branch = TaskBranch(client, project, brief.task.number, brief.task.title)
    with destination.opened(context) as onto:
        # A job that was killed after it had moved the branch has left only the telling.
        if not branch.landed() and (faults := _merge(context, onto, branch, brief)):
            client.call(attempts.record_merge, job.number, fit(faults), merged=False)
            return
    if commit := branch.landed():
        branch.remove_worktree()
        branch.remove_branch()
        said = f"Task {brief.task.number} is merged, as commit {commit[:12]}."
        said += " The check passed." if project.check else " The project has no check."
        client.call(attempts.record_merge, job.number, said, merged=True)


def abandon(context: Context, why: str) -> None:
    """Do nothing: the task is still in the queue, and nothing is half merged."""


def _merge(context: Context, onto: ProjectDestination, branch: TaskBranch, brief: Brief) -> str:
    """Land the commit that was handed in. Gives why it goes back, or nothing."""
    tip, commit, scratch = onto.tip(), branch.commit, onto.scratch
    if not commit or scratch.holds(tip, commit):
        return "There is no change to merge."
    if commit != branch.handed_in(brief.handed_in):
        return f"{branch.name} has changed since it was handed in. Look over its last commits."
    wanted = [Wanted(branch.name, commit, brief.task.number)]
    if (trunk := _trunk(context, onto, tip)) and not scratch.holds(commit, trunk.tip):
        # The trunk goes first, so that a clash comes back to the task's worker. But a task that
        # has merged an earlier commit of the trunk may be what lets this one in.
        synced = not scratch.holds(tip, scratch.git.ask("merge-base", commit, trunk.tip) or tip)
        wanted.insert(1 if synced else 0, trunk)
    faults = ""
    for landing in onto.land(wanted):
        if landing.task:
            faults = _faults(landing)
        elif landing.state not in ("landed", "queued"):
            why = catch_up.failure(landing)
            context.client.call(merges.report_lacking_trunk, context.job.number, landing.tip, why)
    return faults


def _trunk(context: Context, onto: ProjectDestination, tip: str) -> Wanted | None:
    """The trunk's commit to take along. One that has failed waits for a task, or the finish."""
    client, project, _ = context
    try:
        trunk = catch_up.missing(onto.branches, onto.scratch, tip, fetch=True)
    except Refusal as refusal:
        if refusal.code not in ("fetch_failed", "no_trunk"):
            raise
        client.warn(f"This merge goes on without the trunk. {refusal.message}")
        return None
    if trunk and client.call(merges.is_known_to_lack, project.name, trunk.tip):
        return None
    return trunk


def _faults(landing: Landing) -> str:
    if landing.state == "landed":
        return ""
    if landing.conflicts:
        files = listed([one_line(path) for path in landing.conflicts], 20)
        fact = f"The change conflicts with what was merged meanwhile, in {files}."
    elif landing.state == "failed" and landing.proof:
        fact = f"The check failed on the merged result ({landing.proof}):"
    else:
        return landing.reason
    return f"{fact}\n{destination.details(landing)}"
