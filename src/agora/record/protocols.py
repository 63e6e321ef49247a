"""The interface that a database engine implements. All else is SQL that every engine accepts."""

from contextlib import AbstractContextManager
from typing import Protocol

from agora.record.transaction import Transaction


class Bell(Protocol):
    """A doorbell that a waiter sleeps on until the record changes.

    Create it before reading the record, so that no change is missed between the read and the sleep.
    """

    def wait(self, seconds: float) -> None:
        """Sleep until a ring, or for `seconds`. A ring only says "look again"."""

    def wake(self) -> None:
        """End a wait from another thread."""

    def close(self) -> None: ...


class Engine(Protocol):
    """A database that can hold a record.

    Opened, and if need be created or migrated, on first use. For one thread at a time.
    """

    folder: str  # the square's folder on this machine

    @property
    def embedded(self) -> bool:
        """Return whether every writer runs on this machine."""

    def explained(self) -> AbstractContextManager[None]:
        """Turn storage errors into refusals."""

    def is_fault(self, error: Exception) -> bool:
        """Return whether the storage itself failed, so that the transaction cannot go on."""

    def locked(self) -> AbstractContextManager[None]:
        """Hold the writers' lock. Its holder may take it again."""

    def transaction(self, *, writing: bool) -> AbstractContextManager[Transaction]:
        """Open a transaction on one snapshot. A writer must hold `locked`."""

    def scrub(self) -> bool:
        """Make sure that no deleted text remains. Return False if a reader prevents it."""

    def ring(self) -> None:
        """Wake every waiter. It never fails."""

    def close(self) -> None: ...
