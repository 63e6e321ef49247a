"""Backing a record up to a SQLite file and restoring it, from and to either engine.

Others may go on writing meanwhile.
"""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from graphlib import TopologicalSorter
from pathlib import Path
from typing import TYPE_CHECKING

from agora.record import flags, index, migrations
from agora.record.database import FILE, Damaged, Database, connect, files, remove
from agora.record.engines import Record
from agora.record.errors import damage, is_damage
from agora.record.transaction import Row, Transaction
from agora.refusal import Refusal, Step

if TYPE_CHECKING:
    from agora.record.postgres.engine import Postgres

_COUNT = "SELECT COALESCE(SUM(count), 0) FROM threads"
# Gives a message's searchable text, from its stored body and data. The square's rules define it.
SearchText = Callable[[str, str], str]
_HEADS = (
    "SELECT name, count, head, (SELECT hash FROM messages WHERE thread = name AND seq = count)"
    " FROM threads ORDER BY name"
)


def save(database: "Database | Postgres", file: str, search_text: SearchText) -> int:
    """Write a full backup to `file`, and return its number of messages.

    An existing file is replaced only if it is an older backup.
    """
    if os.path.realpath(file) in files(os.path.realpath(os.path.join(database.folder, FILE))):
        raise Refusal("bad_file", f"{file} is the record itself.", "Name another file.")
    if os.path.exists(file) and (os.path.isdir(file) or os.path.getsize(file)):
        try:
            _open_backup(file).close()
        except Refusal:
            raise Refusal(
                "bad_file", f"{file} exists, and is not an earlier backup.", "Name another file."
            ) from None
    source = database.connection if isinstance(database, Database) else database
    draft = f"{file}.{os.urandom(4).hex()}.draft"
    try:
        os.close(os.open(draft, os.O_CREAT | os.O_WRONLY, 0o600))
        with closing(connect(draft)) as copy:
            if isinstance(source, sqlite3.Connection):
                source.backup(copy)
            else:
                migrations.migrate(copy, draft)
                with source.transaction(writing=False) as db, copy:
                    copy.execute("BEGIN")
                    copy_tables(db, Transaction(copy, writing=True), search_text)
            copy.execute("PRAGMA journal_mode = DELETE")  # one file, readable anywhere
            if found := damage(copy):  # or it would take the place of a sound backup
                raise Damaged(found)
            count = _messages(copy)
        os.replace(draft, file)
    except (OSError, sqlite3.OperationalError) as fault:
        cause = fault.strerror if isinstance(fault, OSError) else fault
        raise Refusal(
            "bad_file", f"Cannot write {file}: {cause}.", "Name a file in a folder with room."
        ) from None
    finally:
        with suppress(OSError):
            remove(draft)
    return count


def load(
    record: Record,
    file: str,
    search_text: SearchText,
    amend: Callable[[Transaction, Transaction], object],
    *,
    force: bool,
) -> tuple[int, str | None]:
    """Replace the record with a backup.

    If there is a sound record to replace, `amend` first gets it and a copy of the backup to change.
    Returns the number of messages, and where the former record was kept.
    """
    with closing(_open_backup(file)) as backup:
        if damage(backup):
            raise Refusal("bad_backup", f"{file} is damaged.", "Restore another backup.")
    with record.locked():  # from the first look on, or a post in between would be lost
        database = record.current()
        kept, sound = _back_up_current(database, file, search_text, force=force)
        if not (kept and sound):
            put(database, file, search_text)
            return messages(database), kept
        draft = f"{kept}.draft"
        try:
            os.close(os.open(draft, os.O_CREAT | os.O_WRONLY, 0o600))
            with closing(_open_backup(file)) as backup, closing(connect(draft)) as copy:
                backup.backup(copy)
                migrations.migrate(copy, file)
                with database.transaction(writing=False) as former, copy:
                    copy.execute("BEGIN")
                    amend(former, Transaction(copy, writing=True))
            put(database, draft, search_text)
        finally:
            remove(draft)
        return messages(database), kept


def put(database: "Database | Postgres", file: str, search_text: SearchText) -> None:
    """Write a backup over the record, all or nothing. The caller holds the writers' lock."""
    flags.clear_all(database.folder)
    with closing(_open_backup(file)) as backup:
        if isinstance(database, Database):
            backup.backup(database.connection)
            migrations.migrate(database.connection, database.path)
            return
        with closing(connect("")) as scratch:  # an older backup is upgraded, but not in place
            backup.backup(scratch)
            migrations.migrate(scratch, file)
            with database.blank() as db:
                copy_tables(Transaction(scratch, writing=False), db, search_text)


def messages(database: "Database | Postgres") -> int:
    with database.transaction(writing=False) as db:
        return int(db.value(_COUNT))


def aside(folder: str, why: str) -> str:
    """Return a new path in the square's folder for a record that is no longer in use."""
    return os.path.join(folder, f"{why}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.db")


def copy_tables(source: Transaction, target: Transaction, search_text: SearchText) -> None:
    """Copy every table to another engine, and check the copy.

    Both are in the present format. A copy that differs is refused, so it is never committed.
    """
    tables = _tables()
    for table in reversed(tables):
        target.write(f"DELETE FROM {table}")  # a script may have put rows there
    for table, columns in tables.items():
        target.fill(table, columns, source.stream(f"SELECT {', '.join(columns)} FROM {table}"))
    said = source.stream("SELECT position, body, data FROM messages")
    index.build(target, ((position, search_text(body, data)) for position, body, data in said))
    if _summary(source, list(tables)) != _summary(target, list(tables)):
        fact = "The copy's chain heads or row counts differ from the record's, so it was undone."
        raise Refusal("bad_copy", fact, Step("doctor"))


def _back_up_current(
    database: "Database | Postgres", file: str, search_text: SearchText, *, force: bool
) -> tuple[str | None, bool]:
    """Return where the record is now kept, if it held anything, and whether it is sound."""
    try:
        if isinstance(database, Database):
            count, sound = messages(database), not damage(database.connection)
        else:
            count, sound = 0 if database.is_vacant() else messages(database), True
    except sqlite3.DatabaseError as fault:
        if not is_damage(fault):
            raise
        count, sound = 0, False
    if sound and not count:
        return None, sound
    if not force:
        held = f"already holds {count:,} messages" if sound else "holds a damaged record"
        raise Refusal(
            "not_empty", f"{database.folder} {held}.", Step("restore", file=file, force=True)
        )
    kept = aside(database.folder, "replaced")
    if sound:
        save(database, kept, search_text)
    else:
        database.close()
        for old, new in zip(files(os.path.join(database.folder, FILE)), files(kept), strict=True):
            with suppress(FileNotFoundError):
                os.rename(old, new)
    return kept, sound


def _open_backup(file: str) -> sqlite3.Connection:
    refusal = Refusal(
        "bad_backup",
        f"{file} is not a backup of a square." if os.path.exists(file) else f"There is no {file}.",
        "Name a file that `agora backup` wrote.",
    )
    try:
        backup = sqlite3.connect(f"{Path(file).resolve().as_uri()}?mode=ro", uri=True)
    except sqlite3.Error:
        raise refusal from None
    try:
        if backup.execute("PRAGMA application_id").fetchone()[0] != migrations.APPLICATION_ID:
            raise refusal
        migrations.version(backup, file)
        _messages(backup)
    except (sqlite3.Error, UnicodeDecodeError, Refusal) as fault:
        backup.close()
        raise (fault if isinstance(fault, Refusal) else refusal) from None
    return backup


def _messages(connection: sqlite3.Connection) -> int:
    return int(connection.execute(_COUNT).fetchone()[0])


def _summary(db: Transaction, tables: list[str]) -> list[Row]:
    counts = [(table, db.value(f"SELECT COUNT(*) FROM {table}")) for table in tables]
    return counts + db.rows(_HEADS)


def _tables() -> dict[str, list[str]]:
    """Return the columns of every table but the search index.

    Each table comes after the tables that it refers to.
    """
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        migrations.migrate(connection, "")
        db = Transaction(connection, writing=False)
        names = db.column(
            "SELECT name FROM sqlite_master WHERE type = 'table'"
            " AND name <> 'search' AND name NOT GLOB 'search_*' AND name NOT GLOB 'sqlite_*'"
        )
        parents = 'SELECT "table" FROM pragma_foreign_key_list(?) WHERE "table" <> ?'
        order = TopologicalSorter({name: db.column(parents, name, name) for name in names})
        columns = "SELECT name FROM pragma_table_info(?)"
        return {name: db.column(columns, name) for name in order.static_order()}
