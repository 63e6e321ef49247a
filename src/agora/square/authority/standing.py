"""What `whoami` tells a seat of its authority."""

from typing import TypedDict

from agora.square.authority import blocks, editions, pausing
from agora.square.authority.blocks import Block
from agora.square.authority.pausing import Pause
from agora.square.call import Call
from agora.square.seats import powers


class Standing(TypedDict):
    kinds: list[str]
    powers: list[str]
    blocks: list[Block]
    paused: Pause | None
    rules: str
    rules_version: int
    charter_version: int
    charter_receipt: int | None


def of(call: Call) -> Standing:
    rules, charter = editions.in_force(call, "rules"), editions.published(call, "charter")
    followed = [
        blocks.find(call, seat, thread)
        for thread, seat in call.blocked.items()
        if seat != call.seat
    ]
    return Standing(
        kinds=powers.kinds(call) if call.seat else [],
        powers=[power for power in powers.POWERS if powers.has_power(call, power)],
        blocks=[*blocks.select(call, "seat = ?", call.seat), *filter(None, followed)],
        paused=pausing.current(call),
        rules=rules.text,
        rules_version=rules.version,
        charter_version=charter.version if charter else 0,
        charter_receipt=receipt(call),
    )


def receipt(call: Call) -> int | None:
    """The version of the charter that the caller read last."""
    sql = "SELECT version FROM charter_receipts WHERE seat = ?"
    version: int | None = call.db.value(sql, call.seat)
    return version
