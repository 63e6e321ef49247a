"""Sending an ask, and escalating it or applying its default if nobody answers."""

from collections.abc import Sequence

from agora import durations
from agora.durations import spoken
from agora.refusal import Refusal, Step
from agora.square import deadlines, limits
from agora.square.authority.settings import setting
from agora.square.call import SQUARE, Call
from agora.square.deciding import debts
from agora.square.deciding.debts import ANYONE
from agora.square.messaging import messages, threads
from agora.square.messaging.drafts import Draft, mentioned
from agora.square.messaging.messages import Message
from agora.square.seats import identity
from agora.square.seats.identity import is_worker, last_seen
from agora.square.seats.powers import all_with
from agora.square.seats.presence import ACTIVE
from agora.text import listed

LAST_ESCALATION = 2


def ask(
    draft: Draft,
    key: str | None,
    *,
    blocking: bool,
    questions: Sequence[str],
    default: str | None,
    within: float | None,
) -> Message:
    """Send the draft as an ask, and note who owes which part of it."""
    call = draft.call
    questions = [questions] if isinstance(questions, str) else questions
    limits.at_most(limits.QUESTIONS, len(questions), "questions a message")
    if (default is None) != (within is None):
        raise Refusal(
            "bad_argument",
            "A default needs a deadline, and an ask's deadline needs a default.",
            "Give both the default and the time within which to answer, or neither.",
        )
    for text in (*questions, *([] if default is None else [default])):
        limits.check_body(text)
    limits.check_size("".join([draft.body, *questions, default or ""]))
    addressed = [seat for seat in draft.to if seat != call.seat]
    if draft.to and not addressed:
        raise Refusal("own_seat", f"You are {call.seat}: ask another seat.", Step("roster"))
    parts: dict[int, list[str]] = {}
    awaited = list(draft.absent)
    for n, question in enumerate(questions, 1):
        known, absent = mentioned(call, question)
        named = draft.address(known)
        parts[n] = named or addressed
        for name in absent if named or absent else awaited:
            draft.absent.setdefault(name, []).append(n)
    draft.absent = {name: owed or [0] for name, owed in draft.absent.items()}
    if parts:
        draft.data["questions"] = [{"text": q, "to": parts[n]} for n, q in enumerate(questions, 1)]
    # Whoever has no numbered part owes an answer to the ask as a whole.
    whole = [seat for seat in addressed if not any(seat in seats for seats in parts.values())]
    if whole or not parts:
        parts[0] = whole
    if blocking:
        draft.data["blocking"] = True
    if within is not None:
        draft.data |= {"default": default, "default_at": call.now + durations.seconds(within)}
    message = draft.send("ask", key)
    _create_obligations(call, message, parts)
    return message


def sla(call: Call, thread: str) -> float:
    """Return how long an answer may take in this thread."""
    own = call.db.value("SELECT sla FROM threads WHERE name = ?", thread)
    return float(own or setting(call, "sla"))


def settle(call: Call) -> float | None:
    """Escalate the overdue asks, apply the defaults that are due, and return the next deadline."""
    upcoming: list[float] = []
    for thread, seq, asked_at, default_at, level in call.db.rows(
        "SELECT thread, seq, asked_at, default_at, MIN(escalations) FROM obligations"
        " WHERE state = 'open' AND (default_at IS NOT NULL OR (debtor <> ? AND escalations < ?))"
        " GROUP BY thread, seq, asked_at, default_at ORDER BY asked_at, thread, seq",
        ANYONE,
        LAST_ESCALATION,
    ):
        end, allowed = default_at or float("inf"), sla(call, thread)
        for step in range(level + 1, LAST_ESCALATION + 1):
            if (due_at := asked_at + step * allowed) > call.now:
                upcoming.append(due_at)
            elif due_at < end:
                _escalate(call, messages.at(call, thread, seq), step)
        if end <= call.now:
            _apply_default(call, messages.at(call, thread, seq))
        elif default_at:
            upcoming.append(default_at)
    return min(upcoming, default=None)


def shift(call: Call, seconds: float) -> None:
    """Put off the deadlines of the open asks.

    `asked_at` is what the sla counts from. The ask itself keeps the time when it was made.
    """
    call.db.write(
        "UPDATE obligations SET asked_at = asked_at + ?, default_at = default_at + ?"
        " WHERE state = 'open'",
        seconds,
        seconds,
    )


def ask_person(call: Call, thread: str, body: str, *, blocking: bool = False) -> Message:
    """Ask the operators. With none but the caller, it is an open ask."""
    draft = Draft(call, thread, body)
    draft.address(identity.operators(call))
    return ask(draft, None, blocking=blocking, questions=(), default=None, within=None)


def _create_obligations(call: Call, ask: Message, parts: dict[int, list[str]]) -> None:
    default_at = ask.data.get("default_at")
    for part, debtors in parts.items():
        for debtor in debtors or [ANYONE]:
            call.db.insert(
                "obligations",
                thread=ask.thread,
                seq=ask.seq,
                debtor=debtor,
                part=part,
                asker=call.seat,
                asked_at=call.now - call.lag,
                default_at=default_at and default_at - call.lag,
            )
    overdue_at = call.now + sla(call, ask.thread)
    deadlines.expect(call, "asks", min(overdue_at, default_at or overdue_at))
    for seat in ask.to:
        if call.db.row("SELECT 1 FROM blocks WHERE seat = ? AND thread = ''", seat):
            call.warn(f"{seat} is blocked from the square, and cannot answer until that lifts.")
        elif is_worker(call, seat):
            continue  # it is away until its supervisor runs it
        elif not last_seen(call, seat):
            call.warn(f"{seat} has never been here. An answer may be slow.")
        elif (absence := call.now - last_seen(call, seat)) > ACTIVE:
            call.warn(f"{seat} is away, last here {spoken(absence)} ago. An answer may be slow.")


def _escalate(call: Call, ask: Message, step: int) -> None:
    where, values = "WHERE thread = ? AND seq = ? AND state = 'open'", (ask.thread, ask.seq)
    call.db.write(f"UPDATE obligations SET escalations = ? {where}", step, *values)
    if not (debtors := [seat for seat in debts.debtors(call, ask) if seat != ANYONE]):
        return
    waited = f"{ask.author} has waited {spoken(call.now - ask.created_at)} for {listed(debtors)}"
    to = debtors
    if step == LAST_ESCALATION:
        to = list(dict.fromkeys([ask.author, *all_with(call, "reporting")]))
        if outside := [seat for seat in to if not threads.may_read(call, ask.thread, seat)]:
            log, said = threads.for_writing(call, threads.LOG), f"{waited} in a private thread."
            messages.event(call, log, "escalated", said, to=outside, author=SQUARE, step=step)
    said = f"{waited} to answer {ask.id}."
    messages.notice(call, ask, "escalated", said, to, author=SQUARE, step=step, debtors=debtors)


def _apply_default(call: Call, ask: Message) -> None:
    silent = [seat for seat in debts.close(call, ask, "defaulted") if seat != ANYONE]
    said = f"{ask.id}: no answer, going ahead with {ask.data['default']}"
    said += f"\nUnanswered by {listed(silent)}." if silent else ""
    messages.notice(call, ask, "defaulted", said, [ask.author, *silent], author=SQUARE)
