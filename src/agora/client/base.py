"""One caller's connection to one square."""

import os
import time
from _thread import RLock
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial, wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypeVar, cast

from agora.client import alerting
from agora.refusal import Refusal
from agora.square import wire
from agora.square.call import Call, Caller
from agora.square.dispatcher import Dispatcher, Request
from agora.square.seats import identity
from agora.text import storable
from agora.workspace import sessions
from agora.workspace.workspace import HUBS, Workspace

if TYPE_CHECKING:
    from agora.client.remote import Remote
    from agora.record.engines import Record
    from agora.record.protocols import Bell
    from agora.workspace.keyring import Keyring

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Path = str | os.PathLike[str]


class Client:
    has_files = True  # whether the caller's worktree is on this machine

    def __init__(
        self,
        handle: str | None = None,
        *,
        square: Path | None = None,
        acting_as: str | None = None,
        url: str | None = None,
        key: str | None = None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        terminal: bool | None = None,
        clock: Callable[[], float] = time.time,
        warn: Callable[[str], object] | None = None,
    ) -> None:
        """Find the square and the seat as the command line does. Nothing is opened until a call.

        `handle` stands for AGORA_HANDLE, `square` for --square and `acting_as` for --as, and
        `url` and `key` for AGORA_URL and AGORA_KEY. `cwd`, `env` and `terminal` default to this
        process's. Warnings go to `warn`, or to `warnings`.
        """
        env = os.environ if env is None else env
        if url:
            env = {**env, "AGORA_URL": url, "AGORA_KEY": key or ""}
        self.workspace = Workspace(os.getcwd() if cwd is None else os.fspath(cwd), env)
        if isinstance(square, os.PathLike):
            square = self.workspace.path(square)
        self.given_square = square
        self.handle = handle or env.get("AGORA_HANDLE", "")
        self.acting_as = acting_as or ""
        self.terminal = sessions.at_terminal() if terminal is None else terminal
        self.clock = clock
        self.warn = warn or _warn
        self._lock = RLock()  # `threading` would cost every command its import

    def call(
        self,
        operation: Callable[Concatenate[Call, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        request = Request(operation, self.caller(), wire.by_name(operation, args, kwargs))
        with self._lock:
            result, warnings = self.transport.run(request)
        for warning in warnings:
            self.warn(warning)
        return cast(Result, result)

    def caller(self) -> Caller:
        workspace = self.workspace
        repository = workspace.repository
        return Caller(
            square=storable(self.location[0]),
            square_scope=self.location[1],
            session=storable(workspace.session),
            scope="session" if workspace.session_id else "worktree",
            handle=self.handle,
            prefix=workspace.prefix,
            acting_as=self.acting_as,
            harness=workspace.harness,
            terminal=self.terminal,
            login=storable(sessions.login(workspace.env)),
            repo=storable(workspace.repo),
            branch=storable(repository.branch if repository else ""),
            worktree=storable(workspace.worktree),
            case_blind=bool(repository and repository.case_blind),
            machine=storable(os.uname().nodename) if self.remote else "",
            started=storable(workspace.env.get(sessions.STARTED, "")),
            pid=workspace.pid,
        )

    @cached_property
    def location(self) -> tuple[str, str]:
        """The square's folder, and what chose it."""
        return self.workspace.square(self.given_square)

    @property
    def remote(self) -> bool:
        return os.path.basename(os.path.dirname(self.path())) == HUBS

    @cached_property
    def keyring(self) -> "Keyring | None":
        """The keys that this machine holds, if the square is behind a hub."""
        if not self.remote:
            return None
        from agora.workspace.keyring import Keyring

        return Keyring(self.workspace, self.path())

    @cached_property
    def transport(self) -> "Dispatcher | Remote":
        if self.keyring:
            from agora.client.remote import Remote

            return Remote(self.keyring)
        from agora.record.engines import engine_for

        alert = partial(alerting.start_sender, self.workspace, self.path())
        return Dispatcher(engine_for(self.path()), self.clock, alert)

    @property
    def hub(self) -> "Remote | None":
        return None if isinstance(self.transport, Dispatcher) else self.transport

    def require_admin(self) -> None:
        """Refuse an agent. This is for work on this machine that no operation checks."""
        identity.require_admin(not self.workspace.harness)

    def require_person_here(self) -> None:
        """Refuse an agent, and a machine that does not hold the record."""
        self.require_admin()
        if self.remote:
            said = "This square is behind a hub, and that works only on the hub's own machine."
            raise Refusal("not_here", said, "Run it there. From here, `agora web` shows the Desk.")

    def doorbell(self) -> "Bell":
        return self.transport.doorbell(self.caller())

    @contextmanager
    def database(self) -> Iterator["Record"]:
        """Give direct access to the local database, for maintenance. A remote client is refused."""
        if not isinstance(self.transport, Dispatcher):
            said = f"That needs the database itself, which is behind {self.transport.url}."
            raise Refusal("not_here", said, "Run it on the hub's machine.")
        with self._lock, self.transport.database.explained():
            yield self.transport.database

    def look(
        self,
        work: Callable[Concatenate[Call, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Read the local database as the square itself, for maintenance. It takes no lock."""
        with self.database() as record, record.transaction(writing=False) as db:
            return work(Call(Caller(), self.clock(), db), *args, **kwargs)

    def path(self) -> str:
        """The square's folder."""
        return self.location[0]

    def close(self) -> None:
        """Let go of the record. The next call finds the square afresh."""
        with self._lock:
            if transport := self.__dict__.pop("transport", None):
                transport.close()
            self.__dict__.pop("location", None)
            self.__dict__.pop("keyring", None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def method(
    operation: Callable[Concatenate[Call, Arguments], Result],
) -> Callable[Concatenate[Client, Arguments], Result]:
    """Wrap an operation as a method of a client."""

    @wraps(operation)
    def call(self: Client, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return self.call(operation, *args, **kwargs)

    return call


def _warn(warning: str) -> None:
    import warnings

    warnings.warn(warning, stacklevel=5)
