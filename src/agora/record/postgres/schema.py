"""The schema that holds a square: making it, bringing it up to date, and setting it aside."""

import os

from psycopg.sql import SQL, Identifier

from agora.record import migrations
from agora.record.postgres import dialect
from agora.record.postgres.server import Connection

FORMAT = "agora_format"  # one row: how many of the numbered scripts have run


def tables(connection: Connection) -> list[str]:
    """List the tables of the connection's own schema."""
    sql = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1"
    return [name for (name,) in connection.execute(sql)]


def create(connection: Connection, name: str) -> None:
    """Make an empty record, inside the caller's transaction."""
    # Even IF NOT EXISTS takes the right to create, which the user of a ready-made schema may lack.
    if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = $1", [name]).rowcount:
        connection.execute(SQL("CREATE SCHEMA {}").format(Identifier(name)))
    connection.execute(f"CREATE TABLE {FORMAT} AS SELECT 0 AS version")
    upgrade(connection)


def upgrade(connection: Connection) -> None:
    """Run the scripts that have not run, inside the caller's transaction."""
    connection.execute(f"LOCK {FORMAT}")  # as readers do first, so that no two wait for each other
    ((version,),) = connection.execute(f"SELECT version FROM {FORMAT}")
    for number in range(version, migrations.VERSION):
        connection.execute(dialect.script(migrations.script(number)))
        connection.execute(f"UPDATE {FORMAT} SET version = {number + 1}")


def empty(connection: Connection) -> None:
    """Delete every row, inside the caller's transaction."""
    connection.execute(f"LOCK {FORMAT}")  # readers queue on this, before they take their snapshot
    names = [Identifier(name) for name in tables(connection) if name != FORMAT]
    connection.execute(SQL("TRUNCATE {}").format(SQL(", ").join(names)))


def set_aside(connection: Connection, name: str) -> str:
    """Rename the schema, so that a hub on another machine cannot go on writing to it."""
    aside = f"{name.encode()[:48].decode(errors='ignore')}-moved-{os.urandom(3).hex()}"
    rename = SQL("ALTER SCHEMA {} RENAME TO {}").format(Identifier(name), Identifier(aside))
    connection.execute(rename)
    return aside
