"""The powers that an operator has, and that a delegate is lent."""

from agora.square.call import Call
from agora.square.seats.identity import is_operator, operators

POWERS = ("ruling", "operational", "reporting", "moderation")


def has_power(call: Call, power: str, seat: str | None = None) -> bool:
    """Return whether a seat, by default the caller's, has the power."""
    seat = call.seat if seat is None else seat
    return is_operator(call, seat) or power in delegated(call, seat)


def holders(power: str) -> str:
    """Describe who has a power, in words that end a list in a refusal."""
    return f", a delegate with {power} or an operator" if power else " or an operator"


def delegated(call: Call, seat: str) -> list[str]:
    return str(call.db.value("SELECT powers FROM delegations WHERE seat = ?", seat) or "").split()


def all_with(call: Call, power: str) -> list[str]:
    rows = call.db.rows("SELECT seat, powers FROM delegations ORDER BY seat")
    return [*operators(call), *(seat for seat, powers in rows if power in powers.split())]


def may_moderate(call: Call, seat: str) -> bool:
    """Return whether the caller, as a delegate, may moderate this seat.

    A delegate may moderate only plain members.
    """
    return is_plain_member(call, seat) and "moderation" in delegated(call, call.seat)


def is_plain_member(call: Call, seat: str) -> bool:
    return not (is_operator(call, seat) or delegated(call, seat))


def kinds(call: Call) -> list[str]:
    """List the caller's kinds: member, and perhaps owner, delegate or operator."""
    owns = call.db.row("SELECT 1 FROM threads WHERE owner = ? LIMIT 1", call.seat)
    more = {"owner": owns, "delegate": delegated(call, call.seat), "operator": call.operator}
    return ["member", *(kind for kind, held in more.items() if held)]
