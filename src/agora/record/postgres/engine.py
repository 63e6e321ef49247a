"""A square's PostgreSQL schema, and the advisory lock on which its writers queue."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psycopg
from psycopg import errors
from psycopg.sql import SQL, Identifier

from agora.record import doorbell, migrations
from agora.record.database import ADDRESS
from agora.record.errors import explain
from agora.record.postgres import dialect, schema, server
from agora.record.postgres.address import Address
from agora.record.postgres.server import Connection, Listener, Server
from agora.record.transaction import Row, Transaction
from agora.refusal import Refusal

SCRUB_TIMEOUT = 5.0  # seconds that a retraction waits for readers who can still see the text

_SESSION = SQL(
    "SET search_path = {}; SET extra_float_digits = 3;"  # a rounded time would break its chain
    # The server is to notice soon if the holder of the lock has lost power.
    " SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;"
    " SET tcp_user_timeout = 30000;"
    " SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') = 'off'"
)
_OLDER_READERS = (
    "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
    " AND age(backend_xmin) > age(CAST(CAST($1 AS XID8) AS XID))"
)


class Postgres:
    """The PostgreSQL engine.

    Connected on first use, and again after the server was away. For one thread at a time.
    """

    embedded = False

    def __init__(self, folder: str, address: Address) -> None:
        self.folder = folder
        self.address = address
        self.server = Server(address)
        self._connection: Connection | None = None
        self._locked = False

    @property
    def connection(self) -> Connection:
        # The lock dies with its connection, so whoever holds it must not get a new one.
        if self._connection is None or (self._connection.closed and not self._locked):
            self._connection = self._open()
        return self._connection

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except errors.ProgramLimitExceeded:
            raise dialect.too_long() from None
        except psycopg.Error as fault:
            raise self.server.explain(fault) from None
        except (OSError, sqlite3.Error) as fault:
            raise explain(fault, self.folder) from None

    def is_fault(self, error: Exception) -> bool:
        return isinstance(error, OSError) or server.is_fault(error)

    def ring(self) -> None:
        doorbell.ring(self.folder)  # which also sweeps away the bells of those that died
        with suppress(psycopg.Error, Refusal):
            self._execute_with_retry(f"NOTIFY {self.server.channel}")

    def listen(self, ring: Callable[[], None]) -> Listener:
        return Listener(self.server, ring)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the writers' lock until after the commit, so that positions show in their order."""
        if self._locked:
            yield
            return
        try:
            self._execute_with_retry(f"SELECT pg_advisory_lock({self.server.number})")
            self._locked = True
            yield
        finally:
            self._locked = False
            self._clean_up("SELECT pg_advisory_unlock_all()")

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[Transaction]:
        try:
            if self._begin() < migrations.VERSION:
                self.connection.execute("ROLLBACK")
                with self.locked(), self.connection.transaction():
                    schema.upgrade(self.connection)
                self._begin()
            yield dialect.PostgresTransaction(self.connection, writing=writing)
            # After a failed statement, COMMIT rolls back and reports no error.
            if self.connection.execute("COMMIT").statusmessage != "COMMIT":
                raise errors.InFailedSqlTransaction("a failed statement undid the transaction")
        finally:
            if self._connection and self._connection.info.transaction_status:
                self._clean_up("ROLLBACK")

    @contextmanager
    def blank(self) -> Iterator[Transaction]:
        """Open a transaction on an empty record, which replaces whatever the schema held."""
        with self.locked(), self.connection.transaction():
            if self.is_vacant():
                schema.create(self.connection, self.address.schema)
            else:
                schema.empty(self.connection)
            yield dialect.PostgresTransaction(self.connection, writing=True)

    def is_vacant(self) -> bool:
        """Return whether the schema is missing or empty. Refuse another program's schema."""
        self._execute_with_retry("SELECT")
        if (tables := schema.tables(self.connection)) and schema.FORMAT not in tables:
            raise Refusal(
                "not_empty",
                f"The {self.server.place} holds tables that are not Agora's.",
                "Name a new schema at the end of the URL: ?schema=NAME.",
            )
        return not tables

    def scrub(self) -> bool:
        """Rewrite the tables so that no deleted text remains. Return False if a reader prevents it.

        A rewrite keeps whatever an older snapshot can still see, so it waits for older readers
        first.
        """
        connection, end = self.connection, time.monotonic() + SCRUB_TIMEOUT
        ((now,),) = connection.execute("SELECT pg_snapshot_xmax(pg_current_snapshot())")
        while connection.execute(_OLDER_READERS, [now]).rowcount:
            if time.monotonic() > end:
                return False
            time.sleep(0.02)
        tables = SQL(", ").join(map(Identifier, schema.tables(connection)))
        try:
            connection.execute(f"SET lock_timeout = {int(SCRUB_TIMEOUT * 1000)}")
            # The planner's statistics hold samples of the text too.
            connection.execute(SQL("VACUUM (FULL, ANALYZE) {}").format(tables))
        except errors.LockNotAvailable:
            return False
        finally:
            self._clean_up("RESET lock_timeout")
        return True

    def _open(self) -> Connection:
        connection = self.server.connect()
        try:
            if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
                raise Refusal(
                    "database_refused",
                    f"The database at {self.server.name} is in {encoding}, and Agora needs UTF8.",
                    "Make another: createdb --encoding UTF8 --template template0 NAME.",
                )
            dialect.adapt(connection)
            connection.execute(_SESSION.format(Identifier(self.address.schema)))
        except BaseException:
            connection.close()
            raise
        return connection

    def _execute_with_retry(self, sql: str) -> psycopg.Cursor[Row]:
        """Run a statement that is safe to repeat, reconnecting once if the connection has died.

        The death of an idle connection shows only when it is next used.
        """
        connection = self.connection
        try:
            return connection.execute(sql)
        except psycopg.Error:
            if self._locked or not connection.closed:
                raise
        return self.connection.execute(sql)

    def _begin(self) -> int:
        """Start a transaction, and return the record's format."""
        try:
            cursor = self._execute_with_retry(
                f"BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK {schema.FORMAT} IN ACCESS SHARE MODE;"
                f" SELECT version FROM {schema.FORMAT}"
            )
        except errors.UndefinedTable:
            self.connection.execute("ROLLBACK")
            with self.locked():  # a move that is under way ends first, and the caller follows it
                raise Refusal(
                    "no_record",
                    f"The {self.server.place} holds no square: it was moved or dropped, or this"
                    " user may not see it.",
                    "Restore a backup with `agora restore FILE`, or delete"
                    f" {self.folder}/{ADDRESS} to leave that schema.",
                ) from None
        while cursor.nextset():
            pass
        return migrations.readable(cursor.fetchall()[0][0], f"The {self.server.place}")

    def _clean_up(self, sql: str) -> None:
        """Run a statement that cleans up. If it fails, closing the connection does the same."""
        if connection := self._connection:
            try:
                connection.execute(sql)
            except psycopg.Error:
                connection.close()
