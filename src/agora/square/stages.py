"""The way of a request through reads and writes, so that each hold of the writers' lock is short.

It only says what comes next. A dispatcher does each stage itself, and a hub in its threads.
"""

from collections.abc import Callable, Generator
from typing import Any, cast

from agora.refusal import Refusal
from agora.square.call import Call, Caller, Postponed, marked

MAX_POSTPONED = 30  # times that one write may leave the lock to work something out


class Request:
    """One call of an operation. A write with the `retry_key` of an earlier one stores nothing.

    A `step` is run in the operation's place, with its caller's seat and permission.
    """

    def __init__(
        self,
        operation: Callable[..., object],
        caller: Caller,
        arguments: dict[str, object],
        retry_key: str = "",
        step: Callable[[Call], object] | None = None,
    ) -> None:
        self.operation = operation
        self.caller = caller
        self.arguments = arguments
        self.retry_key = retry_key
        self.step = step
        self.admitted = False  # whether a run got as far as the operation
        self.memo: dict[object, Any] = {}  # what its runs have worked out
        self.later: list[Callable[[Call], object]] = []  # the steps that it has left for afterwards


# A result and its warnings, or else what the operation raised.
Response = tuple[Any, list[str]] | Exception
# "read" or "write" and a request, or "work" and a function that needs no record.
Stages = Generator[tuple[str, Any], Any, Response]


def stages(request: Request) -> Stages:
    """Yield each stage of a request, take its outcome, and return the response."""
    response: Response | None = yield "read", request
    if response is None and marked(request.operation, "reads") and not request.admitted:
        # Settling what is due, or noting the caller's presence, must not take a long read along.
        arrival = yield from _write(_step(request, lambda _: None))
        response = arrival if isinstance(arrival, Exception) else (yield "read", request)
    response = response or (yield from _write(request))
    if isinstance(response, Exception):
        return response
    steps = list(request.later)
    while steps:
        done = yield from _write(step := _step(request, steps.pop(0)))
        if isinstance(done, Exception):
            return done
        response[1].extend(done[1])
        steps[:0] = step.later
    return response


def _step(request: Request, step: Callable[[Call], object]) -> Request:
    return Request(request.operation, request.caller, {}, step=step)


def _write(request: Request) -> Stages:
    left = MAX_POSTPONED
    while isinstance(response := (yield "write", request), Postponed):
        if not response.work:
            continue  # the commit was full
        if (left := left - 1) < 0:
            said = "The square kept changing while this was worked out. Nothing was stored."
            return Refusal("too_large", said, "Send less at a time.")
        if refusal := (yield "work", response.work):
            return cast(Refusal, refusal)
    return cast(Response, response)
