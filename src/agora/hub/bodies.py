"""Read a request's body, and refuse it as soon as it is too large or too deep."""

from collections.abc import Awaitable, Callable
from functools import cache

from starlette.requests import Request

from agora.hub.schemas import Operation, mentions
from agora.refusal import Refusal
from agora.square import limits

MIB = 1024 * 1024
SMALL = 2 * MIB  # holds the largest stored value with every character escaped
LARGE = 48 * MIB  # holds two of the largest files in base64
ITEMS = 500_000  # a parsed item takes many times the room of its text
MANY_PATHS = ("guard_commit", "holders", "report_collisions")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


@cache
def cap(operation: Operation) -> int:
    hints = (hint for name, hint in operation.__annotations__.items() if name != "return")
    large = operation.__name__ in MANY_PATHS or any(mentions(hint, bytes) for hint in hints)
    return LARGE if large else SMALL


async def read(request: Request, most: int, check_key: Callable[[], Awaitable[object]]) -> bytes:
    """Read a body of at most `most` bytes.

    `check_key` checks the key, before more than a small body is held for it.
    """
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > most:
        raise _too_large(most)
    chunks, size, counter = [], 0, JsonCounter()
    async for chunk in request.stream():
        if size <= SMALL < size + len(chunk):
            await check_key()
        if (size := size + len(chunk)) > most:
            raise _too_large(most)
        counter.extend(chunk)
        chunks.append(chunk)
    return b"".join(chunks)


class JsonCounter:
    """Counts the depth and the items of a JSON text as its chunks arrive, without parsing it."""

    def __init__(self) -> None:
        self._depth = self._items = self._in_string = 0
        self._backslash = b""

    def extend(self, chunk: bytes) -> None:
        chunk = (self._backslash + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._backslash = b"\\" if chunk.endswith(b"\\") else b""
        parts = chunk.split(b'"')
        bare = b"".join(parts[self._in_string :: 2])
        self._in_string = (self._in_string + len(parts) - 1) % 2
        brackets = bare.translate(None, _NOT_BRACKETS)
        self._items += bare.count(b",") + len(brackets) // 2
        limits.at_most(ITEMS, self._items, "items a request")
        for bracket in brackets:
            self._depth += 1 if bracket in b"[{" else -1
            if self._depth > limits.NESTING + 1:  # the arguments' own object is one level
                raise limits.too_deep()


def _too_large(most: int) -> Refusal:
    return Refusal(
        "too_large",
        f"The limit is {most // MIB} MiB for this request to a hub; this has more.",
        "Send less at a time. Put large files one by one, and attach them by name.",
    )
