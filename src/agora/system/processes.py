"""Finding and ending a process that another has started. It is named by its pid and start time."""

import os
import signal
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple
from zlib import crc32

import psutil

from agora.system import folders, keeper

_TICK = 0.005  # seconds; half of the step in which the kernel counts start times
_GRACE = keeper.GRACE + 1  # so that a keeper among them can finish
_ROUNDS = 20


class Found(NamedTuple):
    pid: int
    started: float
    name: str
    env: dict[str, str]


def start_time(pid: int) -> float:
    """A number that tells this process from any other with its pid. It is no time of day."""
    return _start_time(psutil.Process(pid))


def find(pid: int | None, started: float | None) -> psutil.Process | None:
    """Find the process with this pid and start time. It may be a zombie."""
    with suppress(psutil.Error):
        if pid and started:
            found = psutil.Process(pid)
            # Release 0.1.0 noted the time of day, and its processes may still be running.
            if min(abs(at - started) for at in (_start_time(found), found.create_time())) < _TICK:
                return found
    return None


def lives(pid: int | None, started: float | None) -> bool:
    return bool((process := find(pid, started)) and _runs(process))


def exists(pid: int) -> bool:
    """Whether some process runs under an id that was given out a moment ago."""
    with suppress(psutil.Error):
        return _runs(psutil.Process(pid))
    return False


def is_suspended(pid: int) -> bool:
    with suppress(psutil.Error):
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False


def standing_in(folder: str) -> Iterator[Found]:
    """Yield this user's processes whose current folder is that one, or lies in it."""
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if folders.within((process := psutil.Process(pid)).cwd(), folder):
                yield Found(pid, _start_time(process), process.name(), process.environ())


def end(pid: int | None, started: float | None, marks: Mapping[str, str] | None = None) -> None:
    """End a process that leads its own group, with that group and with its descendants.

    They get SIGTERM, and SIGKILL after a moment. One that has left the group and lost its parent
    is known only by the `marks` that it inherited in its environment.
    """
    family = set(_marked(marks or {}))
    if head := find(pid, started):
        with suppress(psutil.Error):
            head.suspend()  # or it could start another after they were listed
            family |= {head, *head.children(recursive=True)}
    _send(family, signal.SIGTERM, signal.SIGCONT)
    deadline = time.monotonic() + _GRACE
    while any(map(_runs, family)) and time.monotonic() < deadline:
        time.sleep(0.01)
    if head:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(head.pid, signal.SIGKILL)
    for _ in range(_ROUNDS):  # one may start another while it is being killed
        if not (family := {*filter(_runs, family), *_marked(marks or {})}):
            break
        _send(family, signal.SIGKILL)
        time.sleep(0.01)


def _start_time(process: psutil.Process) -> float:
    """The start time by a clock that never steps.

    `create_time` follows the wall clock, which WSL2 steps. psutil itself goes by this one.
    """
    return float(process._proc.create_time(monotonic=True)) + _boot()  # type: ignore[attr-defined]


@cache
def _boot() -> int:
    """A number for this boot of the machine.

    Linux counts from its boot, so this keeps one boot's processes apart from another's.
    """
    if not psutil.LINUX:
        return 0
    with open("/proc/sys/kernel/random/boot_id", "rb") as boot:
        return 2**32 + crc32(boot.read())


def _runs(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _send(family: set[psutil.Process], *signals: int) -> None:
    for number in signals:
        for member in family:
            with suppress(psutil.Error):
                member.send_signal(number)


def _marked(marks: Mapping[str, str]) -> Iterator[psutil.Process]:
    for pid in set(psutil.pids()) - {os.getpid()} if marks else ():
        with suppress(psutil.Error, OSError):
            if marks.items() <= (process := psutil.Process(pid)).environ().items():
                yield process
