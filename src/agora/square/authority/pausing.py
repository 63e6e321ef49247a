"""Pausing and resuming the square, and its deadlines with it.

While it is paused, each stored deadline stays as it was when the pause began. `call.lag` is how
long ago that was: readers add it, an operator's new deadline is stored less it, and `resume` adds
it for good.
"""

from typing import NamedTuple

from agora.durations import spoken
from agora.refusal import Refusal, Step
from agora.square import deadlines, limits
from agora.square.call import SQUARE, Call, for_admin, for_guests, unmetered, writes
from agora.square.messaging import messages
from agora.square.messaging.messages import Message
from agora.square.messaging.threads import LOG, for_writing
from agora.square.seats.presence import ACTIVE
from agora.text import quoted

REASON = 1000  # characters


class Pause(NamedTuple):
    since: float
    reason: str


@writes
@for_admin
@for_guests
@unmetered
def pause(call: Call, reason: str = "") -> Pause:
    """Stop the square: members cannot write, no deadline ages, and no vote closes."""
    limits.at_most(REASON, len(reason), "characters a reason")
    if earlier := current(call):
        call.warn(f"The square has been paused for {spoken(call.lag)} already.")
        return earlier
    said = f"The admin paused the square. {reason}".strip()
    log = for_writing(call, LOG)
    event = messages.event(call, log, "paused", said, author=SQUARE, reason=reason)
    call.db.insert("pause", one=1, since=call.now, seq=event.seq)
    deadlines.stop(call)
    return Pause(call.now, reason)


@writes
@for_admin
@for_guests
@unmetered
def resume(call: Call) -> Message:
    """End the pause. Each deadline keeps the time it had left, and what is due takes effect."""
    if not (ended := current(call)):
        raise Refusal("not_paused", "The square is not paused.", Step("whoami"))
    call.db.write("DELETE FROM pause")
    # Those who may have been stopped in their work, and now wait to go on.
    sql = "SELECT handle FROM seats WHERE seen_at >= ? AND run IS NULL ORDER BY handle"
    here = call.db.column(sql, ended.since - ACTIVE)
    event = messages.event(
        call,
        LOG,
        "resumed",
        f"The admin resumed the square after {spoken(call.lag)}.",
        to=[seat for seat in here if seat != call.seat],
        author=SQUARE,
        seconds=call.lag,
    )
    deadlines.restart(call)
    return event


def current(call: Call) -> Pause | None:
    if not (row := call.db.row("SELECT since, seq FROM pause")):
        return None
    return Pause(row[0], messages.at(call, LOG, row[1]).data.get("reason", ""))


def state(pause: Pause, now: float) -> str:
    why = f": {quoted(pause.reason, 300)}" if pause.reason else ""
    return f"The admin paused the square {spoken(now - pause.since)} ago{why}."


def refusal(call: Call, consequence: str = "Nothing was stored.") -> Refusal:
    pause = current(call)
    assert pause
    return Refusal(
        "paused",
        f"{state(pause, call.now)} {consequence} No deadline ages until `agora resume`.",
        Step("resume") if call.operator else "Wait: your inbox will say when it resumes.",
    )
