"""A work job's start, and each way in which it can end.

Somebody may have cancelled or blocked the task meanwhile, its worker too. Their word then stands,
and the job's changes nothing.
"""

from agora.square.call import Call, internal, unmetered, writes
from agora.square.deciding import referrals
from agora.square.messaging import messages
from agora.square.talk import runs
from agora.square.teams import briefs, jobs, motions, projects, task_claims, verdicts, worker_runs
from agora.square.teams.briefs import Brief
from agora.square.teams.jobs import Job
from agora.square.work import tasks
from agora.square.work.tasks import Task

MOTIONS = 3  # that one task raises; after those, its questions go to the person


@writes
@internal
@unmetered
def begin_attempt(call: Call, job: int) -> Brief | None:
    """None if the task is no longer this job's to do."""
    mine = jobs.live(call, job)
    task = tasks.find(call, int(mine.subject))
    if (task.state, task.holder) != ("running", mine.worker):
        return None
    why = f"{mine.worker} has taken over task {task.number}"
    task_claims.free(call, task.number, task.thread, why, but=mine.worker)
    return briefs.of(call, task)


@writes
@internal
@unmetered
def task_in_hand(call: Call, job: int) -> Task | None:
    """The task, if its outcome is still open. If the worker has asked a person, it now waits."""
    return _in_hand(call, jobs.live(call, job))


@writes
@internal
@unmetered
def hand_in_attempt(call: Call, job: int, result: str, *, changed: bool) -> None:
    """A change goes on to its review or its merge. Research without one is done."""
    if not (task := _in_hand(call, mine := jobs.live(call, job))):
        return
    _note_result(call, mine, task, result)
    if not changed:
        tasks.move(call, task.number, "done", f"{mine.worker} has finished the research.")
    else:
        state = "review" if verdicts.reviewers(call, task) else "merging"
        tasks.move(call, task.number, state, f"{mine.worker} has handed in task {task.number}.")


@writes
@internal
@unmetered
def fail_attempt(call: Call, job: int, facts: str, *, died: bool = False) -> None:
    """Count it. If the worker `died`, its claims are freed and another may take the task."""
    if task := _in_hand(call, jobs.live(call, job)):
        if died:
            why = f"The run of task {task.number} was cut short"
            task_claims.free(call, task.number, task.thread, why)
        verdicts.send_back(call, task, facts, keep=not died)


@writes
@internal
@unmetered
def put_off_attempt(call: Call, job: int, why: str, *, seconds: float = 0) -> None:
    """For what is no fault of the task's, and so costs it no attempt."""
    if task := _in_hand(call, jobs.live(call, job)):
        tasks.move(call, task.number, "open", why, not_before=seconds and call.now + seconds)


@writes
@internal
@unmetered
def refer_attempt(call: Call, job: int, question: str, so_far: str, *, to_team: bool) -> None:
    """The task waits for a person's answer, or for the result of a motion."""
    if not (task := _in_hand(call, mine := jobs.live(call, job))):
        return
    _note_result(call, mine, task, so_far)
    raised = call.db.value("SELECT COUNT(*) FROM motions WHERE task = ?", task.number)
    with runs.speaking_as(call, mine.worker):
        if to_team and raised < MOTIONS:
            project = projects.find(call, task.project)
            question = question[: motions.QUESTION]
            awaited = motions.raise_in(call, project, question, task=task.number).thread
        else:
            awaited = referrals.ask_person(call, task.thread, question, blocking=True).id
    _wait(call, task, awaited)


@writes
@internal
@unmetered
def abandon_attempt(call: Call, job: int, why: str) -> None:
    """For a job that failed or died. It counts only if its worker had begun."""
    if worker_runs.select(call, "r.job = ?", job):
        fail_attempt(call, job, f"The work on it was cut short. {why}", died=True)
    else:
        put_off_attempt(call, job, f"The work on it could not begin. {why}")


def _in_hand(call: Call, job: Job) -> Task | None:
    task = tasks.find(call, int(job.subject))
    if task.archived or task.state in tasks.CLOSED:
        return None
    task_claims.tie(call, task.number, task.thread, job.worker)
    sql = "SELECT state_seq FROM tasks WHERE number = ?"
    mover = messages.at(call, task.thread, call.db.value(sql, task.number)).author
    submitted = (task.state, mover) == ("review", job.worker)
    if task.holder != job.worker or not (task.state == "running" or submitted):
        return None
    if ask := _open_ask(call, job):
        _wait(call, task, ask)
        return None
    return task


def _open_ask(call: Call, job: Job) -> str:
    """A question that the worker has put to a person in this job, and that is not answered."""
    row = call.db.row(
        "SELECT thread, seq FROM obligations JOIN seats ON handle = debtor"
        " WHERE state = 'open' AND kind = 'operator' AND asker = ? AND asked_at >= ?"
        " AND thread || '#' || seq NOT IN (SELECT awaits FROM tasks) ORDER BY asked_at, seq",
        job.worker,
        job.started_at,
    )
    return f"{row[0]}#{row[1]}" if row else ""


def _wait(call: Call, task: Task, awaited: str) -> None:
    said = f"Task {task.number} waits for {awaited}."
    tasks.move(call, task.number, "waiting", said, awaits=awaited)


def _note_result(call: Call, job: Job, task: Task, result: str) -> None:
    """In the worker's name, while the move that follows is the project's."""
    if result.strip() and result != task.result:
        data = {"task_result": task.number}
        note = messages.append(call, task.thread, "note", result, data=data, author=job.worker)
        call.db.write("UPDATE tasks SET result_seq = ? WHERE number = ?", note.seq, task.number)
