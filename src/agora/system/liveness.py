"""Telling, with no library and no child, whether a process that was noted earlier has gone.

An id that was given out again passes for alive. `processes.py` is exact, and slower to load.
"""

import os
from functools import cache


@cache
def host() -> str:
    """Name the processes that this one can see: those of a machine, a boot and a namespace."""
    try:
        with open("/proc/sys/kernel/random/boot_id") as boot:
            return f"{os.uname().nodename} {boot.read().strip()} {os.readlink('/proc/self/ns/pid')}"
    except OSError:  # only Linux has these
        return f"{os.uname().nodename}  "


def lives(noted_on: str, pid: int) -> bool | None:
    """Return whether the process is still there, or None if that cannot be known from here."""
    if pid <= 0:
        return None
    if noted_on != host():
        (machine, boot, _), (here, now, _) = noted_on.rsplit(" ", 2), host().rsplit(" ", 2)
        return False if machine == here and boot and now and boot != now else None
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, PermissionError):  # another user's process has its id by now
        return False
    return True
