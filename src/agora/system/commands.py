"""Running a command so that nothing which it starts outlives it."""

import marshal
import os
import re
import select
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from agora.text import printable

LINES = 20
BYTES = 4000
CANNOT_RUN = (126, 127)  # a shell's exit codes
TIMED_OUT = 124  # that of `timeout`
MARK = "STARTED_BY_AGORA_COMMAND"  # not AGORA_..., since those are kept from a check
_CHUNK = 1 << 20  # no less than a pipe can hold
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_TITLE_OR_LINK = re.compile(r"\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_KEEPER = (
    "import sys; sys.path.append(sys.argv[1]); from agora.system.keeper import keep;"
    " keep(*map(int, sys.argv[2:]))"
)
Show = Callable[[bytes], object]
Stream = int | IO[bytes] | None


class Finished(NamedTuple):
    """How a command ended: the exit code that a shell would report, and its last lines."""

    exit_code: int
    seconds: float
    output: str


class ProcessTree:
    """A command under a keeper. Whoever makes one must call `end`.

    `pid` is the keeper's. It keeps the files in `hold` open until nothing is left, so that a lock
    outlasts a caller that is killed. A command that cannot be started raises OSError.
    """

    def __init__(
        self,
        words: Sequence[str],
        folder: str,
        env: Mapping[str, str],
        streams: tuple[Stream, Stream, Stream],
        hold: Sequence[int] = (),
    ) -> None:
        self._mark = {MARK: os.urandom(8).hex()}
        env = {**env, **self._mark}
        if any("\0" in word for word in words):
            raise ValueError("embedded null byte")
        (orders, ordering), (reading, reports) = os.pipe(), os.pipe()
        self._orders, self._reports = open(ordering, "wb"), open(reading, "rb")  # noqa: SIM115
        passed = (orders, reports, *hold)
        package = os.path.abspath(os.path.join(__file__, "../../.."))
        try:
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _KEEPER, package, *map(str, passed)],
                cwd=folder,
                env=env,
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                pass_fds=passed,
                start_new_session=True,
            )
        except BaseException:
            self._orders.close()
            self._reports.close()
            raise
        finally:
            os.close(orders)
            os.close(reports)
        self.pid = self._keeper.pid
        try:
            variables = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
            marshal.dump(([*map(os.fsencode, words)], variables), self._orders)
            self._orders.flush()
            if number := int(self._reports.readline() or 0):
                raise OSError(number, os.strerror(number))
        except BaseException:
            self.end()
            raise

    def has_ended(self, wait: float = 0) -> bool:
        """Whether the command and all that it started have ended, now or within `wait` seconds."""
        with suppress(subprocess.TimeoutExpired):
            self._keeper.wait(wait)
        return self._keeper.returncode is not None

    def end(self) -> int:
        """End whatever still runs, and give the command's exit code: negative for a signal."""
        with suppress(BrokenPipeError):
            self._orders.close()
        with self._reports:
            report = self._reports.readline()
        code = self._keeper.wait()
        # Only on Linux does a keeper adopt orphans, and there too it may have been killed.
        if not report or sys.platform != "linux":
            with suppress(ImportError):  # the one-file build has no psutil
                from agora.system import processes

                processes.end(None, None, self._mark)
        return int(report) if report else code or 1


def run(
    words: Sequence[str],
    folder: str,
    env: Mapping[str, str],
    *,
    limit: float,
    show: Show | None = None,
    stdin: int | None = subprocess.DEVNULL,
    hold: Sequence[int] = (),
) -> Finished:
    """Run a command for at most `limit` seconds, and keep the end of what it prints.

    Both output streams go, as they come and in their order, to `show`.
    """
    start = time.monotonic()
    end = bytearray()

    def take(chunk: bytes) -> None:
        end[:] = (end + chunk)[-BYTES:]
        if show:
            show(chunk)

    reading, writing = os.pipe()
    with open(reading, "rb", 0) as pipe, open(writing, "wb", 0) as output:
        try:
            tree = ProcessTree(words, folder, env, (stdin, output, output), hold)
        except OSError as fault:
            take(os.fsencode(f"Cannot run {words[0]}: {fault.strerror}.\n"))
            code = 127 if isinstance(fault, FileNotFoundError) else 126
        else:
            output.close()
            try:
                in_time = _follow(tree, pipe.fileno(), take, start + limit)
            finally:
                code = tree.end()
            if not in_time:
                code = TIMED_OUT
                take(f"\nIt was ended at its time limit of {limit:g} s.\n".encode())
    if show and end and not end.endswith(b"\n"):
        show(b"\n")  # what is printed next begins a line of its own
    seconds = round(time.monotonic() - start, 3)
    return Finished(code if code >= 0 else 128 - code, seconds, last_lines(bytes(end)))


def _follow(tree: ProcessTree, pipe: int, take: Show, deadline: float) -> bool:
    """Pass the output on until the command has ended. False if the deadline came first."""
    poll = select.poll()  # `select` fails on a descriptor past 1023
    poll.register(pipe, select.POLLIN)
    while True:
        ended = tree.has_ended()
        if poll.poll(0 if ended else 100):
            if not (chunk := os.read(pipe, _CHUNK)):
                return True  # the keeper holds the pipe for as long as it lives
            take(chunk)
        if ended:
            return True
        if time.monotonic() > deadline:
            return False


def last_lines(output: bytes) -> str:
    return "\n".join(_uncoloured(output.decode(errors="replace")).rstrip().split("\n")[-LINES:])


def as_shown(text: str) -> str:
    """Return a log or a comment without its terminal escapes."""
    return _uncoloured(_TITLE_OR_LINK.sub("", text))


def _uncoloured(text: str) -> str:
    """As a terminal would have left it: without colours, and a progress bar only once."""
    lines = _COLOUR.sub("", text).split("\n")
    return printable("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines))


def start_module(
    module: str,
    *arguments: str,
    folder: str,
    env: Mapping[str, str],
    log: IO[bytes],
    hold: Sequence[int] = (),
) -> subprocess.Popen[bytes]:
    """Start one of Agora's own programs, in a session of its own so that it outlives the caller."""
    return subprocess.Popen(
        # Without -P, a file of the repository could stand in for one of Agora's modules.
        [sys.executable, "-P", "-m", module, *arguments],
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        pass_fds=hold,
        start_new_session=True,
    )
