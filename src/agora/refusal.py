"""Refusals: each has a stable code, the fact, and a next step."""

from collections.abc import Iterable

_NEAR_STEPS = 50_000


class Step:
    """An operation to try next. It is data, so each interface can format it in its own way."""

    def __init__(self, operation: str, /, **arguments: object) -> None:
        self.operation = operation
        self.arguments = arguments

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"{self.operation}({arguments})"


class Refusal(Exception):
    """A request that was not carried out, and changed nothing.

    `next` is an operation to try, or advice in words. `quotes` says that the message holds
    another seat's words, so that it is shown inside a fence. `retry_after` is the seconds after
    which the same request would pass.
    """

    def __init__(
        self,
        code: str,
        message: str,
        next: Step | str,
        quotes: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(code, message, next, quotes, retry_after)
        self.retry_after = retry_after
        self.code = code
        self.message = message
        self.next = next
        self.quotes = quotes

    def __str__(self) -> str:
        return self.message


def near(name: str, known: Iterable[str], *, cutoff: float = 0.6) -> str | None:
    """Return the known name that `name` is most likely a typo of, or None."""
    from difflib import get_close_matches

    # Comparing costs the product of two lengths, and a refusal may be worded under the lock.
    likely, left = [], _NEAR_STEPS
    for other in sorted(known, key=lambda other: -sum(map(str.__eq__, name[:12], other))):
        if (left := left - len(name) * len(other)) < 0:
            break
        likely.append(other)
    return next(iter(get_close_matches(name, likely, n=1, cutoff=cutoff)), None)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a "Did you mean" sentence to append to a refusal, or "" if no name is close."""
    return f" Did you mean {found}?" if (found := near(name, known)) else ""
