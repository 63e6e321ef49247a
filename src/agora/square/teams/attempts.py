"""An attempt at a task: its work, review and merge jobs, and each way in which they can end.

Somebody may have cancelled or blocked the task meanwhile, its worker too. Their word then stands,
and the job's changes nothing.
"""

from typing import NamedTuple

from agora.square import names
from agora.square.call import SQUARE, Call, internal, reads, unmetered, writes
from agora.square.deciding import asks
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Message
from agora.square.talk import runs
from agora.square.teams import jobs, motions, projects, worker_runs
from agora.square.teams.jobs import Job
from agora.square.work import tasks
from agora.square.work.tasks import Task

SAID = 20  # the latest messages of a task's thread


class Brief(NamedTuple):
    """What a worker or a reviewer has to know of a task.

    `decisions` tell of the motion that led to the task, and of those that it raised.

    `setbacks` are the facts of each failed attempt. `said` is what seats wrote in its thread or
    gave as their reason for steering it, with the question that it last waited for and the answers,
    in order. `runs` are those of its workers.
    `handed_in` is the commit that was handed in last.
    """

    task: Task
    parents: list[Task]
    decisions: list[str]
    setbacks: list[str]
    said: list[Message]
    runs: int
    handed_in: str


@writes
@internal
@unmetered
def begin_attempt(call: Call, job: int) -> Brief | None:
    """Begin a work job and give its brief, or None if the task is no longer this job's."""
    mine = jobs.live(call, job)
    task = tasks.find(call, int(mine.subject))
    if (task.state, task.holder) != ("running", mine.worker):
        return None
    why = f"{mine.worker} has taken over task {task.number}"
    tasks.free_claims(call, task.number, task.thread, why, but=mine.worker)
    return _brief(call, task)


@writes
@internal
@unmetered
def task_in_hand(call: Call, job: int) -> Task | None:
    """The task, if its outcome is still open. If the worker has asked a person, it now waits."""
    return _in_hand(call, jobs.live(call, job))


@writes
@internal
@unmetered
def hand_in_attempt(call: Call, job: int, result: str, *, commit: str) -> None:
    """Send a `commit` on to its review or its merge. Research without one is done."""
    if not (task := _in_hand(call, mine := jobs.live(call, job))):
        return
    _note_result(call, mine, task, result)
    if not commit:
        tasks.move(call, task.number, "done", f"{mine.worker} has finished the research.")
    else:
        state = "review" if reviewers(call, task) else "merging"
        said = f"{mine.worker} has handed in task {task.number}."
        tasks.move(call, task.number, state, said, handed_in=commit)


@writes
@internal
@unmetered
def fail_attempt(call: Call, job: int, facts: str, *, died: bool = False, so_far: str = "") -> None:
    """Count a failed attempt. If the worker `died`, free its claims and the task.

    `so_far` is its summary of work that stays in the files.
    """
    if task := _in_hand(call, mine := jobs.live(call, job)):
        _note_result(call, mine, task, so_far)
        if died:
            why = f"The run of task {task.number} was cut short"
            tasks.free_claims(call, task.number, task.thread, why)
        send_back(call, task, facts, keep=not died)


@writes
@internal
@unmetered
def put_off_attempt(call: Call, job: int, why: str, *, seconds: float = 0) -> None:
    """Open the task again at no cost of an attempt, after `seconds` if given."""
    if task := _in_hand(call, jobs.live(call, job)):
        tasks.move(call, task.number, "open", why, not_before=seconds and call.now + seconds)


@writes
@internal
@unmetered
def refer_attempt(call: Call, job: int, question: str, so_far: str, *, to_team: bool) -> None:
    """Have the task wait for a person's answer, or for the result of a motion."""
    if not (task := _in_hand(call, mine := jobs.live(call, job))):
        return
    _note_result(call, mine, task, so_far)
    with runs.speaking_as(call, mine.worker):
        if to_team:
            awaited = motions.refer(call, task, question)
        else:
            awaited = asks.ask_person(call, task.thread, question, blocking=True).id
    _wait(call, task, awaited)


@writes
@internal
@unmetered
def abandon_attempt(call: Call, job: int, why: str) -> None:
    """End the attempt of a job that failed or died. It counts only if its worker had begun."""
    if worker_runs.select(call, "r.job = ?", job):
        fail_attempt(call, job, f"The work on it was cut short. {why}", died=True)
    else:
        put_off_attempt(call, job, f"The work on it could not begin. {why}")


@reads
@internal
def brief_for_verdict(call: Call, job: int) -> Brief | None:
    """Give the brief for a review or a merge, or None if the task no longer waits for it."""
    task = _awaiting(call, job)
    return _brief(call, task) if task else None


@writes
@internal
@unmetered
def record_review(call: Call, job: int, reasons: str, *, approved: bool) -> None:
    """Send the task on to its merge, or back to its worker."""
    if not (task := _awaiting(call, job)):
        return
    reviewer = jobs.live(call, job).worker
    if not approved:
        send_back(call, task, f"{reviewer} rejected the change:\n{reasons}")
        return
    if reasons.strip():
        messages.append(call, task.thread, "note", reasons, author=reviewer)
    tasks.move(call, task.number, "merging", f"{reviewer} approved task {task.number}.")


@writes
@internal
@unmetered
def record_merge(call: Call, job: int, facts: str, *, merged: bool) -> None:
    """Complete the task, or send it back to its worker."""
    if not (task := _awaiting(call, job)):
        return
    if merged:
        tasks.move(call, task.number, "done", facts)
    else:
        send_back(call, task, facts)


def reviewers(call: Call, task: Task) -> list[str]:
    """The team's reviewers, less any that has worked on the task."""
    sql = "SELECT worker FROM jobs WHERE project = ? AND kind = 'work' AND subject = ?"
    authors = call.db.column(sql, task.project, str(task.number))
    team = projects.team_of(call, task.project)
    return [worker for worker in team if team[worker] == "reviewer" and worker not in authors]


def send_back(call: Call, task: Task, facts: str, *, keep: bool = True) -> None:
    if tasks.send_back(call, task.number, facts, keep=keep).state == "blocked":
        tasks.free_claims(call, task.number, task.thread, f"Task {task.number} is blocked")


def _in_hand(call: Call, job: Job) -> Task | None:
    task = tasks.find(call, int(job.subject))
    if task.archived or task.state in tasks.CLOSED:
        return None
    tasks.tie_claims(call, task.number, task.thread, job.worker)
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
    """Post a result in the worker's name. The move that follows is the project's."""
    if result.strip() and result not in tasks.results(call, task.thread):
        data = {"task_result": task.number}
        note = messages.append(call, task.thread, "note", result, data=data, author=job.worker)
        call.db.write("UPDATE tasks SET result_seq = ? WHERE number = ?", note.seq, task.number)


def _brief(call: Call, task: Task) -> Brief:
    thread = messages.select(call, "WHERE thread = ? AND seq > 1 ORDER BY seq", task.thread)
    setbacks = _setbacks(thread)
    said = [
        message for message in thread if _is_said(task, message) and message.body not in setbacks
    ][-SAID:]
    if names.is_id(ask := tasks.unmasked(call, task.number, "resumed_after")):
        where, seq = names.split_id(ask)
        if threads.may_read(call, where, task.holder or task.assignee):
            sql = "WHERE thread = ? AND (seq = ? OR reply_to = ?) ORDER BY seq"
            said += messages.select(call, sql, where, seq, ask)
    if (project := projects.find(call, task.project)).light:  # no leader passes these on
        said += _remarks(call, project)
    said = sorted({m.id: m for m in said}.values(), key=lambda m: messages.position(call, m))
    where = "state <> 'open' AND (thread IN (?, ?) OR task = ?)"
    decided = motions.select(call, where, task.motion, task.resumed_after, task.number)
    runs = worker_runs.select(call, "j.kind = 'work' AND j.subject = ?", str(task.number))
    runs = [run for run in runs if run.cause not in worker_runs.LIMITS]
    return Brief(
        task,
        parents=[tasks.find(call, parent) for parent in task.parents],
        decisions=[motions.account(motion) for motion in decided],
        setbacks=setbacks,
        said=[message for message in said if message.body],
        runs=len(runs),
        handed_in=call.db.value("SELECT handed_in FROM tasks WHERE number = ?", task.number),
    )


def _is_said(task: Task, message: Message) -> bool:
    """Whether a message holds a seat's words. An event does if a seat steered the task with it."""
    if message.data.get("event") in ("task_moved", "task_updated"):
        return message.author not in (SQUARE, projects.own_seat(task.project))
    return message.type not in ("system", "proof")


def _remarks(call: Call, project: projects.Project) -> list[Message]:
    """The latest that seats have written in the team's thread since its goal was set."""
    seq = projects.bookkeeping(call, project.name).seq
    sql = (
        "WHERE thread = ? AND seq > ? AND type NOT IN ('system', 'proof') ORDER BY seq DESC LIMIT ?"
    )
    return messages.select(call, sql, project.thread, seq, SAID)


def _setbacks(thread: list[Message]) -> list[str]:
    found, before = [], 0
    for message in thread:
        if message.data.get("event") == "task_moved":
            found += [message.body] * (message.data["attempts"] > before)
            before = message.data["attempts"]
    return found


def _awaiting(call: Call, job: int) -> Task | None:
    mine = jobs.live(call, job)
    task = tasks.find(call, int(mine.subject))
    return task if task.state == jobs.TASK_STATES[mine.kind] and not task.archived else None
