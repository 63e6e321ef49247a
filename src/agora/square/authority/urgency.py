"""The two ways to jump the queue: an operator's critical message, and a budget of interrupts."""

from agora.durations import UNITS, spoken
from agora.refusal import Refusal
from agora.square.authority.settings import setting
from agora.square.call import Call


def urgency(call: Call, *, critical: bool) -> dict[str, object]:
    """What goes into the data of a message that is critical, or else meant to interrupt."""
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
    call.warn(f"Downgraded: it does not interrupt, as you have {budget:g} an hour.{again}")
    return {"urgency": "next_turn", "downgraded": True}
