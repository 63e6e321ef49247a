"""Waiting for the messages that should wake a session."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agora.client.base import Client
from agora.client.waiting import RECHECK, reach, until
from agora.refusal import Refusal
from agora.square.call import Call
from agora.square.sessions import waking
from agora.square.sessions.waking import Heard, Wake

DEBOUNCE = 5.0


def listen(
    client: Client,
    on_wake: Callable[[Wake], object] | None = None,
    *,
    once: bool = False,
    max_wait: float | None = None,
    debounce: float = DEBOUNCE,
    when_idle: bool = False,
    wanted: Callable[[], bool] | None = None,
) -> Wake | None:
    """Give `on_wake` each burst of messages that should wake you, and return the last. Marks none.

    The first wakes at once, and those of the next `debounce` seconds come together. It ends after
    `max_wait` seconds, when `wanted` says no, with the session, or when a newer listener starts.
    `when_idle` leaves the mail that comes during a turn to the hooks.
    """
    token, last = os.urandom(8).hex(), None
    end = time.monotonic() + (float("inf") if max_wait is None else max_wait)

    def look() -> Heard | None:
        if wanted and not wanted():
            return Heard(None, dismissed=True)
        heard = client.call(waking.hear_wake, token, when_idle=when_idle)
        return heard if heard.wake or heard.dismissed else None

    def left() -> float:
        return max(0, end - time.monotonic())

    def call(operation: Callable[[Call, Any], None], argument: object) -> None:
        """Make a call that outlasts an outage, for as long as the listener is wanted."""

        def attempt() -> None:
            if not wanted or wanted():
                client.call(operation, argument)

        reach(client, attempt, left())

    call(waking.arm_listener, token)
    try:
        while (heard := until(client, look, left(), RECHECK)) and heard.wake:
            last = heard.wake
            if on_wake:
                on_wake(last)
            call(waking.note_woken, last.messages)  # not before, or a failed wake would be lost
            if once or not left():
                break
            time.sleep(min(debounce, left()))
    finally:
        with suppress(Refusal):
            client.call(waking.disarm_listener, token)
    return last
