"""Take one turn: ask a speaker, which may misbehave, and get a checked answer or a failure."""

import random
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from agora.durations import spoken
from agora.speakers.answers import Shape, parse
from agora.speakers.budget import LONGEST, NOTHING, Budget, estimate
from agora.speakers.fallback import speaking
from agora.speakers.speaker import (
    Capped,
    Failure,
    Nudgeable,
    Reply,
    Schema,
    Speaker,
    Stoppable,
    Usage,
    whole,
)
from agora.views.fence import fence

ASK_AGAIN = {"invalid": 2, "empty": 1, "cut_off": 1}  # a turn is sent back at most so often
BACKOFF = (0.5, 2.0, 8.0)  # seconds before each new try, unless the endpoint names its own
TOLD_WAITS = 6  # how often a turn waits for as long as it was told to
_POLL_INTERVAL = 0.1  # seconds between looks for an interruption
_CLEANUP_TIMEOUT = 10.0
Result = TypeVar("Result")


@dataclass(frozen=True)
class Answer(Generic[Shape]):
    """A checked answer. `usage` is that of the whole turn, with the attempts that failed."""

    value: Shape
    usage: Usage
    model: str


class Pool(ThreadPoolExecutor):
    """A thread pool for a round's turns.

    Only the main thread receives Ctrl-C, so the pool passes it on to the turns in the others.
    """

    def __init__(self, budget: Budget, threads: int = 32) -> None:
        super().__init__(threads)
        self.budget = budget
        self._turns: list[Future[Any]] = []

    def submit(self, turn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        self._turns.append(future := super().submit(turn, *args, **kwargs))
        return future

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None or issubclass(kind, Exception):
                # Not by joining: Python takes a thread for ended if Ctrl-C cuts its join short,
                # and would then exit while that turn is still ending its processes.
                wait(self._turns)
                return self.shutdown()
        except BaseException:
            self._interrupt()
            raise
        return self._interrupt()

    def _interrupt(self) -> None:
        self.budget.interrupted.set()
        self.shutdown(cancel_futures=True)


def take(
    speaker: Speaker,
    role: str,
    prompt: str,
    shape: type[Shape],
    *,
    check: Callable[[Shape], Iterable[str] | str | None] | None = None,
    budget: Budget,
    timeout: float = 180,
    ask_again: Mapping[str, int] = ASK_AGAIN,
    nudged: Callable[[], object] | None = None,
    progress: Callable[[str], object] = lambda line: None,
) -> Answer[Shape] | Failure:
    """Ask until the answer fits `shape` and `check` finds no fault in it, or the tries run out.

    After `timeout` seconds of silence the speaker is nudged, `nudged()` is called, and it has a
    third as long again. It waits out a limit that ends within `timeout`, and tells `progress` so.
    `ask_again` says how often each cause of failure may repeat the turn. Run parallel turns in a
    `Pool`.
    """
    schema = shape.model_json_schema()
    turn = _Turn(speaker, role, schema, budget, timeout, nudged)
    asked, sent_back, told, waits = prompt, 0, 0, list(BACKOFF)
    while True:
        try:
            reply = turn.attempt(asked)
            value = parse(reply.text, shape)
            faults = (check(value) if check else None) or ""
            if faults := faults if isinstance(faults, str) else " ".join(faults):
                raise Failure("invalid", faults)
            return Answer(value, turn.usage, reply.model)
        except Failure as failure:
            if failure.retry_after and failure.retry_after <= timeout and told < TOLD_WAITS:
                told += 1
                progress(f"  {role} waits {spoken(failure.retry_after)}, as {speaker.label} asks")
                budget.interrupted.wait(failure.retry_after)
            elif failure.retry_after == 0 and waits:
                pause = waits.pop(0) * random.uniform(1, 1.25)  # parallel seats drift apart
                budget.interrupted.wait(pause)
            elif sent_back < ask_again.get(failure.cause, 0):
                sent_back += 1
                if failure.cause == "timeout":  # there is no answer to send back
                    progress(f"  {role} stayed silent, and is asked again")
                else:
                    asked = f"{prompt}\n\n{_retry_prompt(failure)}"
            else:
                failure.seat, failure.model, failure.usage = role, speaker.label, turn.usage
                return failure


def _retry_prompt(failure: Failure) -> str:
    """Build the text that asks again. It is fenced because a fault may quote what a seat wrote."""
    shorter = ", more briefly" if failure.cause == "cut_off" else ""
    faults = fence(failure.detail)
    return f"Your last answer was sent back for these faults:\n{faults}\nAnswer again{shorter}."


@dataclass
class _Turn:
    speaker: Speaker
    role: str
    schema: Schema
    budget: Budget
    timeout: float
    nudged: Callable[[], object] | None
    usage: Usage = NOTHING

    def attempt(self, prompt: str) -> Reply:
        """Make one call, and charge it to the budget whatever comes of it."""
        wanted = (isinstance(self.speaker, Capped) and self.speaker.wanted) or LONGEST
        grant = self.budget.reserve(estimate(whole(self.role, prompt, self.schema)), wanted)
        if isinstance(self.speaker, Capped):
            self.speaker.longest = grant.reply
        usage = usage_or_estimate(Usage(1), grant.prompt, "")
        try:
            reply = self._wait_for_reply(prompt)
            usage = usage_or_estimate(reply.usage, grant.prompt, reply.text)
            return reply
        except Failure as failure:
            worked = failure.cause in ("timeout", "empty", "cut_off", "refused")
            usage = usage_or_estimate(failure.usage, grant.prompt, "") if worked else failure.usage
            raise
        finally:
            self.usage += usage
            self.budget.settle(grant, usage)

    def _wait_for_reply(self, prompt: str) -> Reply:
        """Wait for the speaker's reply, nudging it once before timing out.

        The speaker has a thread of its own, so that the limit holds whatever it is stuck in.
        """
        grace = self.timeout / 3
        said: Future[Reply] = Future()

        def say() -> None:
            try:
                limit = self.timeout + grace
                said.set_result(self.speaker.say(self.role, prompt, self.schema, limit))
            except BaseException as error:
                said.set_exception(error)

        threading.Thread(target=say, daemon=True).start()
        try:
            if not self._within(said, self.timeout):
                if isinstance(speaker := speaking(self.speaker), Nudgeable):
                    speaker.nudge(grace)
                if self.nudged:
                    self.nudged()
                if not self._within(said, grace):
                    raise Failure("timeout", f"It was silent for {self.timeout + grace:.3g} s.")
            return said.result()
        finally:
            end = time.monotonic() + _CLEANUP_TIMEOUT
            # More than once, because a speaker that has not yet begun cannot hear it.
            while isinstance(speaker := speaking(self.speaker), Stoppable) and not said.done():
                speaker.stop()
                if not wait([said], _POLL_INTERVAL).done and time.monotonic() > end:
                    break

    def _within(self, said: Future[Reply], seconds: float) -> bool:
        end = time.monotonic() + seconds
        while not said.done() and (left := end - time.monotonic()) > 0:
            if self.budget.interrupted.is_set():
                raise KeyboardInterrupt
            wait([said], min(left, _POLL_INTERVAL))
        return said.done()


def usage_or_estimate(usage: Usage, prompt: int, reply: str) -> Usage:
    return usage if usage.tokens else Usage(1, prompt, estimate(reply), prompt + estimate(reply))
