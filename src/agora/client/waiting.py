"""Waiting for the record to change, outside any transaction."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import TypeVar

from agora.client.base import Client
from agora.refusal import Refusal
from agora.square.messaging.messages import Message, Page
from agora.square.sessions import joining
from agora.square.talk import reading
from agora.square.talk.feed import feed

Found = TypeVar("Found")
RECHECK = 5.0  # seconds between looks when the doorbell is silent
UNREACHABLE = ("hub_unreachable", "database_unreachable")
SHORTEST = 0.01


def until(
    client: Client, look: Callable[[], Found | None], timeout: float | None, interval: float
) -> Found | None:
    """Call `look` after each change until it finds something, or return None at the timeout."""
    end = time.monotonic() + (float("inf") if timeout is None else timeout)
    if (found := look()) is not None:
        return found
    outage = _Outage(client)
    with closing(client.doorbell()) as doorbell:
        while (found := outage.survive(look)) is None and (left := end - time.monotonic()) > 0:
            doorbell.wait(min(left, _nap(client, interval)))
    if outage.refusal:  # during an outage, nobody knows whether something came
        raise outage.refusal
    return found


def reach(client: Client, call: Callable[[], Found], timeout: float | None) -> Found:
    """Make a call, and wait up to `timeout` seconds for a hub or a database that is away."""
    end, outage = time.monotonic() + (float("inf") if timeout is None else timeout), _Outage(client)
    pause = SHORTEST
    while not (found := outage.survive(lambda: [call()])):
        if (left := end - time.monotonic()) <= 0 and outage.refusal:
            raise outage.refusal
        time.sleep(min(left, pause := min(2 * pause, RECHECK)))
    return found[0]


def watch(
    client: Client,
    thread: str | None = None,
    *,
    inbox: bool = False,
    timeout: float | None = None,
    interval: float = RECHECK,
    mark: bool = True,
) -> Page:
    """Wait for another seat's unseen message in a thread, or without one in your inbox.

    With a thread and `inbox`, only mail to you in that thread counts. The page is empty at the
    timeout. `mark=False` leaves the messages unseen.
    """
    began = time.monotonic()
    identity = reach(client, lambda: client.call(joining.whoami, recent=True), timeout)
    timeout = timeout and max(0, timeout - (time.monotonic() - began))
    if thread and not identity.handle:
        identity = client.call(joining.join, recent=True)
        client.warn(f"You joined this square as {identity.handle}.")
    warned = False

    def look() -> Page | None:
        nonlocal warned
        try:
            if thread:
                page = client.call(reading.thread_mail if inbox else reading.thread_news, thread)
            else:
                page = client.call(reading.inbox, unread=True, mark=False)
        except Refusal as refusal:
            if refusal.code != "no_such_thread":
                raise
            if not warned:
                client.warn(f"{refusal.message} Waiting for it to start.")
            warned = True
            return None
        return page if page.messages else None

    page = until(client, look, timeout, interval) or Page([], 0)
    if mark and page.messages:
        client.call(reading.ack, [message.id for message in page.messages])
    return page


def tail(
    client: Client,
    thread: str | None = None,
    *,
    from_start: bool = False,
    interval: float = RECHECK,
) -> Iterator[Message]:
    """Each message from now on, of one thread or of all, without end. It marks nothing."""
    found = batches(client, thread, from_start=from_start, interval=interval)
    return (message for batch in found for message in batch)


def batches(
    client: Client, thread: str | None, *, from_start: bool, interval: float
) -> Iterator[list[Message]]:
    """Yield the messages of `tail` in lists, one for each group that arrives together."""

    def follow(cursor: int) -> Iterator[list[Message]]:
        outage = _Outage(client)
        with closing(client.doorbell()) as doorbell:
            while True:
                look = partial(client.call, feed, thread, cursor=cursor)
                messages, cursor = outage.survive(look) or ([], cursor)
                if messages:
                    yield messages
                else:
                    doorbell.wait(_nap(client, interval))

    # "Now" is fixed here, not when the caller first asks for a message.
    now = reach(client, lambda: client.call(feed, thread), None).cursor
    return follow(0 if from_start else now)


class _Outage:
    """Keeps a waiter going while the hub or the database is unreachable, and warns once."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.refusal: Refusal | None = None

    def survive(self, look: Callable[[], Found | None]) -> Found | None:
        before, self.refusal = self.refusal, None
        try:
            return look()
        except Refusal as refusal:
            if refusal.code not in UNREACHABLE:
                raise
            if not before:
                self.client.warn(f"{refusal.message} Waiting for it.")
            self.refusal = refusal
            return None


def _nap(client: Client, interval: float) -> float:
    """Return how long to sleep: the poll interval, or less if a deadline comes sooner.

    Nobody rings for a deadline: it is settled by whoever wakes for it.
    """
    return max(SHORTEST, min(interval, client.transport.next_due - client.clock()))
