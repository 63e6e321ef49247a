"""Logging in to the page: a link that works once, and the cookie that it is exchanged for."""

from typing import NamedTuple

from agora.durations import UNITS
from agora.refusal import Refusal
from agora.square.authority import keys
from agora.square.call import (
    Call,
    Caller,
    for_guests,
    gives_key,
    internal,
    reads,
    while_blocked,
    writes,
)
from agora.square.messaging import threads
from agora.square.seats import identity

TTL = {"link": 10 * UNITS["m"], "cookie": 7 * UNITS["d"]}
KEPT = 20  # of each kind, a seat
NEW_LINK_ADVICE = "Run `agora web` for a fresh link."


class Login(NamedTuple):
    """A login link's token or a cookie, which is shown this once."""

    handle: str
    token: str
    expires_at: float


@writes
@for_guests
@gives_key
@while_blocked  # the block of the worktree's seat is not the person's
def create_login(call: Call) -> Login:
    """Make a token for `/login?token=`, which opens the page once, with your seat and rank."""
    if call.admin and not call.caller.key:
        return _issue(call, "link", call.caller._replace(handle=identity.persons_handle(call)))
    threads.require_unblocked(call, threads.EVERYWHERE)
    if not call.seat:
        identity.assign_seat(call)
    return _issue(call, "link", call.caller._replace(handle=call.seat))


@writes
@internal
@for_guests
@gives_key
def exchange_login(call: Call, token: str) -> Login:
    """Trade a link's token for a cookie."""
    if not (caller := _find(call, "link", token)):
        raise Refusal("no_login", "That link has been used, or has expired.", NEW_LINK_ADVICE)
    call.db.write("DELETE FROM page_logins WHERE digest = ?", keys.digest(token))
    if not call.db.row("SELECT 1 FROM seats WHERE handle = ?", caller.handle):
        identity.act_as(Call(caller, call.now, call.db), caller.handle, "person", operator=True)
    return _issue(call, "cookie", caller)


@reads
@internal
@for_guests
def logged_in(call: Call, cookie: str) -> Caller:
    """Return the caller that a cookie belongs to.

    That caller has no worktree, so its calls do not move the seat.
    """
    if not (caller := _find(call, "cookie", cookie)):
        raise Refusal("no_login", "You are not logged in.", NEW_LINK_ADVICE)
    return caller


@writes
@internal
@for_guests
def end_login(call: Call, cookie: str) -> None:
    """Log out."""
    call.db.write("DELETE FROM page_logins WHERE digest = ?", keys.digest(cookie))
    call.rings = True  # for its other tabs


def end_all(call: Call, seat: str) -> None:
    call.db.write("DELETE FROM page_logins WHERE handle = ?", seat)


def _find(call: Call, kind: str, secret: str) -> Caller | None:
    row = call.db.row(
        "SELECT handle, key, harness, session, repo FROM page_logins"
        " WHERE digest = ? AND kind = ? AND expires_at > ?"
        " AND (key = '' OR key IN (SELECT digest FROM keys))",
        keys.digest(secret),
        kind,
        call.now,
    )
    if not row:
        return None
    return Caller(handle=row[0], key=row[1], harness=row[2], session=row[3], repo=row[4])


def _issue(call: Call, kind: str, caller: Caller) -> Login:
    login = Login(caller.handle, keys.new_key(), call.now + TTL[kind])
    call.db.write(
        "DELETE FROM page_logins WHERE expires_at <= ? OR (handle = ? AND kind = ? AND digest NOT"
        " IN (SELECT digest FROM page_logins WHERE handle = ? AND kind = ?"
        " ORDER BY expires_at DESC LIMIT ?))",
        call.now,
        caller.handle,
        kind,
        caller.handle,
        kind,
        KEPT - 1,
    )
    call.db.insert(
        "page_logins",
        digest=keys.digest(login.token),
        kind=kind,
        expires_at=login.expires_at,
        **{name: getattr(caller, name) for name in ("handle", "key", "harness", "session", "repo")},
    )
    return login
