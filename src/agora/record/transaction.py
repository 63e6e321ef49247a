"""The transaction that operations query through, in SQL that every engine accepts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import sqlite3
    from typing import Protocol

    class Cursor(Protocol):
        @property
        def rowcount(self) -> int: ...

        def __iter__(self) -> Iterator["Row"]: ...


Row = tuple[Any, ...]


class MustWrite(Exception):
    """Raised when a read transaction has something to store, and must start again as a write."""


class Transaction:
    engine = "sqlite"
    spent = 0  # steps of work that its operations have counted

    def __init__(self, connection: "sqlite3.Connection", *, writing: bool) -> None:
        self._connection = connection
        self.writing = writing
        self.changes = 0  # rows

    def each(self, sql: str, *values: object) -> Iterable[Row]:
        """Return the rows one by one, for a caller that may stop early."""
        return self._execute(sql, values)

    def rows(self, sql: str, *values: object) -> list[Row]:
        return list(self.each(sql, *values))

    def row(self, sql: str, *values: object) -> Row | None:
        rows = list(self._execute(sql, values))
        return rows[0] if rows else None

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.each(sql, *values)]

    def value(self, sql: str, *values: object) -> Any:
        """Return the first column of the first row, or None."""
        return row[0] if (row := self.row(sql, *values)) else None

    def write(self, sql: str, *values: object) -> int:
        """Run a statement that changes the record, and count the rows that it changed."""
        if not self.writing:
            raise MustWrite
        changed = self._execute(sql, values).rowcount
        self.changes += changed
        return changed

    @contextmanager
    def undone_on_failure(self) -> Iterator[None]:
        self._execute("SAVEPOINT request")
        try:
            yield
        except Exception:
            if self._is_open():  # a full disk has undone all of it already
                self._execute("ROLLBACK TO request")
                self._execute("RELEASE request")
            raise
        self._execute("RELEASE request")

    def insert(self, table: str, **values: object) -> None:
        columns = ", ".join(values)
        self.write(f"INSERT INTO {table} ({columns}) VALUES ({slots(values)})", *values.values())

    def stream(self, sql: str) -> Iterator[Row]:
        """Yield rows without holding them all. No other query runs until the last is read."""
        return iter(self._execute(sql))

    def fill(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        """Insert many rows."""
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({slots(columns)})"
        self._connection.executemany(sql, rows)

    def _execute(self, sql: str, values: Sequence[object] = ()) -> "Cursor":
        return self._connection.execute(sql, values)

    def _is_open(self) -> bool:
        return self._connection.in_transaction


def slots(values: Sequence[object] | dict[str, object]) -> str:
    """Return one `?` placeholder for each value, joined by commas."""
    return ", ".join("?" * len(values))
