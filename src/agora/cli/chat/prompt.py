"""A chat's prompt: its look, its keys and what it completes."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.application import Application, get_app
from prompt_toolkit.buffer import Buffer, CompletionState
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.styles import Style

from agora.cli import terminal
from agora.cli.chat.slash_commands import COMMAND, SLASHES, perform
from agora.cli.chat.view import View
from agora.refusal import Refusal
from agora.square import limits, names
from agora.square.sessions import joining
from agora.square.talk import thread_management
from agora.text import one_line

Choices = dict[str, str]  # each word, and what to say beside it
MENTION = re.compile(r"(?<![A-Za-z0-9])@([^\s@]*)\Z")
STYLE = {"handle": "bold", "thread": "bold ansicyan", "faint": "ansibrightblack"}


def prompt(view: View, entered: Callable[[], object]) -> Application[str]:
    """Build the chat's prompt.

    It runs for the whole chat, so that no key falls between two prompts. EOFError ends it.
    """

    def accept(buffer: Buffer) -> bool:
        """Perform the typed line, and say whether to keep its text."""
        try:
            return not perform(view, buffer.text)
        except EOFError:
            get_app().exit(exception=EOFError)
            return False
        finally:
            entered()

    coloured = terminal.coloured()
    session: PromptSession[str] = PromptSession(
        lambda: [
            ("class:handle", view.handle),
            ("class:faint", " in "),
            ("class:thread", view.thread),
            ("class:faint", " › "),
        ],
        completer=Words(view),
        key_bindings=_keys(),
        style=Style.from_dict(STYLE if coloured else {}),
        color_depth=None if coloured else ColorDepth.MONOCHROME,
        reserve_space_for_menu=5,
        erase_when_done=True,
        enable_suspend=True,
    )
    session.default_buffer.accept_handler = accept
    return session.app


def _keys() -> KeyBindings:
    keys = KeyBindings()

    @keys.add("c-c")
    @keys.add("<sigint>")
    def clear(event: KeyPressEvent) -> None:
        event.current_buffer.reset(append_to_history=True)

    @keys.add("tab")
    def complete(event: KeyPressEvent) -> None:
        # The menu opens in the background, so a Tab close behind a letter would be lost.
        buffer = event.current_buffer
        if not buffer.complete_state and (
            found := list(buffer.completer.get_completions(buffer.document, CompleteEvent()))
        ):
            buffer.complete_state = CompletionState(buffer.document, found)
        buffer.complete_next()

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    return keys


class Words(Completer):
    def __init__(self, view: View) -> None:
        self.view = view

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
        with suppress(Refusal):  # the view tells of a record that cannot be read
            typed, choices = self._choices(document.text_before_cursor)
            for word, about in choices.items():
                if word.startswith(names.folded(typed)):
                    yield Completion(f"{word} ", -len(typed), word, one_line(about, 60))

    def _choices(self, line: str) -> tuple[str, Choices]:
        """The word being typed, and all that could stand in its place."""
        if re.fullmatch(r"/[A-Za-z]*", line):
            return line, {f"/{name}": slash.help for name, slash in SLASHES.items()}
        if mention := MENTION.search(line, max(0, len(line) - limits.NAME - 1)):
            return mention[1], self._handles()
        if (found := COMMAND.match(line)) and (slash := SLASHES.get(found[1].lower())):
            *before, typed = re.split(r"\s+", line[found.end() :])
            sources = {"HANDLE": self._handles, "THREAD": self._threads, "ID": self._ids}
            for kind in slash.takes.split()[len(before) : len(before) + 1]:
                return typed, sources.get(kind, dict)()
        return "", {}

    def _handles(self) -> Choices:
        others = self.view.client.call(joining.whoami, recent=True).others
        return {seat.handle: seat.branch for seat in others}

    def _threads(self) -> Choices:
        return {t.name: t.purpose for t in self.view.client.call(thread_management.threads)}

    def _ids(self) -> Choices:
        return {m.id: f"{m.author}: {m.body}" for m in reversed(self.view.latest)}
