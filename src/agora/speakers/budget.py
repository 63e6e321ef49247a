"""Limit the calls and tokens that a run may spend, across all of its threads."""

import threading
from typing import NamedTuple

from agora.speakers.speaker import ONE_CALL, Failure, Usage
from agora.text import counted, size

LONGEST = 8000  # tokens set aside for a reply, unless its speaker wants another number
SHORTEST = 50  # with less room than this, no reply is worth paying for
NOTHING = Usage()


def estimate(text: str) -> int:
    """Estimate a text's tokens. English has about four bytes to each, so this errs high."""
    return -(-size(text) // 3)


class Grant(NamedTuple):
    """The tokens reserved for one call. `reply` is None if tokens are not limited."""

    prompt: int
    reply: int | None


class Budget:
    """A run's limits on calls and tokens, and what it has spent.

    A limit of None is no limit. `spent` includes what an earlier part of the run spent.
    """

    def __init__(
        self, max_calls: int | None = None, max_tokens: int | None = None, spent: Usage = NOTHING
    ) -> None:
        self.max_calls = max_calls
        self.max_tokens = max_tokens
        self.spent = Usage(*spent)
        self.interrupted = threading.Event()
        self._held = 0  # tokens set aside for the calls under way
        self._changed = threading.Condition()

    def reserve(self, prompt: int, wanted: int = LONGEST) -> Grant:
        """Count a call before it is made. It waits while other calls hold tokens that it needs."""
        with self._changed:
            self._changed.wait_for(lambda: not self._held or self._room(prompt) >= wanted)
            if self.interrupted.is_set():
                raise KeyboardInterrupt
            if self.max_calls is not None and self.spent.calls >= self.max_calls:
                raise self._exhausted(counted(self.max_calls, "call"))
            reply = None
            if self.max_tokens is not None:
                if (reply := min(self._room(prompt), wanted)) < SHORTEST:
                    raise self._exhausted(counted(self.max_tokens, "token"))
                self._held += prompt + reply
            self.spent += ONE_CALL
            return Grant(prompt, reply)

    def settle(self, grant: Grant, usage: Usage) -> None:
        with self._changed:
            if grant.reply is not None:
                self._held -= grant.prompt + grant.reply
            self.spent += usage._replace(calls=0)
            self._changed.notify_all()

    def _room(self, prompt: int) -> int:
        return (self.max_tokens or 0) - self.spent.tokens - self._held - prompt

    def _exhausted(self, limit: str) -> Failure:
        detail = f"Another call could pass the limit of {limit}. Spent: {self.spent}."
        return Failure("budget", detail, NOTHING)

    def __str__(self) -> str:
        return str(self.spent)
