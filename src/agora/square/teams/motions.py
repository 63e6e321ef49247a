"""Motions: a question that a project's team discusses under its leader, and decides by vote."""

from collections.abc import Sequence
from typing import NamedTuple

from agora.refusal import Refusal, Step, did_you_mean
from agora.square import limits, names
from agora.square.call import SQUARE, Call, for_guests, reads, writes
from agora.square.deciding import asks
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Page
from agora.square.seats.powers import has_power, holders
from agora.square.talk import reading, runs
from agora.square.teams import backoff, projects, roles, worker_runs
from agora.square.teams.projects import Project
from agora.square.work.tasks import Task, recheck_waits
from agora.text import listed

OPEN, ADOPTED, REJECTED, CLOSED = "open", "adopted", "rejected", "closed"
MOST_OPEN = 10  # a project; each costs many worker runs
OF_A_TASK = 3  # that one task raises; after those, its questions go to the person
QUESTION = 8000  # characters; it is in every prompt


class Motion(NamedTuple):
    """A question that a team discusses and votes on.

    `task` is the one that waits for it. `tasks` are those that it led to.

    `result` is the square's account of how it ended, with the outcome on the first line.
    `conclusion` is what was put to the vote, or else what was said on closing it. `paused_for` has
    the members whose rate limit an open motion waits out.
    """

    thread: str
    project: str
    author: str
    question: str
    state: str
    task: int | None
    result: str
    conclusion: str
    vote: str | None
    tasks: list[int]
    paused_for: list[str]


@writes
def raise_motion(call: Call, question: str, *, project: str | None = None) -> Motion:
    """Put a question to a project's team, which discusses it and votes on a conclusion.

    By default the project is your own, or the only active one. The same open question is not
    raised twice.
    """
    meant = _meant(call, project)
    if call.seat not in projects.members(call, meant):
        roles.refuse_workers(call, "raise a motion in another team's project")
    pending = [motion.thread for motion in open_in(call, meant.name)]
    if (raised := raise_in(call, meant, question)).thread in pending:
        call.warn(f"That question is open already, as {raised.thread}.")
    return raised


@reads
@for_guests
def motions(call: Call, project: str | None = None, *, all: bool = False) -> list[Motion]:
    """The open motions, the earliest first. With `all`, also those that have ended."""
    name = projects.find(call, project).name if project else ""
    where = f"? IN ('', project) AND thread NOT IN {threads.HIDDEN}"
    where += "" if all else " AND state = 'open'"
    return select(call, where, name, *threads.reader(call))


@reads
@for_guests
def motion_result(call: Call, motion: str) -> Motion:
    """A motion's state; once it has ended, its result, its conclusion and the tasks it led to."""
    return find(call, motion)


@reads
@for_guests
def motion_messages(
    call: Call, motion: str, *, limit: int = limits.SHOWN, before: str | None = None
) -> Page:
    """The latest of what was said in a motion. It marks nothing as seen."""
    return reading.read(call, find(call, motion).thread, limit=limit, before=before, mark=False)


@writes
def close_motion(call: Call, motion: str, reason: str = "") -> Motion:
    """End a motion with nothing adopted. One that has ended is left as it is.

    It takes its author, the project's leader or owner, an operator or a delegate with ruling.
    """
    found = find(call, motion)
    if found.state != OPEN:
        call.warn(f"{found.thread} had ended already.")
        return found
    project = projects.find(call, found.project)
    allowed = list(dict.fromkeys([found.author, project.leader, project.owner]))
    if call.seat not in allowed and not has_power(call, "ruling"):
        raise Refusal(
            "not_owner",
            f"Only {listed(allowed)}{holders('ruling')} can close {found.thread}.",
            Step("dm", handle=found.author, body="..."),
        )
    limits.check_size(reason)
    said = messages.append(call, found.thread, "note", reason).seq if reason.strip() else None
    return end(call, found, CLOSED, f"Closed by {call.seat}, with nothing adopted.", said=said)


def raise_in(call: Call, project: Project, question: str, *, task: int | None = None) -> Motion:
    """Open a motion in the caller's name. Whoever names a `task` also makes it await the motion."""
    if project.light:
        step = f"Give it a full team: agora project update {project.name} --full"
        raise Refusal("light_project", f"{project.name} is light, and holds no motions.", step)
    limits.check_body(question)
    limits.at_most(QUESTION, len(question), "characters a motion", "Name a file for the detail.")
    pending = open_in(call, project.name)
    for motion in pending:
        if motion.question.strip() == question.strip():
            return motion
    if task is None:  # a task has at most one, and must not be left without a way on
        advice = "Wait for one to end, or close one: agora motion list"
        limits.at_most(MOST_OPEN, len(pending) + 1, "open motions a project", advice)
    with runs.speaking_as(call, projects.own_seat(project.name)):
        thread = runs.start(call, "motion")
    # Fixed here, so that a resumed motion asks the same seats in the same order.
    plan = {"chair": project.leader, "members": projects.members(call, project)}
    messages.append(call, thread, "announce", question, data={"plan": plan})
    number = call.db.value("SELECT COALESCE(MAX(number), 0) + 1 FROM motions")
    facts = {"project": project.name, "author": call.seat, "task": task, "state": OPEN}
    call.db.insert("motions", thread=thread, number=number, **facts)
    projects.tell(call, project, "motion_raised", f"{call.seat} raised {thread}.", motion=thread)
    return find(call, thread)


def refer(call: Call, task: Task, question: str) -> str:
    """Put a task's design question to its team, or else to the person. Gives what it awaits."""
    project = projects.find(call, task.project)
    raised = call.db.value("SELECT COUNT(*) FROM motions WHERE task = ?", task.number)
    if project.light or raised >= OF_A_TASK:
        return asks.ask_person(call, task.thread, question, blocking=True).id
    return raise_in(call, project, question[:QUESTION], task=task.number).thread


def end(
    call: Call,
    motion: Motion,
    state: str,
    result: str,
    *,
    said: int | None = None,
    vote: str | None = None,
    tasks: Sequence[int] = (),
) -> Motion:
    """End a motion, and tell its author and the leader. `said` is its conclusion's message."""
    project, thread = projects.find(call, motion.project), motion.thread
    told = {motion.author, project.leader} - {call.seat, projects.own_seat(project.name)}
    event = messages.event(
        call,
        thread,
        "motion_result",
        result,
        to=sorted(seat for seat in told if threads.may_read(call, thread, seat)),
        author=SQUARE,
        state=state,
        conclusion=said,
        vote=vote,
        tasks=list(tasks),
    )
    sql = "UPDATE motions SET state = ?, result_seq = ? WHERE thread = ?"
    call.db.write(sql, state, event.seq, thread)
    recheck_waits(call)
    outcome = result.partition("\n")[0]
    projects.tell(call, project, "motion_ended", f"{thread}: {outcome}", motion=thread)
    return select(call, "thread = ?", thread)[0]


def close_all(call: Call, project: str, why: str) -> None:
    """Close a project's open motions. `why` is a sentence in the square's own words."""
    for motion in open_in(call, project):
        end(call, motion, CLOSED, f"Closed with nothing adopted. {why}")


def open_in(call: Call, project: str) -> list[Motion]:
    return select(call, "project = ? AND finished = 0 AND state = 'open'", project)


def due(call: Call, project: Project) -> list[str]:
    """The motions that need a job, in their order.

    One that was closed from outside needs one too, which calls no model.
    """
    sql = "SELECT thread, state FROM motions WHERE project = ? AND finished = 0 ORDER BY number"
    found = call.db.rows(sql, project.name)
    paused = found and rate_limited(call, project)
    return [thread for thread, state in found if not (paused and state == OPEN)]


def rate_limited(call: Call, project: Project) -> list[str]:
    """The members who rest after a limit. A motion waits for them, since all of them vote."""
    rests = [rest for rest in backoff.of(call, project) if rest.kind == backoff.WORKER]
    resting = {rest.subject for rest in rests if rest.holds(call.now)}
    last = worker_runs.latest(call, project.name) if resting else []
    return [run.worker for run in last if run.worker in resting and run.cause in worker_runs.LIMITS]


def way_out(thread: str) -> str:
    """The last line of a deadlocked motion's result."""
    return f"A committee can settle it: agora debate --motion {thread}"


def account(motion: Motion) -> str:
    """The question and what came of it. It holds seats' words, so a prompt must fence it."""
    label = {ADOPTED: "Adopted", CLOSED: "Said on closing"}.get(motion.state, "Not adopted")
    label = "Not adopted" if motion.vote and motion.state != ADOPTED else label
    conclusion = motion.conclusion and f"{label}:\n{motion.conclusion}"
    parts = (motion.result, f"The question of {motion.thread}:\n{motion.question}", conclusion)
    return "\n\n".join(filter(None, parts))


def find(call: Call, motion: str) -> Motion:
    """Find a motion by its thread's name. `3` stands for `motion-3`."""
    name = names.name(str(motion), "motion's name")
    name = f"motion-{name}" if name.isdigit() else name
    if found := select(call, "thread = ?", name):
        threads.for_reading(call, name)
        return found[0]
    near = did_you_mean(name, call.db.column("SELECT thread FROM motions"))
    raise Refusal("no_such_motion", f"There is no motion {name}.{near}", Step("motions", all=True))


def select(call: Call, where: str, *values: object) -> list[Motion]:
    found = []
    for thread, project, author, state, task, seq in call.db.rows(
        "SELECT thread, project, author, state, task, result_seq FROM motions"
        f" WHERE {where} ORDER BY number",
        *values,
    ):
        result = messages.at(call, thread, seq) if seq else None
        facts = result.data if result else {}
        said = facts.get("conclusion")
        found.append(
            Motion(
                thread,
                project,
                author,
                messages.at(call, thread, 1).body,
                state,
                task,
                result=result.body if result else "",
                conclusion=messages.at(call, thread, said).body if said else "",
                vote=facts.get("vote"),
                tasks=facts.get("tasks", []),
                paused_for=[] if seq else rate_limited(call, projects.find(call, project)),
            )
        )
    return found


def _meant(call: Call, name: str | None) -> Project:
    if name:
        return projects.active(call, name)
    active = projects.select(call, "WHERE state = 'active' ORDER BY name")
    own = [project for project in active if call.seat in projects.members(call, project)]
    if len(found := own or active) == 1:
        return found[0]
    if not found:
        fact = "A motion is for a project's team, and no project is active."
        raise Refusal("no_project", fact, "Start one: agora project start --help")
    fact = f"Several projects are active: {listed([project.name for project in found])}."
    raise Refusal(
        "which_project", fact, Step("raise_motion", question="...", project=found[0].name)
    )
