"""Blind votes: opening one, looking at it, and closing it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from agora import durations
from agora.durations import spoken
from agora.refusal import Refusal, Step
from agora.square import deadlines, limits, names
from agora.square.authority import pausing
from agora.square.call import Call, for_guests, reads, writes
from agora.square.deciding import ballot_box, choices, results
from agora.square.deciding.ballot_box import Box
from agora.square.deciding.tally import majority
from agora.square.messaging import messages, seen, threads
from agora.square.messaging.drafts import Draft
from agora.square.seats.powers import has_power, holders
from agora.text import counted, listed

CLOSES_IN = 1800  # seconds
ACTIVE = 3600  # seconds for which a seat that was here is a voter by default
QUESTION = 2000  # characters


class Vote(NamedTuple):
    """`voted` is about the caller, and `result` is the id of the message that closed the vote.

    The fields from `outcome` on are that message's data. Until the close they hold no choice.
    """

    id: str
    thread: str
    chair: str
    question: str
    options: list[str]
    voters: list[str]
    quorum: int
    closes_at: float
    waiting: list[str]
    voted: bool
    result: str | None
    outcome: str | None
    counts: dict[str, int]
    abstentions: int | None
    rounds: list[dict[str, Any]]
    roll_call: dict[str, list[str] | None]
    ballots_seen: int
    ballots_counted: int
    ballots_rejected: int
    ballots: list[dict[str, Any]]
    withdrawn: bool
    closed_early: bool
    closed_by: str | None
    by_delegate: bool


@writes
def open_vote(
    call: Call,
    thread: str,
    question: str,
    options: Sequence[str],
    *,
    closes_in: float = CLOSES_IN,
    voters: Sequence[str] | None = None,
    quorum: int | None = None,
) -> Vote:
    """Chair a blind vote. It closes after `closes_in` seconds, or when all have voted.

    By default the voters are the other seats that are in the thread or were here in the last
    hour, and the quorum is more than half of them.
    """
    limits.at_most(QUESTION, len(question), "characters a question", "Post the detail first.")
    if not question.strip():
        raise Refusal("empty_text", "The question is empty.", "Say what the vote is about.")
    options = choices.checked(options)
    if not (length := durations.seconds(closes_in)):
        raise Refusal("bad_duration", "A vote needs some time.", "Write it like 90s, 30m or 2h.")
    thread = threads.for_writing(call, thread)
    voters = _usual_voters(call, thread) if voters is None else names.handles(voters)
    if not voters:
        raise Refusal(
            "no_voters",
            f"Nobody could vote. Name the voters, or bring other seats into {thread}.",
            Step("roster"),
        )
    draft = Draft(call, thread, "", to=[voter for voter in voters if voter != call.seat])
    quorum = majority(len(voters)) if quorum is None else quorum
    if quorum not in range(1, len(voters) + 1):
        raise Refusal(
            "bad_quorum",
            f"With {counted(len(voters), 'voter')}, the quorum is from 1 to {len(voters)}.",
            "Give another quorum, or name more voters.",
        )
    terms = {"quorum": int(quorum), "closes_at": call.now + length}
    id = f"{thread}#{seen.length(call, thread) + 1}"
    draft.body = _notice(call, id, question, options, length, quorum)
    draft.data |= {"question": question, "options": options, "voters": voters, **terms}
    opening = draft.send("announce")
    terms["closes_at"] -= call.lag
    call.db.insert(
        "votes", thread=thread, seq=opening.seq, chair=call.seat, voters=" ".join(voters), **terms
    )
    deadlines.expect(call, "votes", call.now + length)
    return show_vote(call, id)


@reads
@for_guests
def show_vote(call: Call, id: str) -> Vote:
    """A vote's terms and who has yet to vote; once it has closed, its result."""
    return _describe(call, ballot_box.find(call, id))


@reads
@for_guests
def votes(call: Call, thread: str | None = None) -> list[Vote]:
    """The open votes that you may read, the first to close first."""
    if thread is None:
        where, values = f"thread NOT IN {threads.HIDDEN}", [*threads.reader(call)]
    else:
        where, values = "thread = ?", [threads.for_reading(call, thread)]
    boxes = ballot_box.select(call, f"result_seq IS NULL AND {where}", *values)
    return [_describe(call, box) for box in boxes]


@writes
def close_vote(call: Call, id: str, *, force: bool = False) -> Vote:
    """Close a vote that you chair. While some have yet to vote, that takes `force`.

    An operator, or a delegate with ruling, can close any. One that has closed is left as it is.
    """
    box = ballot_box.find(call, id)
    if box.result:
        return _describe(call, box)
    if call.seat != box.chair and not has_power(call, "ruling"):
        raise Refusal(
            "not_chair",
            f"Only the chair ({box.chair}){holders('ruling')} can close {box.id}.",
            Step("show_vote", id=box.id),
        )
    if call.paused:
        raise pausing.refusal(call, "No vote closes meanwhile.")
    if not force:
        raise Refusal(
            "still_voting",
            f"{box.id} is open for another {spoken(box.closes_at - call.now)}, and waits for"
            f" {listed(ballot_box.waiting(call, box))}. It closes by itself; forcing it stamps the"
            " result as closed early.",
            Step("close_vote", id=box.id, force=True),
        )
    results.publish(call, box, forced_by=call.seat)
    return show_vote(call, box.id)


def withdraw(call: Call, retracted: messages.Message) -> None:
    """If that message opened a vote that is still open, close it with nothing counted."""
    where = "result_seq IS NULL AND thread = ? AND seq = ?"
    for box in ballot_box.select(call, where, retracted.thread, retracted.seq):
        results.publish(call, box)


def settle(call: Call) -> float | None:
    for box in ballot_box.select(call, "result_seq IS NULL"):
        if box.closes_at <= call.now or ballot_box.is_complete(call, box):
            results.publish(call, box)
    due_at: float | None = call.db.value(
        "SELECT MIN(closes_at) FROM votes WHERE result_seq IS NULL"
    )
    return due_at


def shift(call: Call, seconds: float) -> None:
    call.db.write("UPDATE votes SET closes_at = closes_at + ? WHERE result_seq IS NULL", seconds)


def _usual_voters(call: Call, thread: str) -> list[str]:
    # Workers and a program's seats read no mail, so they vote only where a job has them do it.
    here = call.db.column(
        "SELECT handle FROM seats WHERE seen_at >= ? AND run IS NULL"
        " AND handle NOT IN (SELECT handle FROM workers)",
        call.now - ACTIVE,
    )
    blocked = call.db.column("SELECT seat FROM blocks WHERE thread = ''")
    others = sorted({*threads.members(call, thread), *here} - {call.seat, *blocked})
    voters = [seat for seat in others if threads.may_read(call, thread, seat)]
    limits.at_most(limits.RECIPIENTS, len(voters), "voters", "Name the voters.")
    return voters


def _notice(
    call: Call, id: str, question: str, options: list[str], length: float, quorum: int
) -> str:
    numbers = [choices.number(index, options) for index in range(len(options))]
    return "\n".join(
        [
            f"Vote: {question.strip()}",
            *(f"{f'{n}.' if n else '-'} {text}" for n, text in zip(numbers, options, strict=True)),
            f"It is blind, has a quorum of {quorum}, and closes in {spoken(length)} or when all"
            " have voted.",
            f"To vote: agora vote cast {id} 'CHOICE', or a direct message to {call.seat}:"
            f" vote {id}: CHOICE",
            "CHOICE is an option's text or number, a ranking such as 'a > b', or abstain."
            " Do not post it here.",
        ]
    )


def _describe(call: Call, box: Box) -> Vote:
    facts = _published(call, box.result) if box.result else _sealed(call, box)
    if box.result:
        waiting = [voter for voter, choice in facts["roll_call"].items() if choice is None]
    else:
        waiting = ballot_box.waiting(call, box)
    facts = {"by_delegate": False} | facts | box._asdict()
    facts |= {"waiting": waiting, "voted": call.seat in box.voters and call.seat not in waiting}
    return Vote(*(facts[field] for field in Vote._fields))


def _published(call: Call, result: str) -> results.Facts:
    facts = messages.find(call, result).data
    if facts.get("retracted"):
        raise Refusal(
            "result_retracted",
            f"That vote has closed, and its result, {result}, was retracted.",
            Step("read", thread=names.split_id(result)[0]),
        )
    return facts


def _sealed(call: Call, box: Box) -> results.Facts:
    cast = ballot_box.ballots(call, box)
    return {
        **dict.fromkeys(("outcome", "abstentions", "closed_by")),
        "counts": {},
        "rounds": [],
        "roll_call": {},
        "ballots": [],
        "closed_early": False,
        **results.totals(len(cast), len(ballot_box.standing(cast))),
        "withdrawn": False,
    }
