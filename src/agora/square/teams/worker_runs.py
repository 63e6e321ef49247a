"""Worker runs: each start of a worker's harness or command, what it cost, and its session."""

from typing import NamedTuple

from agora.refusal import Refusal
from agora.square.call import Call, for_guests, internal, reads, writes
from agora.square.teams import jobs, projects, specs
from agora.text import counted

# A session that has had this many runs, or has read and written this many tokens, is not resumed.
SESSION_RUNS = 30
SESSION_TOKENS = 2_000_000
LIMITS = ("rate_limited", "quota")  # the causes that are a service's limit, and nobody's fault
UNTOLD_WAIT = 300  # seconds for which a fallback is used, after a limit that names no end
_RUNS = "worker_runs r JOIN jobs j ON j.number = r.job"
# A project's runs since its latest start.
_OF_PROJECT = (
    "j.project = ? AND j.number >= (SELECT first_job FROM projects WHERE name = j.project)"
)


class WorkerRun(NamedTuple):
    """One start of a worker's harness or command.

    `task` is the one that it worked on or reviewed. `cause` is empty if it gave an answer.

    `exit_code` is None if it was ended from outside, or was no process. `speaker` is the label of
    what ran it, and `retry_at` the end of the limit that it met, if that was named.
    """

    number: int
    job: int
    worker: str
    started_at: float
    ended_at: float | None
    pid: int | None
    pid_started: float | None
    exit_code: int | None
    cause: str
    error: str
    input_tokens: int
    output_tokens: int
    retry_at: float | None
    speaker: str
    task: int | None


class Speakers(NamedTuple):
    """What can run a worker: its own speaker or the project's, and then the project's fallback.

    `limited` has the time from which each that has met a limit is worth asking again.
    """

    specs: list[str]
    limited: dict[str, float]


class Cost(NamedTuple):
    runs: int = 0
    tokens: int = 0


class Spend(NamedTuple):
    """What a project has spent since its latest start.

    `by_task` has each task's number as text. Leading and motions belong to no task.
    """

    runs: int
    tokens: int
    by_worker: dict[str, Cost]
    by_task: dict[str, Cost]


class Begun(NamedTuple):
    """A run that has been counted. `session` is the one to resume, or empty."""

    number: int
    session: str


@reads
@internal
@for_guests
def speakers_of_worker(call: Call, project: str, worker: str) -> Speakers:
    found = speakers_of(call, project, worker)
    met = {spec: run for spec in found if (run := limit_met(call, project, spec))}
    ends = {spec: run.retry_at or (run.ended_at or 0) + UNTOLD_WAIT for spec, run in met.items()}
    return Speakers(found, ends)


@writes
@internal
def begin_worker_run(call: Call, job: int, worker: str, folder: str, speaker: str) -> Begun:
    """Count a run before it starts, unless the project's budget is spent."""
    if spent := over_budget(call, project := jobs.live(call, job).project):
        raise Refusal("budget", spent, "Raise it with `agora project update`.")
    number = call.db.value("SELECT COALESCE(MAX(number), 0) + 1 FROM worker_runs")
    run = {"number": number, "job": job, "worker": worker, "speaker": speaker}
    call.db.insert("worker_runs", started_at=call.now, **run)
    if speaker in speakers_of(call, project, worker)[1:]:
        said = f"Run {number} of {worker} is on the fallback, {specs.label(speaker)}."
        projects.tell(call, projects.find(call, project), "progress", said, run=number)
    return Begun(number, _take_session(call, number, worker, folder, speaker))


@writes
@internal
def note_worker_pid(call: Call, job: int, number: int, pid: int, started: float) -> None:
    jobs.live(call, job)
    sql = "UPDATE worker_runs SET pid = ?, pid_started = ? WHERE number = ?"
    call.db.write(sql, pid, started, number)


@writes
@internal
def end_worker_run(
    call: Call,
    number: int,
    *,
    exit_code: int | None = None,
    cause: str = "",
    error: str = "",
    input_tokens: int = 0,
    output_tokens: int = 0,
    session: str | None = None,
    wait: float = 0,
) -> None:
    """Book a run, once. Its job may have ended, for the cost is real either way.

    `session` is the one to resume next, or None to leave that as it was. `wait` is the seconds
    that a service has asked for.
    """
    ended = call.db.write(
        "UPDATE worker_runs SET ended_at = ?, exit_code = ?, cause = ?, error = ?,"
        " retry_at = ?, input_tokens = ?, output_tokens = ? WHERE number = ? AND ended_at IS NULL",
        call.now,
        exit_code,
        cause,
        error,
        call.now + wait if wait else None,
        input_tokens,
        output_tokens,
        number,
    )
    if ended and session is not None:
        call.db.write(
            "UPDATE worker_sessions SET session = ?, runs = runs + 1, tokens = tokens + ?"
            " WHERE run = ?",
            session,
            input_tokens + output_tokens,
            number,
        )


@reads
@internal
@for_guests
def worker_runs_of_job(call: Call, job: int) -> list[WorkerRun]:
    return select(call, "r.job = ?", job)


def select(call: Call, where: str, *values: object) -> list[WorkerRun]:
    """List runs, the oldest first. `where` may name the run as `r` and its job as `j`."""
    columns = ", ".join(f"r.{field}" for field in WorkerRun._fields[:-1])
    sql = f"SELECT {columns}, j.kind, j.subject FROM {_RUNS} WHERE {where} ORDER BY r.number"
    return [
        WorkerRun._make(
            [*row, specs.label(spec), int(subject) if kind in ("work", "review") else None]
        )
        for *row, spec, kind, subject in call.db.rows(sql, *values)
    ]


def latest(call: Call, project: str) -> list[WorkerRun]:
    """Each worker's last run."""
    last = f"SELECT MAX(r.number) FROM {_RUNS} WHERE {_OF_PROJECT} GROUP BY r.worker"
    return select(call, f"r.number IN ({last})", project)


def speakers_of(call: Call, project: str, worker: str) -> list[str]:
    own = call.db.value("SELECT speaker FROM workers WHERE handle = ?", worker)
    sql = "SELECT speaker, fallback FROM projects WHERE name = ?"
    ((usual, fallback),) = call.db.rows(sql, project)
    first = own or usual
    return [first, fallback] if fallback not in ("", first) else [first]


def limit_met(call: Call, project: str, speaker: str) -> WorkerRun | None:
    """The project's last finished run on this speaker, if it met a limit."""
    where = f"{_OF_PROJECT} AND r.speaker = ? AND r.ended_at IS NOT NULL"
    last = f"SELECT r.number FROM {_RUNS} WHERE {where} ORDER BY r.ended_at DESC, r.number DESC"
    found = select(call, f"r.number = ({last} LIMIT 1)", project, speaker)
    return next((run for run in found if run.cause in LIMITS), None)


def spend(call: Call, project: str) -> Spend:
    by_worker: dict[str, Cost] = {}
    by_task: dict[str, Cost] = {}
    for run in select(call, _OF_PROJECT, project):
        for costs, key in ((by_worker, run.worker), (by_task, str(run.task or ""))):
            if key:
                runs, tokens = costs.get(key, Cost())
                costs[key] = Cost(runs + 1, tokens + run.input_tokens + run.output_tokens)
    return Spend(*total(call, project), by_worker, by_task)


def total(call: Call, project: str) -> Cost:
    sums = "COUNT(*), COALESCE(SUM(r.input_tokens + r.output_tokens), 0)"
    ((runs, tokens),) = call.db.rows(f"SELECT {sums} FROM {_RUNS} WHERE {_OF_PROJECT}", project)
    return Cost(int(runs), int(tokens))


def over_budget(call: Call, project: str) -> str:
    """Say which limit of the project's has been reached, or nothing."""
    (limits,) = call.db.rows("SELECT max_runs, max_tokens FROM projects WHERE name = ?", project)
    if limits != (None, None):
        for noun, most, spent in zip(("run", "token"), limits, total(call, project), strict=True):
            if most is not None and spent >= most:
                return f"{project} has spent {counted(spent, noun)}, and --max-{noun}s is {most:,}."
    return ""


def _take_session(call: Call, run: int, worker: str, folder: str, speaker: str) -> str:
    where = "WHERE worker = ? AND folder = ?"
    was, session, runs, tokens, holder = call.db.row(
        f"SELECT speaker, session, runs, tokens, run FROM worker_sessions {where}", worker, folder
    ) or ("", "", 0, 0, 0)
    if select(call, "r.number = ? AND r.ended_at IS NULL AND j.ended_at IS NULL", holder):
        return ""  # two turns at once would be mixed up in one history
    if not session or was != speaker or runs >= SESSION_RUNS or tokens >= SESSION_TOKENS:
        session, runs, tokens = "", 0, 0
    call.db.write(f"DELETE FROM worker_sessions {where}", worker, folder)
    kept = {"speaker": speaker, "session": session, "runs": runs, "tokens": tokens, "run": run}
    call.db.insert("worker_sessions", worker=worker, folder=folder, **kept)
    return str(session)
