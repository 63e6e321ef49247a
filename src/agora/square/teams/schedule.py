"""Which of a project's jobs are due, and what follows from the end of one."""

from collections.abc import Iterator
from typing import NamedTuple

from agora.square.call import Call, internal, reads, unmetered, while_paused, writes
from agora.square.deciding.counting import majority
from agora.square.teams import (
    alerts,
    attempts,
    backoff,
    blocked_workers,
    completion,
    ending,
    jobs,
    leader_wakes,
    light,
    merges,
    motions,
    projects,
    staffing,
    worker_runs,
)
from agora.square.teams.backoff import WORKER
from agora.square.teams.jobs import FINISH, LEAD, MERGE, MOTION, REVIEW, TASK_STATES, WORK, Job
from agora.square.teams.leader_wakes import NEVER
from agora.square.teams.projects import ACTIVE, STOPPED, Project
from agora.square.teams.staffing import busy, unapproved
from agora.square.work import tasks
from agora.square.work.tasks import Task
from agora.text import one_line

_NEWS = {
    "review": "goes to its review",
    "merging": "is in the merge queue",
    "open": "goes back",
    "blocked": "is blocked",
}


class Tick(NamedTuple):
    """What the supervisor learns from one look at the record.

    `jobs` need a process, have one, or have ended and left one. `wake_at` is when to look again if
    nothing is said before.
    """

    project: Project
    jobs: list[Job]
    wake_at: float
    paused: bool


@reads
@internal
@unmetered
def start_due_jobs(call: Call, name: str) -> Tick:
    """Record the jobs that are due. With nothing due this is a read, and takes no lock."""
    project, wake_at = projects.find(call, name), NEVER
    if project.state == ACTIVE and not call.paused:
        wake_at = _Pass(call, project).run()
    return Tick(projects.find(call, name), jobs.unsettled(call, name), wake_at, bool(call.paused))


@writes
@internal
@unmetered
@while_paused
def end_job(call: Call, number: int, fault: str = "") -> None:
    """End a job. One that got nowhere is backed off from, or it would start again and again."""
    call.db.write("UPDATE jobs SET pid = NULL WHERE number = ?", number)
    if not (found := jobs.select(call, "WHERE number = ? AND ended_at IS NULL", number)):
        return
    job, project = found[0], projects.find(call, found[0].project)
    jobs.end(call, number)
    last = {run.worker: run for run in worker_runs.select(call, "r.job = ?", number)}
    unable = [worker for worker, run in last.items() if backoff.judge_worker(call, project, run)]
    costs_runs = not (job.kind == MERGE or (job.kind == FINISH and project.light))
    if unable or (costs_runs and worker_runs.over_budget(call, project.name)):
        return
    if job.kind == MOTION and not fault and motions.rate_limited(call, project):
        return
    if fault or _made_no_progress(call, job):
        said = f"{jobs.spoken(job)} failed. {fault or 'It ended, and nothing had changed.'}"
        backoff.record_failure(call, project, job.kind, job.subject, said)
    elif job.kind != FINISH:  # a finish that has failed is a setback too, and has said so
        backoff.clear(call, project, job.kind, job.subject)
    if job.kind in TASK_STATES:
        _report(call, project, tasks.find(call, int(job.subject)))


@writes
@internal
def note_supervisor(call: Call, name: str, pid: int, started: float) -> None:
    projects.store(call, name, pid=pid, pid_started=started)


class _Pass:
    """One pass over a project, which starts all that can start."""

    def __init__(self, call: Call, project: Project) -> None:
        self.call = call
        self.project = project
        self.live = jobs.running(call, project.name)
        self.setbacks = {(s.kind, s.subject): s for s in backoff.of(call, project)}
        self.unapproved = unapproved(call, project)
        self.blocked = blocked_workers.blocked(call, project)

    def run(self) -> float:
        call, project = self.call, self.project
        self._end_jobs_of_closed_tasks()
        self._withdraw_stale_landings()
        self._merge()
        if project.light:
            self._go_on_lightly()
        if spent := worker_runs.over_budget(call, project.name):
            if not self.live:
                ending.end(call, project, STOPPED, spent)
            return NEVER
        self._review()
        self._work()
        self._chair()
        retries = (s.until for s in self.setbacks.values() if s.until and s.until > call.now)
        wake_at = min([NEVER if project.light else self._lead(), *retries])
        # A worker that another project has will be free again, and an approval has been asked for.
        may_go_on = (
            self.live or self.unapproved or set(busy(call)) & set(projects.members(call, project))
        )
        if wake_at == NEVER and not (may_go_on or blocked_workers.any_kicked(call, project)):
            alerts.report_standstill(call, project)
        return wake_at

    def _end_jobs_of_closed_tasks(self) -> None:
        """End the jobs of tasks that somebody else has closed, so that they cost nothing more."""
        sql = (
            "SELECT 1 FROM tasks t JOIN messages m ON m.thread = t.thread AND m.seq = state_seq"
            " WHERE number = ? AND state IN ('done', 'cancelled') AND m.author <> ?"
        )
        for job in self._of(WORK, REVIEW):
            if self.call.db.row(sql, int(job.subject), self.call.seat):
                jobs.end(self.call, job.number)
                self.live.remove(job)

    def _withdraw_stale_landings(self) -> None:
        """Clear what a failed job has left in the queue, unless a merge job is still to come."""
        sql = "SELECT 1 FROM tasks WHERE project = ? AND archived = 0 AND state = 'merging'"
        if not (self._of(MERGE, FINISH) or self.call.db.row(sql, self.project.name)):
            merges.withdraw_all(self.call, self.project, "its job has ended")

    def _merge(self) -> None:
        if "check" not in self.project.asked and not self._of(MERGE, FINISH):
            for task in self._waiting_for(MERGE):
                return self._start(MERGE, str(task.number))
        return None

    def _review(self) -> None:
        for task in self._waiting_for(REVIEW):
            if not (reviewers := attempts.reviewers(self.call, task)):
                said = f"The team has no reviewer for task {task.number}, so it goes to the merge."
                tasks.move(self.call, task.number, "merging", said)
                self._merge()
            elif reviewer := self._free(reviewers, task):
                self._start(REVIEW, str(task.number), reviewer)

    def _work(self) -> None:
        call, project = self.call, self.project
        if len(self._of(WORK)) >= project.parallel or self._of(FINISH):
            return
        for task in [*self._waiting_for(WORK), *self._open(tasks.ready(call, project.name), WORK)]:
            if task.kind == "change" and not project.allow_unattended:
                continue
            if len(self._of(WORK)) < project.parallel and (
                worker := self._free(staffing.candidates(call, task), task)
            ):
                said = f"{worker} works on task {task.number}."
                tasks.move(call, task.number, "running", said, holder=worker)
                projects.tell(call, project, "progress", said, task=task.number)
                self._start(WORK, str(task.number), worker)

    def _chair(self) -> None:
        """Start the next motion. One runs at a time, since the whole team speaks in each."""
        if not (self._of(MOTION) or self.unapproved) and self._able(self.project.leader):
            for thread in motions.due(self.call, self.project):
                if not self._backs_off(MOTION, thread):
                    return self._start(MOTION, thread, self.project.leader)
        return None

    def _lead(self) -> float:
        call, project = self.call, self.project
        if self._of(LEAD, FINISH) or self._backs_off(LEAD, "") or not self._able(project.leader):
            return NEVER
        if (wake_at := leader_wakes.next_wake(call, project, idle=not self.live)) <= call.now:
            if not alerts.hold_leader(call, project):
                self._start(LEAD, "", project.leader)
            return NEVER
        declared = projects.bookkeeping(call, project.name).declared >= leader_wakes.DECLARATIONS
        if declared and self._may_finish() and not self.unapproved:
            voters = completion.voters(call, project)
            if sum(map(self._able, voters)) >= majority(len(voters)):
                self._start(FINISH, "", "")
        return wake_at

    def _go_on_lightly(self) -> None:
        """Add a light project's next task, or finish it. That takes no run, so needs no budget."""
        call, project = self.call, self.project
        if self._may_finish() and not light.plan(call, project) and light.is_built(call, project):
            self._start(FINISH, "", "")

    def _may_finish(self) -> bool:
        held = self.live or self._backs_off(FINISH, "") or "check" in self.project.asked
        return not (held or ending.unfinished(self.call, self.project))

    def _start(self, kind: str, subject: str, worker: str = "") -> None:
        self.live.append(jobs.start(self.call, self.project.name, kind, subject, worker))
        if kind != LEAD:
            projects.store(self.call, self.project.name, stalled=0)

    def _of(self, *kinds: str) -> list[Job]:
        return [job for job in self.live if job.kind in kinds]

    def _waiting_for(self, kind: str) -> list[Task]:
        where = "project = ? AND archived = 0 AND state = ?"
        return list(
            self._open(tasks.select(self.call, where, self.project.name, TASK_STATES[kind]), kind)
        )

    def _open(self, found: list[Task], kind: str) -> Iterator[Task]:
        """Leave out the tasks that a job has, and those whose worker is kicked.

        A job may still have one that its worker has submitted.
        """
        had = {job.subject for job in self._of(*TASK_STATES)}
        return (
            t
            for t in found
            if str(t.number) not in had
            and not self._backs_off(kind, str(t.number))
            and t.holder not in blocked_workers.blocked(self.call, self.project, t)
        )

    def _free(self, workers: list[str], task: Task) -> str:
        """Choose a worker that has no task in any project. One that has failed comes last."""
        taken = {*busy(self.call), *blocked_workers.blocked(self.call, self.project, task)}
        free = [worker for worker in workers if worker not in taken and self._able(worker)]
        return min(free, key=lambda worker: (WORKER, worker) in self.setbacks, default="")

    def _able(self, worker: str) -> bool:
        out = worker in self.unapproved or worker in self.blocked
        return not (out or self._backs_off(WORKER, worker))

    def _backs_off(self, kind: str, subject: str) -> bool:
        return bool(
            (setback := self.setbacks.get((kind, subject))) and setback.holds(self.call.now)
        )


def _made_no_progress(call: Call, job: Job) -> bool:
    if job.kind == MOTION:
        return motions.find(call, job.subject).state == motions.OPEN
    return (
        job.kind in TASK_STATES
        and tasks.find(call, int(job.subject)).state == TASK_STATES[job.kind]
    )


def _report(call: Call, project: Project, task: Task) -> None:
    """Note a task's progress in the team's thread. Its own thread has the details."""
    if news := _NEWS.get(task.state):
        why = one_line(task.reason.partition("\n")[0]).rstrip(":") if task.state == "open" else ""
        said = f"Task {task.number} {news}. {why}".strip()
        projects.tell(call, project, "progress", said, task=task.number)
