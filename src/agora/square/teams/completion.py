"""The team's vote on whether its project is complete."""

from collections.abc import Sequence
from typing import NamedTuple

from agora.square.call import Call, internal, unmetered, writes
from agora.square.deciding import votes
from agora.square.messaging import messages
from agora.square.talk.runs import speaking_as
from agora.square.teams import backoff, ending, jobs, leader_wakes, projects
from agora.square.teams.projects import COMPLETED, Project

HOLDS, NOT_YET = "it holds", "not yet"


class Verdict(NamedTuple):
    worker: str
    holds: bool
    reason: str


@writes
@internal
@unmetered
def vote_on_completion(
    call: Call, job: int, verdicts: Sequence[Verdict], proof: str, judged: Project
) -> None:
    """In one transaction, so that there is one vote. `judged` is the project that they saw."""
    project = projects.find(call, jobs.live(call, job).project)
    changed = _terms(project) != _terms(judged)
    if changed or ending.unfinished(call, project) or leader_wakes.is_pressed(call, project):
        projects.store(call, project.name, declared=0)
        return
    seq = projects.bookkeeping(call, project.name).seq
    question = f"Does the stop condition of {project.thread}#{seq} hold?"
    voters = list(projects.members(call, project))
    id = votes.open_vote(call, project.thread, question, [HOLDS, NOT_YET], voters=voters).id
    for worker, holds, reason in verdicts:
        with speaking_as(call, worker):
            if not holds and reason:
                messages.append(call, project.thread, "note", f"Not yet: {reason}")
            if not votes.show_vote(call, id).result:  # it waits for no seat that is banned
                votes.cast_vote(call, id, HOLDS if holds else NOT_YET)
    if not (box := votes.find_box(call, id)).result:
        votes.publish_result(call, box)
    if votes.show_vote(call, id).outcome == HOLDS:
        check = f"the check passed in {proof}" if proof else "the project has no check"
        said = f"The team voted in {id} that the stop condition holds, and {check}."
        ending.end(call, project, COMPLETED, said)
    else:
        fail_completion(call, job, f"The team did not find in {id} that the stop condition holds.")


@writes
@internal
@unmetered
def fail_completion(call: Call, job: int, why: str) -> None:
    """The leader hears why. If it only declares again, that is soon left to the person."""
    project = projects.find(call, jobs.live(call, job).project)
    projects.store(call, project.name, declared=0)
    projects.tell(call, project, "finish_failed", why)
    backoff.strike(call, project, jobs.FINISH, "", "The project could not be completed.", (0, 0))


def _terms(project: Project) -> tuple[str, str, str]:
    return project.goal, project.stop_condition, project.check
