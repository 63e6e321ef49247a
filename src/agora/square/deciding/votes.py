"""Blind votes: opening one, casting sealed ballots, and closing it with one message."""

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from agora import durations
from agora.durations import spoken
from agora.record.chain import sha256
from agora.refusal import Refusal, Step
from agora.square import deadlines, limits, names
from agora.square.authority import pausing
from agora.square.call import SQUARE, Call, for_guests, reads, writes
from agora.square.deciding import counting
from agora.square.deciding.counting import (
    ABSTAIN,
    Facts,
    Ranking,
    ballot_count,
    first_choices,
    majority,
    scores,
    tally,
    verdict,
)
from agora.square.messaging import messages, seen, threads
from agora.square.messaging.drafts import Draft
from agora.square.messaging.messages import Message
from agora.square.seats import identity
from agora.square.seats.powers import delegated, has_power, holders
from agora.text import counted, listed, quoted

CLOSES_IN = 1800  # seconds
ACTIVE = 3600  # seconds for which a seat that was here is a voter by default
QUESTION = 2000  # characters
BALLOT_LENGTH = 500  # characters a ballot
BALLOTS_A_VOTER = 10
# Left to `re` to compile on first use, since most commands never meet a ballot.
_BALLOT = r"(?is)\s*+vote\s++(\S{1,140}?\s*+#\s*+\d++|#?\d++)\s*+[:：](.*)"
_NEAR_BALLOT = (
    r"(?i)\s*+vote(?:\s*+[:：]|\s++\S{1,140}?\s*+[:：])"
    # With a vote's id it may also stand in quotes or code marks, or be the command or a sentence.
    r"|\W*+(?:(?:agora|i|my)\s++)?vote(?:\s++(?:cast|for|in|on))?\s++\S{1,140}?\s*+#\s*+\d"
)


class Vote(NamedTuple):
    """A vote's terms, its progress and, once it has closed, its result.

    `voted` is about the caller, and `result` is the id of the message that closed the vote. The
    fields from `outcome` to `by_delegate` are that message's data. Until the close they hold no
    choice. `choice` is the caller's own ballot, which no other caller gets while it is sealed.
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
    choice: Sequence[str] = ()


class Receipt(NamedTuple):
    """What a voter gets for a ballot.

    `id` is the commitment's message. `result` is set if this ballot closed the vote.
    """

    id: str
    vote: str
    choice: list[str]
    commitment: str
    salt: str
    result: str | None


class Box(NamedTuple):
    """A vote's terms, as stored.

    `options` is empty once the opening message is retracted, which withdraws an open vote.
    """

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
    """A sealed ballot, as stored.

    `seq` is that of its commitment. `ranking` is None if it could not be read.
    """

    seq: int
    voter: str
    text: str
    salt: str
    ranking: Ranking | None
    key: str | None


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
    options = counting.checked_options(options)
    if not (length := durations.seconds(closes_in)):
        raise Refusal(
            "bad_duration",
            "A vote must last longer than 0 seconds.",
            "Write it like 90s, 30m or 2h.",
        )
    thread = threads.for_writing(call, thread)
    voters = _default_voters(call, thread) if voters is None else names.handles(voters)
    if not voters:
        raise Refusal(
            "no_voters",
            f"The vote has no voters. Name the voters, or bring other seats into {thread}.",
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
    call.needs_person = True
    terms["closes_at"] -= call.lag
    call.db.insert(
        "votes", thread=thread, seq=opening.seq, chair=call.seat, voters=" ".join(voters), **terms
    )
    deadlines.expect(call, "votes", call.now + length)
    return show_vote(call, id)


@reads
@for_guests
def show_vote(call: Call, id: str) -> Vote:
    """Show a vote's terms and who has yet to vote, or its result once it has closed."""
    return _describe(call, find_box(call, id))


@reads
@for_guests
def votes(call: Call, thread: str | None = None) -> list[Vote]:
    """List the open votes that you may read, the first to close first."""
    if thread is None:
        where, values = f"thread NOT IN {threads.HIDDEN}", [*threads.reader(call)]
    else:
        where, values = "thread = ?", [threads.for_reading(call, thread)]
    boxes = select_boxes(call, f"result_seq IS NULL AND {where}", *values)
    return [_describe(call, box) for box in boxes]


@writes
def close_vote(call: Call, id: str, *, force: bool = False) -> Vote:
    """Close a vote that you chair. While some have yet to vote, that takes `force`.

    An operator, or a delegate with ruling, can close any. One that has closed is left as it is.
    """
    box = find_box(call, id)
    if box.result:
        call.warn(f"{box.id} had closed already.")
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
            f" {listed(yet_to_vote(call, box))}. It closes by itself; forcing it stamps the"
            " result as closed early.",
            Step("close_vote", id=box.id, force=True),
        )
    publish_result(call, box, forced_by=call.seat)
    return show_vote(call, box.id)


@writes
def cast_vote(call: Call, id: str, choice: str) -> Receipt:
    """Vote with an option's text, number or prefix, a ranking `a > b`, or `abstain`.

    Nobody can read it before the close. A later ballot replaces it. One that cannot be read is
    refused, and recorded as rejected.
    """
    return _cast(call, find_box(call, id), str(choice))


def withdraw(call: Call, retracted: messages.Message) -> None:
    """Close the open vote that a retracted message started, if any, with nothing counted."""
    where = "result_seq IS NULL AND thread = ? AND seq = ?"
    for box in select_boxes(call, where, retracted.thread, retracted.seq):
        publish_result(call, box)


def settle(call: Call) -> float | None:
    for box in select_boxes(call, "result_seq IS NULL"):
        if box.closes_at <= call.now or is_complete(call, box):
            publish_result(call, box)
    due_at: float | None = call.db.value(
        "SELECT MIN(closes_at) FROM votes WHERE result_seq IS NULL"
    )
    return due_at


def shift(call: Call, seconds: float) -> None:
    call.db.write("UPDATE votes SET closes_at = closes_at + ? WHERE result_seq IS NULL", seconds)


def from_direct_message(call: Call, thread: str, body: str, key: str | None) -> Message | None:
    """Cast a post as a ballot if it is one, and return its commitment. Otherwise return None."""
    pair = threads.stored_name(call, thread).removeprefix("dm:").split("+")
    if len(pair) < 2 or call.seat not in pair:
        if re.match(_BALLOT, body):
            call.warn(
                "That was not counted as a ballot, and this thread's readers can see it."
                " Cast a vote instead."
            )
        return None
    chair = pair[1] if pair[0] == call.seat else pair[0]
    if not (form := re.match(_BALLOT, body)):
        if re.match(_NEAR_BALLOT, body) and (meant := _open_to_caller(call, chair)):
            raise _not_a_ballot(meant, "That looks like a ballot, but is not `vote ID: CHOICE`.")
        return None
    try:
        box = find_box(call, "".join(form[1].split()))
    except Refusal as refusal:
        raise _not_a_ballot(_open_to_caller(call, chair), refusal.message) from None
    if box.chair != chair:
        raise _not_a_ballot([box], f"The chair of {box.id} is {box.chair}, not {chair}.")
    limits.at_most(limits.KEY, len(key or ""), "characters a key", "Use a shorter key.")
    receipt = _cast(call, box, form[2].strip(), key or None)
    if not call.refusal:
        call.warn(f"That was taken as a sealed ballot in {box.id}. {box.chair} got no message.")
    return messages.find(call, receipt.id)


def find_box(call: Call, id: str) -> Box:
    """Return the vote with this id, or refuse if the caller may not read it."""
    opening = messages.find(call, id)
    if found := select_boxes(call, "thread = ? AND seq = ?", opening.thread, opening.seq):
        return found[0]
    raise Refusal("no_such_vote", f"{opening.id} is not a vote.", Step("votes"))


def select_boxes(call: Call, where: str, *values: object) -> list[Box]:
    """List the votes that meet a condition, the first to close first."""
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


def cast_ballots(call: Call, box: Box) -> list[Ballot]:
    """List a vote's ballots in the order in which they were cast."""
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


def counted_ballots(cast: list[Ballot]) -> dict[str, Ballot]:
    """Return each voter's last readable ballot."""
    return {ballot.voter: ballot for ballot in cast if ballot.ranking is not None}


def yet_to_vote(call: Call, box: Box) -> list[str]:
    """List those who have yet to vote. A banned seat is not waited for, but a kicked one is."""
    sql = "SELECT seat FROM blocks WHERE until IS NULL AND thread IN ('', ?)"
    done = {*counted_ballots(cast_ballots(call, box)), *call.db.column(sql, box.thread)}
    return [voter for voter in box.voters if voter not in done]


def is_complete(call: Call, box: Box) -> bool:
    """Return whether everyone has voted, so that the vote can close early.

    No vote closes until a pause has ended.
    """
    return bool(box.options) and not call.paused and not yet_to_vote(call, box)


def commitment_hash(vote: str, voter: str, text: str, salt: str) -> str:
    return sha256(f"{salt}\n{vote}\n{voter}\n{text}".encode()).hexdigest()


def publish_result(call: Call, box: Box, *, forced_by: str | None = None) -> str:
    """Close the vote, and return the result's id. An archived thread gets its result too."""
    facts = _count(box, cast_ballots(call, box))
    facts |= {"closed_early": forced_by is not None, "closed_by": forced_by}
    facts["by_delegate"] = bool(forced_by and forced_by != box.chair and delegated(call, forced_by))
    everyone = dict.fromkeys([box.chair, *box.voters])
    result = messages.event(
        call,
        box.thread,
        "vote_result",
        _summary(box, facts),
        to=[seat for seat in everyone if threads.may_read(call, box.thread, seat)],
        reply_to=box.id,
        author=SQUARE,
        vote=box.id,
        **facts,
    )
    place = (box.thread, box.seq)
    call.db.write("DELETE FROM ballots WHERE thread = ? AND vote_seq = ?", *place)
    call.db.write(
        "UPDATE votes SET result_seq = ? WHERE thread = ? AND seq = ?", result.seq, *place
    )
    return result.id


def totals(seen: int, standing: int) -> Facts:
    return {"ballots_seen": seen, "ballots_counted": standing, "ballots_rejected": seen - standing}


def option_names(ranking: Ranking, options: list[str]) -> list[str]:
    return [options[index] for index in ranking] or [ABSTAIN]


def _default_voters(call: Call, thread: str) -> list[str]:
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
    numbers = [counting.option_number(index, options) for index in range(len(options))]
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
        waiting = yet_to_vote(call, box)
    facts = {"by_delegate": False} | facts | box._asdict()
    facts |= {"waiting": waiting, "voted": call.seat in box.voters and call.seat not in waiting}
    facts["choice"] = facts["roll_call"].get(call.seat) or _own_choice(call, box)
    return Vote(*(facts[field] for field in Vote._fields))


def _own_choice(call: Call, box: Box) -> list[str]:
    """Return the caller's sealed choice. To name a seat, as with --as, is not enough to see it."""
    ballot = counted_ballots(cast_ballots(call, box)).get(call.seat)
    if not (ballot and box.options and identity.is_own_seat(call)):
        return []
    return option_names(ballot.ranking or (), box.options)


def _published(call: Call, result: str) -> counting.Facts:
    facts = messages.find(call, result).data
    if facts.get("retracted"):
        raise Refusal(
            "result_retracted",
            f"That vote has closed, and its result, {result}, was retracted.",
            Step("read", thread=names.split_id(result)[0]),
        )
    return facts


def _sealed(call: Call, box: Box) -> counting.Facts:
    cast = cast_ballots(call, box)
    return {
        **dict.fromkeys(("outcome", "abstentions", "closed_by")),
        "counts": {},
        "rounds": [],
        "roll_call": {},
        "ballots": [],
        "closed_early": False,
        **totals(len(cast), len(counted_ballots(cast))),
        "withdrawn": False,
    }


def _cast(call: Call, box: Box, text: str, key: str | None = None) -> Receipt:
    _require_voter(call, box)
    limits.at_most(BALLOT_LENGTH, len(text), "characters a ballot", "Rank by number or by prefix.")
    try:
        ranking, fault = counting.parse_choice(text, box.options), ""
    except counting.Unreadable as unreadable:
        ranking, fault = None, str(unreadable)
    mine = [ballot for ballot in cast_ballots(call, box) if ballot.voter == call.seat]
    has_voted = bool(counted_ballots(mine))
    ballot = next((b for b in mine if key and (b.key, b.text) == (key, text)), None)
    if ballot is None:
        # A first readable ballot is always taken, so that the limit costs nobody their vote.
        if len(mine) >= BALLOTS_A_VOTER and (has_voted or fault):
            raise Refusal(
                "too_many_ballots",
                f"The limit is {BALLOTS_A_VOTER} ballots a voter, and this one was not recorded. "
                + ("Your last readable one stands." if has_voted else fault),
                Step("show_vote", id=box.id),
                quotes=not has_voted,
            )
        ballot = _seal(call, box, Ballot(0, call.seat, text, os.urandom(16).hex(), ranking, key))
    receipt = Receipt(
        id=f"{box.thread}#{ballot.seq}",
        vote=box.id,
        choice=[] if ranking is None else option_names(ranking, box.options),
        commitment=commitment_hash(box.id, call.seat, text, ballot.salt),
        salt=ballot.salt,
        result=publish_result(call, box) if is_complete(call, box) else None,
    )
    if fault:
        call.refuse_after_commit(_unreadable(box, receipt, fault, has_voted))
    return receipt


def _seal(call: Call, box: Box, ballot: Ballot) -> Ballot:
    """Store a ballot, and put its commitment on the chain.

    The event is the voter's and addressed to nobody, so it wakes nobody.
    """
    commitment = commitment_hash(box.id, ballot.voter, ballot.text, ballot.salt)
    said = f"{ballot.voter} cast a sealed ballot in {box.id}."
    event = messages.event(call, box.thread, "ballot", said, vote=box.id, commitment=commitment)
    _store_ballot(call, box, sealed := ballot._replace(seq=event.seq))
    return sealed


def _require_voter(call: Call, box: Box) -> None:
    if box.result:
        code, fact = "vote_closed", f"{box.id} has closed"
    elif call.seat not in box.voters:
        code, fact = "not_a_voter", f"The voters of {box.id} are {listed(box.voters)}"
    else:
        return
    raise Refusal(code, f"{fact}, so your ballot was not recorded.", Step("show_vote", id=box.id))


def _open_to_caller(call: Call, chair: str) -> list[Box]:
    boxes = select_boxes(call, "result_seq IS NULL AND chair = ?", chair)
    return [box for box in boxes if call.seat in box.voters]


def _not_a_ballot(meant: list[Box], fact: str) -> Refusal:
    return Refusal(
        "not_a_ballot",
        f"{fact} Nothing was stored, to keep your choice secret. If it is not meant as a ballot,"
        " begin it with another word.",
        Step("cast_vote", id=meant[0].id, choice="CHOICE") if len(meant) == 1 else Step("votes"),
    )


def _unreadable(box: Box, receipt: Receipt, fault: str, has_voted: bool) -> Refusal:
    state = "Your earlier ballot stands." if has_voted else "You have yet to vote."
    return Refusal(
        "unreadable_ballot",
        f"{fault} The options may be written, in any case:\n{counting.spellings(box.options)}\n"
        f"This ballot is recorded as rejected ({receipt.id}, salt {receipt.salt}). {state}",
        Step("cast_vote", id=box.id, choice="CHOICE"),
        quotes=True,
    )


def _store_ballot(call: Call, box: Box, ballot: Ballot) -> None:
    ranking = None if ballot.ranking is None else " ".join(map(str, ballot.ranking))
    row = ballot._asdict() | {"ranking": ranking}
    call.db.insert("ballots", thread=box.thread, vote_seq=box.seq, **row)


def _summary(box: Box, facts: Facts) -> str:
    """Summarise the result in a few lines, however many voted."""
    lines = verdict(box.id, box.chair, facts)
    lines += [first_choices(facts)] if facts["counts"] else []
    if len(rounds := facts["rounds"]) > 1:
        lines.append(f"Run-off, round {len(rounds)}: {scores(rounds[-1]['counts'])}.")
    calls = [f"{voter} {_brief(choice)}" for voter, choice in facts["roll_call"].items() if choice]
    absent = [voter for voter, choice in facts["roll_call"].items() if not choice]
    lines += [f"Roll call: {listed(calls, 8)}."] if calls else []
    lines += [f"No ballot counted from {listed(absent)}."] if absent else []
    return "\n".join([*lines, f"{ballot_count(facts)} In full: agora vote show {box.id}"])


def _brief(choice: list[str]) -> str:
    return ABSTAIN if choice == [ABSTAIN] else quoted(choice[0], 30) + " > …" * (len(choice) > 1)


def _count(box: Box, cast: list[Ballot]) -> Facts:
    withdrawn = not box.options
    standing = {} if withdrawn else counted_ballots(cast)
    rankings = {voter: ballot.ranking or () for voter, ballot in standing.items()}
    found = tally(box.options, rankings.values(), box.quorum)
    return {
        **found._asdict(),
        "rounds": [round._asdict() for round in found.rounds],
        "roll_call": {
            voter: option_names(rankings[voter], box.options) if voter in rankings else None
            for voter in box.voters
        },
        **totals(len(cast), len(standing)),
        "ballots": [_revealed(box, ballot, standing.get(ballot.voter)) for ballot in cast],
        "withdrawn": withdrawn,
    }


def _revealed(box: Box, ballot: Ballot, standing: Ballot | None) -> Facts:
    known = {"id": f"{box.thread}#{ballot.seq}", "voter": ballot.voter}
    if not box.options:  # a ballot may repeat the very words that were retracted
        return known | {"text": None, "salt": None, "rejected": "withdrawn"}
    fault = "unreadable" if ballot.ranking is None else "replaced"
    rejected = None if ballot == standing else fault
    return known | {"text": ballot.text, "salt": ballot.salt, "rejected": rejected}
