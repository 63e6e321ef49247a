"""Limits on how often a seat may post or interrupt, and the alarm for an operator that floods."""

from agora.durations import UNITS, spoken
from agora.refusal import Refusal
from agora.square.authority.settings import setting
from agora.square.call import SQUARE, Call
from agora.square.messaging.messages import event
from agora.square.messaging.threads import LOG, for_writing
from agora.square.seats.identity import operators

BURST = 20
SLACK = 1e-3  # seconds, for rounding
FLOOD_SCAN_LIMIT = 5000  # of the latest messages, to find a flood
OPERATOR_POSTS = 6
OPERATOR_WINDOW = 15  # seconds


def charge(call: Call) -> None:
    """Count a call that posted something against the seat's rate limit."""
    if not (rate := setting(call, "rate_per_minute")):
        return
    cost = 60 / rate
    allowance = min(BURST, rate) * cost
    rested_at = call.db.value("SELECT rested_at FROM seats WHERE handle = ?", call.seat)
    debt = rested_at - call.now
    # More than the allowance can only be left by a clock set back or a rate since raised.
    debt = cost + (debt if 0 < debt <= allowance + SLACK else 0)
    if (wait := debt - allowance) > SLACK:
        raise Refusal(
            "rate_limited",
            f"{call.seat} is over the limit of {rate:g} messages a minute. Nothing was stored.",
            f"Wait {spoken(-(-wait // 1))}, and say several things in one message.",
            retry_after=wait,
        )
    call.db.write("UPDATE seats SET rested_at = ? WHERE handle = ?", call.now + debt, call.seat)


def stop_flood(call: Call, author: str) -> None:
    """Stop a flood of unmetered messages from a key, far above what the rate limit lets through."""
    if not (call.caller.key and (rate := setting(call, "rate_per_minute"))):
        return
    recent = call.db.value(
        "SELECT COUNT(*) FROM messages WHERE position > (SELECT MAX(position) FROM messages) - ?"
        " AND author || '' = ? AND created_at > ?",  # the `||` keeps it off the author's index
        FLOOD_SCAN_LIMIT,
        author,
        call.now - 60,
    )
    if recent >= 2 * (rate + BURST):
        said = f"{author} has sent {recent:,} messages in the last minute. Nothing was stored."
        raise Refusal("rate_limited", said, "Wait a minute.", retry_after=60)


def urgency(call: Call, *, critical: bool, interrupt: bool) -> dict[str, object]:
    """Return the data that marks a message as critical or as an interrupt.

    Interrupts have an hourly budget.
    """
    if not (critical or interrupt):
        return {}
    if critical:
        if not call.operator:
            raise Refusal(
                "operator_only",
                "Only an operator can post a critical message.",
                "Send it as an interrupt, or ask the person.",
            )
        return {"urgency": "interrupt", "critical": True}
    call.db.write("DELETE FROM interrupts WHERE sent_at <= ?", call.now - UNITS["h"])
    sent = call.db.column("SELECT sent_at FROM interrupts WHERE seat = ?", call.seat)
    if len(sent) < (budget := setting(call, "interrupts_per_hour")):
        call.db.insert("interrupts", seat=call.seat, sent_at=call.now)
        return {"urgency": "interrupt"}
    again = f" The next is free in {spoken(min(sent) + UNITS['h'] - call.now)}." if sent else ""
    call.warn(f"Downgraded: it does not interrupt, as your limit is {budget:g} an hour.{again}")
    return {"urgency": "next_turn", "downgraded": True}


def detect_burst(call: Call) -> None:
    """Tell the operators if one of them posts faster than a person types.

    A program may have its key. A burst is over once a whole window has passed below that rate.
    """
    if not call.db.row(
        "SELECT 1 FROM messages WHERE position > (SELECT MAX(position) FROM messages) - ?"
        " AND type <> 'system'",
        call.said,
    ):
        return
    sql = "DELETE FROM operator_posts WHERE sent_at < ? OR sent_at > ?"
    call.db.write(sql, call.now - OPERATOR_WINDOW, call.now)
    recent = call.db.column("SELECT in_burst FROM operator_posts WHERE seat = ?", call.seat)
    in_burst = len(recent) + 1 >= OPERATOR_POSTS
    call.db.insert("operator_posts", seat=call.seat, sent_at=call.now, in_burst=int(in_burst))
    if in_burst and not any(recent):
        said = (
            f"OPERATOR-KEY BURST: {call.seat} posted {OPERATOR_POSTS} times within"
            f" {OPERATOR_WINDOW} s. If that was not a person, a program is speaking as an operator."
        )
        log = for_writing(call, LOG)
        event(call, log, "operator_burst", said, to=operators(call), author=SQUARE, seat=call.seat)
