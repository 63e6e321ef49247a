"""Keys and invites: how a caller on another machine gets a seat, and shows that it is its own."""

import os
from typing import NamedTuple

from agora import durations
from agora.record.chain import sha256
from agora.refusal import Refusal, Step
from agora.square import names
from agora.square.authority import rate_limit
from agora.square.call import (
    SQUARE,
    Call,
    for_admin,
    for_guests,
    for_invites,
    gives_key,
    reads,
    unmetered,
    while_paused,
    writes,
)
from agora.square.messaging import messages, threads
from agora.square.seats import identity

INVITE_TTL = durations.UNITS["d"]


class Key(NamedTuple):
    """A new key or invite.

    `key` is shown this once. `square` is the square's id.
    """

    handle: str
    key: str
    square: str
    operator: bool
    expires_at: float | None = None


class KeyHolder(NamedTuple):
    """The holder of a key or an invite.

    An invite has `expires_at`, and the admin's keys have no handle.
    """

    handle: str
    kind: str
    expires_at: float | None


@writes
@for_admin
@for_guests
@unmetered
@gives_key
def register(call: Call, handle: str, *, operator: bool = False) -> Key:
    """Make a seat and its key. Only here can a remote seat become an operator."""
    handle = _unused_handle(call, handle)
    if operator and _exists(call, handle) and not identity.is_operator(call, handle):
        raise Refusal(
            "seat_exists",
            f"{handle} is already a member, and only a new seat can be made an operator.",
            "Register another handle.",
        )
    if not operator:
        _refuse_operator(call, handle)
    ensure_seat(call, handle, operator=operator)
    _log(
        call,
        "registered",
        f"{handle} is registered as {'an operator' if operator else 'a member'}.",
    )
    return _issue(call, "seat", handle)


@writes
@for_admin
@for_guests
@unmetered
@gives_key
def create_invite(call: Call, handle: str, *, ttl: float = INVITE_TTL) -> Key:
    """Make an invite that gives one caller a member's seat, replacing the seat's earlier invite."""
    _refuse_operator(call, handle := _unused_handle(call, handle))
    call.db.write("DELETE FROM keys WHERE kind = 'invite' AND handle = ?", handle)
    return _issue(call, "invite", handle, call.now + durations.seconds(ttl))


@writes
@for_guests
@for_invites
@unmetered
def accept_invite(call: Call, key_digest: str) -> str:
    """Trade the invite that you call with for a key of your own making. Returns your handle.

    Only the key's SHA-256 is sent, so a lost answer can be asked for again.
    """
    _check_digest(key_digest, "agora join TOKEN")
    sql = "SELECT handle, became FROM keys WHERE kind = 'invite' AND digest = ?"
    handle, became = call.db.row(sql, call.caller.key) or ("", "")
    if became == key_digest:
        return str(handle)
    if became is not None or call.db.row("SELECT 1 FROM keys WHERE digest = ?", key_digest):
        raise identity.bad_key()
    _refuse_operator(call, _unused_handle(call, handle))
    ensure_seat(call, handle, operator=False)
    call.db.write("UPDATE keys SET became = ? WHERE digest = ?", key_digest, call.caller.key)
    call.db.insert("keys", digest=key_digest, kind="seat", handle=handle)
    _log(call, "registered", f"{handle} joined by an invite.")
    return str(handle)


@writes
@for_guests
@unmetered
@gives_key
@while_paused
def rotate_key(call: Call, handle: str | None = None, *, key_digest: str | None = None) -> Key:
    """Replace your key, or as the admin any seat's. The old one's connections end.

    Send the SHA-256 of a key of your own making, and a lost answer cannot lock you out.
    """
    handle = _target_handle(call, handle)
    if _is_repeat(call, key_digest):
        return _key(call, handle, "")
    if not call.admin:
        rate_limit.stop_flood(call, call.seat)
    if not call.db.write("DELETE FROM keys WHERE kind = 'seat' AND handle = ?", handle):
        raise _no_key(handle)
    _log(call, "key_rotated", f"The key of {handle} was replaced.")
    return _issue(call, "seat", handle, key_digest=key_digest)


@writes
@for_guests
@unmetered
@while_paused
def revoke_key(call: Call, handle: str | None = None) -> None:
    """Revoke your key, or as the admin any seat's key or invite. Its connections end too."""
    handle = _target_handle(call, handle)
    if not call.db.write("DELETE FROM keys WHERE kind <> 'admin' AND handle = ?", handle):
        raise _no_key(handle)
    _log(call, "key_revoked", f"The key or invite of {handle} was revoked.")


@writes
@for_admin
@for_guests
@unmetered
@gives_key
def rotate_admin_key(
    call: Call, *, keep_others: bool = False, key_digest: str | None = None
) -> Key:
    """Make a new admin key, and revoke the others.

    `keep_others` keeps them, for when the key is for another hub's machine. `key_digest` is as for
    `rotate_key`.
    """
    if _is_repeat(call, key_digest):
        return _key(call, "", "")
    if not keep_others and call.db.write("DELETE FROM keys WHERE kind = 'admin'"):
        _log(call, "key_rotated", "The admin's key was replaced.")
    return _issue(call, "admin", "", key_digest=key_digest)


@reads
@for_admin
@for_guests
def keys(call: Call) -> list[KeyHolder]:
    """List who has a key, and which invites are open."""
    rows = call.db.rows(
        "SELECT handle, kind, expires_at FROM keys"
        " WHERE became IS NULL AND (expires_at IS NULL OR expires_at > ?) ORDER BY kind, handle",
        call.now,
    )
    return [KeyHolder(*row) for row in rows]


@reads
@for_guests
def square_id(call: Call) -> str:
    """Get the square's id, which stays the same if its address changes.

    It is empty until the first key is made.
    """
    return str(call.db.value("SELECT id FROM square") or "")


def digest(key: str) -> str:
    """Hash a key for storage.

    A key is 192 random bits, so it needs neither a salt nor a slow hash.
    """
    return sha256(key.encode(errors="replace")).hexdigest()


def new_key() -> str:
    return f"agora_{os.urandom(24).hex()}"


def _check_digest(key_digest: str, command: str) -> None:
    if len(key_digest) != 64 or key_digest.strip("0123456789abcdef"):
        raise Refusal("bad_hash", "That is not a SHA-256 in hex.", f"Use `{command}`.")


def _is_repeat(call: Call, key_digest: str | None) -> bool:
    """Return whether the caller already shows the key that it asks for. Refuse another's."""
    if key_digest is None:
        return False
    _check_digest(key_digest, "agora key rotate")
    taken = call.db.row("SELECT 1 FROM keys WHERE digest = ?", key_digest)
    if taken and key_digest != call.caller.key:
        raise Refusal("bad_hash", "That key is in use.", "Make a new one.")
    return bool(taken)


def _issue(
    call: Call,
    kind: str,
    handle: str,
    expires_at: float | None = None,
    key_digest: str | None = None,
) -> Key:
    if not square_id(call):
        call.db.insert("square", id=os.urandom(8).hex())
    key = "" if key_digest else new_key()
    stored = key_digest or digest(key)
    call.db.insert("keys", digest=stored, kind=kind, handle=handle, expires_at=expires_at)
    return _key(call, handle, key, expires_at)


def _key(call: Call, handle: str, key: str, expires_at: float | None = None) -> Key:
    return Key(handle, key, square_id(call), identity.is_operator(call, handle), expires_at)


def _unused_handle(call: Call, handle: str) -> str:
    if (handle := names.handle(handle)) == SQUARE:
        raise Refusal(
            "reserved_handle", f"{handle} is the square's own handle.", "Choose another handle."
        )
    if call.db.row("SELECT 1 FROM keys WHERE kind = 'seat' AND handle = ?", handle):
        raise Refusal(
            "seat_exists", f"{handle} has a key already.", Step("rotate_key", handle=handle)
        )
    identity.refuse_lookalike(call, handle)
    return handle


def _refuse_operator(call: Call, handle: str) -> None:
    if identity.is_operator(call, handle) or (call.caller.login and handle == identity.login(call)):
        step = Step("register", handle=handle, operator=True)
        raise Refusal("reserved_handle", f"{handle} is a person's handle, not a member's.", step)


def _exists(call: Call, handle: str) -> bool:
    return bool(identity.handles_among(call, [handle]))


def ensure_seat(call: Call, handle: str, *, operator: bool) -> None:
    if not _exists(call, handle):
        identity.add_seat(call, handle, "operator" if operator else "member", seen_at=call.now)


def _target_handle(call: Call, handle: str | None) -> str:
    wanted = call.seat if handle is None else names.handle(handle)
    if not (call.scope == "key" and wanted == call.seat):
        identity.require_admin(call.admin)
    return wanted


def _no_key(handle: str) -> Refusal:
    return Refusal("no_such_key", f"{handle or 'That seat'} has no key.", Step("keys"))


def _log(call: Call, event: str, said: str) -> None:
    messages.event(call, threads.for_writing(call, threads.LOG), event, said)
