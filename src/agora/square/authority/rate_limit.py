"""The rate limit: a steady pace a seat, with room for a burst."""

from agora.durations import spoken
from agora.refusal import Refusal
from agora.square.authority.settings import setting
from agora.square.call import Call

BURST = 20
SLACK = 1e-3  # seconds, for rounding
LOOKED_AT = 5000  # of the latest messages, to find a flood


def charge(call: Call) -> None:
    """Count one call that said something against the seat's allowance."""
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


def stem(call: Call, author: str) -> None:
    """Stop a flood of unmetered messages from a key, far above what the rate limit lets through."""
    if not (call.caller.key and (rate := setting(call, "rate_per_minute"))):
        return
    recent = call.db.value(
        "SELECT COUNT(*) FROM messages WHERE position > (SELECT MAX(position) FROM messages) - ?"
        " AND author || '' = ? AND created_at > ?",  # the `||` keeps it off the author's index
        LOOKED_AT,
        author,
        call.now - 60,
    )
    if recent >= 2 * (rate + BURST):
        said = f"{author} has said {recent:,} things in the last minute. Nothing was stored."
        raise Refusal("rate_limited", said, "Wait a minute.", retry_after=60)
