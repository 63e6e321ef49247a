"""A live seat as a speaker: it is asked directly, and so owes an answer."""

from contextlib import suppress

from agora.client import waiting
from agora.client.base import Client
from agora.durations import spoken
from agora.refusal import Refusal
from agora.speakers import plain
from agora.speakers.speaker import ONE_CALL, Cause, Failure, Reply, Schema, whole
from agora.square.deciding import obligations
from agora.square.messaging.messages import Message
from agora.square.talk import posting, reading
from agora.square.talk.feed import feed

_GLANCE = 0.5  # seconds between looks at whether to stop; a reply rings at once


class LiveSeat:
    mock = False
    session = ""

    def __init__(self, client: Client, handle: str) -> None:
        self.client = client
        self.handle = handle
        self.label = f"@{handle}"
        self._sent: list[str] = []  # the ids of the ask and its nudge
        self._stopped = False

    def say(self, role: str, prompt: str, schema: Schema, timeout: float) -> Reply:
        self._stopped, self._sent = False, []
        body = (
            f"{whole(role, prompt, schema)}\nReply to this message within {spoken(timeout)}."
            f" In place of JSON, these lines will do:\n{plain.form(schema)}"
        )
        try:
            reply = self._ask(body, timeout)
        except Refusal as refusal:
            cause: Cause = "crashed" if refusal.retry_after is None else "rate_limited"
            raise Failure(cause, refusal.message, retry_after=refusal.retry_after) from None
        if reply is None:
            raise Failure("timeout", f"It was silent for {timeout:.3g} s.")
        if "declines" in reply.data:
            raise Failure("crashed", f"It declined in {reply.id}.")
        return Reply(plain.as_json(reply.body, schema), ONE_CALL, self.label)

    def nudge(self, seconds: float) -> None:
        for ask in self._sent[:1]:
            body = f"Your answer to {ask} is still wanted, for another {spoken(seconds)}."
            with suppress(Refusal):  # the ask stands without it
                sent = self.client.call(posting.dm, self.handle, body, type="note", reply_to=ask)
                self._sent.append(sent.id)

    def stop(self) -> None:
        self._stopped = True

    def _ask(self, body: str, timeout: float) -> Message | None:
        cursor = self.client.call(feed).cursor
        ask = self.client.call(posting.dm, self.handle, body, type="ask")
        self._sent.append(ask.id)

        def look() -> list[Message] | None:
            nonlocal cursor
            new, cursor = self.client.call(feed, ask.thread, cursor=cursor)
            theirs = (m for m in new if m.author == self.handle and m.type == "reply")
            replies = [m for m in theirs if m.reply_to in self._sent]
            return replies if replies or self._stopped else None

        replies = None
        try:
            if replies := waiting.until(self.client, look, timeout, _GLANCE):
                self.client.call(reading.ack, [replies[0].id])
            return replies[0] if replies else None
        finally:
            with suppress(Refusal):  # a reply to the ask itself has settled it already
                why = "It was answered." if replies else "The turn is over."
                self.client.call(obligations.resolve, ask.id, why)
