"""What the job that chairs a motion reads from the record, and writes to it."""

from typing import Any, NamedTuple

from agora.refusal import Refusal, Step
from agora.square import limits
from agora.square.call import Call, internal, reads, unmetered, writes
from agora.square.messaging import messages
from agora.square.messaging.messages import Message
from agora.square.talk import runs
from agora.square.teams import jobs, motions
from agora.square.teams.motions import CLOSED, OPEN, Motion
from agora.square.work import tasks
from agora.text import one_line

REMARKS = 5


class Agenda(NamedTuple):
    """`board` has a line for each of the project's tasks.

    `remarks` are the latest posts in its thread that are nobody's turn, such as a person's.
    """

    motion: Motion
    board: list[str]
    remarks: list[Message]
    blocked: list[str]


@reads
@internal
def agenda_of_motion(call: Call, job: int) -> Agenda:
    motion = chaired(call, job)
    where = "project = ? AND archived = 0 AND state <> 'cancelled'"
    found = tasks.select(call, where, motion.project)[-limits.SHOWN :]
    board = [f"Task {t.number} ({t.state}): {one_line(t.title)}" for t in found]
    posts = messages.select(
        call,
        "WHERE thread = ? AND seq > 1 AND type <> 'system' AND seq NOT IN"
        " (SELECT seq FROM run_turns WHERE thread = ? AND seq IS NOT NULL)"
        " ORDER BY seq DESC LIMIT ?",
        motion.thread,
        motion.thread,
        REMARKS,
    )
    remarks = [post for post in reversed(posts) if post.body]
    return Agenda(motion, board, remarks, blocked(call, motion))


@writes
@internal
def save_motion_turn(
    call: Call,
    job: int,
    key: str,
    worker: str | None,
    body: str,
    facts: dict[str, Any],
    usage: dict[str, int],
) -> None:
    """Seal a worker's turn, to be posted from its own seat. With None it is the project's note."""
    thread = chaired(call, job).thread
    runs.seal(call, thread, key, worker or call.seat, body, facts, usage)


@writes
@internal
@unmetered
def drop_motion(call: Call, job: int, why: str, said: int | None = None) -> None:
    """End it without a vote, and so with nothing adopted. `said` has the chair's reason."""
    motions.end(call, chaired(call, job), CLOSED, f"Closed with nothing adopted. {why}", said=said)


@writes
@internal
def finish_motion(call: Call, job: int) -> None:
    """It needs no further job."""
    sql = "UPDATE motions SET finished = 1 WHERE thread = ? AND state <> 'open'"
    call.db.write(sql, jobs.live(call, job).subject)


def blocked(call: Call, motion: Motion) -> list[str]:
    """The seats that are kicked or banned from its thread, or from the square."""
    return call.db.column("SELECT seat FROM blocks WHERE thread IN ('', ?)", motion.thread)


def chaired(call: Call, job: int) -> Motion:
    """The job's motion, unless either has ended."""
    if (motion := motions.find(call, jobs.live(call, job).subject)).state != OPEN:
        step = Step("motion_result", motion=motion.thread)
        raise Refusal("motion_ended", f"{motion.thread} has ended.", step)
    return motion
