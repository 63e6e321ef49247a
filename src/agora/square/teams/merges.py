"""A project's landings: its tasks and the trunk, on their way to its own branch."""

from collections.abc import Sequence

from agora.square.call import Call, internal, reads, unmetered, writes
from agora.square.teams import jobs, projects
from agora.square.teams.projects import Project
from agora.square.work import landings, tasks
from agora.square.work.landings import Landing, Wanted


@writes
@internal
@unmetered
def request_merges(call: Call, job: int, clone: str, wanted: Sequence[Wanted]) -> list[Landing]:
    """Make these commits all that the project's queue holds, in this order.

    What an earlier job has left there is withdrawn, since it may no longer be wanted.
    """
    project = projects.find(call, jobs.live(call, job).project)
    withdraw_all(call, project, "its job has ended")
    onto, asked = projects.branch(project.name), []
    for each in wanted:
        task = tasks.find(call, each.task) if each.task else None
        author = task.holder or task.assignee if task else call.seat
        asked += [landings.request(call, clone, onto, each._replace(author=author), approved=True)]
    return asked


@reads
@internal
@unmetered
def confirm_merges(call: Call, job: int) -> bool:
    """Whether all in the queue is still wanted. A task that has left `merging` is withdrawn."""
    confirmed = True
    for landing in _open(call, projects.find(call, jobs.live(call, job).project)):
        if landing.task and (state := tasks.find(call, landing.task).state) != "merging":
            landings.withdraw(call, landing, f"task {landing.task} is {state}")
            confirmed = False
    return confirmed


@reads
@internal
def is_known_to_lack(call: Call, name: str, commit: str) -> bool:
    """Whether the leader has been told that this commit of the trunk does not land."""
    sql = "SELECT 1 FROM messages WHERE thread = ? AND type = 'system' AND data LIKE ?"
    return bool(call.db.row(sql, projects.find(call, name).thread, f'%"lacks"%"{commit}"%'))


@writes
@internal
@unmetered
def report_lacking_trunk(call: Call, job: int, commit: str, why: str) -> None:
    """Tell the leader why a commit of the trunk does not land on the project's branch."""
    project = projects.find(call, jobs.live(call, job).project)
    projects.tell(call, project, "lacks_trunk", why, lacks=commit)


def withdraw_all(call: Call, project: Project, why: str) -> None:
    for landing in _open(call, project):
        landings.withdraw(call, landing, why)


def _open(call: Call, project: Project) -> list[Landing]:
    where = "state IN ('queued', 'waiting') AND asker = ? ORDER BY number"
    return landings.select(call, where, projects.own_seat(project.name))
