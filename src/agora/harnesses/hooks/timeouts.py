"""Limit the time of hooks, so that none stalls its harness."""

import os
import time
from _thread import start_new_thread
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

TIMEOUT = 5.0  # seconds for a hook's own work


class Watchdog:
    """A timer that ends the process quietly when a hook takes too long.

    It is a thread because no signal interrupts SQLite's waiting.
    """

    def __init__(self, log: Callable[[str], None]) -> None:
        self.log = log
        self.end = time.monotonic() + TIMEOUT
        self._folder = ""  # holds the temporary files of the extra work that is under way
        start_new_thread(self._watch, ())

    def cancel(self) -> None:
        self.end = float("inf")

    @contextmanager
    def extra(self, what: str, seconds: float) -> Iterator[None]:
        """Run work that the hook can do without. If it fails or runs over, that is only logged.

        Cut short, it leaves no process and no temporary file. A hook runs git only in here.
        """
        start = time.monotonic()
        self.end += seconds
        try:
            with self._contained(), _interrupted_after(seconds):
                yield
        except _TimeUp:
            self.log(f"{what} was stopped after {seconds:g} s")
        except Exception as fault:
            self.log(f"{what} failed: {fault}")
        self.end += time.monotonic() - start - seconds

    @contextmanager
    def _contained(self) -> Iterator[None]:
        import tempfile

        from agora.system import keeper

        keeper.adopt_orphans()
        usual = tempfile.tempdir
        with suppress(OSError):  # the commit guard needs none
            tempfile.tempdir = self._folder = tempfile.mkdtemp(prefix="agora-")
        try:
            yield
        finally:
            tempfile.tempdir = usual
            self._remove_folder()

    def _remove_folder(self) -> None:
        from shutil import rmtree

        rmtree(self._folder, ignore_errors=True)
        self._folder = ""

    def _watch(self) -> None:
        while (left := self.end - time.monotonic()) > 0:
            if left == float("inf"):
                return
            time.sleep(min(left, 1))
        try:
            self.log(f"gave up after {TIMEOUT:g} s: the record is locked, or no payload came")
            if self._folder:
                from agora.system import descendants

                descendants.end()
                self._remove_folder()
        finally:
            os._exit(0)


@contextmanager
def _interrupted_after(seconds: float) -> Iterator[None]:
    """End the children and raise, when the time is up or the harness ends the hook."""
    import signal

    from agora.system import descendants

    interrupted = over = False

    def on_signal(number: int, _: object) -> None:
        nonlocal interrupted
        if over:
            return
        first, interrupted = not interrupted, True
        signal.setitimer(signal.ITIMER_REAL, 0)
        descendants.end()
        # Again and again, since a thread that is being waited for may start another git.
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        if first:
            raise _TimeUp if number == signal.SIGALRM else KeyboardInterrupt

    endings = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
    handled = [number for number in endings if signal.getsignal(number) != signal.SIG_IGN]
    usual = {number: signal.signal(number, on_signal) for number in (*handled, signal.SIGALRM)}
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        over = True
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in usual.items():
            signal.signal(number, handler)
        if interrupted:
            descendants.end()


class _TimeUp(BaseException):
    """Raised when extra work runs out of time.

    It is not an Exception, so that no handler on its way takes it for a fault of its own.
    """
