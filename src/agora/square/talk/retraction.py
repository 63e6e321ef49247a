"""Erasing a message's text, without breaking the chain that held it."""

import json

from agora.record import chain, index
from agora.refusal import Refusal, Step
from agora.square import retries
from agora.square.call import SQUARE, Call, unmetered, writes
from agora.square.deciding import debts, decisions, votes
from agora.square.messaging import held_mail, messages, threads
from agora.square.messaging.messages import Message
from agora.square.seats.powers import has_power, holders, is_plain_member
from agora.square.state import versions

ERASED = {"retracted": True}  # all that is left of a retracted message's data


@writes
@unmetered
def retract(call: Call, id: str) -> Message:
    """Erase the text of a message of yours, such as a pasted secret. An operator can erase any.

    A delegate with moderation can erase a member's. Returns the chained message that names it.
    """
    message = messages.find(call, id)
    if message.data.get("event") == "retracted":
        raise Refusal(
            "not_retractable",
            f"{message.id} is the notice of a retraction, and has no text to erase.",
            Step("read", thread=message.thread),
        )
    if message.author == SQUARE and message.data.get("event") == "published":
        if not call.admin:  # it would put an earlier version back in force
            fact = f"{message.id} holds the {message.data['name']}, which only the admin changes."
            raise Refusal("admin_only", fact, "Ask the admin.")
    elif not _may_retract(call, message.author):
        power = _power_over(call, message.author)
        raise Refusal(
            "not_author",
            f"Only {message.author}{holders(power)} can retract {message.id}.",
            "Ask the person."
            if message.author == SQUARE
            else Step("dm", handle=message.author, body=f"Please retract {message.id}."),
        )
    call.erased = True
    tombstone = message._replace(body="", data=dict(ERASED))
    if threads.kind(call, message.thread) == "public":
        call.copies.append(tombstone._asdict())
    if message.data.get("retracted"):
        later = messages.select(
            call,
            "WHERE thread = ? AND seq > ? AND type = 'system' AND reply_to = ?",
            message.thread,
            message.seq,
            message.id,
        )
        return next(notice for notice in later if notice.data.get("retracts"))
    position = messages.position(call, message)
    call.db.write(
        "UPDATE messages SET body = '', data = ? WHERE position = ?",
        json.dumps(tombstone.data),
        position,
    )
    index.remove(call.db, position, messages.text(message))
    debts.close(call, message, "withdrawn")
    held_mail.erase(call, message)
    decisions.set_state(call, message.id, "retracted")
    versions.erase(call, message)
    retries.erase(call)
    hash_of = "SELECT hash FROM messages WHERE thread = ? AND seq = ?"
    previous = call.db.value(hash_of, message.thread, message.seq - 1) or ""
    notice = messages.event(
        call,
        message.thread,
        "retracted",
        f"{call.seat} retracted {message.id}.",
        reply_to=message.id,
        retracts=message.id,
        hash=call.db.value(hash_of, message.thread, message.seq),
        # Verifiers carry the first hash forward. Without this one, which covers what is left of
        # the turn and the hash before it, everything up to a tombstone could be rewritten.
        tombstone=chain.link(previous, message.thread, messages.ledger_entry(tombstone)),
    )
    votes.withdraw(call, message)
    return notice


def _may_retract(call: Call, author: str) -> bool:
    sql = "SELECT owner FROM runs JOIN seats ON run = thread WHERE handle = ?"
    author = call.db.value(sql, author) or author  # a run's owner answers for its seats
    return author == call.seat or has_power(call, _power_over(call, author))


def _power_over(call: Call, author: str) -> str:
    """Return the power that a delegate needs to erase this author's text, or "" if none will do."""
    return "moderation" if author != SQUARE and is_plain_member(call, author) else ""
