"""Putting a message into inboxes, and deciding whether it is worth a wake."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from agora.square.call import Call

if TYPE_CHECKING:
    from agora.square.messaging.messages import Message


def deliver(call: Call, message: "Message", position: int, to: Sequence[str]) -> None:
    critical = int(bool(message.data.get("critical")))
    for seat in to:
        wakes = int(seat != message.author and _wakes(message))
        call.db.insert(
            "deliveries", recipient=seat, position=position, critical=critical, wakes=wakes
        )
        call.stirred.add(seat)
        line = f"{message.created_at:.0f} {message.id} {message.author} {message.type}"
        call.delivered.setdefault(seat, []).append(line)


def _wakes(message: "Message") -> bool:
    """A reply that settles nothing does not, or two polite agents would thank each other for ever.

    Nor does the end of a claim that its idle holder has no more use for.
    """
    data = message.data
    if message.type == "reply":
        settles = any(map(data.get, ("answers", "declines", "objects")))
        return settles or data.get("urgency") == "interrupt"
    return data.get("event") != "expired"
