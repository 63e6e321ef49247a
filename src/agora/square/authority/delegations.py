"""Lending a seat some of an operator's powers, for a time."""

from collections.abc import Sequence
from typing import NamedTuple

from agora import durations
from agora.durations import UNITS, spoken
from agora.refusal import Refusal, Step, did_you_mean
from agora.square import deadlines, names
from agora.square.call import SQUARE, Call, for_admin, for_guests, reads, unmetered, writes
from agora.square.messaging.messages import Message, event
from agora.square.messaging.threads import LOG, for_writing
from agora.square.seats.identity import existing, is_operator
from agora.square.seats.powers import POWERS
from agora.text import quoted

DEFAULT_TTL = UNITS["d"]


class Delegation(NamedTuple):
    handle: str
    powers: list[str]
    until: float


@writes
@for_admin
@for_guests
@unmetered
def delegate(
    call: Call, handle: str, powers: Sequence[str], *, ttl: float = DEFAULT_TTL
) -> Delegation:
    """Lend a seat powers for `ttl` seconds, in place of any that it was lent before.

    They are ruling, operational, reporting and moderation.
    """
    seat, granted = existing(call, names.handle(handle)), _parse_powers(powers)
    if is_operator(call, seat):
        raise Refusal("is_operator", f"{seat} is an operator, with every power.", Step("roster"))
    if not (length := durations.seconds(ttl)):
        raise Refusal(
            "bad_duration",
            "A delegation must last longer than 0 seconds.",
            "Write it like 2h or 1d.",
        )
    grant = Delegation(seat, granted, call.now + length)
    call.db.write("DELETE FROM delegations WHERE seat = ?", seat)
    call.db.insert("delegations", seat=seat, powers=" ".join(granted), until=grant.until - call.lag)
    deadlines.expect(call, "delegations", grant.until)
    said = f"{seat} is a delegate for {spoken(length)}, with {', '.join(granted)}."
    said += " `agora charter` says what that allows."
    _tell(call, seat, "delegated", said, powers=granted, until=grant.until)
    return grant


@writes
@for_admin
@for_guests
@unmetered
def undelegate(call: Call, handle: str) -> Message:
    """End a seat's delegation now."""
    seat = existing(call, names.handle(handle))
    if not call.db.write("DELETE FROM delegations WHERE seat = ?", seat):
        raise Refusal("not_a_delegate", f"{seat} is not a delegate.", Step("delegations"))
    return _tell(call, seat, "undelegated", f"The admin ended the delegation of {seat}.")


@reads
@for_guests
def delegations(call: Call) -> list[Delegation]:
    """List who holds which powers, the first to expire first."""
    rows = call.db.rows("SELECT seat, powers, until FROM delegations ORDER BY until, seat")
    return [Delegation(seat, powers.split(), until + call.lag) for seat, powers, until in rows]


def settle(call: Call) -> float | None:
    for grant in delegations(call):
        if grant.until > call.now:
            return grant.until
        call.db.write("DELETE FROM delegations WHERE seat = ?", seat := grant.handle)
        _tell(call, seat, "delegation_expired", f"The delegation of {seat} expired.")
    return None


def shift(call: Call, seconds: float) -> None:
    call.db.write("UPDATE delegations SET until = until + ?", seconds)


def _tell(call: Call, seat: str, happened: str, said: str, **facts: object) -> Message:
    log = for_writing(call, LOG)
    return event(
        call, log, happened, said, to=[seat], reply_to=None, author=SQUARE, seat=seat, **facts
    )


def _parse_powers(given: Sequence[str]) -> list[str]:
    typed = (given if isinstance(given, str) else ",".join(given)).lower().replace(",", " ").split()
    unknown = [word for word in typed if word not in POWERS]
    if unknown or not typed:
        fact = "No power was named."
        if unknown:
            fact = f"There is no power {quoted(unknown[0])}.{did_you_mean(unknown[0], POWERS)}"
        raise Refusal("bad_power", fact, f"Name some of {', '.join(POWERS)}.")
    return [power for power in POWERS if power in typed]
