"""Choosing the database: SQLite, unless a file in the square's folder names a PostgreSQL schema."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

from agora.record.database import ADDRESS, Database
from agora.record.doorbell import Doorbell
from agora.record.transaction import Transaction
from agora.refusal import Refusal

if TYPE_CHECKING:
    from agora.record.postgres.address import Address
    from agora.record.postgres.engine import Postgres
    from agora.record.postgres.server import Listener
    from agora.record.protocols import Bell, Engine

Entered = TypeVar("Entered")
Stamp = tuple[int, int] | None


def open_postgres(folder: str, address: "Address") -> "Postgres":
    """Load the optional driver, and return the engine for an address."""
    try:
        import psycopg  # noqa: F401
    except ImportError:
        raise Refusal(
            "missing_library",
            "A square in PostgreSQL needs the psycopg driver, which is not installed.",
            "Install Agora again from its clone: pipx install --force '.[postgres]'",
        ) from None
    from agora.record.postgres.engine import Postgres

    return Postgres(folder, address)


def engine_for(folder: str) -> "Record":
    return Record(folder)


class Record:
    """A square's record, in whichever engine its folder names at the moment.

    An open client therefore keeps working after a move.
    """

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._engine: Database | Postgres = Database(folder)
        self._stamp: Stamp = None
        self._locked = False

    @property
    def embedded(self) -> bool:
        return self._engine.embedded

    def current(self) -> "Database | Postgres":
        if not self._locked and (stamp := _stamp(self.folder)) != self._stamp:
            try:
                engine = _postgres(self.folder) if stamp else Database(self.folder)
            except FileNotFoundError:  # it has moved back in this very moment
                return self.current()
            self._engine.close()
            self._engine, self._stamp = engine, stamp
        return self._engine

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            with self._engine.explained():  # only now is it known which engine was at work
                raise

    def is_fault(self, error: Exception) -> bool:
        return self._engine.is_fault(error)

    @contextmanager
    def locked(self) -> Iterator[None]:
        if self._locked:
            yield
            return
        while True:
            with ExitStack() as stack:
                self._enter(stack, lambda engine: engine.locked())
                if not self._has_moved():  # a move holds this lock, so it may have come first
                    self._locked = True
                    stack.callback(setattr, self, "_locked", False)
                    yield
                    return

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[Transaction]:
        with ExitStack() as stack:
            yield self._enter(stack, lambda engine: engine.transaction(writing=writing))

    def scrub(self) -> bool:
        return self._engine.scrub()

    def ring(self) -> None:
        self._engine.ring()

    def doorbell(self) -> "Bell":
        return _FollowingBell(self.folder)

    def close(self) -> None:
        self._engine.close()

    def _has_moved(self) -> bool:
        return _stamp(self.folder) != self._stamp

    def _enter(
        self, stack: ExitStack, opening: Callable[["Engine"], AbstractContextManager[Entered]]
    ) -> Entered:
        while True:
            engine = self.current()
            try:
                return stack.enter_context(opening(engine))
            except Exception:
                if self._locked or not self._has_moved():
                    raise


class _FollowingBell(Doorbell):
    """A doorbell that keeps working when the square moves to another engine.

    A move rings the folder's doorbells. While the square is in PostgreSQL, so do the server's
    notifications.
    """

    def __init__(self, folder: str) -> None:
        super().__init__(folder)
        self._folder = folder
        self._stamp: Stamp = None
        self._listener: Listener | None = None

    def wait(self, seconds: float) -> None:
        with suppress(OSError, Refusal):  # the next look at the record says what is wrong
            if (stamp := _stamp(self._folder)) != self._stamp:
                self._stop_listening()
                self._listener = _postgres(self._folder).listen(self.wake) if stamp else None
                self._stamp = stamp
        super().wait(seconds)

    def close(self) -> None:
        self._stop_listening()
        super().close()

    def _stop_listening(self) -> None:
        if self._listener:
            self._listener.close()


def _stamp(folder: str) -> Stamp:
    try:
        found = os.stat(os.path.join(folder, ADDRESS))
    except (FileNotFoundError, NotADirectoryError):
        return None
    return found.st_ino, found.st_mtime_ns


def _postgres(folder: str) -> "Postgres":
    from agora.record.postgres import address

    return open_postgres(folder, address.read(folder))
