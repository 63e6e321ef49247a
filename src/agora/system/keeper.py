"""The small process that stands between Agora and a command, and ends all that the command starts.

On Linux it adopts orphans, so it also finds a daemon that has left its session and rewritten its
environment. It ends them when the command ends, when it is told to, and when Agora is killed.
It starts with every command, so it loads little.
"""

import marshal
import os
import select
import signal
import sys
import time

GRACE = 2.0  # seconds between SIGTERM and SIGKILL
_PR_SET_CHILD_SUBREAPER = 36


def keep(orders: int, reports: int, *held: int) -> None:
    """Run the command that `orders` brings, until it ends or that pipe is closed.

    `reports` gets two lines: the errno of the start, and the exit code once nothing is left.
    """
    for descriptor in (orders, reports, *held):
        os.set_inheritable(descriptor, False)
    with open(orders, "rb", closefd=False) as given:
        words, env = marshal.load(given)
    adopt_orphans()
    signals, ring = os.pipe()
    os.set_blocking(ring, False)
    signal.set_wakeup_fd(ring, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    try:
        # A group of its own, because `trap 'kill 0' EXIT` is a common way to clean up.
        defaults = (signal.SIGPIPE, signal.SIGXFSZ)
        children = _Children(os.posix_spawnp(words[0], words, env, setpgroup=0, setsigdef=defaults))
    except OSError as fault:
        _report(reports, fault.errno)
        return
    _report(reports, 0)
    waiting = select.poll()
    for pipe in (orders, signals):
        waiting.register(pipe, select.POLLIN)
    while children.reap() and children.code is None:
        if orders in dict(waiting.poll()):
            break
        if set(os.read(signals, 4096)) != {signal.SIGCHLD}:
            break
    children.end()
    _report(reports, children.code)


def adopt_orphans() -> None:
    """On Linux, become the parent of each descendant whose own parent ends."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


class Descendant:
    """A process below this one. One that has `ended` has not been reaped yet."""

    def __init__(self, pid: int, parent: int, ended: bool) -> None:
        self.pid, self.parent, self.ended = pid, parent, ended


def descendants() -> list[Descendant]:
    """All processes below this one, as Linux's /proc lists them."""
    children: dict[int, list[Descendant]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:
                state, parent = stat.read().rpartition(b")")[2].split()[:2]
        except (OSError, ValueError):
            continue
        children.setdefault(int(parent), []).append(
            Descendant(int(name), int(parent), state == b"Z")
        )
    found = children.pop(os.getpid(), [])
    for member in found:
        found += children.pop(member.pid, [])
    return found


class _Children:
    def __init__(self, head: int) -> None:
        self.head = head
        self.code: int | None = None

    def reap(self) -> bool:
        """Collect the children that have ended, and say whether any process is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.head:
                    self.code = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return sys.platform != "linux" and _send(-self.head, 0)
        return True

    def end(self) -> None:
        """Send SIGTERM to all that is left, and then SIGKILL. Another user's process is left."""
        told: set[int] = set()
        began = time.monotonic()
        while self.reap() and (waited := time.monotonic() - began) < 3 * GRACE:
            if waited > GRACE:
                for pid in self._members():
                    _send(pid, signal.SIGKILL)
            elif not told:  # only once, or it would hit what a handler starts to clean up
                for pid in (told := self._members()):
                    _send(pid, signal.SIGTERM)
                    _send(pid, signal.SIGCONT)
            time.sleep(0.005)

    def _members(self) -> set[int]:
        if sys.platform != "linux":
            return {-self.head}
        return {member.pid for member in descendants()}


def _send(pid: int, number: int) -> bool:
    try:
        os.kill(pid, number)
    except OSError:
        return False
    return True


def _report(reports: int, number: int | None) -> None:
    try:
        os.write(reports, b"" if number is None else f"{number}\n".encode())
    except BrokenPipeError:  # Agora has been killed
        return
