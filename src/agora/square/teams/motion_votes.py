"""A motion's vote: the ballots are cast and counted, and what is adopted goes on the board."""

from collections.abc import Sequence
from typing import NamedTuple

from agora.square.call import Call, internal, unmetered, writes
from agora.square.deciding import ballot_box, ballots, results, votes
from agora.square.deciding.tally import NO_QUORUM
from agora.square.deciding.votes import Vote
from agora.square.talk import reading
from agora.square.talk.runs import speaking_as
from agora.square.teams import chairs, motions, projects
from agora.square.teams.motions import ADOPTED, CLOSED, REJECTED, Motion
from agora.square.work import tasks
from agora.text import counted, listed

ADOPT, REJECT = "adopt", "reject"


class Planned(NamedTuple):
    """A task of a conclusion. `after` has places in that list, counted from 1."""

    title: str
    description: str
    owner: str
    kind: str
    after: list[int]


@writes
@internal
@unmetered
def put_motion_to_vote(
    call: Call,
    job: int,
    conclusion: int,
    voters: Sequence[str],
    cast: dict[str, str],
    planned: Sequence[Planned],
    ended: str,
) -> Motion:
    """All in one transaction, so that there is one vote, and its tasks are made once.

    `conclusion` is the number of its message, and `ended` tells how the discussion ended.
    """
    motion = chairs.chaired(call, job)
    barred = chairs.blocked(call, motion)
    if not (able := [voter for voter in voters if voter not in barred]):
        return motions.end(call, motion, CLOSED, "Closed with nothing adopted. Nobody may vote.")
    question = f"Adopt the conclusion {motion.thread}#{conclusion}?"
    id = votes.open_vote(call, motion.thread, question, [ADOPT, REJECT], voters=able).id
    for voter, choice in cast.items():
        if voter in able:
            with speaking_as(call, voter):
                ballots.cast_vote(call, id, choice)
    if not (box := ballot_box.find(call, id)).result:
        results.publish(call, box)  # the time of the others has run out
    state, verdict = _verdict(vote := votes.show_vote(call, id))
    for voter in able:  # or each would be told to vote in the middle of its next task
        with speaking_as(call, voter):
            reading.ack(call, [id, str(vote.result)])
    made = _add(call, motion, planned) if state == ADOPTED else []
    lines = [
        verdict,
        ended,
        *([f"No ballot from {listed(vote.waiting, 20)}."] if vote.waiting else []),
        *([f"New tasks: {', '.join(map(str, made))}."] if made else []),
        f"The ballots: agora vote show {id}",
    ]
    return motions.end(call, motion, state, "\n".join(lines), said=conclusion, vote=id, tasks=made)


def _verdict(vote: Vote) -> tuple[str, str]:
    if vote.outcome == NO_QUORUM:
        cast = f"{vote.ballots_counted} of {counted(len(vote.voters), 'ballot')}"
        return CLOSED, f"No quorum: {cast}, and it takes {vote.quorum}. Nothing is adopted."
    score = f"{vote.counts[ADOPT]} for, {vote.counts[REJECT]} against, {vote.abstentions} abstained"
    if vote.outcome == ADOPT:
        return ADOPTED, f"Adopted: {score}."
    return REJECTED, f"Rejected{'' if vote.outcome == REJECT else ' on a tie'}: {score}."


def _add(call: Call, motion: Motion, planned: Sequence[Planned]) -> list[int]:
    team = projects.members(call, projects.find(call, motion.project))
    made: list[int] = []
    for title, description, owner, kind, after in planned:
        task = tasks.add(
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
