"""Run operations off the event loop: reads side by side, and writes in shared commits."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar, cast

from agora.square.call import marked
from agora.square.dispatcher import Dispatcher, Request, Response
from agora.square.stages import stages

READERS = 4
BATCH = 64  # writes a commit, so that the writers on this machine get their turn at the lock
LINGER = 0.003  # seconds
Result = TypeVar("Result")


class WriteBatcher:
    """Runs a hub's operations on worker threads.

    Everything here is called on the event loop, and none of it blocks.
    """

    def __init__(self, connect: Callable[[], Dispatcher]) -> None:
        self._writer = connect()
        self._writing = ThreadPoolExecutor(1, "writer")
        self._waiting: list[tuple[Request, asyncio.Future[Response]]] = []
        self._expected = 0
        self._gathered = asyncio.Event()
        self._committing: asyncio.Task[None] | None = None
        self._reading = ThreadPoolExecutor(READERS, "reader")
        self._readers: SimpleQueue[Dispatcher] = SimpleQueue()
        for _ in range(READERS):
            self._readers.put(connect())

    async def run(self, request: Request) -> tuple[Any, list[str]]:
        """Run an operation, and give its result and its warnings."""
        way, outcome = stages(request), cast(Any, None)
        try:
            while True:
                outcome = await self._do(*way.send(outcome))
        except StopIteration as end:
            response: Response = end.value
        if isinstance(response, Exception):
            raise response
        return response

    async def _do(self, stage: str, it: Any) -> object:
        if stage == "write":
            return await self._write(it)
        if stage == "work":
            return await asyncio.to_thread(it)
        if marked(it.operation, "reads"):
            return await self.reading(lambda reader: reader.read(it))
        return self._writer.read(it)  # of a write, that only checks the arguments

    async def reading(self, work: Callable[[Dispatcher], Result]) -> Result:
        def borrow() -> Result:
            reader = self._readers.get()
            try:
                return work(reader)
            finally:
                self._readers.put(reader)

        return await asyncio.get_running_loop().run_in_executor(self._reading, borrow)

    async def close(self) -> None:
        if self._committing:
            await self._committing
        await asyncio.to_thread(self._reading.shutdown)
        self._writing.shutdown()
        self._writer.close()
        while not self._readers.empty():
            self._readers.get().close()

    def _write(self, request: Request) -> asyncio.Future[Response]:
        promise = asyncio.get_running_loop().create_future()
        self._waiting.append((request, promise))
        if len(self._waiting) >= self._expected:
            self._gathered.set()
        self._committing = self._committing or asyncio.create_task(self._commit())
        return promise

    async def _commit(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            batch, self._waiting = self._waiting[:BATCH], self._waiting[BATCH:]
            requests = [request for request, _ in batch]
            try:
                outcomes = await loop.run_in_executor(self._writing, self._writer.write, requests)
            except Exception as fault:
                outcomes = [fault] * len(batch)
            for (_, promise), outcome in zip(batch, outcomes, strict=True):
                if not promise.cancelled():
                    promise.set_result(outcome)
            await self._linger(len(batch))
        self._committing = None

    async def _linger(self, answered: int) -> None:
        """Give those just answered a moment to write again.

        Otherwise busy writers split into two groups that take turns, which doubles the commits and
        has the writer's thread and the event loop fight over the interpreter.
        """
        self._expected = min(answered + len(self._waiting), BATCH)
        if self._expected > max(1, len(self._waiting)):
            self._gathered.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._gathered.wait(), LINGER)
