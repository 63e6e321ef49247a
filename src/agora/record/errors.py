"""Turning disk and database errors into refusals that a user can act on."""

import errno
import sqlite3

from agora.refusal import Refusal, Step
from agora.text import one_line

_FULL = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "ENOSPC", "EDQUOT")
_FORBIDDEN = ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM", "EROFS", "EACCES", "EPERM")
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_BUSY = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL")


def explain(fault: OSError | sqlite3.Error, folder: str) -> Exception:
    """Turn a storage error into a refusal. An error from a bug in a query is returned unchanged."""
    name, cause = _identify(fault)
    if name.startswith(_FULL):
        return disk_full(folder)
    if name.startswith(_FORBIDDEN):
        return Refusal(
            "not_writable",
            f"Agora cannot write to {folder} ({cause}).",
            "Allow writing to that folder (in a sandbox, add it to the writable folders), or"
            " point AGORA_DIR at a writable one for every seat.",
        )
    if name.startswith(_DAMAGED):
        return Refusal(
            "damaged_record", f"The record in {folder} is damaged ({cause}).", Step("doctor")
        )
    if name.startswith(_BUSY):
        return Refusal(
            "busy_record",
            f"Another program keeps the record in {folder} locked.",
            "Close whatever has the database open, then try again.",
        )
    if isinstance(fault, OSError) or name.startswith("SQLITE_IOERR"):
        return Refusal("storage_failed", f"Agora cannot use {folder} ({cause}).", Step("doctor"))
    return fault


def disk_full(folder: str) -> Refusal:
    return Refusal(
        "disk_full",
        f"The disk that holds {folder} is full. Nothing was stored.",
        "Free some space there, then try again.",
    )


def damage(connection: sqlite3.Connection) -> str:
    """Read the whole record and describe any damage. Return "" if there is none."""
    try:
        found = [row[0] for row in connection.execute("PRAGMA integrity_check(3)")]
        for _ in connection.execute("SELECT * FROM messages"):  # SQLite's check skips the text
            pass
    except sqlite3.Error as fault:
        if not is_damage(fault):
            raise
        return _identify(fault)[1]
    return "" if found == ["ok"] else one_line(", ".join(found))


def is_damage(fault: sqlite3.Error) -> bool:
    return _identify(fault)[0].startswith(_DAMAGED)


def is_full(fault: sqlite3.Error) -> bool:
    return _identify(fault)[0].startswith(_FULL)


def _identify(fault: OSError | sqlite3.Error) -> tuple[str, str]:
    """Return an error's symbolic name, and its cause in words."""
    if isinstance(fault, OSError):
        return errno.errorcode.get(fault.errno or 0, ""), str(fault.strerror)
    # Python's own complaint has no name, and it quotes text that may be private.
    if str(fault).startswith("Could not decode to UTF-8"):
        return "SQLITE_CORRUPT", "some text is garbled"
    return getattr(fault, "sqlite_errorname", ""), str(fault)
