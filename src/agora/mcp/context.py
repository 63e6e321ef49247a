"""What a tool has to work with during one call, which runs in a thread of its own."""

from functools import wraps

from anyio.from_thread import check_cancelled

from agora.api import Agora
from agora.refusal import Step
from agora.square.call import Call
from agora.square.messaging.messages import Message, Page
from agora.square.talk import reading
from agora.views import notices, transcript
from agora.views.transcript import Spelling


class ToolContext:
    def __init__(self, client: Agora, spell: Spelling) -> None:
        self.client = client
        self.spell = spell

    @property
    def now(self) -> float:
        return self.client.clock()

    def show(self, page: Page, again: Step | None, *, mark: bool = True) -> str:
        """Format a page, and mark as seen the messages that it holds whole.

        Without `again`, nothing is cut.
        """
        if not page.messages:
            return notices.no_messages(again)
        if again:
            text, whole = transcript.excerpt(page, self.now, again, self.spell)
        else:
            text, whole = transcript.whole(page.messages, self.now), page.messages
        if mark and whole:
            self._mark(whole)
        return text

    def _mark(self, shown: list[Message]) -> None:
        # The answer to a cancelled call is dropped. Looking inside the transaction also catches
        # a cancellation that came during the wait for the writers' lock.
        @wraps(reading.ack)
        def unless_cancelled(call: Call) -> int:
            check_cancelled()
            return reading.ack(call, [message.id for message in shown])

        self.client.call(unless_cancelled)
