"""Tools that may run for longer than a harness waits: a long one answers by mail.

The work runs in a daemon thread, so it outlasts a cancelled call and ends with the server. The
keeper of each command then ends that command's processes.
"""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import NamedTuple

from anyio.from_thread import check_cancelled

from agora.api import Agora
from agora.client.runner import insist
from agora.mcp.context import ToolContext
from agora.refusal import Refusal, Step
from agora.square.talk.late_results import mail_result
from agora.text import one_line, storable
from agora.views import notices
from agora.views.fence import ROOM
from agora.views.landings import cut

TIMEOUT = 40.0  # seconds for a direct answer; Codex gives up on a tool after 60
POLL_INTERVAL = 0.5  # how long a wait goes without looking whether it was cancelled
BY_MAIL = "Its result will come by mail: go on with something else, or wait for it."


class Outcome(NamedTuple):
    """A result as the tool's `answer`, and as `mail`: a text for each message that it reports."""

    answer: str
    mail: dict[str, str]


Work = Callable[[Agora], Outcome]
_running: dict[tuple[str, ...], "_Job"] = {}  # by caller; whoever removes a job reports on it
_lock = threading.Lock()


def run(context: ToolContext, name: str, work: Work) -> str:
    """Do a tool's work, and give its answer or say that it will come by mail.

    A session has one such job at a time.
    """
    if not context.connect:
        return work(context.client).answer
    job = _Job(context, context.connect(), name)
    with _lock:
        first = _running.setdefault(job.caller, job)
        if first is not job and first.name == name:
            first.promised = True
            return f"Your earlier {name} is still running, so this call started nothing. {BY_MAIL}"
    if first is not job:
        fact = f"Your {first.name} is still running, so this call started nothing."
        raise Refusal("still_running", fact, f"Call {name} again when you have its result.")
    threading.Thread(target=job.run, args=[work], daemon=True).start()
    if not job.ends_in_time():
        return f"{name} is still running. {BY_MAIL}"
    for warning in job.warnings:
        context.client.warn(warning)
    outcome = job.result.result()
    with suppress(Refusal):  # the answer matters more than the mark
        context.mark(list(outcome.mail))  # the queue mails a failure to its author, too
    return outcome.answer


def report_unfinished() -> None:
    """Tell each seat that still expects a result that none will come. Call it before exiting."""
    with _lock:
        jobs = list(_running.values())
        _running.clear()
    for job in jobs:
        said = f"Your {job.name} was cut short, because its MCP server ended. Call it again."
        with suppress(Refusal):
            job.client.call(mail_result, said, key=job.key)


class _Job:
    def __init__(self, context: ToolContext, client: Agora, name: str) -> None:
        self.client, self.name, self.spell = client, name, context.spell
        self.caller = (client.path(), client.workspace.worktree, client.workspace.session)
        self.key = os.urandom(8).hex()
        self.result: Future[Outcome] = Future()
        self.promised = False  # whether another call was told to expect mail
        self.warnings: list[str] = []
        client.warn = self.warnings.append
        self._call_over = threading.Event()

    def ends_in_time(self) -> bool:
        """Wait for the result. If this gives False, or is cancelled, the result goes by mail."""
        end = time.monotonic() + TIMEOUT
        try:
            while not self.result.done() and time.monotonic() < end:
                wait([self.result], POLL_INTERVAL)
                check_cancelled()
            with _lock:
                return self.result.done() and not self.promised and self._remove()
        finally:
            self._call_over.set()

    def run(self, work: Work) -> None:
        with self.client:
            try:
                self.result.set_result(work(self.client))
            except Exception as fault:
                self.result.set_exception(fault)
            self._call_over.wait()
            with _lock:
                unanswered = self._remove()
            if unanswered:
                self._report()

    def _remove(self) -> bool:
        return _running.get(self.caller) is self and bool(_running.pop(self.caller))

    def _report(self) -> None:
        try:
            outcome = self.result.result()
        except Refusal as refusal:
            step = self.spell(refusal.next) if isinstance(refusal.next, Step) else refusal.next
            self._mail(
                f"Your {self.name} was refused.\n{notices.refused(refusal, step, fenced=False)}"
            )
        except Exception as fault:
            self._mail(f"Your {self.name} met a fault in Agora: {one_line(repr(fault), 400)}")
            raise
        else:
            for about, text in (outcome.mail or {"": "There was nothing to do."}).items():
                self._mail(text, about)

    def _mail(self, text: str, about: str = "") -> None:
        notes = (f"warning: {one_line(warning, 400)}" for warning in dict.fromkeys(self.warnings))
        body = cut(storable("\n".join([text, *notes])), ROOM, f"agora {self.name}")
        insist(self.client, mail_result, body, key=f"{self.key} {about}", about=about)
