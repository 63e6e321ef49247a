"""The team's final poll, and its vote on whether the project is complete."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from agora.square.call import Call, internal, reads, unmetered, writes
from agora.square.messaging import messages
from agora.square.talk import runs
from agora.square.talk.runs import Run
from agora.square.teams import backoff, chairing, ending, jobs, leader_wakes, projects, worker_runs
from agora.square.teams.projects import COMPLETED, Project

HOLDS, NOT_YET = "it holds", "not yet"


class Verdict(NamedTuple):
    worker: str
    holds: bool
    reason: str


def voters(call: Call, project: Project) -> list[str]:
    """The workers who have worked or reviewed. With none, the reviewers, or else the leader."""
    team = projects.members(call, project)
    since = "j.number >= (SELECT first_job FROM projects WHERE name = j.project)"
    runs = worker_runs.select(call, f"j.project = ? AND {since} AND r.cause = ''", project.name)
    took_part = {run.worker for run in runs if run.task}
    reviewers = [worker for worker in team if team[worker] == "reviewer"]
    return [worker for worker in team if worker in took_part] or reviewers or [project.leader]


@reads
@internal
def voters_on_completion(call: Call, job: int) -> list[str]:
    return voters(call, projects.find(call, jobs.live(call, job).project))


@writes
@internal
@unmetered
def lead_final_poll(call: Call, job: int, commit: str) -> Run:
    """Give the run in which the workers judge `commit`, the merged work.

    A job goes on with the run of one that failed, unless the leader has woken or the work has
    changed since. Its thread is private, because the team's thread shows the vote.
    """
    project = jobs.live(call, job).project
    plan = {"commit": commit, "heard": projects.bookkeeping(call, project).heard}
    sql = "SELECT thread FROM runs WHERE owner = ? AND thread LIKE 'final-poll-%'"
    for thread in call.db.column(sql, call.seat):
        if messages.at(call, thread, 1).data.get("plan") == plan:
            return runs.lead_run(call, thread)
    thread = runs.start(call, "final-poll", private=True)
    said = f"Does the stop condition of {project} hold?"
    messages.append(call, thread, "announce", said, data={"plan": plan})
    return runs.lead_run(call, thread)


@writes
@internal
@unmetered
def save_poll_turn(
    call: Call,
    job: int,
    thread: str,
    key: str,
    worker: str | None,
    body: str,
    facts: dict[str, Any],
    usage: dict[str, int],
) -> None:
    """Seal a worker's answer in the final poll. With None it is the note that one is missing."""
    jobs.live(call, job)
    runs.seal(call, thread, key, worker or call.seat, body, facts, usage)


@writes
@internal
@unmetered
def vote_on_completion(
    call: Call, job: int, verdicts: Sequence[Verdict], proof: str, judged: Project
) -> None:
    """Hold the vote with the poll's verdicts, and complete the project if it passes.

    `judged` is the project that the workers saw. If that has changed since, there is no vote.
    """
    project = projects.find(call, jobs.live(call, job).project)
    changed = _terms(project) != _terms(judged)
    if changed or ending.unfinished(call, project) or leader_wakes.is_pressed(call, project):
        projects.store(call, project.name, declared=0)
        return
    seq = projects.bookkeeping(call, project.name).seq
    question = f"Does the stop condition of {project.thread}#{seq} hold?"
    cast = {worker: HOLDS if holds else NOT_YET for worker, holds, _ in verdicts}
    remarks = {worker: f"Not yet: {why}" for worker, holds, why in verdicts if why and not holds}
    options = [HOLDS, NOT_YET]
    seats = voters(call, project)
    vote = chairing.hold_vote(call, project.thread, question, options, seats, cast, remarks)
    id = vote.id
    if vote.outcome == HOLDS:
        said = f"The team voted in {id} that the stop condition holds, and {_checked(proof)}."
        ending.end(call, project, COMPLETED, said)
    else:
        fail_completion(call, job, f"The team did not find in {id} that the stop condition holds.")


@writes
@internal
@unmetered
def complete_lightly(call: Call, job: int, proof: str, judged: Project) -> None:
    """Complete a light project with no vote, unless it has changed since the job began."""
    project = projects.find(call, jobs.live(call, job).project)
    if _terms(project) == _terms(judged) and not ending.unfinished(call, project):
        said = f"Its tasks are done, and {_checked(proof)}. As a light project, it held no vote."
        ending.end(call, project, COMPLETED, said)


@writes
@internal
@unmetered
def fail_completion(call: Call, job: int, why: str, *, lacks: str = "") -> None:
    """Tell the leader why the project is not complete. The third time in a row, tell the person.

    `lacks` is the trunk's commit, if the reason is that it does not land.
    """
    project = projects.find(call, jobs.live(call, job).project)
    projects.store(call, project.name, declared=0)
    projects.tell(call, project, "finish_failed", why, lacks=lacks)
    backoff.record_failure(
        call, project, jobs.FINISH, "", "The project could not be completed.", (0, 0)
    )


def _checked(proof: str) -> str:
    return f"the check passed in {proof}" if proof else "the project has no check"


def _terms(project: Project) -> tuple[object, ...]:
    return project.goal, project.stop_condition, project.check, project.light
