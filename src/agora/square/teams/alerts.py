"""Telling the person of a project that would otherwise stand still, or spend, unnoticed."""

from agora.durations import spoken
from agora.square.call import Call, internal, unmetered, while_paused, writes
from agora.square.messaging import messages
from agora.square.seats.identity import operators
from agora.square.teams import backoff, jobs, leader_wakes, projects
from agora.square.teams.projects import ACTIVE, Project

FRUITLESS = 10  # plans in a row with no task done, after which the leader waits for the person


def report_standstill(call: Call, project: Project) -> None:
    """Tell the person once that no job runs or will be due, unless they know already."""
    if projects.bookkeeping(call, project.name).stalled or _person_knows(call, project):
        return
    if call.db.row(
        "SELECT 1 FROM tasks WHERE project = ? AND not_before > ?", project.name, call.now
    ):
        return  # it cools down
    idle = "it has no task" if project.light else f"{project.leader} has planned nothing"
    said = (
        f"{project.name} stands still: no job runs, and {idle} that"
        f" can start. See why: agora project status {project.name}"
    )
    projects.tell(call, project, "project_stalled", said, person=True)
    projects.store(call, project.name, stalled=1)


def hold_leader(call: Call, project: Project) -> bool:
    """Stop a leader that plans again and again with no task done, and say whether it was stopped.

    Each failed task or motion wakes it, so that could go on for ever.
    """
    kept = projects.bookkeeping(call, project.name)
    if kept.fruitless < FRUITLESS or leader_wakes.has_progress(call, project):
        return False
    said = f"{project.leader} has planned {FRUITLESS} times in a row, and no task was done."
    backoff.record_failure(call, project, jobs.LEAD, "", said, ())
    projects.store(call, project.name, fruitless=0)
    return True


@writes
@internal
@unmetered
@while_paused
def report_dead_supervisor(call: Call, name: str, pid: int) -> None:
    """Tell the person once that the supervisor has died, unless another has taken its place."""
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
    """Report that the check fails before any work, and give the message's id.

    The leader is told too, since making it pass may be the goal.
    """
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
    """Tell the person how long the disk was full, now that there is room to write it."""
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
    """Whether the person has been told or asked already. A square may have no operator."""
    waits = call.db.row("SELECT 1 FROM tasks WHERE project = ? AND awaits <> ''", project.name)
    gave_up = any(setback.until is None for setback in backoff.of(call, project))
    return gave_up or bool((waits or project.asked) and operators(call))
