"""Working out a thread's question, and which ask a decision settles."""

from agora.square.call import Call, for_guests, internal, reads
from agora.square.deciding import debts
from agora.square.messaging import messages, threads
from agora.square.messaging.drafts import Draft
from agora.square.messaging.messages import Message
from agora.square.seats.identity import is_operator
from agora.square.seats.powers import has_power
from agora.text import listed


def settled_by(draft: Draft) -> Message | None:
    """Return the open ask that a decision settles: its parent, or else the thread's question."""
    call, parent = draft.call, draft.parent
    ask = parent if parent and parent.type == "ask" else _question_of(call, draft.thread)
    if not ask or not debts.is_open(call, ask):
        return None
    rules = has_power(call, "ruling")
    if not rules and any(is_operator(call, seat) for seat in debts.debtors(call, ask)):
        return None  # an agent cannot answer for a person
    if ask.data.get("questions") and not (ask is parent and (rules or ask.author == call.seat)):
        return None  # it asks several things, and a decision may answer only one
    return ask


def remind(call: Call, thread: str, settled: Message | None) -> None:
    """Warn a decision's author of its asks and debts in that thread which stay open."""
    rows = call.db.rows(
        "SELECT thread, seq FROM obligations WHERE state = 'open' AND ? IN (asker, debtor)",
        call.seat,
    )
    ids = [f"{thread}#{seq}" for where, seq in sorted(set(rows)) if where == thread]
    if left := [id for id in ids if not settled or id != settled.id]:
        call.warn(f"This decision does not settle {listed(left)}: that takes a reply or `resolve`.")


@reads
@for_guests
@internal
def thread_question(call: Call, thread: str) -> str:
    """Get the text of the ask that opened a thread, if one did."""
    ask = _question_of(call, threads.for_reading(call, thread))
    return ask.body if ask else ""


def _question_of(call: Call, thread: str) -> Message | None:
    """Return a thread's first ask, unless it is a reply or came after the debate had begun."""
    seq = call.db.value("SELECT MIN(seq) FROM obligations WHERE thread = ?", thread)
    if seq is None or (ask := messages.at(call, thread, seq)).reply_to:
        return None
    sql = "SELECT 1 FROM messages WHERE thread = ? AND seq < ? AND type IN ('discuss', 'decide')"
    return None if call.db.row(f"{sql} LIMIT 1", thread, seq) else ask
