"""The kicks and bans in force: listing them, announcing them and expiring them."""

from typing import NamedTuple

from agora.durations import spoken
from agora.refusal import Refusal, Step
from agora.square.call import SQUARE, Call, for_guests, reads, while_blocked
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Message
from agora.square.messaging.threads import EVERYWHERE, LOG

LIFTERS = {
    "owner": "the thread's owner, a delegate with moderation or an operator",
    "delegate": "a delegate with moderation or an operator",
    "operator": "an operator",
}


class Block(NamedTuple):
    """A kick or a ban that is in force.

    A kick ends at `until`, and a ban has no end. `scope` is `square` or `thread`. To those outside
    a private thread, `thread` is None and `by` and `reason` are empty.
    """

    handle: str
    scope: str
    thread: str | None
    until: float | None
    by: str
    imposed_as: str
    reason: str


@reads
@for_guests
@while_blocked
def blocks(call: Call) -> list[Block]:
    """List who is kicked or banned, from where, until when and why."""
    return select(call, "1 = 1")


def select(call: Call, where: str, *values: object) -> list[Block]:
    sql = f"SELECT seat, thread, until, imposed_as, seq FROM blocks WHERE {where}"
    rows = call.db.rows(f"{sql} ORDER BY seat, thread", *values)
    return [_describe(call, *row) for row in rows]


def find(call: Call, seat: str, thread: str) -> Block | None:
    return next(iter(select(call, "seat = ? AND thread = ?", seat, thread)), None)


def place(block: Block) -> str:
    return "the square" if block.scope == "square" else block.thread or "a private thread"


def term(block: Block, now: float) -> str:
    """Say what the block forbids and how it ends, without anyone's free text."""
    lifts = f"{LIFTERS[block.imposed_as]} runs `agora unban`"
    if block.until is None:
        return f"{block.handle} is banned from {place(block)}, with no end. It lifts when {lifts}."
    return (
        f"{block.handle} is kicked from {place(block)} for another {spoken(block.until - now)}."
        f" It lifts by itself then, or when {lifts}."
    )


def refusal(call: Call, seat: str, thread: str) -> Refusal:
    """Make the refusal for a seat that is blocked from a thread or from the square."""
    block = find(call, seat, thread)
    assert block
    follows = "" if seat == call.seat else " It applies to this session under any handle."
    return Refusal("blocked", term(block, call.now) + follows, Step("blocks"))


def announce(
    call: Call, seat: str, thread: str, event: str, said: str, reason: str = "", **facts: object
) -> Message:
    """Record a change to a block, and tell the seat.

    The event goes in the thread that the block covers, or in the square's log. `said` has `{}`
    where the name of that place goes.
    """
    log, author = threads.for_writing(call, LOG), call.seat or SQUARE

    def say(where: str, body: str, to: list[str], **data: object) -> Message:
        data = {"event": event, "seat": seat, **facts, **data}
        return messages.append(call, where, "system", body, to=to, data=data, author=author)

    why = f" {reason}" if reason else ""
    if thread == EVERYWHERE:
        return say(log, said.format("the square") + why, [seat], reason=reason)
    if event != "unblocked":  # the seat cannot read the thread, so it is told in the log
        public = threads.kind(call, thread) == "public"
        say(log, said.format(thread if public else "a private thread"), [seat])
    told = [seat] if threads.may_read(call, thread, seat) else []
    return say(thread, said.format(thread) + why, told, reason=reason)


def lift(call: Call, seat: str, thread: str, said: str) -> Message:
    call.db.write("DELETE FROM blocks WHERE seat = ? AND thread = ?", seat, thread)
    return announce(call, seat, thread, "unblocked", said)


def settle(call: Call) -> float | None:
    sql = "SELECT seat, thread FROM blocks WHERE until <= ? ORDER BY until, seat, thread"
    for seat, thread in call.db.rows(sql, call.now):
        lift(call, seat, thread, f"The kick of {seat} from {{}} has run out.")
    due_at: float | None = call.db.value("SELECT MIN(until) FROM blocks")
    return due_at


def shift(call: Call, seconds: float) -> None:
    call.db.write("UPDATE blocks SET until = until + ?", seconds)


def _describe(
    call: Call, seat: str, thread: str, until: float | None, imposed_as: str, seq: int
) -> Block:
    until = None if until is None else until + call.lag
    if threads.kind(call, thread) == "private" and not threads.is_member(call, thread, call.seat):
        return Block(seat, "thread", None, until, "", imposed_as, "")
    event = messages.at(call, thread or LOG, seq)
    return Block(
        seat,
        "thread" if thread else "square",
        thread or None,
        until,
        by=event.author,
        imposed_as=imposed_as,
        reason=event.data.get("reason", ""),
    )
