"""Casting a ballot, as such or as a direct message to the chair."""

import os
import re
from typing import NamedTuple

from agora.refusal import Refusal, Step
from agora.square import limits
from agora.square.call import Call, writes
from agora.square.deciding import ballot_box, choices, results
from agora.square.deciding.ballot_box import Ballot, Box
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Message
from agora.text import listed

LENGTH = 500  # characters a ballot
TRIES = 10  # ballots a voter
# Left to `re` to compile on first use, since most commands never meet a ballot.
_BALLOT = r"(?is)\s*+vote\s++(\S{1,140}?\s*+#\s*+\d++|#?\d++)\s*+[:：](.*)"
_NEARLY = (
    r"(?i)\s*+vote(?:\s*+[:：]|\s++\S{1,140}?\s*+[:：])"
    # With a vote's id it may also stand in quotes or code marks, or be the command or a sentence.
    r"|\W*+(?:(?:agora|i|my)\s++)?vote(?:\s++(?:cast|for|in|on))?\s++\S{1,140}?\s*+#\s*+\d"
)


class Receipt(NamedTuple):
    """`id` is the commitment's message. `result` is set if this ballot closed the vote."""

    id: str
    vote: str
    choice: list[str]
    commitment: str
    salt: str
    result: str | None


@writes
def cast_vote(call: Call, id: str, choice: str) -> Receipt:
    """Vote with an option's text, number or prefix, a ranking `a > b`, or `abstain`.

    Nobody can read it before the close. A later ballot replaces it. One that cannot be read is
    refused, and recorded as rejected.
    """
    return _cast(call, ballot_box.find(call, id), str(choice))


def from_direct_message(call: Call, thread: str, body: str, key: str | None) -> Message | None:
    """If this post is a ballot, cast it and give its commitment. None for any other post."""
    pair = threads.spelt(call, thread).removeprefix("dm:").split("+")
    if len(pair) < 2 or call.seat not in pair:
        if re.match(_BALLOT, body):
            call.warn("That is no ballot, and this thread's readers see it. Cast a vote instead.")
        return None
    chair = pair[1] if pair[0] == call.seat else pair[0]
    if not (form := re.match(_BALLOT, body)):
        if re.match(_NEARLY, body) and (meant := _open_to_caller(call, chair)):
            raise _not_a_ballot(meant, "That looks like a ballot, but is not `vote ID: CHOICE`.")
        return None
    try:
        box = ballot_box.find(call, "".join(form[1].split()))
    except Refusal as refusal:
        raise _not_a_ballot(_open_to_caller(call, chair), refusal.message) from None
    if box.chair != chair:
        raise _not_a_ballot([box], f"The chair of {box.id} is {box.chair}, not {chair}.")
    limits.at_most(limits.KEY, len(key or ""), "characters a key", "Use a shorter key.")
    receipt = _cast(call, box, form[2].strip(), key or None)
    if not call.refusal:
        call.warn(f"That was taken as a sealed ballot in {box.id}. {box.chair} got no message.")
    return messages.find(call, receipt.id)


def _cast(call: Call, box: Box, text: str, key: str | None = None) -> Receipt:
    _require_voter(call, box)
    limits.at_most(LENGTH, len(text), "characters a ballot", "Rank by number or by prefix.")
    try:
        ranking, fault = choices.parse(text, box.options), ""
    except choices.Unreadable as unreadable:
        ranking, fault = None, str(unreadable)
    mine = [ballot for ballot in ballot_box.ballots(call, box) if ballot.voter == call.seat]
    has_voted = bool(ballot_box.standing(mine))
    ballot = next((b for b in mine if key and (b.key, b.text) == (key, text)), None)
    if ballot is None:
        # A first readable ballot is always taken, so that the limit costs nobody their vote.
        if len(mine) >= TRIES and (has_voted or fault):
            raise Refusal(
                "too_many_ballots",
                f"The limit is {TRIES} ballots a voter, and this one was not recorded. "
                + ("Your last readable one stands." if has_voted else fault),
                Step("show_vote", id=box.id),
                quotes=not has_voted,
            )
        ballot = _seal(call, box, Ballot(0, call.seat, text, os.urandom(16).hex(), ranking, key))
    receipt = Receipt(
        id=f"{box.thread}#{ballot.seq}",
        vote=box.id,
        choice=[] if ranking is None else results.named(ranking, box.options),
        commitment=ballot_box.commitment(box.id, call.seat, text, ballot.salt),
        salt=ballot.salt,
        result=results.publish(call, box) if ballot_box.is_complete(call, box) else None,
    )
    if fault:
        call.refuse_after_commit(_unreadable(box, receipt, fault, has_voted))
    return receipt


def _seal(call: Call, box: Box, ballot: Ballot) -> Ballot:
    """The event is the voter's and addressed to nobody, so it wakes nobody."""
    commitment = ballot_box.commitment(box.id, ballot.voter, ballot.text, ballot.salt)
    said = f"{ballot.voter} cast a sealed ballot in {box.id}."
    event = messages.event(call, box.thread, "ballot", said, vote=box.id, commitment=commitment)
    ballot_box.put(call, box, sealed := ballot._replace(seq=event.seq))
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
    boxes = ballot_box.select(call, "result_seq IS NULL AND chair = ?", chair)
    return [box for box in boxes if call.seat in box.voters]


def _not_a_ballot(meant: list[Box], fact: str) -> Refusal:
    return Refusal(
        "not_a_ballot",
        f"{fact} Nothing was stored, so that no choice shows. If it is not meant as a ballot,"
        " begin it with another word.",
        Step("cast_vote", id=meant[0].id, choice="CHOICE") if len(meant) == 1 else Step("votes"),
    )


def _unreadable(box: Box, receipt: Receipt, fault: str, has_voted: bool) -> Refusal:
    state = "Your earlier ballot stands." if has_voted else "You have yet to vote."
    return Refusal(
        "unreadable_ballot",
        f"{fault} The options may be written, in any case:\n{choices.spellings(box.options)}\n"
        f"This ballot is recorded as rejected ({receipt.id}, salt {receipt.salt}). {state}",
        Step("cast_vote", id=box.id, choice="CHOICE"),
        quotes=True,
    )
