"""Joining a hub from another machine: invites, and the keys that this machine stores."""

import base64
import json
import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from agora.client import joining
from agora.client.base import Client
from agora.client.remote import Remote, address
from agora.refusal import Refusal, Step
from agora.square import limits, names
from agora.square.authority import keys
from agora.square.authority.keys import INVITE_TTL, Key
from agora.square.call import Caller
from agora.square.dispatcher import Request
from agora.square.sessions import joining as seats
from agora.square.sessions.joining import Identity
from agora.system.files import save
from agora.workspace.keyring import Keyring

ADMIN_KEY = "admin.key"  # in the square's folder
TOKEN = "AGORA1."


class Invite(NamedTuple):
    handle: str
    token: str
    expires_at: float


def create_invite(client: Client, handle: str, url: str, *, ttl: float = INVITE_TTL) -> Invite:
    """Make a single-use token with which `accept_invite` takes a member's seat at this hub."""
    address(url := url.rstrip("/"))
    made = client.call(keys.create_invite, handle, ttl=ttl)
    content = json.dumps([url, made.square, made.key], separators=(",", ":")).encode()
    token = TOKEN + base64.urlsafe_b64encode(content).decode().rstrip("=")
    return Invite(made.handle, token, made.expires_at or 0)


def accept_invite(client: Client, token: str) -> Identity:
    """Take the seat that a token offers, keep its key, and use that hub in this repository."""
    url, square, secret = _opened(token)
    keyring = Keyring.add(client.workspace, url, square)
    # Kept before it is sent, so that the same line works again if the answer is lost.
    memory = f"{keyring.folder}\n{keys.digest(secret)}"
    if (seat := client.workspace.recall("invited", memory)) in keyring.held():
        said = f"That invite was used on this machine, which has the key of {seat}."
        raise Refusal("bad_key", said, Step("join", handle=seat, square=keyring.folder))
    if not (key := client.workspace.recall("invite", memory)):
        client.workspace.remember("invite", memory, key := keys.new_key())
    with _with_key(client, url, secret) as invited:
        seat = invited.call(keys.accept_invite, keys.digest(key))
    me = seed_key(client, url, key)
    client.workspace.remember("invited", memory, seat)
    client.workspace.remember("invite", memory, "")
    return me


def seed_key(client: Client, url: str, key: str) -> Identity:
    """Keep a key that `register` made, and use its hub in this repository."""
    address(url := url.rstrip("/"))
    with _with_key(client, url, key) as holder:
        me, square = holder.call(seats.whoami), holder.call(keys.square_id)
    if not me.handle:
        raise Refusal(
            "admin_key",
            "That is the admin's key, which has no seat and is not kept.",
            "Set AGORA_ADMIN_KEY for the commands that need it.",
        )
    keyring = Keyring.add(client.workspace, url, square)
    keyring.keep(me.handle, key.strip(), operator=me.kind == "operator")
    client.workspace.remember_hub(keyring.folder)
    return joining.join(client, me.handle, square=keyring.folder)


def rotate_key(client: Client, handle: str | None = None) -> Key:
    """Replace your key, or as the admin any seat's. The old one's connections end."""
    hub = client.hub
    if hub and (shown := _own_key(client, hub, handle)):
        made = _rotate(hub, shown, partial(client.call, keys.rotate_key, handle))
    else:
        made = client.call(keys.rotate_key, handle)
    if (keyring := client.keyring) and made.handle in keyring.held():
        keyring.keep(made.handle, made.key, operator=made.operator)
    return made


def rotate_admin_key(client: Client) -> Key:
    """Replace the admin's key. On the record's machine, the new one is kept in the square."""
    if hub := client.hub:
        shown = hub.key(client.caller(), admin=True)
        return _rotate(hub, shown, partial(client.call, keys.rotate_admin_key))
    made = client.call(keys.rotate_admin_key)
    save(os.path.join(client.path(), ADMIN_KEY), f"{made.key}\n", 0o600)
    return made


def _own_key(client: Client, hub: Remote, handle: str | None) -> str:
    """Return the key that a rotation shows, if it is also the one that is replaced."""
    if handle and client.workspace.env.get("AGORA_ADMIN_KEY"):
        return ""
    shown = hub.key(client.caller())
    if not handle or hub.keyring.successor(shown):
        return shown
    return shown if client.call(seats.whoami).handle == names.handle(handle) else ""


def _rotate(hub: Remote, shown: str, rotate: Callable[..., Key]) -> Key:
    """Replace the key that is `shown` by one that is made here, and kept before it is sent."""
    key = hub.keyring.successor(shown) or keys.new_key()
    hub.keyring.expect(shown, key)
    try:
        made = rotate(key_digest=keys.digest(key))._replace(key=key)
    except Refusal as refusal:
        if refusal.code == "hub_unreachable":
            refusal.next = "Run this again when the hub is back. The new key is kept until then."
        if refusal.code != "bad_request":
            raise
        made = rotate()  # a hub of release 0.1.0 makes every key itself
    hub.keyring.replace(shown, made.key)
    hub.keyring.expect(shown, "")
    return made


def keep_admin_key(client: Client) -> str:
    """Return the path of the admin's key file, making a new key unless the stored one is valid."""
    file = os.path.join(client.path(), ADMIN_KEY)
    with client.database():
        try:
            with open(file, errors="replace") as kept:
                holder = Caller(key=keys.digest(kept.read().strip()))
            client.transport.run(Request(keys.keys, holder, {}))
        except (FileNotFoundError, Refusal) as fault:
            if isinstance(fault, Refusal) and fault.code != "bad_key":
                raise
            save(file, f"{client.call(keys.rotate_admin_key, keep_others=True).key}\n", 0o600)
    return file


def _with_key(client: Client, url: str, key: str) -> Client:
    workspace = client.workspace
    env = {name: value for name, value in workspace.env.items() if name != "AGORA_HANDLE"}
    return Client(url=url, key=key, cwd=workspace.cwd, env=env, terminal=False, warn=client.warn)


def _opened(token: str) -> tuple[str, str, str]:
    limits.at_most(limits.PATH, len(token), "characters a token", "Paste only the token.")
    # A mail program or a chat may have wrapped the line.
    content = "".join(token.split()).removeprefix(TOKEN)
    try:
        match json.loads(base64.b64decode(content + "==", altchars="-_")):
            case [str(url), str(square), str(secret)]:
                return url, square, secret
    except ValueError:
        pass
    raise Refusal(
        "bad_token",
        "That is not a whole invite.",
        f"Paste all of the line that `agora invite` printed: agora join {TOKEN}...",
    )
