"""Polling a clone's open pull requests. There is no daemon: whoever watches does it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing
from typing import TYPE_CHECKING

from agora.client.base import Client
from agora.refusal import Refusal
from agora.shipping.config import Clone
from agora.shipping.github.hosts import Unusable
from agora.shipping.pulls import ending
from agora.shipping.pulls.connection import connect
from agora.shipping.pulls.feedback import Feedback
from agora.square.work import landings, pull_requests
from agora.square.work.landings import OPEN, Landing, Landings
from agora.text import storable

if TYPE_CHECKING:
    from agora.shipping.github.pulls import Pulls

INTERVAL = 30.0  # seconds between polls


class Poller:
    """It keeps its connection between polls, since that holds what makes them conditional.

    Without `feedback`, it only finds out which pull requests have ended.
    """

    def __init__(self, *, feedback: bool = True) -> None:
        self.due_at = 0.0
        self._feedback = Feedback() if feedback else None
        self._github: Pulls | None = None

    def poll(self, client: Client) -> list[str]:
        """Look at each open pull request once. Faults are not raised, but given in words."""
        self.due_at, faults = client.clock() + INTERVAL, []
        try:
            for fault in self._poll(client):
                faults.append(fault)
        except Refusal as refusal:
            self.due_at = max(self.due_at, client.clock() + (refusal.retry_after or 0))
            faults.append(refusal)
            if not refusal.retry_after:
                self.close()  # the person may log in again meanwhile
        steps = (f" {fault.next}" if isinstance(fault.next, str) else "" for fault in faults)
        said = (f"{fault.message}{step}" for fault, step in zip(faults, steps, strict=True))
        return [f"Following pull requests: {words}" for words in dict.fromkeys(said)]

    def close(self) -> None:
        if self._github:
            self._github.close()
            self._github = None

    def _poll(self, client: Client) -> Iterator[Refusal]:
        if not (found := pushed(client)):
            return
        clone = Clone(client)
        self._github = self._github or connect(clone, patient=False)
        for landing in found:
            try:
                with clone.explained(clone.repository.common):
                    yield from self._look(clone, self._github, landing)
            except Unusable:
                raise
            except Refusal as refusal:
                yield refusal

    def _look(self, clone: Clone, github: "Pulls", landing: Landing) -> Iterator[Refusal]:
        pull = github.pull(int(landing.pull_request.rpartition("/")[2]))
        moved = pull.html_url != landing.pull_request  # as when the repository is renamed
        if moved and pull.head.ref != landing.pushed_to:
            said = f"{landing.pull_request} is not in {github.repository}."
            raise Refusal("not_here", said, f"Set the remote back, or reject {landing.id}.")
        if self._feedback and not pull.merged_at:  # a last comment may say why it was closed
            yield from self._feedback.pass_on(clone.client, github, landing, pull)
        if pull.state != "open":
            ending.settle(clone, landing, pull)
            if self._feedback and landing.author:
                from agora.shipping import leftovers  # the one-file build lacks its library

                leftovers.remove_landed(clone.client, landing.author)


class Background:
    """Polls in a thread, so that a slow GitHub holds up no screen. `opened` gives it a client."""

    def __init__(
        self, opened: Callable[[], AbstractContextManager[Client]], clock: Callable[[], float]
    ) -> None:
        self._opened, self._clock = opened, clock
        self._poller = Poller()
        self._thread: threading.Thread | None = None
        self._faults: tuple[str, ...] = ()

    def faults(self) -> tuple[str, ...]:
        """What went wrong in the last poll. Asking starts the next one, if it is due."""
        if self._clock() >= self._poller.due_at and not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._poll, name="pull-requests", daemon=True)
            self._thread.start()
        return self._faults

    def _poll(self) -> None:
        with self._opened() as client:
            self._faults = tuple(self._poller.poll(client))


def pushed(client: Client) -> list[Landing]:
    """The landings of the caller's clone that are open as pull requests."""
    here = client.workspace.repository
    return client.call(pull_requests.pushed_landings, storable(here.common)) if here else []


def catch_up(client: Client) -> list[Landing]:
    """End the landings whose pull requests have ended, and give those."""
    if not (before := pushed(client)):
        return []
    with closing(Poller(feedback=False)) as poller:
        for fault in poller.poll(client):
            client.warn(fault)
    now = (client.call(landings.show_landing, landing.id) for landing in before)
    return [landing for landing in now if landing.state not in OPEN]


def follow(
    client: Client,
    found: Landings,
    tell: Callable[[str], object],
    sleep: Callable[[float], object] = time.sleep,
) -> Landings:
    """Poll until the pull requests of these landings have ended, and `tell` their feedback.

    An agent gets its turn back at the first feedback, since it has to act on that.
    """
    current = list(found.landings)
    faults: list[str] = []
    told = {e.pull_request: len(_feedback(client, e)) for e in current if e.pull_request}
    with closing(Poller()) as poller:
        while any(each.pull_request and each.state in OPEN for each in current):
            sleep(max(0.0, poller.due_at - client.clock()))
            before, faults = faults, poller.poll(client)
            for fault in (fault for fault in faults if fault not in before):
                client.warn(fault)
            current, news = [_latest(client, each) for each in current], []
            for each in (each for each in current if each.pull_request in told):
                news += (new := _feedback(client, each)[told[each.pull_request] :])
                told[each.pull_request] += len(new)
            for text in news:
                tell(text)
            if news and client.workspace.harness:
                break
    return found._replace(landings=current)


def _feedback(client: Client, landing: Landing) -> list[str]:
    return client.call(pull_requests.feedback_on, landing.id)


def _latest(client: Client, landing: Landing) -> Landing:
    """A landing as it is now, or the one that has taken over its pull request."""
    of_branch = client.call(landings.landings, branch=landing.branch).landings
    same = [e for e in of_branch if e.pull_request and e.pull_request == landing.pull_request]
    return same[0] if same else client.call(landings.show_landing, landing.id)
