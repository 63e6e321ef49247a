"""Run a program as a speaker: a command, or a headless harness."""

import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from agora.client import proxies
from agora.harnesses import headless
from agora.harnesses.harness import Harness, load
from agora.speakers import accounts, answers, errors
from agora.speakers.speaker import ONE_CALL, Failure, Reply, Schema, Usage, whole
from agora.square.teams.specs import command_label, harness_of
from agora.system import processes
from agora.system.commands import ProcessTree
from agora.text import storable
from agora.workspace import sessions
from agora.workspace.workspace import Workspace

MAX_OUTPUT = 32 << 20  # bytes of output
_POLL_INTERVAL = 0.05
_SECRET = re.compile("KEY|TOKEN|SECRET|PASSWORD")


class Setting(NamedTuple):
    """Where a program runs, what it may do, and the callbacks that follow it.

    `marks` are variables that no other run has, by which its strays are found. `started` hears each
    pid with its start time, and `printed` the output as it comes. `guard` hears the files that the
    program asks to edit, and raises a Refusal to stop that.
    """

    folder: str
    env: Mapping[str, str]
    access: headless.Access = headless.READ_ONLY
    marks: Mapping[str, str] = {}
    started: Callable[[int, float], object] = lambda pid, started: None
    printed: Callable[[bytes], object] = lambda chunk: None
    guard: Callable[[list[str]], object] = lambda files: None


def outside(workspace: Workspace) -> Setting:
    """Build a setting in the caller's worktree, read-only and with no access to a square."""
    return Setting(workspace.worktree, sessions.outsider(workspace.env, workspace.worktree))


class Program:
    """The base class of speakers that run a process.

    `last` is the output of the latest process, if that ended by itself.
    """

    mock = False
    session = ""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.last: headless.Output | None = None
        self._stopped = False

    def stop(self) -> None:
        self._stopped = True

    def run(
        self, words: Sequence[str], stdin: str, env: Mapping[str, str], timeout: float
    ) -> headless.Output:
        self._stopped, self.last = False, None
        setting, end = self.setting, time.monotonic() + timeout
        # Files, because a child that is left in the background would hold a pipe open.
        with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err:
            given.write(storable(stdin).encode())
            given.seek(0)
            env = {**setting.env, **proxies.for_programs(setting.env), **env, **setting.marks}
            try:
                tree = ProcessTree(words, setting.folder, env, (given, out, err))
            except (OSError, ValueError) as fault:
                code = 127 if isinstance(fault, FileNotFoundError) else 126  # as a shell would say
                self.last = headless.Output(code, "", "")
                raise Failure("crashed", f"Cannot run {words[0]}: {fault}.") from None
            streams = _Stream(out, setting.printed), _Stream(err, setting.printed)
            try:
                setting.started(tree.pid, processes.start_time(tree.pid))
                while not tree.has_ended(_POLL_INTERVAL):
                    if self._stopped or time.monotonic() > end:
                        raise Failure("timeout", f"It was ended after {timeout:.4g} s.")
                    if sum(stream.follow() for stream in streams) > MAX_OUTPUT:
                        raise Failure("crashed", f"It printed more than {MAX_OUTPUT >> 20} MiB.")
            finally:
                code = tree.end()
                texts = [stream.text() for stream in streams]
            self.last = headless.Output(code, *texts)
            return self.last

    def safe(self, said: str) -> str:
        """Return the end of an error, without the keys that the program was given."""
        keys = [value for name, value in self.setting.env.items() if _SECRET.search(name)]
        return errors.without(keys, said).strip()[-600:]

    def crashed(self, done: headless.Output) -> Failure:
        said = self.safe(done.stderr.strip() or done.stdout)
        return Failure("crashed", f"It exited with {done.code}. {said}")

    def noticed(self, *printed: str, usage: Usage = ONE_CALL) -> Failure | None:
        """Return the failure for the first of these texts that ends in a notice, if any does."""
        notice = next(filter(None, map(errors.notice, printed)), None)
        return errors.failure(notice, self.safe(notice.message), usage) if notice else None


class Command(Program):
    """A speaker that is a shell command.

    The prompt goes to its stdin, with the schema on the last line. Its stdout is the answer.
    """

    def __init__(self, setting: Setting, command: str) -> None:
        super().__init__(setting)
        self.command = command
        self.label = command_label(command)

    def say(self, role: str, prompt: str, schema: Schema, timeout: float) -> Reply:
        done = self.run(["/bin/sh", "-c", self.command], whole(role, prompt, schema), {}, timeout)
        if done.code:
            raise self.noticed(done.stderr, done.stdout) or self.crashed(done)
        if not answers.fits(done.stdout, schema) and (
            failure := self.noticed(done.stdout.strip() or done.stderr)
        ):
            raise failure
        return Reply(done.stdout, ONE_CALL, self.label)


class HeadlessHarness(Program):
    def __init__(self, setting: Setting, name: str, model: str) -> None:
        super().__init__(setting._replace(env=accounts.environment(name, setting.env)))
        self.name = name
        self.model = model
        self.label = f"{name}:{model}" if model else name

    def say(self, role: str, prompt: str, schema: Schema, timeout: float) -> Reply:
        harness = load(harness_of(self.name))
        question = whole(role, prompt, schema)
        start = harness.launch(question, self.session, self.model, self.setting.access)
        words = [harness.programs[0], *self._leading_arguments(harness, timeout), *start.arguments]
        done = self.run(words, start.stdin, start.env, timeout)
        result = harness.result(done, self.session)
        usage = Usage(1, result.input_tokens, result.output_tokens)
        if not result.error:
            self.session = result.session
            # It says that all went well, so only a notice with nothing before it counts.
            alone = "\n" not in result.text.strip() and not answers.fits(result.text, schema)
            if alone and (failure := self.noticed(result.text, usage=usage)):
                raise failure
            model = f"{self.name}:{result.model}" if result.model else self.label
            return Reply(result.text, usage, model)
        detail = self.safe(result.error)
        if result.reported:
            failure = errors.failure(result.reported, detail, usage)
        else:
            failure = self.noticed(done.stderr, usage=usage) or Failure("crashed", detail, usage)
        if failure.cause == "crashed" and self.session:
            # The session may be gone, and a prompt is complete without it.
            self.session, failure.retry_after = "", 0
        raise failure

    def _leading_arguments(self, harness: Harness, timeout: float) -> list[str]:
        def run(arguments: list[str]) -> headless.Output:
            if (done := self.run([harness.programs[0], *arguments], "", {}, timeout)).code:
                raise self.crashed(done)
            return done

        try:
            return harness.leading_arguments(run)
        except (ValueError, LookupError, TypeError):
            raise Failure(
                "crashed", "This version of the harness reports its settings in an unknown format."
            ) from None


class _Stream:
    """A reader of the file that a process writes to. It leaves the shared offset as it is."""

    def __init__(self, file: IO[bytes], printed: Callable[[bytes], object]) -> None:
        self._file = file.fileno()
        self._printed = printed
        self._read = bytearray()

    def follow(self) -> int:
        """Pass new output to the callback, and return the size so far."""
        size = os.fstat(self._file).st_size
        if (new := min(size, MAX_OUTPUT) - len(self._read)) > 0:
            self._read += (chunk := os.pread(self._file, new, len(self._read)))
            self._printed(chunk)
        return size

    def text(self) -> str:
        self.follow()
        return self._read.decode(errors="replace")
