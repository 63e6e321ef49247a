"""Running the record's SQL on PostgreSQL: its placeholders, its values and its column types."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.pq import TransactionStatus
from psycopg.types.numeric import Int8BinaryDumper

from agora.record.postgres import search
from agora.record.postgres.server import Connection
from agora.record.transaction import Row, Transaction
from agora.refusal import Refusal

TYPES = {
    "BLOB": "BYTEA",
    "INTEGER": "BIGINT",
    "REAL": "DOUBLE PRECISION",
    "TEXT": 'TEXT COLLATE "C"',  # by bytes, as SQLite sorts, whatever the server's language
    "WITHOUT ROWID": "",
}
_INERT = r"--[^\n]*|'[^']*'"  # comments and strings


class PostgresTransaction(Transaction):
    engine = "postgres"

    def __init__(self, connection: Connection, *, writing: bool) -> None:
        self._server = connection
        self.writing = writing
        self.changes = 0

    def stream(self, sql: str) -> Iterator[Row]:
        return self._server.cursor().stream(sql)

    def fill(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        with self._server.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def _execute(self, sql: str, values: Sequence[object] = ()) -> psycopg.Cursor[Row]:
        plain = [int(value) if isinstance(value, bool) else value for value in values]
        try:
            return self._server.execute(_numbered(sql), plain)
        except psycopg.errors.ProgramLimitExceeded:
            raise too_long() from None

    def _is_open(self) -> bool:
        status = self._server.info.transaction_status
        return status in (TransactionStatus.INTRANS, TransactionStatus.INERROR)


def adapt(connection: Connection) -> None:
    """Make the connection send and return numbers as SQLite does."""
    connection.adapters.register_dumper(int, Int8BinaryDumper)
    connection.adapters.register_loader("numeric", _Number)


def script(sql: str) -> str:
    """Translate a migration script to PostgreSQL's column types and search index."""
    typed = re.sub(
        rf"{_INERT}|\b({'|'.join(TYPES)})\b", lambda found: TYPES.get(found[1], found[0]), sql
    )
    return re.sub(r"CREATE VIRTUAL TABLE search [^;]*;", search.TABLE, typed)


def too_long() -> Refusal:
    return Refusal(
        "too_large",
        "A name or a path is too long for PostgreSQL, which indexes about 2,700 bytes a row.",
        "Use a shorter one.",
    )


class _Number(Loader):
    """Loads a `numeric` as an int or a float.

    A SUM of integers is `numeric`, which would be loaded as a Decimal.
    """

    def load(self, data: Buffer) -> int | float:
        return float(text) if b"." in (text := bytes(data)) else int(text)


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> str:
    numbers = count(1)
    return re.sub(rf"{_INERT}|(\?)", lambda at: f"${next(numbers)}" if at[1] else at[0], sql)
