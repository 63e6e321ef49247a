"""Run a command that is talked to while it runs, through pipes that asyncio serves."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from agora.client import proxies
from agora.speakers.backends.processes import MAX_OUTPUT, Setting
from agora.speakers.speaker import Failure
from agora.system import processes
from agora.system.commands import ProcessTree

_EXIT = 1.0  # seconds that it has to exit by itself
_KEPT = 8000  # bytes of the end of each output stream


class _Output(asyncio.StreamReaderProtocol):
    """One output stream of the command, which is logged and measured as it comes."""

    def __init__(self, reader: asyncio.StreamReader | None, log: Callable[[bytes], object]) -> None:
        super().__init__(reader or asyncio.StreamReader())
        self.size, self._end = 0, b""
        self._is_read, self._log = reader is not None, log
        self.closed = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self.size, self._end = self.size + len(data), (self._end + data)[-_KEPT:]
        with suppress(OSError):  # a full disk loses the log, and not the run
            self._log(data)
        if self._is_read:
            super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.closed.set()

    def text(self) -> str:
        return self._end.decode(errors="replace")


class Child:
    """A running command, by its streams. `code` is set once it has ended."""

    stdin: asyncio.StreamWriter
    code: int

    def __init__(self, log: Callable[[bytes], object]) -> None:
        self.stdout = asyncio.StreamReader(MAX_OUTPUT)
        self.out, self.err = _Output(self.stdout, log), _Output(None, log)


@asynccontextmanager
async def started(command: str, setting: Setting) -> AsyncIterator[Child]:
    """Start the command under a keeper, and afterwards end it with all that it started."""
    loop, child = asyncio.get_running_loop(), Child(setting.printed)
    (given, giving), (out, printing), (err, complaining) = os.pipe(), os.pipe(), os.pipe()
    async with AsyncExitStack() as stack:
        for end, output in ((out, child.out), (err, child.err)):
            file = os.fdopen(end, "rb", 0)
            stack.callback((await loop.connect_read_pipe(_same(output), file))[0].close)
        flow = asyncio.StreamReaderProtocol(asyncio.StreamReader())
        pipe, _ = await loop.connect_write_pipe(_same(flow), os.fdopen(giving, "wb", 0))
        child.stdin = asyncio.StreamWriter(pipe, flow, None, loop)
        stack.callback(pipe.close)
        theirs = (given, printing, complaining)
        env = {**setting.env, **proxies.for_programs(setting.env), **setting.marks}
        try:
            tree = ProcessTree(["/bin/sh", "-c", command], setting.folder, env, theirs)
        except (OSError, ValueError) as fault:
            raise Failure("crashed", f"Cannot run it: {fault}.") from None
        finally:
            for end in theirs:
                os.close(end)
        try:
            setting.started(tree.pid, processes.start_time(tree.pid))
            yield child
        finally:
            try:
                if not pipe.is_closing():
                    pipe.abort()  # the end of its input asks it to save its session and exit
                with suppress(TimeoutError):
                    await asyncio.wait_for(child.err.closed.wait(), _EXIT)
            finally:
                child.code = tree.end()


def _same(protocol: asyncio.Protocol) -> Callable[[], asyncio.Protocol]:
    return lambda: protocol
