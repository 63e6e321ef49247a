"""The radar, swept in the background while the admin has the page open. It tells no seat."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from agora.refusal import Refusal
from agora.square.call import Caller
from agora.square.dispatcher import Dispatcher
from agora.square.page.collisions import Changed, KnownCollision
from agora.square.work.collisions import forget_collisions
from agora.text import storable
from agora.web.login_client import LoginClient
from agora.workspace.workspace import Workspace

INTERVAL = 5.0  # seconds between sweeps, at the least
REST = 10  # times as long as a sweep took, so that a large repository does not keep a core busy
LINGER = 90.0  # seconds; an open page asks more often than this
_OLD_GIT = "Conflicts are not shown, since finding them takes git 2.38 or later."


class SweepResult(NamedTuple):
    """What one sweep found.

    `clone` is empty unless it has swept one. `faults` say what it could not look at.
    """

    clone: str = ""
    collisions: tuple[KnownCollision, ...] = ()
    changes: tuple[Changed, ...] = ()
    faults: tuple[str, ...] = ()


class RadarPoller:
    def __init__(
        self,
        connect: Callable[[], Dispatcher],
        workspace: Workspace | None,
        changed: Callable[[], None],
    ) -> None:
        self._connect = connect
        self._workspace = workspace
        self._changed = changed
        self._latest = SweepResult()
        self._asked_at = 0.0
        self._woken = threading.Event()
        self._closed = False
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()

    def latest(self) -> SweepResult:
        """What the last sweep found. Asking keeps the sweeps going."""
        if not (self._workspace and self._workspace.repository):
            return SweepResult(faults=("The server was not started in a git repository.",))
        with self._starting:
            self._asked_at = time.monotonic()
            if not self._thread:
                self._thread = threading.Thread(
                    target=self._watch, name="radar-poller", daemon=True
                )
                self._thread.start()
        return self._latest

    def sweep_now(self) -> None:
        self._woken.set()

    def close(self) -> None:
        self._closed = True
        self._woken.set()
        if thread := self._thread:
            thread.join()  # so that its scratch folder is removed

    def _watch(self) -> None:
        with closing(self._connect()) as dispatcher:
            while self._wanted():
                self._woken.clear()
                began = time.monotonic()
                try:
                    found = self._sweep(dispatcher)
                except Refusal as refusal:
                    found = SweepResult(faults=(refusal.message,))
                except OSError as fault:  # a worktree may vanish under it
                    found = SweepResult(faults=(f"The radar failed ({fault.strerror}).",))
                if found != self._latest:
                    self._latest = found
                    self._changed()
                if not self._closed:
                    self._woken.wait(max(INTERVAL, REST * (time.monotonic() - began)))

    def _wanted(self) -> bool:
        with self._starting:
            if self._closed or time.monotonic() - self._asked_at > LINGER:
                self._thread, self._latest = None, SweepResult()
            return self._thread is not None

    def _sweep(self, dispatcher: Dispatcher) -> SweepResult:
        from agora.git import survey, trees
        from agora.shipping import config
        from agora.shipping.sweep import Sweep, folder

        assert self._workspace
        repo = storable(self._workspace.repo)
        with trees.scratch(self._workspace.require_repository(), self._workspace.env) as scratch:
            settings = config.approved(self._workspace)
            seen = survey.Survey(scratch, settings.trunk, sample=True)
            swept = Sweep(LoginClient(Caller(repo=repo), dispatcher, self._workspace), seen)
            found = swept.collisions(settings, None)
        clone = f":{storable(scratch.repository.common)}"
        unread = [folder(work) for work in seen.works if work.fault]
        swept.client.call(forget_collisions, clone, found, unread=unread)
        left_out = [f"The radar leaves a worktree out. {w.fault}" for w in seen.works if w.fault]
        return SweepResult(
            clone,
            tuple(
                KnownCollision(repo, clone, c.kind, c.seats, c.paths, c.summary()) for c in found
            ),
            tuple(
                Changed(repo, clone, branch or os.path.basename(place), seats, paths)
                for place, branch, paths in swept.reports()
                for seats in [[seat.handle for seat in swept.roster if seat.worktree == place]]
            ),
            (*left_out, *([] if seen.merges else [_OLD_GIT])),
        )
