"""One request from a browser: who makes it, what it says, and the client that acts for it."""

import os
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, cast

from agora import durations
from agora.client.base import Arguments, Client, Result
from agora.refusal import Refusal
from agora.square import wire
from agora.square.call import Call, Caller, marked
from agora.square.dispatcher import Dispatcher, Request
from agora.square.page import desk
from agora.square.seats import identity
from agora.square.sessions import joining
from agora.text import quoted
from agora.workspace.workspace import Workspace

if TYPE_CHECKING:
    from agora.web.radar_poller import Lookout


class Seated(Client):
    """A client for one login. Only with a `workspace` does it stand anywhere on this machine."""

    def __init__(
        self, caller: Caller, dispatcher: Dispatcher, workspace: Workspace | None = None
    ) -> None:
        self.notes: list[str] = []
        super().__init__(cwd=os.sep, env={}, terminal=False, clock=dispatcher.clock)
        self.warn = self.notes.append
        self.who = caller
        self.has_files = workspace is not None
        self.workspace = workspace or self.workspace
        self.location = dispatcher.database.folder, ""
        self.transport = dispatcher
        self.retry_key = ""
        self._written: Counter[str] = Counter()

    def caller(self) -> Caller:
        return self.who

    def require_admin(self) -> None:
        identity.require_admin(self.has_files)

    def call(
        self,
        operation: Callable[Concatenate[Call, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """With a `retry_key`, an action that is sent again stores nothing twice."""
        request = Request(operation, self.who, wire.by_name(operation, args, kwargs))
        if self.retry_key and marked(operation, "writes") and not marked(operation, "internal"):
            self._written[operation.__name__] += 1
            request.retry_key = f"{self.retry_key} {self._written[operation.__name__]}"
        result, warnings = self.transport.run(request)
        self.notes += warnings
        return cast(Result, result)


class Visit:
    """`given` has the path's parts, the query and the form. `admin` is that of this machine."""

    def __init__(self, client: Seated, given: Mapping[str, str], lookout: "Lookout") -> None:
        self.client = client
        self.call = client.call
        self.given = given
        self.admin = client.has_files
        self.lookout = lookout

    @cached_property
    def me(self) -> joining.Identity:
        return self.call(joining.whoami)

    @cached_property
    def desk(self) -> desk.Desk:
        return self.call(desk.desk)

    def text(self, name: str) -> str:
        return self.given.get(name, "")

    def number(self, name: str) -> int | None:
        if not (text := self.text(name).strip()):
            return None
        if not (text.isascii() and text.isdigit() and len(text) < 16):
            raise Refusal("bad_number", f"{quoted(text)} is not a whole number.", "Use digits.")
        return int(text)

    def seconds(self, name: str) -> float | None:
        return durations.seconds(text) if (text := self.text(name).strip()) else None


class Screen(NamedTuple):
    template: str
    values: dict[str, Any]


class Download(NamedTuple):
    name: str
    content: bytes


class Done(NamedTuple):
    """What to tell of an action, and where to go after it."""

    said: str = ""
    go: str = ""
