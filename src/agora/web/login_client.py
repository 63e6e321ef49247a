"""The client that acts for one browser login."""

import os
from collections import Counter
from collections.abc import Callable
from typing import Concatenate, cast

from agora.client.base import Arguments, Client, Result
from agora.square import wire
from agora.square.call import Call, Caller, marked
from agora.square.dispatcher import Dispatcher, Request
from agora.square.seats import identity
from agora.workspace.workspace import Workspace


class LoginClient(Client):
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
        """Run an operation.

        With a `retry_key`, an action that is sent again stores nothing twice.
        """
        request = Request(operation, self.who, wire.by_name(operation, args, kwargs))
        if self.retry_key and marked(operation, "writes") and not marked(operation, "internal"):
            self._written[operation.__name__] += 1
            request.retry_key = f"{self.retry_key} {self._written[operation.__name__]}"
        result, warnings = self.transport.run(request)
        self.notes += warnings
        return cast(Result, result)
