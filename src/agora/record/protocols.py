"""What a record asks of a database. All else is SQL that every engine accepts."""

from contextlib import AbstractContextManager
from typing import Protocol

from agora.record.transaction import Transaction


class Bell(Protocol):
    """Something to sleep on until the record changes.

    Make it before looking at the record, so that nothing lands between look and sleep.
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
        """Whether every writer runs on this machine."""

    def explained(self) -> AbstractContextManager[None]:
        """Turn the faults of the storage into refusals."""

    def is_fault(self, error: Exception) -> bool:
        """Whether it is the storage that failed, so that the transaction cannot go on."""

    def locked(self) -> AbstractContextManager[None]:
        """Hold the writers' lock. Its holder may take it again."""

    def transaction(self, *, writing: bool) -> AbstractContextManager[Transaction]:
        """One transaction, on one snapshot. Whoever is writing holds `locked`."""

    def scrub(self) -> bool:
        """Make sure that no deleted text lingers. False if a reader prevented it."""

    def ring(self) -> None:
        """Wake every waiter. It never fails."""

    def close(self) -> None: ...
