"""Choosing between labelled proposals without a chair, by counting the agreements to each."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import NamedTuple

from agora.refusal import Refusal, Step
from agora.square import limits
from agora.square.call import Call, for_guests, reads, writes
from agora.square.messaging import messages, seen, threads
from agora.square.messaging.drafts import Draft
from agora.square.messaging.messages import Message
from agora.text import listed, quoted


class Proposal(NamedTuple):
    """A proposal's current revision, and who agrees to it.

    `counted` has the id of each agreement that counts, and `not_counted` why others do not.
    """

    label: str
    revision: int
    id: str
    author: str
    text: str
    counted: dict[str, str]
    not_counted: dict[str, str]


@writes
def propose(
    call: Call, thread: str, body: str, *, revise: str | None = None, to: Sequence[str] = ()
) -> Message:
    """Post a proposal under the next label, or `revise` one, which voids the agreements to it."""
    limits.check_body(body)
    former = current(call, thread, revise) if revise else None
    draft = Draft(call, thread, body, to=to, reply_to=former.id if former else None)
    if former:
        label, revision = former.label, former.revision + 1
        draft.address(
            [former.author, *(seat for seat, _, _ in _agreements(call, draft.thread, label))]
        )
    else:
        label, revision = _label(len(_labels(call, draft.thread))), 1
    draft.data |= {"proposal": label, "revision": revision}
    message = draft.send("discuss")
    call.db.write(
        "INSERT INTO proposals VALUES (?, ?, ?, ?) ON CONFLICT (thread, label)"
        " DO UPDATE SET revision = excluded.revision, seq = excluded.seq",
        message.thread,
        label,
        revision,
        message.seq,
    )
    return message


@writes
def agree(call: Call, thread: str, label: str, *, condition: str | None = None) -> Message:
    """Agree to a proposal's current revision. With a `condition` it does not count."""
    proposal = current(call, thread, label)
    said = f"I agree to {proposal.label}"
    if condition is not None:
        limits.check_body(condition)
    draft = Draft(
        call, thread, f"{said} if {condition}" if condition else f"{said}.", reply_to=proposal.id
    )
    draft.address([proposal.author])
    draft.data |= {"agrees": proposal.label, "revision": proposal.revision}
    draft.data |= {"condition": condition} if condition else {}
    assert draft.parent
    if proposal.revision > 1 and not seen.has_seen(call, call.seat, draft.thread, draft.parent.seq):
        call.warn(f"You agreed to a revision that you have not read: {proposal.id}.")
    elif seen.unread(call, draft.thread):
        call.warn(f"{draft.thread} has messages that you have not read. One may be an objection.")
    for other in _agreed_to(call, draft.thread):
        if other.label != proposal.label and (id := other.counted.get(call.seat)):
            call.warn(f"Your agreement to {other.label} counts too, unless you retract {id}.")
    message = draft.send("reply")
    call.db.write(
        "INSERT INTO agreements VALUES (?, ?, ?, ?, ?) ON CONFLICT (thread, label, seat)"
        " DO UPDATE SET revision = excluded.revision, seq = excluded.seq",
        message.thread,
        proposal.label,
        call.seat,
        proposal.revision,
        message.seq,
    )
    return message


@reads
@for_guests
def proposals(call: Call, thread: str) -> list[Proposal]:
    """List a thread's proposals, with whose agreement counts, and whose does not and why."""
    thread = threads.for_reading(call, thread)
    return [_describe(call, thread, label) for label in _labels(call, thread)]


def current(call: Call, thread: str, typed: str) -> Proposal:
    thread = threads.for_reading(call, thread)
    labels = _labels(call, thread)
    if (label := typed.strip().upper()) not in labels:
        has = f"It has {listed(labels, 26)}." if labels else "It has none yet."
        raise Refusal(
            "no_such_proposal",
            f"{thread} has no proposal {quoted(typed)}. {has}",
            Step("proposals", thread=thread),
        )
    if not (proposal := _describe(call, thread, label)).text:
        raise Refusal(
            "retracted", f"{label} was retracted.", Step("propose", thread=thread, body="...")
        )
    return proposal


def _label(index: int) -> str:
    """Name the proposal with this index: A to Z, then AA."""
    rest, letter = divmod(index, 26)
    return (_label(rest - 1) if rest else "") + ascii_uppercase[letter]


def _labels(call: Call, thread: str) -> list[str]:
    sql = "SELECT label FROM proposals WHERE thread = ? ORDER BY LENGTH(label), label"
    return call.db.column(sql, thread)


def _agreements(call: Call, thread: str, label: str) -> list[tuple[str, int, int]]:
    sql = "SELECT seat, revision, seq FROM agreements WHERE thread = ? AND label = ? ORDER BY seq"
    return call.db.rows(sql, thread, label)


def _agreed_to(call: Call, thread: str) -> list[Proposal]:
    sql = "SELECT label FROM agreements WHERE thread = ? AND seat = ? ORDER BY seq DESC LIMIT 5"
    return [_describe(call, thread, label) for label in call.db.column(sql, thread, call.seat)]


def _describe(call: Call, thread: str, label: str) -> Proposal:
    sql = "SELECT revision, seq FROM proposals WHERE thread = ? AND label = ?"
    ((revision, seq),) = call.db.rows(sql, thread, label)
    counted, not_counted = {}, dict.fromkeys(threads.members(call, thread), "has not agreed")
    for seat, agreed_to, agreed_in in _agreements(call, thread, label):
        agreement = messages.at(call, thread, agreed_in)
        if agreement.data.get("retracted"):
            not_counted[seat] = "retracted its agreement"
        elif agreed_to != revision:
            not_counted[seat] = f"agreed to revision {agreed_to}, not the current one"
        elif condition := agreement.data.get("condition"):
            not_counted[seat] = f"agreed only on a condition: {condition}"
        else:
            counted[seat] = agreement.id
            not_counted.pop(seat, None)
    message = messages.at(call, thread, seq)
    return Proposal(label, revision, message.id, message.author, message.body, counted, not_counted)
