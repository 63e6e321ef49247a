"""A Python agent in a few lines: a handler for each message that is addressed to it."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection

from agora.client import waiting
from agora.client.base import Client
from agora.refusal import Refusal
from agora.square.call import SQUARE
from agora.square.messaging.messages import Message
from agora.square.talk import posting, reading

Handler = Callable[[Message], str | None]
WINDOW = 600  # seconds over which replies to one peer are counted
PASSING = ("rate_limited", "paused", "busy_record", *waiting.UNREACHABLE)


class AgentRunner:
    """Gives each message in a seat's inbox to `handler`, and posts the text that it returns.

    Only messages of the types in `answers` get a reply, and one peer gets at most `most_replies`
    in ten minutes, so that two runners cannot keep each other talking.
    """

    def __init__(
        self,
        agora: Client,
        handler: Handler,
        *,
        answers: Collection[str] = ("ask", "discuss", "announce", "reply"),
        most_replies: int = 8,
    ) -> None:
        self.agora = agora
        self.handler = handler
        self.answers = answers
        self.most_replies = most_replies
        self._replied: defaultdict[str, deque[float]] = defaultdict(deque)

    def run(self, *, idle: float | None = None) -> None:
        """Handle messages for ever, or until none has come for `idle` seconds.

        A message is marked as seen only once it has been handled. So if the handler raises, which
        ends the run, the next run begins with that message.
        """
        while found := waiting.watch(self.agora, timeout=idle, mark=False).messages:
            for message in found:
                if (text := self.handler(message)) and self._may_answer(message):
                    self._reply(message, text)
                insist(self.agora, reading.ack, [message.id])

    def _may_answer(self, message: Message) -> bool:
        if message.type not in self.answers or message.author == SQUARE:
            return False
        replied, now = self._replied[message.author], self.agora.clock()
        while replied and replied[0] <= now - WINDOW:
            replied.popleft()
        if len(replied) >= self.most_replies:
            self.agora.warn(
                f"No reply to {message.id}: too many replies to {message.author} in ten minutes."
            )
            return False
        replied.append(now)
        return True

    def _reply(self, message: Message, text: str) -> None:
        try:
            # The key keeps a run that died between reply and mark from replying twice.
            key = f"runner {message.id}"
            insist(self.agora, posting.post, message.thread, text, reply_to=message.id, key=key)
        except Refusal as refusal:
            if refusal.code != "key_reused":
                self.agora.warn(f"No reply to {message.id}: {refusal}")


def insist(
    client: Client, operation: Callable[..., object], *args: object, **kwargs: object
) -> None:
    """Call an operation, and again for as long as its refusal is one that passes."""
    while True:
        try:
            client.call(operation, *args, **kwargs)
            return
        except Refusal as refusal:
            if refusal.code not in PASSING:
                raise
            time.sleep(1)
