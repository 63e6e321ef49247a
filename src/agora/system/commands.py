"""Running the caller's own command, and keeping the end of what it prints."""

import os
import re
import select
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from agora.text import printable

LINES = 20
BYTES = 4000
_CHUNK = 1 << 20  # no less than a pipe can hold
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
Show = Callable[[bytes], object]


class Outcome(NamedTuple):
    """`exit_code` is what a shell would report, and `output` the last lines."""

    exit_code: int
    seconds: float
    output: str


def run(
    words: Sequence[str],
    folder: str,
    env: Mapping[str, str],
    *,
    show: Show | None = None,
    stdin: int | None = None,
    limit: float | None = None,
) -> Outcome:
    """Both output streams go, as they come and in their order, to `show`.

    One that takes more than `limit` seconds is ended, with the exit code that `timeout` gives.
    """
    start = time.monotonic()
    end = bytearray()

    def take(chunk: bytes) -> None:
        end[:] = (end + chunk)[-BYTES:]
        if show:
            show(chunk)

    try:
        process = subprocess.Popen(
            words,
            cwd=folder,
            env=env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as fault:
        take(os.fsencode(f"Cannot run {words[0]}: {fault.strerror}.\n"))
        code = 127 if isinstance(fault, FileNotFoundError) else 126
    else:
        with process:
            try:
                code = _follow(process, take, start + (limit or float("inf")))
            except subprocess.TimeoutExpired:
                _end(process.pid)
                take(f"\nIt was ended at its time limit of {limit:g} s.\n".encode())
                code = 124
            except BaseException:
                _end(process.pid)
                raise
    if show and end and not end.endswith(b"\n"):
        show(b"\n")  # what is printed next begins a line of its own
    seconds = round(time.monotonic() - start, 3)
    return Outcome(code if code >= 0 else 128 - code, seconds, _last_lines(bytes(end)))


def _follow(process: subprocess.Popen[bytes], take: Show, end: float) -> int:
    """Until the command ends: a server that it started may keep the pipe open for ever."""
    assert process.stdout
    pipe = process.stdout.fileno()
    while True:
        ended = process.poll() is not None
        if select.select([pipe], [], [], 0 if ended else 0.1)[0]:
            if not (chunk := os.read(pipe, _CHUNK)):
                return process.wait(min(max(end - time.monotonic(), 0), 2**31))
            take(chunk)
        if ended:
            return process.returncode
        if time.monotonic() > end:
            raise subprocess.TimeoutExpired(process.args, 0)


def _end(pid: int) -> None:
    """Stop the command and all that it started, with a moment for each to clean up."""
    try:
        import psutil
    except ImportError:  # in the one-file build
        os.kill(pid, signal.SIGKILL)
        return
    with suppress(psutil.Error):
        family = [parent := psutil.Process(pid), *parent.children(recursive=True)]
        for stop in (psutil.Process.terminate, psutil.Process.kill):
            for member in family:
                with suppress(psutil.Error):
                    stop(member)
            family = psutil.wait_procs(family, timeout=2)[1]


def _last_lines(output: bytes) -> str:
    """As a terminal would have left them: without colours, and a progress bar only once."""
    lines = _COLOUR.sub("", output.decode(errors="replace")).rstrip().split("\n")[-LINES:]
    return printable("\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines))
