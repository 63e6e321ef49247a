"""The merge job: the integration branch moves only to a commit on which the check has passed."""

from agora.square.teams import attempts
from agora.square.teams.attempts import Brief
from agora.team import checking
from agora.team.job_context import Context, fit
from agora.team.task_branch import TaskBranch
from agora.text import listed, one_line


def run(context: Context) -> None:
    """Merge a task's change and check the result, or send the task back."""
    client, project, job = context
    if not (brief := client.call(attempts.brief_for_verdict, job.number)):
        return
    branch = TaskBranch(client, project, brief.task.number, brief.task.title)
    # A job that was killed after it had moved the branch has left only the telling.
    if not branch.landed() and (faults := _merge(context, branch, brief)):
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


def _merge(context: Context, branch: TaskBranch, brief: Brief) -> str:
    """Merge and check. Gives why the change goes back, or nothing."""
    client, project, job = context
    thread = brief.task.thread
    while True:
        tip, merged = branch.trial()
        if not merged:
            return "There is no change to merge."
        if not branch.is_handed_in(merged.commit, brief.handed_in):
            return f"{branch.name} has changed since it was handed in. Look over its last commits."
        if merged.conflicts:
            files = listed([one_line(path) for path in merged.conflicts], 20)
            return f"The change conflicts with what was merged meanwhile, in {files}."
        if project.check and (faults := checking.check(context, merged.commit, thread, tip)[1]):
            return faults
        if not client.call(attempts.brief_for_verdict, job.number):
            return ""  # it was cancelled or blocked during the check
        with branch.all.locked():
            if branch.all.advance(tip, merged.commit):
                return ""
