"""Telling the person of a project that would otherwise stand still, or spend, unnoticed."""

from agora.durations import spoken
from agora.square.call import Call, internal, unmetered, while_paused, writes
from agora.square.messaging import messages
from agora.square.seats.powers import operators
from agora.square.teams import backoff, jobs, leader_wakes, projects
from agora.square.teams.projects import ACTIVE, Project

FRUITLESS = 10  # plans in a row with no task done, after which the leader waits for the person


def stand_still(call: Call, project: Project) -> None:
    """No job runs or will be due. Said once, and not if the person has been asked already."""
    if projects.bookkeeping(call, project.name).stalled or _person_knows(call, project):
        return
    if call.db.row(
        "SELECT 1 FROM tasks WHERE project = ? AND not_before > ?", project.name, call.now
    ):
        return  # it cools down
    said = (
        f"{project.name} stands still: no job runs, and {project.leader} has planned nothing that"
        f" can start. See why: agora project status {project.name}"
    )
    projects.tell(call, project, "project_stalled", said, person=True)
    projects.store(call, project.name, stalled=1)


def hold_leader(call: Call, project: Project) -> bool:
    """Whether it only plans. Each failed task or motion wakes it, so that could go on for ever."""
    kept = projects.bookkeeping(call, project.name)
    if kept.fruitless < FRUITLESS or leader_wakes.has_fresh_ground(call, project):
        return False
    said = f"{project.leader} has planned {FRUITLESS} times in a row, and no task was done."
    backoff.strike(call, project, jobs.LEAD, "", said, ())
    projects.store(call, project.name, fruitless=0)
    return True


@writes
@internal
@unmetered
@while_paused
def report_dead_supervisor(call: Call, name: str, pid: int) -> None:
    """Once, and not if another has taken its place."""
    project = projects.find(call, name)
    if project.state == ACTIVE and projects.bookkeeping(call, name).pid == pid:
        said = f"The supervisor of {name} has ended, so no job starts."
        said += f" Resume it: agora project start {name}"
        projects.tell(call, project, "supervisor_died", said, person=True)
        projects.store(call, name, pid=None)


@writes
@internal
@unmetered
@while_paused
def report_failing_base(call: Call, name: str, report: str) -> str:
    """Tell the person and the leader, since making it pass may be the goal. Gives the message."""
    said = (
        "The check fails already, before any work. Nothing is merged until a change makes it pass."
    )
    project = projects.find(call, name)
    return projects.tell(call, project, "base_fails", f"{said}\n{report}", person=True).id


@writes
@internal
@unmetered
@while_paused
def report_full_disk(call: Call, name: str, seconds: float) -> None:
    """For when there is room again, since nothing could be written before."""
    said = f"The disk was full for {spoken(seconds)}, and {name} stood still. It goes on now."
    projects.tell(call, projects.find(call, name), "disk_was_full", said, person=True)


@writes
@internal
@unmetered
@while_paused
def warn_of_merge(call: Call, name: str, warning: str) -> None:
    """Follow the advice to merge an ended project with the reason not to. It is said once."""
    project = projects.find(call, name)
    since = projects.bookkeeping(call, name).state_seq
    told = messages.select(call, "WHERE thread = ? AND seq > ?", project.thread, since)
    if all(message.body != warning for message in told):
        projects.tell(call, project, "merge_unsafe", warning, person=True)


def _person_knows(call: Call, project: Project) -> bool:
    """A question or a request goes to the operators, and a square may have none."""
    waits = call.db.row("SELECT 1 FROM tasks WHERE project = ? AND awaits <> ''", project.name)
    gave_up = any(setback.until is None for setback in backoff.of(call, project))
    return gave_up or bool((waits or project.asked) and operators(call))
