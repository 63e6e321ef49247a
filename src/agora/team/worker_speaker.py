"""A worker as a speaker. Each `say` is one worker run, which is counted, logged and booked."""

import os
from collections.abc import Callable, Iterable
from typing import IO, TYPE_CHECKING

from agora.harnesses.headless import Access
from agora.record.errors import disk_full
from agora.refusal import Refusal
from agora.speakers import turns
from agora.speakers.answers import Shape
from agora.speakers.backends import processes
from agora.speakers.budget import NOTHING, Budget, estimate
from agora.speakers.fallback import Fallback
from agora.speakers.speaker import LIMITS, Failure, Reply, Schema, whole
from agora.square.teams import specs, worker_runs
from agora.square.work.guard import before_edit
from agora.system import folders
from agora.system.files import make_folder
from agora.team import souls, worker_processes
from agora.team.job_context import Context
from agora.text import printable, storable
from agora.views.fence import fence
from agora.workspace.paths import in_repository

if TYPE_CHECKING:
    from agora.speakers.backends.acp import AcpAgent

    Voice = processes.Command | processes.HeadlessHarness | AcpAgent

# The causes that are no fault of a worker or of its task. Its job waits, and fails nobody.
PAUSES = (*LIMITS, "budget")
GRACE = 60  # seconds that a turn has beyond its run's time limit, so that that limit ends it


class WorkerSpeaker:
    """A speaker that starts a worker's harness or command, and books each run.

    `runs` has the numbers of its runs so far. The record keeps its session, so `session` is always
    empty. If the job has ended, `say` raises the refusal of `jobs.live`.
    """

    mock = False
    session = ""

    def __init__(
        self,
        context: Context,
        handle: str,
        folder: str,
        *,
        may_write: bool = False,
        may_search: bool = False,
        time_limit: float | None = None,
    ) -> None:
        self.context = context
        self.client = client = context.client
        self.handle = handle
        self.time_limit = time_limit or context.project.time_limit
        self.timeout = self.time_limit + GRACE
        self.runs: list[int] = []
        self._setting = processes.Setting(
            folder,
            worker_processes.environment(client, context.job, handle, folder),
            Access(may_write and bool(context.project.allow_unattended), may_search, client.path()),
        )
        speakers = client.call(worker_runs.speakers_of_worker, context.project.name, handle)
        self._fallback = Fallback(speakers.specs, speakers.limited, client.clock)
        self._spec = speakers.specs[0]
        self._voice: Voice | None = None
        self.label = _label(self._spec)

    def ask(
        self,
        prompt: str,
        shape: type[Shape],
        check: Callable[[Shape], Iterable[str] | str | None] | None = None,
    ) -> turns.Answer[Shape] | Failure:
        """Ask for one checked answer. Each run has the time limit."""
        return turns.take(
            self, self.handle, prompt, shape, check=check, budget=Budget(), timeout=self.timeout
        )

    def stop(self) -> None:
        if self._voice:
            self._voice.stop()

    def say(self, role: str, prompt: str, schema: Schema, timeout: float) -> Reply:
        with self._fallback.attempt() as self._spec:
            self.label = _label(self._spec)
            return self._run(role, prompt, schema, timeout)

    def _run(self, role: str, prompt: str, schema: Schema, timeout: float) -> Reply:
        prompt, timeout = f"{self._character()}\n\n{prompt}", min(timeout, self.time_limit)
        number, session = self._begin()
        self._voice = None
        try:
            with self._log(number) as log:
                self._voice = voice = self._make(number, log)
                voice.session = session
                reply = voice.say(role, prompt, schema, timeout)
        except Failure as failure:
            if failure.cause in LIMITS:  # the supervisor waits it out, and not the turn
                failure.retry_after = None
            if folders.is_full(self.client.path()):  # now, since the record waits for room
                self._end(number, failure, None, cause="ended")
                raise disk_full(self.client.path()) from None
            # A harness drops a session that it could not resume. A limit is no reason to.
            dropped = self._voice and not self._voice.session and failure.cause == "crashed"
            self._end(number, failure, "" if dropped else None)
            raise failure from None
        # A command tells no tokens, and a budget has to bound it too.
        usage = turns.usage_or_estimate(
            reply.usage, estimate(whole(role, prompt, schema)), reply.text
        )
        self._end(number, reply._replace(usage=usage), voice.session)
        return reply

    def _character(self) -> str:
        """Give the worker's SOUL.md, and its notes in a fence: those may repeat anyone's words."""
        soul = printable(souls.soul(self.client, self.handle)).strip()
        if notes := printable(souls.notes(self.client, self.handle)).strip():
            return f"{soul}\n\nYour notes from earlier work:\n{fence(notes)}"
        return soul

    def _begin(self) -> worker_runs.Begun:
        run = (self.context.job.number, self.handle, storable(self._setting.folder), self._spec)
        try:
            begun = self.client.call(worker_runs.begin_worker_run, *run)
        except Refusal as refusal:
            if refusal.code == "budget":
                raise Failure("budget", refusal.message, NOTHING) from None
            raise
        self.runs.append(begun.number)
        return begun

    def _guard(self, files: list[str]) -> None:
        """Refuse an edit of what another seat holds, as the edit hook does."""
        with self.context.seat(self.handle, self._setting.folder) as worker:
            worker.waits_out = ()  # the run's time limit has to hold
            worker.call(before_edit, [storable(in_repository(worker.workspace, f)) for f in files])

    def _log(self, number: int) -> IO[bytes]:
        file = worker_processes.log_file(self.client, self.context.project.name, number)
        make_folder(os.path.dirname(file))
        return open(file, "ab", buffering=0)

    def _make(self, number: int, log: IO[bytes]) -> "Voice":
        """Make what runs the worker.

        Whoever stored a command was allowed to, so it is not asked again who is calling.
        """

        def started(pid: int, at: float) -> None:
            self.client.call(worker_runs.note_worker_pid, self.context.job.number, number, pid, at)

        marks = worker_processes.marks(self.client, number)
        setting = self._setting._replace(marks=marks, started=started, printed=log.write)
        kind, rest = specs.split(self._spec)
        if kind == "cmd":
            return processes.Command(setting, rest)
        if kind == "acp":
            from agora.speakers.backends.acp import AcpAgent  # its SDK takes a second to load

            return AcpAgent(setting._replace(guard=self._guard), rest)
        if specs.harness_of(kind):
            return processes.HeadlessHarness(setting, kind, rest)
        raise Failure("crashed", "Neither it nor its project has a harness or a command.", NOTHING)

    def _end(
        self, number: int, said: Reply | Failure, session: str | None, cause: str = ""
    ) -> None:
        last = self._voice.last if self._voice else None
        self.client.call(
            worker_runs.end_worker_run,
            number,
            exit_code=last.code if last else None,
            cause=cause or (said.cause if isinstance(said, Failure) else ""),
            error=said.detail if isinstance(said, Failure) else "",
            input_tokens=said.usage.input_tokens,
            output_tokens=said.usage.output_tokens,
            session=session,
            wait=said.wait if isinstance(said, Failure) else 0,
        )


def _label(spec: str) -> str:
    return specs.label(spec) or "no speaker"
