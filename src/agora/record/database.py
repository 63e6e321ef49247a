"""A square's SQLite database, and the lock on which its writers queue."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from agora.record import doorbell, flags, migrations
from agora.record.transaction import Transaction
from agora.system.files import make_folder

if TYPE_CHECKING:
    import sqlite3
else:
    # The package adds only adapters for dates, whose import takes a twentieth of a post's time.
    import _sqlite3 as sqlite3

FILE = "record.db"
ADDRESS = "postgres.json"  # if the folder holds this, the record is where it says
LOCK = "writers.lock"
IGNORE = ".gitignore"
BUSY_TIMEOUT = 20  # seconds to wait for a lock that a program other than Agora holds
# On macOS only a full fsync empties the drive's cache. Elsewhere those two have no effect.
_PRAGMAS = """
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA checkpoint_fullfsync = ON;
    PRAGMA foreign_keys = ON;
"""


class Damaged(sqlite3.DatabaseError):
    """Damage that SQLite does not report as such."""

    sqlite_errorname = "SQLITE_CORRUPT"


class Database:
    """The SQLite engine.

    Opened, and if need be created or migrated, on first use. For one thread at a time. Nothing may
    open the file except through SQLite: closing any other handle on it would drop this process's
    locks.
    """

    embedded = True

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.path = os.path.join(folder, FILE)
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._locked = False

    @property
    def connection(self) -> sqlite3.Connection:
        # SQLite would go on writing to a record that has been deleted, or set aside by a restore.
        if self._inode != _inode(self.path):
            self.close()
        if self._connection is None:
            self._connection = self._open()
        return self._connection

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn storage errors into refusals."""
        try:
            yield
        except (OSError, sqlite3.Error) as fault:
            from agora.record.errors import explain

            raise explain(fault, self.folder) from None

    def is_fault(self, error: Exception) -> bool:
        # A broken constraint or a wrong parameter spoils one statement, and not the transaction.
        harmless = (sqlite3.IntegrityError, sqlite3.ProgrammingError, sqlite3.InterfaceError)
        return isinstance(error, OSError | sqlite3.Error) and not isinstance(error, harmless)

    def ring(self) -> None:
        doorbell.ring(self.folder)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the writers' lock. SQLite's own busy handler polls, and so starves writers."""
        if self._locked:
            yield
            return
        if not os.path.isdir(self.folder):
            make_folder(self.folder)
        lock = os.open(os.path.join(self.folder, LOCK), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._locked = True
            yield
        finally:
            self._locked = False
            os.close(lock)

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[Transaction]:
        """Open a transaction. A writer must hold `locked`."""
        connection = self.connection
        connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
        try:
            # A newer Agora may have migrated the record since this process opened it.
            migrations.version(connection, self.path)
            yield Transaction(connection, writing=writing)
            connection.execute("COMMIT")
        finally:
            connection.rollback()

    def scrub(self) -> bool:
        """Rewrite the files to remove all deleted text. Return False if a reader prevents it."""
        self.connection.execute("VACUUM")
        busy, _, _ = self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not busy

    def _open(self) -> sqlite3.Connection:
        if not os.path.exists(self.path):
            with self.locked():
                if os.path.exists(os.path.join(self.folder, ADDRESS)):
                    raise FileNotFoundError(self.path)  # it has just moved, and the caller follows
                if not os.path.exists(self.path):
                    self.create()
        self._inode = _inode(self.path)
        connection = connect(self.path)
        try:
            if not (version := migrations.version(connection, self.path)):
                raise Damaged(f"{FILE} holds no square")  # a new one has its tables from the start
            if version < migrations.VERSION:
                with self.locked():
                    migrations.migrate(connection, self.path)
        except BaseException:
            connection.close()
            raise
        return connection

    def create(self) -> None:
        """Create the record under a temporary name and rename it, so nobody opens half of one."""
        from agora.record.drives import network_drive

        if _is_unused(self.folder):  # a folder with other things in it is not ours
            os.chmod(self.folder, 0o700)
            with open(os.path.join(self.folder, IGNORE), "w") as ignore:
                ignore.write("*\n")
        flags.clear_all(self.folder)  # those of a deleted record
        draft = f"{self.path}.new"
        if network_drive(self.folder) or not _build(draft, "wal"):
            _build(draft, "delete")
        remove(self.path)  # the log of a deleted record would be replayed into this one
        os.rename(draft, self.path)


def connect(path: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=BUSY_TIMEOUT, isolation_level=None, check_same_thread=False
    )
    try:
        connection.executescript(_PRAGMAS)
    except sqlite3.Error:
        connection.close()
        raise
    except UnicodeDecodeError:  # SQLite's complaint quotes the damaged bytes
        connection.close()
        raise Damaged("its schema is garbled") from None
    return connection


def files(path: str) -> list[str]:
    """List a database's path and those of the files that SQLite keeps beside it."""
    return [path + suffix for suffix in ("", "-wal", "-shm", "-journal")]


def remove(path: str) -> None:
    for file in files(path):
        with suppress(FileNotFoundError):
            os.remove(file)


def _inode(path: str) -> int | None:
    try:
        return os.stat(path).st_ino
    except FileNotFoundError:
        return None


def _is_unused(folder: str) -> bool:
    """Return whether the folder holds nothing but Agora's lock and an empty ignore file.

    A kill or a full disk may have left the ignore file empty.
    """
    others = set(os.listdir(folder)) - {LOCK}
    return not others or (others == {IGNORE} and not os.path.getsize(os.path.join(folder, IGNORE)))


def _build(path: str, journal: str) -> bool:
    """Create an empty record. Return False if the drive does not support that journal mode."""
    from agora.record.errors import is_full

    remove(path)
    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    with closing(connect(path)) as connection:
        migrations.migrate(connection, path)
        try:
            mode = connection.execute(f"PRAGMA journal_mode = {journal}").fetchone()[0]
            # A log's shared memory is mapped on the first read, which is what some drives refuse.
            migrations.version(connection, path)
        except sqlite3.OperationalError as fault:
            if is_full(fault):  # a full disk is temporary, but the slower journal would stay
                raise
            return False
    return bool(mode == journal)
