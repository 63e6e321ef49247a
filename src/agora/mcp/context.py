"""What a tool has to work with during one call, which runs in a thread of its own."""

from collections.abc import Callable
from functools import wraps

from anyio.from_thread import check_cancelled

from agora.api import Agora
from agora.refusal import Step
from agora.square.call import Call
from agora.square.messaging.messages import Page
from agora.square.talk import reading
from agora.views import notices, transcript
from agora.views.transcript import Spelling


class ToolContext:
    """`connect` makes another client for the same caller, for work that outlasts the call.

    It is None where the process ends with the call.
    """

    def __init__(
        self, client: Agora, spell: Spelling, connect: Callable[[], Agora] | None = None
    ) -> None:
        self.client = client
        self.spell = spell
        self.connect = connect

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
            self.mark([message.id for message in whole])
        return text

    def mark(self, ids: list[str]) -> None:
        """Mark messages as seen, unless the call has been cancelled."""

        # The answer to a cancelled call is dropped. Looking inside the transaction also catches
        # a cancellation that came during the wait for the writers' lock.
        @wraps(reading.ack)
        def unless_cancelled(call: Call) -> int:
            check_cancelled()
            return reading.ack(call, ids)

        self.client.call(unless_cancelled)
