"""Checking every call against the blocks and the pause.

It costs one query, unless either is in force.
"""

from collections.abc import Callable

from agora.square.call import Call, marked
from agora.square.messaging.threads import EVERYWHERE, require_unblocked


def admit(call: Call, operation: Callable[..., object]) -> None:
    """Note the caller's blocks and the pause on the call, and refuse it if it is shut out."""
    # The programs of one worktree share its session, and are told apart by the handles they give.
    apart = call.operator or (call.admin and call.scope in ("AGORA_HANDLE", "--as"))
    for seat, thread, since in call.db.rows(
        "SELECT seat, thread, NULL FROM blocks WHERE seat = ? OR session = ?"
        " UNION ALL SELECT NULL, NULL, since FROM pause",
        call.seat,
        None if apart else call.caller.session,
    ):
        if seat is None:
            call.paused, call.lag = True, max(0.0, call.now - since)
        else:
            call.blocked[thread] = seat
            if seat != call.seat:
                call.followed = call.caller.session
    if not (marked(operation, "while_blocked") or marked(operation, "for_admin")):
        require_unblocked(call, EVERYWHERE)


def review(call: Call, operation: Callable[..., object]) -> None:
    """Check, before the commit, that the caller may post what the operation posted.

    Every change to the square posts a message, so this is where a pause tells writing from reading,
    marking and joining.
    """
    if call.said and not (marked(operation, "while_paused") or marked(operation, "for_admin")):
        require_unpaused(call)
        if call.operator:
            from agora.square.authority import rate_limit

            rate_limit.detect_burst(call)


def require_unpaused(call: Call) -> None:
    """Refuse a member that tries to post while the square is paused."""
    if call.paused and not in_charge(call):
        from agora.square.authority import pausing

        raise pausing.refusal(call)


def in_charge(call: Call) -> bool:
    """Return whether the caller is an operator, or the admin speaking for no seat."""
    return call.operator or (call.admin and not call.seat)
