"""Chairing a motion in the record: its agenda, its turns, its vote and the tasks that it adopts."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from agora.refusal import Refusal, Step
from agora.square import limits
from agora.square.call import Call, internal, reads, unmetered, writes
from agora.square.deciding import votes
from agora.square.deciding.counting import NO_QUORUM
from agora.square.deciding.votes import Vote
from agora.square.messaging import messages
from agora.square.messaging.messages import Message
from agora.square.talk import reading, runs
from agora.square.talk.runs import speaking_as
from agora.square.teams import board, jobs, motions, projects
from agora.square.teams.motions import ADOPTED, CLOSED, OPEN, REJECTED, Motion
from agora.square.work import tasks
from agora.text import counted, listed, one_line

REMARKS = 5
ADOPT, REJECT = "adopt", "reject"


class Agenda(NamedTuple):
    """What the speakers in a motion are shown.

    `board` has a line for each of the project's tasks.

    `remarks` are the latest posts in its thread that are nobody's turn, such as a person's.
    """

    motion: Motion
    board: list[str]
    remarks: list[Message]
    blocked: list[str]


class AdoptedTask(NamedTuple):
    """A task of a conclusion. `after` has places in that list, counted from 1."""

    title: str
    description: str
    owner: str
    kind: str
    after: list[int]


@reads
@internal
def agenda_of_motion(call: Call, job: int) -> Agenda:
    motion = chaired(call, job)
    where = "project = ? AND archived = 0 AND state <> 'cancelled'"
    found = tasks.select(call, where, motion.project)[-limits.SHOWN :]
    lines = [f"Task {t.number} ({t.state}): {one_line(t.title)}" for t in found]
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
    return Agenda(motion, lines, remarks, blocked(call, motion.thread))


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
    """End a motion without a vote, and so with nothing adopted. `said` has the chair's reason."""
    motions.end(call, chaired(call, job), CLOSED, f"Closed with nothing adopted. {why}", said=said)


@writes
@internal
def finish_motion(call: Call, job: int) -> None:
    """Mark an ended motion as needing no further job."""
    sql = "UPDATE motions SET finished = 1 WHERE thread = ? AND state <> 'open'"
    call.db.write(sql, jobs.live(call, job).subject)


@writes
@internal
@unmetered
def put_motion_to_vote(
    call: Call,
    job: int,
    conclusion: int,
    voters: Sequence[str],
    cast: dict[str, str],
    planned: Sequence[AdoptedTask],
    ended: str,
) -> Motion:
    """Hold the vote on a conclusion, put its tasks on the board if adopted, and end the motion.

    It is one transaction, so that there is one vote and its tasks are made once. `conclusion` is
    the number of its message, and `ended` tells how the discussion ended.
    """
    motion = chaired(call, job)
    barred = blocked(call, motion.thread)
    if not (able := [voter for voter in voters if voter not in barred]):
        return motions.end(call, motion, CLOSED, "Closed with nothing adopted. Nobody may vote.")
    question = f"Adopt the conclusion {motion.thread}#{conclusion}?"
    vote = hold_vote(call, motion.thread, question, [ADOPT, REJECT], able, cast)
    id, (state, verdict) = vote.id, _verdict(vote)
    made = _add(call, motion, planned) if state == ADOPTED else []
    lines = [
        verdict,
        ended,
        *([f"No ballot from {listed(vote.waiting, 20)}."] if vote.waiting else []),
        *([f"New tasks: {', '.join(map(str, made))}."] if made else []),
        f"The ballots: agora vote show {id}",
        *([] if vote.outcome in (ADOPT, REJECT) else [motions.way_out(motion.thread)]),
    ]
    return motions.end(call, motion, state, "\n".join(lines), said=conclusion, vote=id, tasks=made)


def hold_vote(
    call: Call,
    thread: str,
    question: str,
    options: Sequence[str],
    voters: Sequence[str],
    cast: Mapping[str, str],
    remarks: Mapping[str, str] | None = None,
) -> Vote:
    """Open a team's vote, cast each worker's ballot from its seat, and count them, all at once.

    A worker's remark is posted before its ballot.
    """
    id = votes.open_vote(call, thread, question, options, voters=voters).id
    for voter in (voter for voter in cast if voter in voters):
        with speaking_as(call, voter):
            if remark := (remarks or {}).get(voter):
                messages.append(call, thread, "note", remark)
            if not votes.show_vote(call, id).result:  # it waits for no seat that is banned
                votes.cast_vote(call, id, cast[voter])
    if not (box := votes.find_box(call, id)).result:
        votes.publish_result(call, box)  # the time of the others has run out
    vote, barred = votes.show_vote(call, id), blocked(call, thread)
    for voter in (voter for voter in voters if voter not in barred):
        with speaking_as(call, voter):  # or it would be told to vote in the middle of its next task
            reading.ack(call, [id, str(vote.result)])
    return vote


def blocked(call: Call, thread: str) -> list[str]:
    """The seats that are kicked or banned from a thread, or from the square."""
    return call.db.column("SELECT seat FROM blocks WHERE thread IN ('', ?)", thread)


def chaired(call: Call, job: int) -> Motion:
    """The job's motion, unless either has ended."""
    if (motion := motions.find(call, jobs.live(call, job).subject)).state != OPEN:
        step = Step("motion_result", motion=motion.thread)
        raise Refusal("motion_ended", f"{motion.thread} has ended.", step)
    return motion


def _verdict(vote: Vote) -> tuple[str, str]:
    if vote.outcome == NO_QUORUM:
        cast = f"{vote.ballots_counted} of {counted(len(vote.voters), 'ballot')}"
        return CLOSED, f"No quorum: {cast}, and it takes {vote.quorum}. Nothing is adopted."
    score = f"{vote.counts[ADOPT]} for, {vote.counts[REJECT]} against, {vote.abstentions} abstained"
    if vote.outcome == ADOPT:
        return ADOPTED, f"Adopted: {score}."
    return REJECTED, f"Rejected{'' if vote.outcome == REJECT else ' on a tie'}: {score}."


def _add(call: Call, motion: Motion, planned: Sequence[AdoptedTask]) -> list[int]:
    team = projects.members(call, projects.find(call, motion.project))
    made: list[int] = []
    for title, description, owner, kind, after in planned:
        task = board.add(
            call,
            title,
            description,
            project=motion.project,
            kind=kind,
            assignee=owner if owner in team else "",  # the team may have changed meanwhile
            parents=[made[place - 1] for place in dict.fromkeys(after)],
            motion=motion.thread,
        )
        made.append(task.number)
    return made
