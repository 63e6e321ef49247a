"""Moving a square between SQLite and PostgreSQL, by backing it up and restoring it."""

import os
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, NamedTuple

from agora.record import backups, doorbell, flags
from agora.record.backups import SearchText
from agora.record.database import ADDRESS, Database, remove
from agora.record.engines import Record, open_postgres
from agora.record.postgres import address
from agora.refusal import Refusal, Step
from agora.system.files import sync

if TYPE_CHECKING:
    from agora.record.postgres.engine import Postgres

SQLITE = "sqlite"


class Moved(NamedTuple):
    """The result of moving a square to another database.

    `record` is where the square is now, and `former` where its old record has been kept.
    """

    messages: int
    record: str
    former: str


def move(record: Record, to: str, search_text: SearchText) -> Moved:
    """Move the square to a PostgreSQL URL, or to `sqlite`."""
    with ExitStack() as stack:
        target = Database(record.folder) if to == SQLITE else _postgres(record, to)
        stack.callback(target.close)
        with target.explained():
            _require_vacant(record, target)  # before the locks: the two may be one and the same
        stack.enter_context(record.locked())
        with target.explained():
            if not isinstance(target, Database):
                stack.enter_context(target.locked())
            _require_vacant(record, target)
        return _move(record.current(), target, search_text)


def attach(record: Record, url: str, search_text: SearchText) -> None:
    """Point a folder that has no messages of its own at the square at `url`, which may be new."""
    with ExitStack() as stack:
        target = stack.enter_context(closing(_postgres(record, url)))
        stack.enter_context(target.explained())
        target.is_vacant()  # a URL that does not work changes nothing
        if isinstance(record.current(), Database):
            stack.enter_context(record.locked())
        source = record.current()
        if isinstance(source, Database):
            if count := backups.messages(source):
                said = f"The square's SQLite record holds {count:,} messages."
                raise Refusal("not_empty", said, Step("migrate", to="URL"))
        elif source.server.place != target.server.place:
            raise Refusal(
                "not_empty",
                f"The square is in the {source.server.place}.",
                "Move it with `agora migrate --to URL`. If only the server's address has changed,"
                f" delete {os.path.join(record.folder, ADDRESS)} and try again.",
            )
        with target.locked():
            if isinstance(source, Database) and target.is_vacant():  # its seats come along
                os.remove(_move(source, target, search_text).former)
            else:
                backups.messages(target)  # refuses a newer format
                _switch(source, target)


def _postgres(record: Record, url: str) -> "Postgres":
    return open_postgres(record.folder, address.parse(url, record.folder))


def _require_vacant(record: Record, target: "Database | Postgres") -> None:
    if isinstance(target, Database):
        if isinstance(record.current(), Database):
            said = "The square is in SQLite already."
            raise Refusal("already_there", said, Step("migrate", to="URL"))
    elif not target.is_vacant():
        raise Refusal(
            "not_empty",
            f"The {target.server.place} holds a square already.",
            "Name a new schema at the end of the URL: ?schema=NAME.",
        )


def _move(
    source: "Database | Postgres", target: "Database | Postgres", search_text: SearchText
) -> Moved:
    """Copy the record to the target, and switch to it.

    The caller holds the writers' lock. Until the switch, a failure changes nothing.
    """
    file = backups.aside(source.folder, "moved")
    count = backups.save(source, file, search_text)
    try:
        with target.explained():
            if isinstance(target, Database):
                target.create()
            backups.put(target, file, search_text)
    except BaseException:
        remove(file)
        raise
    former = file
    if not isinstance(source, Database):
        from agora.record.postgres import schema

        aside = schema.set_aside(source.connection, source.address.schema)
        former = f"schema {aside} of PostgreSQL at {source.server.name}"
    _switch(source, target)
    if former != file:
        remove(file)
    source.ring()
    place = target.path if isinstance(target, Database) else target.server.place
    return Moved(count, place, former)


def _switch(source: "Database | Postgres", target: "Database | Postgres") -> None:
    if isinstance(target, Database):
        os.remove(os.path.join(target.folder, ADDRESS))
        sync(target.folder)
    else:
        flags.clear_all(target.folder)  # a writer on another machine could not clear them
        target.address.write(target.folder)
        if isinstance(source, Database):
            source.close()
            remove(source.path)
    doorbell.ring(target.folder)
