"""Ending all that this process has started, for one that has no keeper between itself and those."""

import os
import signal
import sys
import time
from contextlib import suppress

from agora.system import keeper

GRACE = 0.5  # seconds until SIGKILL


def end() -> None:
    """End the children and all below them, from the bottom up.

    A parent then sees its child fail, and can clean up: git removes the files that it has put in
    the worktree for a merge driver. Nothing is reaped, since `subprocess` may be waiting for it.
    """
    began = time.monotonic()
    while (waited := time.monotonic() - began) < 2 * GRACE:
        family = keeper.descendants() if sys.platform == "linux" else _through_psutil()
        if not (living := [member for member in family if not member.ended]):
            return
        parents = {member.parent for member in family}
        for member in living:
            if waited > GRACE or member.pid not in parents:
                with suppress(OSError):
                    os.kill(member.pid, signal.SIGKILL if waited > GRACE else signal.SIGTERM)
        time.sleep(0.05)


def _through_psutil() -> list[keeper.Descendant]:
    found = []
    with suppress(ImportError):  # the one-file build has no psutil
        import psutil

        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                ended = child.status() == psutil.STATUS_ZOMBIE
                found.append(keeper.Descendant(child.pid, child.ppid(), ended))
    return found
