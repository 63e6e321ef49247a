"""What a chat shows above its prompt, and marks as seen."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from agora.cli import terminal
from agora.cli.shell import Shell
from agora.refusal import Refusal, Step
from agora.square import names
from agora.square.messaging import threads
from agora.square.messaging.messages import Message, Page
from agora.square.sessions.joining import Identity
from agora.square.talk import reading
from agora.square.talk.feed import feed
from agora.square.talk.reading import inbox
from agora.views import people
from agora.views.transcript import the_rest

DEFAULT_THREAD = "general"
HISTORY = 20


class View:
    """The output of a chat.

    Everything waits in a queue until `write`, because the prompt must step aside first.
    """

    def __init__(self, shell: Shell, me: Identity) -> None:
        self.shell = shell
        self.client = shell.client
        self.me = me
        self.handle = me.handle or ""
        self.thread = DEFAULT_THREAD  # where a typed line goes
        self.everything = True  # whether the other threads are shown too
        self.latest: deque[Message] = deque(maxlen=HISTORY)
        self.waiting: deque[tuple[str, Sequence[Message]]] = deque()
        # Taken before any history is read, so that nothing falls between the two.
        self._cursor = self.client.call(feed).cursor
        self._in_history: set[str] = set()
        self._faults: dict[str, str] = {}

    def open(self, thread: str | None) -> None:
        self.add(terminal.rule("Agora"))
        self.add(terminal.notice(people.identity(self.me, self.client.clock()), ""))
        if hub := self.client.hub:
            self.note(hub.describe(), "yellow" if hub.mismatch() else "dim")
        self.note("/help lists the commands. Ctrl-D leaves.")
        self.switch_to(thread)

    def switch_to(self, thread: str | None) -> None:
        """Follow one thread and post there, or else follow all. Begin with the recent history."""
        absent = ""
        try:
            page = self.client.call(reading.read, thread, limit=HISTORY, mark=False)
        except Refusal as refusal:
            if refusal.code != "no_such_thread":
                raise
            page, absent = Page([], 0), f"{refusal.message} A first message starts it."
        mail = self.client.call(inbox, unread=True, mark=False)
        if thread:
            self.thread = page.messages[0].thread if page.messages else self._new_name(thread)
        self.everything = not thread

        self.add(terminal.rule(f"{self.thread}, and what is for you" if thread else "all threads"))
        self.note(
            absent
            or the_rest(page.more, page.messages, Step("read", thread=thread), self.shell.spell)
        )
        history = {message.id: message for message in (*mail.messages, *page.messages)}
        self._in_history.update(history)
        self._add_messages(sorted(history.values(), key=lambda m: (m.created_at, m.seq)))
        self.note(the_rest(mail.more, mail.messages, Step("inbox", unread=True), self.shell.spell))

    def catch_up(self) -> bool:
        """Queue what is new. True if there may be more."""
        found: list[Message] = []
        with self._surviving("reading"):
            found, self._cursor = self.client.call(feed, cursor=self._cursor)
        self._add_messages([m for m in found if self._wanted(m) and m.id not in self._in_history])
        return bool(found)

    def write(self) -> None:
        while self.waiting:
            text, messages = self.waiting.popleft()
            self.shell.out(text)
            if messages:
                with self._surviving("marking"):
                    self.client.call(reading.ack, [message.id for message in messages])

    def add(self, drawn: str) -> None:
        self.waiting.append((drawn, ()))

    def note(self, text: str, style: str = "dim") -> None:
        if text:
            self.add(terminal.notice(text, style))

    def warn(self, warning: str) -> None:
        self.note(f"warning: {warning}", "yellow")

    def refuse(self, refusal: Refusal, step: str = "") -> None:
        """Queue a refusal. `step` is the chat's own spelling of the next step, where it has one."""
        step = step or (
            self.shell.spell(refusal.next) if isinstance(refusal.next, Step) else refusal.next
        )
        self.note(refusal.message, "red")
        self.note(f"next: {step}")

    def _add_messages(self, messages: list[Message]) -> None:
        if messages:
            self.latest.extend(messages)
            self.waiting.append((terminal.messages(messages, self.handle), messages))

    def _wanted(self, message: Message) -> bool:
        mine = self.handle in (message.author, *message.to) or "critical" in message.data
        return self.everything or mine or message.thread == self.thread

    def _new_name(self, thread: str) -> str:
        if thread.startswith("@"):
            return threads.direct_name(self.handle, names.handle(thread))
        return names.name(thread, "thread name")

    @contextmanager
    def _surviving(self, deed: str) -> Iterator[None]:
        """Show a refusal, such as a full disk, only once, and keep the chat and its typed line."""
        try:
            yield
        except Refusal as refusal:
            if self._faults.get(deed) != refusal.code:
                self.refuse(refusal)
            self._faults[deed] = refusal.code
        else:
            self._faults.pop(deed, None)
