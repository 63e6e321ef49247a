"""The radar, swept in the background while the admin has the page open.

It tells no seat. Each sweep also has the open pull requests polled, if that is due.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from agora.agents import stalls
from agora.refusal import Refusal
from agora.shipping import overview
from agora.shipping.overview import Overview
from agora.shipping.pulls.following import Background
from agora.square.call import Caller
from agora.square.dispatcher import Dispatcher
from agora.text import storable
from agora.web.login_client import LoginClient
from agora.workspace.workspace import Workspace

INTERVAL = 5.0  # seconds between sweeps, at the least
REST = 10  # times as long as a sweep took, so that a large repository does not keep a core busy
LINGER = 90.0  # seconds; an open page asks more often than this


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
        self._latest = Overview()
        self._github = Background(self._own_client, time.time)
        self._asked_at = 0.0
        self._woken = threading.Event()
        self._closed = False
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()

    def latest(self) -> Overview:
        """What the last sweep found. Asking keeps the sweeps going."""
        if not (self._workspace and self._workspace.repository):
            return Overview(faults=("The server was not started in a git repository.",))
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
                found = self._sweep(dispatcher)
                if found != self._latest:
                    self._latest = found
                    self._changed()
                if not self._closed:
                    self._woken.wait(max(INTERVAL, REST * (time.monotonic() - began)))

    def _wanted(self) -> bool:
        with self._starting:
            if self._closed or time.monotonic() - self._asked_at > LINGER:
                self._thread, self._latest = None, Overview()
            return self._thread is not None

    def _sweep(self, dispatcher: Dispatcher) -> Overview:
        assert self._workspace
        github, client = self._github.faults(), self._client(dispatcher)
        with suppress(Refusal, OSError):  # as `brief` does, so that the desk knows as much
            stalls.observe(client)
        seen = overview.look(client, self._workspace, resolving=True)
        return seen._replace(github=github)

    def _client(self, dispatcher: Dispatcher) -> LoginClient:
        assert self._workspace
        return LoginClient(Caller(repo=storable(self._workspace.repo)), dispatcher, self._workspace)

    @contextmanager
    def _own_client(self) -> Iterator[LoginClient]:
        with closing(self._connect()) as dispatcher:
            yield self._client(dispatcher)
