"""The seats, with what each holds and owes."""

from collections import Counter
from typing import NamedTuple

from agora.square.authority import blocks
from agora.square.authority.blocks import Block
from agora.square.call import Call, internal, reads
from agora.square.deciding.obligations import Obligation, open_obligations
from agora.square.seats import powers
from agora.square.sessions import attendance
from agora.square.sessions.attendance import Presence
from agora.square.talk import moderation

DEBTS = 5  # a seat


class SeatDetails(NamedTuple):
    """A seat with its powers, claims, debts and blocks.

    `debts` are the oldest that the caller may read, and `blockable` says whether the caller may
    block the seat.
    """

    presence: Presence
    powers: list[str]
    claims: int
    debts: list[Obligation]
    blocks: list[Block]
    blockable: bool


class Seating(NamedTuple):
    seats: list[SeatDetails]
    left_out: bool


@reads
@internal
def seating(call: Call, *, all: bool = False) -> Seating:
    """List the recent seats, or `all`, with their powers, claims, debts and blocks."""
    held = Counter(call.db.column("SELECT owner FROM claims"))
    debts, blocked = open_obligations(call, "debtor <> ''"), blocks.blocks(call)
    seats = [
        SeatDetails(
            seat,
            powers.delegated(call, seat.handle),
            held[seat.handle],
            [debt for debt in debts if debt.debtor == seat.handle][:DEBTS],
            [block for block in blocked if block.handle == seat.handle],
            moderation.may_block(call, seat.handle),
        )
        for seat in attendance.who(call, recent=not all)
    ]
    return Seating(seats, attendance.has_more(call, len(seats)))
