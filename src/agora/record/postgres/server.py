"""Connecting to a PostgreSQL server, listening to its notifications, and explaining its errors."""

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from agora.record.postgres.address import Address, bad_url
from agora.record.transaction import Row
from agora.refusal import Refusal, Step
from agora.text import one_line

Connection = psycopg.Connection[Row]
# Unless the URL says otherwise. Without them a silent network would hang a caller for hours.
DEFAULTS = {
    "application_name": "agora",
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
# libpq gives a failed login no code, only words.
_LOGIN_FAILED = re.compile(
    r"authentication failed|no password supplied|does not exist|pg_hba\.conf|permission denied"
    r"|not permitted to log in|invalid \S+ value"
)
MAX_BACKOFF = 2.0  # seconds


class Server:
    def __init__(self, address: Address) -> None:
        try:
            given = {name: str(value) for name, value in conninfo_to_dict(address.url).items()}
        except (psycopg.Error, UnicodeError):  # the complaint quotes the URL
            raise bad_url() from None
        if not re.fullmatch("[0-9,]*", port := given.get("port", "")):
            raise bad_url()
        self._settings = make_conninfo("", **DEFAULTS | given | {"client_encoding": "UTF8"})
        self.name = one_line(
            f"{given.get('host', 'localhost')}:{port or 5432}"
            f"/{given.get('dbname') or given.get('user', '')}"
        )
        self.place = f"schema {address.schema} of PostgreSQL at {self.name}"
        # Locks and channels belong to a whole database, so each square has a number of its own.
        self.number = int.from_bytes(sha256(f"agora {address.schema}".encode()).digest()[:8]) >> 1
        self.channel = f"agora_{self.number}"

    def connect(self) -> Connection:
        try:
            return psycopg.connect(
                self._settings, autocommit=True, cursor_factory=psycopg.RawCursor
            )
        except psycopg.ProgrammingError:
            raise bad_url() from None

    def explain(self, fault: psycopg.Error) -> Exception:
        """Turn a server error into a refusal.

        An error from a bug in a query is returned unchanged.
        """
        # Only the first line: the details may quote a private message.
        cause = one_line(fault.diag.message_primary or str(fault).partition("\n")[0], 300)
        state = fault.sqlstate or ""
        if isinstance(fault, errors.DiskFull):
            said = f"The disk of PostgreSQL at {self.name} is full. Nothing was stored."
            return Refusal("disk_full", said, "Free some space there, then try again.")
        if isinstance(fault, errors.InsufficientPrivilege) or (
            not state and _LOGIN_FAILED.search(cause)
        ):
            return Refusal(
                "database_refused",
                f"PostgreSQL at {self.name} denied access ({cause}).",
                "Check the user, the password and the database, and that the user may create a"
                " schema there. `agora up --database URL` saves a new password.",
            )
        if isinstance(fault, psycopg.OperationalError | errors.ReadOnlySqlTransaction):
            return Refusal(
                "database_unreachable",
                f"Agora cannot reach PostgreSQL at {self.name} ({cause}).",
                "Start the server or fix the network, then try again. A write that was under way"
                " may have been stored, so check before you repeat it.",
            )
        if isinstance(fault, psycopg.InternalError):
            said = f"PostgreSQL at {self.name} failed ({cause})."
            return Refusal("storage_failed", said, Step("doctor"))
        return fault


class Listener:
    """Calls `ring` after a write from any machine, through LISTEN and NOTIFY.

    It reconnects by itself, and rings on losing or regaining the server.
    """

    def __init__(self, server: Server, ring: Callable[[], None]) -> None:
        self._closed = threading.Event()
        threading.Thread(target=self._listen, args=(server, ring), daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _listen(self, server: Server, ring: Callable[[], None]) -> None:
        pause = 0.0
        while not self._closed.wait(pause):
            pause = min(2 * pause + 0.1, MAX_BACKOFF)
            with suppress(psycopg.Error, Refusal), server.connect() as connection:
                connection.execute(f"LISTEN {server.channel}")
                pause = 0.1
                ring()
                try:
                    while not self._closed.is_set():
                        for _ in connection.notifies(timeout=MAX_BACKOFF, stop_after=1):
                            ring()
                finally:
                    ring()


def is_fault(error: Exception) -> bool:
    """Return whether the server failed, so that the transaction cannot go on.

    Any other error spoils one request, which its savepoint undoes.
    """
    faults = (psycopg.OperationalError, psycopg.InternalError, errors.InsufficientPrivilege)
    return isinstance(error, faults)
