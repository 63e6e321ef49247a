"""A project's branch as a destination of the merge queue, which checks all that reaches it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from agora.git import trees
from agora.git.trees import Scratch
from agora.shipping import merging
from agora.shipping.merging import Merged
from agora.shipping.queue import Queue
from agora.square.teams import board, merges
from agora.square.work import landings
from agora.square.work.landings import Landing, Wanted
from agora.team import commit_messages
from agora.team.branches import TRAILER, Branches
from agora.team.job_context import Context
from agora.text import one_line, storable


class ProjectDestination:
    """The integration branch, as one job moves it. A landing without a task is the trunk's."""

    automatic = True
    announces = False
    conflict_advice = ""  # a task's next attempt begins with the merged work in its files

    def __init__(self, context: Context, branches: Branches, scratch: Scratch) -> None:
        self.client, project, self.job = context
        self.branches = branches
        self.scratch = scratch
        self.branch = branches.branch
        self.check = project.check
        self.limit = branches.clone.config.time_limit or project.time_limit
        self.queue = Queue(branches.clone, scratch, self)

    def land(self, wanted: Sequence[Wanted]) -> list[Landing]:
        """Merge and check these commits together, and give how each has fared."""
        clone = storable(self.branches.common)
        asked = self.client.call(merges.request_merges, self.job.number, clone, wanted)
        # A trunk on which the check cannot run stays queued, and must not hold up a task.
        self.queue.work([landing.id for landing in asked if landing.task] or None)
        return [self.client.call(landings.show_landing, landing.id) for landing in asked]

    def tip(self) -> str:
        with self.branches.locked():
            self.branches.put_back()
            return self.branches.commit_of(self.branches.current())

    def obstacle(self, old: str, new: str) -> None:
        """Nothing is ever in the way: a branch that is checked out is not moved."""

    def write(self, landing: Landing, parent: str, merged: Merged) -> str:
        marks = [f"{merging.LANDING}: {landing.id} {landing.branch} {landing.tip}"]
        marks += [f"{merging.RESOLVED}: {one_line(path, 4096)}" for path in merged.resolved]
        if landing.task:
            task = self.client.call(board.show_task, landing.task)
            subject, body = f"Merge task {task.number}: {task.title}", task.result
            marks.insert(0, f"{TRAILER}: {landing.branch};")
        elif self.scratch.holds(parent, landing.tip):  # a work job has caught up meanwhile
            return parent
        elif self.scratch.holds(landing.tip, parent):
            return landing.tip
        else:
            subject = f"Merge {landing.branch} into {self.branch}"
            body = "The project takes in the trunk's new commits."
        message = commit_messages.message(subject, body, marks)
        return self.branches.commit(merged.tree, message, parent, landing.tip)

    def proof_thread(self, landing: Landing) -> str:
        if landing.task:
            return self.client.call(board.show_task, landing.task).thread
        return landing.thread

    def advance(self, old: str, new: str) -> bool:
        # The task may have been cancelled or blocked during the check.
        if not self.client.call(merges.confirm_merges, self.job.number):
            return False
        with self.branches.locked():
            return self.branches.advance(old, new)


@contextmanager
def opened(context: Context) -> Iterator[ProjectDestination]:
    """Open a job's destination, and record what a killed job has landed there."""
    branches = Branches(context.client, context.project)
    with trees.scratch(branches.clone.repository, branches.clone.env, keep=True) as scratch:
        destination = ProjectDestination(context, branches, scratch)
        if destination.queue.open():
            destination.queue.finish_arrived(destination.tip())
        yield destination


def details(landing: Landing) -> str:
    """Why a landing went back, without the line that names it."""
    return landing.reason.partition("\n")[2] or landing.reason
