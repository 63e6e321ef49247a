"""A process and all that it started. A pid names a process only together with its start time."""

import os
import signal
from collections.abc import Iterator, Mapping
from contextlib import suppress

import psutil

_TICK = 0.005  # seconds; half of the step in which the kernel counts start times
_ROUNDS = 20


def start_time(pid: int) -> float:
    return psutil.Process(pid).create_time()


def find(pid: int | None, started: float | None) -> psutil.Process | None:
    """That very process, and not a later one that was given its pid. It may be a zombie."""
    with suppress(psutil.Error):
        if pid and started and abs((found := psutil.Process(pid)).create_time() - started) < _TICK:
            return found
    return None


def end(pid: int | None, started: float | None, marks: Mapping[str, str] | None = None) -> None:
    """Kill a process that leads its own group, with that group and with its descendants.

    A child that has left the group and lost its parent is known only by the `marks` that it
    inherited in its environment.
    """
    if head := find(pid, started):
        family = [head]
        with suppress(psutil.Error):
            head.suspend()  # or it could start another after they were listed
            family += head.children(recursive=True)
        end_group(head.pid)
        _kill(family)
    for _ in range(_ROUNDS if marks else 0):  # one may start another while it is being killed
        if not (strays := list(_marked(marks or {}, (started or 0) - _TICK))):
            break
        _kill(strays)


def end_group(pid: int) -> None:
    """For whoever knows that the pid has not been given out again."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def _kill(family: list[psutil.Process]) -> None:
    for member in family:
        with suppress(psutil.Error):
            member.kill()


def _marked(marks: Mapping[str, str], since: float) -> Iterator[psutil.Process]:
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.create_time() >= since and marks.items() <= process.environ().items():
                yield process
