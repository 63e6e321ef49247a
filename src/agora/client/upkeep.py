"""Making a square, backing it up, restoring it and moving it to another database."""

from typing import NamedTuple

from agora.client.base import Client, Path
from agora.client.mirror import mirror
from agora.record import backups, moving
from agora.record.moving import Moved
from agora.record.transaction import Transaction
from agora.square.authority.settings import settings
from agora.square.call import Call, Caller
from agora.square.messaging.messages import stored_text
from agora.text import listed

UNCHECKED = (
    "Keys and bans are as they were at the backup, as no later record could be read. If any were"
    " revoked or imposed since, check `agora key list` and `agora blocks`."
)


class Restored(NamedTuple):
    """The result of a restore. `former` is the path at which the replaced record is kept."""

    messages: int
    former: str | None


def init(client: Client) -> str:
    """Make the square now, as any other call would, and return its folder."""
    client.call(settings)
    return client.path()


def backup(client: Client, file: Path) -> int:
    """Copy the whole record, private threads too, while others write. Counts its messages."""
    client.require_admin()
    with client.database() as record:
        return backups.save(record.current(), client.workspace.path(file), stored_text)


def restore(client: Client, file: Path, *, force: bool = False) -> Restored:
    """Replace the record with a backup. Over a square that holds messages it takes `force`.

    Keys that were revoked since stay revoked, and bans stay in force. A warning names them.
    Text that was retracted since comes back, and a warning names that too.
    """
    from agora.square.talk.restoring import keep_in_force, revived

    said = UNCHECKED
    back: list[str] = []

    def amend(former: Transaction, copy: Transaction) -> None:
        nonlocal said
        now = client.clock()
        calls = Call(Caller(), now, former), Call(Caller(), now, copy)
        said = keep_in_force(*calls)
        back.extend(revived(*calls))

    client.require_admin()
    with client.database() as record:
        path = client.workspace.path(file)
        restored = backups.load(record, path, stored_text, amend, force=force)
        record.ring()
    if said:
        client.warn(said)
    if back:
        client.warn(
            f"The restore brings back the retracted text of {listed(back, len(back))}."
            " Erase it again with `agora retract ID`."
        )
    _fix_copy(client)
    return Restored(*restored)


def migrate(client: Client, to: str) -> Moved:
    """Move the square into an empty PostgreSQL schema, given its URL, or back to `sqlite`."""
    client.require_admin()
    with client.database() as record:
        return moving.move(record, to, stored_text)


def use_database(client: Client, url: str) -> None:
    """Keep a square that has no messages yet in PostgreSQL, or share the one that is there."""
    client.require_admin()
    with client.database() as record:
        moving.attach(record, url, stored_text)
    _fix_copy(client)


def _fix_copy(client: Client) -> None:
    with Client(square=client.path(), cwd="/", env={}, terminal=False) as guest:
        mirror(guest)
