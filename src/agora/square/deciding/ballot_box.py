"""A vote's ballot box: its terms, and the ballots sealed in it."""

from typing import NamedTuple

from agora.refusal import Refusal, Step
from agora.square.call import Call
from agora.square.deciding.tally import Ranking
from agora.square.messaging import messages


class Box(NamedTuple):
    """`options` is empty once the opening message is retracted, which withdraws an open vote."""

    id: str
    thread: str
    seq: int
    chair: str
    question: str
    options: list[str]
    voters: list[str]
    quorum: int
    closes_at: float
    result: str | None


class Ballot(NamedTuple):
    """`seq` is that of its commitment. `ranking` is None if it could not be read."""

    seq: int
    voter: str
    text: str
    salt: str
    ranking: Ranking | None
    key: str | None


def find(call: Call, id: str) -> Box:
    """The vote with this id, if the caller may read it."""
    opening = messages.find(call, id)
    if found := select(call, "thread = ? AND seq = ?", opening.thread, opening.seq):
        return found[0]
    raise Refusal("no_such_vote", f"{opening.id} is not a vote.", Step("votes"))


def select(call: Call, where: str, *values: object) -> list[Box]:
    """The first to close comes first."""
    rows = call.db.rows(
        "SELECT thread, seq, chair, voters, quorum, closes_at, result_seq FROM votes"
        f" WHERE {where} ORDER BY closes_at, thread, seq",
        *values,
    )
    return [
        Box(
            f"{thread}#{seq}",
            thread,
            seq,
            chair,
            question=opening.get("question", ""),
            options=opening.get("options", []),
            voters=voters.split(),
            quorum=quorum,
            closes_at=closes_at if result else closes_at + call.lag,
            result=f"{thread}#{result}" if result else None,
        )
        for thread, seq, chair, voters, quorum, closes_at, result in rows
        for opening in [messages.at(call, thread, seq).data]
    ]


def put(call: Call, box: Box, ballot: Ballot) -> None:
    ranking = None if ballot.ranking is None else " ".join(map(str, ballot.ranking))
    row = ballot._asdict() | {"ranking": ranking}
    call.db.insert("ballots", thread=box.thread, vote_seq=box.seq, **row)


def ballots(call: Call, box: Box) -> list[Ballot]:
    """In the order in which they were cast."""
    rows = call.db.rows(
        f"SELECT {', '.join(Ballot._fields)} FROM ballots WHERE thread = ? AND vote_seq = ?"
        " ORDER BY seq",
        box.thread,
        box.seq,
    )
    return [
        Ballot(seq, voter, text, salt, None if r is None else tuple(map(int, r.split())), key)
        for seq, voter, text, salt, r, key in rows
    ]


def standing(cast: list[Ballot]) -> dict[str, Ballot]:
    """Each voter's last readable ballot."""
    return {ballot.voter: ballot for ballot in cast if ballot.ranking is not None}


def waiting(call: Call, box: Box) -> list[str]:
    """Those who have yet to vote. A banned seat is not waited for, but a kicked one is."""
    sql = "SELECT seat FROM blocks WHERE until IS NULL AND thread IN ('', ?)"
    done = {*standing(ballots(call, box)), *call.db.column(sql, box.thread)}
    return [voter for voter in box.voters if voter not in done]


def is_complete(call: Call, box: Box) -> bool:
    """Whether it can close ahead of its time. In a pause, that waits for the end."""
    return bool(box.options) and not call.paused and not waiting(call, box)


def commitment(vote: str, voter: str, text: str, salt: str) -> str:
    from hashlib import sha256

    return sha256(f"{salt}\n{vote}\n{voter}\n{text}".encode()).hexdigest()
