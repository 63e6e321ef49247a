"""Decisions, and who may make them in a thread.

The earliest stands, until one that names it supersedes it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from agora import durations
from agora.refusal import Refusal, Step
from agora.square import deadlines, limits, names, patterns
from agora.square.authority import rate_limit
from agora.square.call import SQUARE, Call, for_guests, reads, unmetered, writes
from agora.square.deciding import debts, decision_keys, proposals, questions
from agora.square.messaging import messages, seen, threads
from agora.square.messaging.drafts import Draft, sent_before
from agora.square.messaging.messages import Message
from agora.square.seats.identity import existing, is_operator
from agora.square.seats.powers import has_power
from agora.text import quoted

STANDING = "state IN ('pending', 'in force')"


class Decision(NamedTuple):
    """A decision and its state.

    `agreed` has the id of each agreement that was counted for the proposal `adopted`.
    """

    id: str
    number: int
    thread: str
    state: str
    author: str
    text: str
    scope: str | None
    adopted: str | None
    agreed: dict[str, str]
    open: list[str]
    paths: list[str]
    repo: str
    lands_at: float
    supersedes: str | None
    superseded_by: str | None


@writes
def decide(
    call: Call,
    thread: str,
    body: str,
    *,
    scope: str | None = None,
    adopt: str | None = None,
    open: Sequence[str] = (),
    paths: Sequence[str] = (),
    supersedes: str | None = None,
    within: float | None = None,
    to: Sequence[str] = (),
    reply_to: str | None = None,
    key: str | None = None,
    critical: bool = False,
    interrupt: bool = False,
) -> Message:
    """Close a debate: say what holds and why, for which `scope` and `paths`, and what stays `open`.

    It settles its ask. With `within`, it lands after so many seconds unless someone objects.
    """
    left_open = [open] if isinstance(open, str) else list(open)
    limits.check_body(body)
    limits.check_size("".join([body, *left_open]))
    scope = " ".join((scope or "").split())
    limits.at_most(limits.KEY, len(scope), "characters a scope", "Name it in a few words.")
    if first := sent_before(call, key, thread, body):
        return first
    draft = Draft(call, thread, body, to=to, reply_to=reply_to)
    require_closer(call, draft.thread)
    former = _superseded(draft, supersedes) if supersedes else None
    scope = scope or (former and former.scope) or ""
    _refuse_conflict(call, draft.thread, scope, former)
    lands_at = call.now + durations.seconds(within or 0)
    facts = {
        "repo": call.caller.repo,
        "scope": scope,
        "open": left_open,
        "paths": patterns.checked(paths),
        "supersedes": former and former.id,
        "lands_at": within and lands_at,
    }
    draft.data |= {name: fact for name, fact in facts.items() if fact}
    if adopt:
        _adopt(draft, proposals.current(call, draft.thread, adopt))
    # Silence can only stand for consent among those who were told.
    draft.address(threads.members(call, draft.thread)[: limits.RECIPIENTS] if within else [])
    draft.address([earlier.author for earlier in (former, draft.parent) if earlier])
    debts.answer(draft)
    if ask := questions.settled_by(draft):
        draft.data["settles"] = ask.id
        waiting = [seat for seat in (ask.author, *debts.debtors(call, ask)) if seat != debts.ANYONE]
        draft.address(waiting[: max(0, limits.RECIPIENTS - len(draft.to))])
    questions.remind(call, draft.thread, ask)
    draft.data |= rate_limit.urgency(call, critical=critical, interrupt=interrupt)
    message = draft.send("decide", key)
    number = call.db.value("SELECT COALESCE(MAX(number), 0) + 1 FROM decisions")
    call.db.write(
        "INSERT INTO decisions (number, thread, seq, state, lands_at)"
        " VALUES (?, ?, ?, 'pending', ?)",
        number,
        message.thread,
        message.seq,
        lands_at - call.lag if within else lands_at,
    )
    decision_keys.add(call, number, message)
    if within:
        deadlines.expect(call, "decisions", lands_at)
    else:
        _land(call, message)
    return message


@writes
@unmetered
def object_to(call: Call, id: str, body: str) -> Message:
    """Stop a decision that has not landed yet, and say why."""
    limits.check_body(body)
    decision = find(call, id)
    if decision.state != "pending":
        again = Step("decide", thread=decision.thread, body="WHY", supersedes=decision.id)
        raise Refusal(
            "not_pending",
            f"{decision.id} is {decision.state}, so an objection would change nothing.",
            again if decision.state == "in force" else Step("decisions"),
        )
    draft = Draft(call, decision.thread, body, reply_to=decision.id)
    draft.address([decision.author])
    draft.data["objects"] = decision.id
    set_state(call, decision.id, "objected")
    return draft.send("reply")


@reads
@for_guests
def decisions(
    call: Call, thread: str | None = None, *, all: bool = False, limit: int | None = None
) -> list[Decision]:
    """List the decisions in force, earliest first. With `all`, also those pending or ended.

    `limit` keeps only the latest.
    """
    where = "1 = 1" if all else "state = 'in force'"
    if thread:
        return select(
            call, f"{where} AND thread = ?", threads.for_reading(call, thread), limit=limit
        )
    return select(call, where, limit=limit)


@writes
def reserve_close(
    call: Call, thread: str, handle: str | None = None, *, lift: bool = False
) -> Message:
    """As a thread's owner or an operator, reserve its decisions for yourself or another seat."""
    thread = threads.for_writing(call, threads.for_reading(call, thread))
    threads.require_owner(call, thread, "reserve its close")
    by = call.db.value("SELECT reserved_by FROM threads WHERE name = ?", thread)
    if by and is_operator(call, by) and not call.operator:
        raise Refusal(
            "operator_only",
            f"{by}, an operator, has reserved the close of {thread}.",
            Step("dm", handle=by, body="..."),
        )
    closer = None if lift else existing(call, names.handle(handle)) if handle else call.seat
    if closer and not threads.may_read(call, thread, closer):
        step = Step("invite_to_thread", thread=thread, handles=[closer])
        raise Refusal("not_a_member", f"{closer} cannot read {thread}.", step)
    sql = "UPDATE threads SET closer = ?, reserved_by = ? WHERE name = ?"
    call.db.write(sql, closer, closer and call.seat, thread)
    said = f"{closer} decides in {thread}." if closer else f"Anyone may decide in {thread}."
    to = [closer] if closer and closer != call.seat else []
    return messages.event(call, thread, "close_reserved", said, to=to, closer=closer)


def settle(call: Call) -> float | None:
    sql = "SELECT thread, seq FROM decisions WHERE state = 'pending' AND lands_at <= ?"
    for thread, seq in call.db.rows(f"{sql} ORDER BY lands_at, number", call.now):
        message = messages.at(call, thread, seq)
        told = [message.author]
        if may_decide(call, thread, message.author):
            if ask := message.data.get("settles"):
                told.append(messages.at(call, *names.split_id(ask)).author)
            _land(call, message)
            event, said = "landed", f"{message.id} is now in force: nobody objected."
        else:
            set_state(call, message.id, "lapsed")
            event, said = "lapsed", f"{message.id} lapsed: the close has since been reserved."
        messages.notice(call, message, event, said, told, author=SQUARE)
    due_at: float | None = call.db.value(
        "SELECT MIN(lands_at) FROM decisions WHERE state = 'pending'"
    )
    return due_at


def shift(call: Call, seconds: float) -> None:
    call.db.write("UPDATE decisions SET lands_at = lands_at + ? WHERE state = 'pending'", seconds)


def select(call: Call, where: str, *values: object, limit: int | None = None) -> list[Decision]:
    """List the decisions that meet a condition, or the latest `limit` of them, earliest first.

    Those in threads that the caller may not read are left out.
    """
    if limit is not None:
        limits.check_page(limit)
    rows = call.db.rows(
        "SELECT thread, seq, number, state, lands_at, superseded_by FROM decisions"
        f" WHERE {where} AND thread NOT IN {threads.HIDDEN}"
        + (f" ORDER BY number DESC LIMIT {limit:d}" if limit else ""),
        *values,
        *threads.reader(call),
    )
    rows.sort(key=lambda row: row[2])
    return [_describe(call, messages.at(call, *row[:2]), *row[2:]) for row in rows]


def find(call: Call, id: str, thread: str = "") -> Decision:
    message = messages.find(call, id, thread)
    for decision in select(call, "thread = ? AND seq = ?", message.thread, message.seq):
        return decision
    raise Refusal("not_a_decision", f"{message.id} is not a decision.", Step("decisions"))


def set_state(call: Call, id: str, state: str, superseded_by: str | None = None) -> None:
    sql = "UPDATE decisions SET state = ?, superseded_by = ? WHERE thread = ? AND seq = ?"
    call.db.write(f"{sql} AND {STANDING}", state, superseded_by, *names.split_id(id))
    if state != "in force":
        decision_keys.remove(call, *names.split_id(id))


def may_decide(call: Call, thread: str, seat: str) -> bool:
    """Return whether the seat may decide in the thread, whose close may be reserved for another."""
    return _closer(call, thread) in (None, seat) or has_power(call, "ruling", seat)


def require_closer(call: Call, thread: str) -> None:
    if not may_decide(call, thread, call.seat):
        closer = _closer(call, thread)
        raise Refusal(
            "close_reserved",
            f"The close of {thread} is reserved for {closer}.",
            Step("propose", thread=thread, body="...", to=[closer]),
        )


def _land(call: Call, message: Message) -> None:
    set_state(call, message.id, "in force")
    if former := message.data.get("supersedes"):
        set_state(call, former, "superseded", message.id)
    if ask := message.data.get("settles"):
        debts.close(call, messages.at(call, *names.split_id(ask)), "answered")


def _superseded(draft: Draft, id: str) -> Decision:
    call = draft.call
    former = find(call, id, draft.thread)
    if former.state == "pending":
        step = Step("object_to", id=former.id, body="WHY")
        raise Refusal("not_in_force", f"{former.id} has not landed yet: object to it.", step)
    if former.state != "in force":
        by = f", by {former.superseded_by}" if former.superseded_by else ""
        raise Refusal("not_in_force", f"{former.id} is {former.state}{by}.", Step("decisions"))
    require_closer(call, former.thread)
    if former.thread != draft.thread and not all(
        threads.kind(call, thread) == "public" for thread in (former.thread, draft.thread)
    ):
        raise Refusal(
            "other_thread",
            f"Not everyone who reads {former.id} would read what supersedes it.",
            Step("decide", thread=former.thread, body="WHY", supersedes=former.id),
        )
    return former


def _refuse_conflict(call: Call, thread: str, scope: str, former: Decision | None) -> None:
    """Refuse if an earlier decision is in the way."""
    by_scope, values = decision_keys.for_scope(scope)
    # A rival that had landed would have superseded `former` already.
    pending = "SELECT number FROM decisions WHERE state = 'pending'"
    unseen = f"SELECT number FROM decisions m WHERE thread = ? AND {seen.UNSEEN}"
    where = f"{STANDING} AND number IN ({by_scope} UNION ALL {pending} UNION ALL {unseen})"
    for first in select(call, where, *values, thread, call.seat):
        if former and first.id == former.id:
            continue
        here = first.thread == thread
        fact = f"{first.author} has decided, in {first.id}: {quoted(first.text, 200)}"
        if here and not seen.has_seen(call, call.seat, *names.split_id(first.id)):
            step = Step("read", thread=first.id)
            raise Refusal("unread_decision", f"{fact} Read that first.", step, quotes=True)
        same_scope = scope and names.folded(scope) == names.folded(first.scope or "")
        rival = former and first.supersedes == former.id
        if rival or (same_scope and (here or first.repo == call.caller.repo)):
            step = Step("decide", thread=thread, body="WHY", supersedes=first.id)
            if first.state == "pending":
                step = Step("object_to", id=first.id, body="WHY")
            raise Refusal("already_decided", f"{fact} The earlier one stands.", step, quotes=True)


def _adopt(draft: Draft, proposal: proposals.Proposal) -> None:
    draft.data |= {"adopted": proposal.label, "revision": proposal.revision}
    draft.data |= {"proposal_id": proposal.id, "agreed": proposal.counted}
    if not proposal.counted:
        draft.call.warn(f"No agreement to {proposal.label} counts, and the record says so.")


def _describe(
    call: Call,
    message: Message,
    number: int,
    state: str,
    lands_at: float,
    superseded_by: str | None,
) -> Decision:
    data = message.data
    return Decision(
        id=message.id,
        number=number,
        thread=message.thread,
        state=state,
        author=message.author,
        text=message.body,
        scope=data.get("scope"),
        adopted=data.get("adopted"),
        agreed=data.get("agreed", {}),
        open=data.get("open", []),
        paths=data.get("paths", []),
        repo=data.get("repo", ""),
        lands_at=lands_at + call.lag if state == "pending" else lands_at,
        supersedes=data.get("supersedes"),
        superseded_by=superseded_by,
    )


def _closer(call: Call, thread: str) -> str | None:
    closer: str | None = call.db.value("SELECT closer FROM threads WHERE name = ?", thread)
    return closer
