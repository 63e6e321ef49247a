"""What a command has to work with: its client, its input, and its three kinds of output.

Bytes in and out are always UTF-8, whatever the locale says.
"""

import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from agora.cli.parser import Args, usage
from agora.client.base import Client
from agora.refusal import Refusal, Step
from agora.square import limits
from agora.text import printable
from agora.workspace import sessions

if TYPE_CHECKING:
    from agora.views.tables import Table


class OutputClosed(Exception):
    """Nobody is reading, so what was being written has not been seen."""


class Shell:
    def __init__(self, *, json: bool) -> None:
        self.json = json
        self._progress = False  # whether a line of progress is on the screen
        self._output = b""  # the end of what the command in progress has printed
        # Asked before any file is opened, because one could take a closed stream's number.
        self._open = [stream for stream in (0, 1, 2) if _is_open(stream)]
        # An agent may run in a terminal too, and it still needs the fence.
        self.styled = os.isatty(1) and not sessions.harness(os.environ) and _has_rich()

    def begin(self, name: str, args: Args) -> None:
        self.name = name
        self.args = args
        self.json = args.json

    @cached_property
    def client(self) -> Client:
        try:
            cwd = os.getcwd()
        except FileNotFoundError:
            raise Refusal(
                "no_folder", "The current folder has been deleted.", "Change to another one."
            ) from None
        return Client(
            square=self.args.square, acting_as=self.args.acting_as, cwd=cwd, warn=self.warn
        )

    def close(self) -> None:
        if "client" in self.__dict__:
            self.client.close()

    def text(self, dest: str = "body", *, required: bool = True) -> str:
        """The text of -m TEXT, -m - or --file F."""
        body, file = getattr(self.args, dest), self.args.file
        if (body is None) == (file is None) and (required or body is not None):
            raise usage("Give the text once: -m TEXT, -m - for stdin, or --file F.", self.name)
        if file is None and body != "-":
            return str(body or "")
        return self.read("-" if file is None else file, limits.BODY, limits.too_long)

    def read(self, file: str, most: int, too_large: Callable[[str], Refusal]) -> str:
        """The text of a file, or of stdin for `-`."""
        source = "stdin" if file == "-" else file
        if (content := self.content(file, most + len("\ufeff".encode()))) is None:
            raise too_large(f"{source} holds more")
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise limits.not_text(source) from None

    def content(self, file: str, most: int) -> bytes | None:
        """The content of a file, or of stdin for `-`. None if there is more than `most`."""
        if file == "-" and 0 not in self._open:
            return b""
        try:
            with open(0 if file == "-" else file, "rb", closefd=file != "-") as source:
                content = source.read(most + 1)
        except OSError as fault:
            raise Refusal(
                "bad_file", f"Cannot read {file}: {fault.strerror}.", "Check the path."
            ) from None
        return content if len(content) <= most else None

    def out(self, text: str) -> None:
        """Print a line. When this returns, the text has left the process."""
        self.pipe(_line(text))

    def pipe(self, content: bytes) -> None:
        """Write exact bytes to stdout."""
        if not self._send(1, content):
            raise OutputClosed

    def note(self, text: str) -> None:
        """Say something on stderr."""
        self._send(2, _line(printable(text)))

    def warn(self, warning: str) -> None:
        self.note(f"warning: {warning}")

    def data(self, result: object) -> None:
        from agora.views.data import as_json

        self.out(as_json(result))

    def done(self, result: object, text: str) -> None:
        """Print the result for --json, and else the text, which must hold no other seat's words."""
        if self.json:
            self.data(result)
        else:
            self.out(printable(text))

    def table(self, result: object, *tables: "Table") -> None:
        if self.json:
            self.data(result)
        elif self.styled:
            from agora.cli import terminal

            self.out("\n\n".join(terminal.table(t) if t.rows else t.empty for t in tables))
        else:
            from agora.views.tables import together

            self.out(together(tables))

    def quote(self, text: str) -> None:
        """Print text that holds another seat's words."""
        from agora.views.fence import fence

        self.out(printable(text) if self.styled else fence(printable(text)))

    def relay(self, output: bytes) -> None:
        """Pass on what the caller's own command prints, clear of any JSON."""
        self._send(2 if self.json else 1, output)

    def progress(self, output: bytes) -> None:
        """Show a person at a terminal the latest line of a long command, which may be anyone's."""
        if not (self.styled and os.isatty(2)):
            return
        from agora.system.commands import last_lines
        from agora.text import one_line

        # A line may come in pieces, as the dots of a test run do.
        self._output = (self._output + output)[-4096:]
        if line := last_lines(self._output).rpartition("\n")[2]:
            width = max(os.get_terminal_size(2).columns, 20) // 2  # a character may take two cells
            self._progress = True
            self._send(2, f"\r\x1b[K{one_line(line, width)}".encode(), clear=False)

    def step(self, words: str) -> None:
        """Show a person at a terminal how far Agora's own long work has come."""
        self.progress(f"\n{words}".encode())

    def agrees(self, question: str) -> bool:
        """Ask the person. Outside a terminal the answer is no."""
        if self.json or not os.isatty(0):
            return False
        try:
            return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
        except EOFError:
            return False

    def unwind_when_ended(self) -> None:
        """Make SIGTERM and SIGHUP clean up, as Ctrl-C does."""
        import signal

        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, signal.default_int_handler)

    def refuse(self, refusal: Refusal) -> None:
        step = self.spell(refusal.next) if isinstance(refusal.next, Step) else refusal.next
        if self.json:
            self.data({"error": {"code": refusal.code, "message": refusal.message, "next": step}})
        else:
            from agora.views import notices

            self.note(notices.refused(refusal, step, fenced=not self.styled))

    def spell(self, step: Step) -> str:
        """Format a step as a command that, pasted here, means the same square, seat and files."""
        from agora.cli import help

        arguments, given = dict(step.arguments), self.args
        if isinstance(paths := arguments.get("paths"), list):
            arguments["paths"] = [self._from_here(path) for path in paths]
        # These are the steps for a caller whose --as is itself the fault.
        seatless = step.operation in ("whoami", "roster", "join", "chat")
        arguments |= {"acting_as": None if seatless else given.acting_as}
        arguments["square"] = arguments.get("square") or given.square
        return help.spell(Step(step.operation, **arguments))

    def _from_here(self, path: str) -> str:
        """Make a path that counts from the repository's top relative to the current folder."""
        workspace = self.client.workspace
        found = os.path.relpath(os.path.join(workspace.worktree, path), workspace.cwd)
        return f"{found}/" if path.endswith("/") else found

    def _send(self, stream: int, content: bytes, *, clear: bool = True) -> bool:
        if clear and self._progress:
            self._progress = False
            self._send(2, b"\r\x1b[K")
        rest = memoryview(content)
        try:
            while rest and stream in self._open:
                try:
                    rest = rest[os.write(stream, rest) :]
                except BlockingIOError:  # some parents hand down a pipe that does not block
                    import select

                    select.select([], [stream], [])
        except OSError:
            return False
        return not rest


def _line(text: str) -> bytes:
    return f"{text}\n".encode(errors="backslashreplace")


def _has_rich() -> bool:
    """Whether rich is installed. The one-file build has no libraries."""
    from importlib.util import find_spec

    return bool(find_spec("rich"))


def _is_open(stream: int) -> bool:
    try:
        os.fstat(stream)
    except OSError:
        return False
    return True
