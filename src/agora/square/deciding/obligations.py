"""Seeing who owes whom, and withdrawing an ask."""

from typing import NamedTuple

from agora.refusal import Refusal, Step
from agora.square import limits
from agora.square.call import Call, reads, unmetered, writes
from agora.square.deciding import debts
from agora.square.deciding.debts import ANYONE
from agora.square.messaging import messages, seen
from agora.square.messaging.messages import Message
from agora.square.messaging.threads import HIDDEN, reader
from agora.square.seats.identity import last_seen
from agora.square.seats.powers import has_power, holders


class Obligation(NamedTuple):
    """The parts of one ask that one seat has yet to answer. Without a `debtor`, anyone may answer.

    `seen` says whether the debtor has seen the ask, and `seen_at` when it was last here.
    """

    id: str
    asker: str
    debtor: str | None
    parts: list[int]
    text: str
    blocking: bool
    asked_at: float
    escalations: int
    default_at: float | None
    seen: bool
    seen_at: float | None


class Owed(NamedTuple):
    owed: list[Obligation]
    waiting: list[Obligation]


@reads
def owed(call: Call) -> Owed:
    """List the answers that you owe and those that you wait for, the oldest first."""
    return Owed(
        open_obligations(call, "debtor = ?", call.seat),
        open_obligations(call, "asker = ?", call.seat),
    )


@writes
@unmetered
def resolve(call: Call, id: str, reason: str = "") -> Message:
    """Withdraw an ask of yours, so that nobody owes an answer to it.

    An operator, or a delegate with ruling, can withdraw any.
    """
    ask = messages.find(call, id)
    limits.check_size(reason)
    if ask.author != call.seat and not has_power(call, "ruling"):
        raise Refusal(
            "not_author",
            f"Only {ask.author}{holders('ruling')} can withdraw {ask.id}. You can decline it.",
            Step("post", thread=ask.thread, reply_to=ask.id, decline=True, body="WHY"),
        )
    if not debts.is_open(call, ask):
        raise Refusal("not_open", f"Nothing is owed on {ask.id}.", Step("owed"))
    debtors = debts.close(call, ask, "withdrawn")
    said = f"{call.seat} withdrew {ask.id}. {reason}".strip()
    return messages.notice(call, ask, "withdrawn", said, [ask.author, *debtors])


def open_obligations(call: Call, where: str, *values: object) -> list[Obligation]:
    """List the open obligations that meet a condition, in threads that the caller may read."""
    parts: dict[tuple[str, int, str], list[int]] = {}
    timing: dict[tuple[str, int, str], tuple[int, float | None]] = {}
    # Only the index of open rows is walked, so settled ones cost nothing. Hence no ORDER BY here,
    # nor a condition that the planner would rather look up by the primary key.
    for thread, seq, debtor, part, level, default_at in call.db.rows(
        "SELECT thread, seq, debtor, part, escalations, default_at FROM obligations"
        f" WHERE state = 'open' AND {where} AND thread NOT IN {HIDDEN}",
        *values,
        *reader(call),
    ):
        parts.setdefault((thread, seq, debtor), []).append(part)
        timing[thread, seq, debtor] = level, default_at and default_at + call.lag
    found = [_describe(call, *key, sorted(parts[key]), *timing[key]) for key in sorted(parts)]
    return sorted(found, key=lambda obligation: obligation.asked_at)


def _describe(
    call: Call,
    thread: str,
    seq: int,
    debtor: str,
    parts: list[int],
    escalations: int,
    default_at: float | None,
) -> Obligation:
    ask = messages.at(call, thread, seq)
    numbered = [part for part in parts if part]
    questions = [f"{n}. {ask.data['questions'][n - 1]['text']}" for n in numbered]
    return Obligation(
        id=ask.id,
        asker=ask.author,
        debtor=debtor or None,
        parts=numbered,
        text="\n".join(filter(None, [ask.body, *questions])),
        blocking=bool(ask.data.get("blocking")),
        asked_at=ask.created_at,
        escalations=escalations if debtor else 0,
        default_at=default_at,
        seen=seen.has_seen(call, debtor, thread, seq),
        seen_at=None if debtor == ANYONE else last_seen(call, debtor),
    )
