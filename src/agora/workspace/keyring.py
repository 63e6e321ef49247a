"""Storing a hub's address, and the keys that this machine's seats hold for it.

Each has a folder under `.hubs`, which is found and remembered like any other square's.
"""

import json
import os

from agora.refusal import Refusal
from agora.system.files import make_folder, save
from agora.text import listed
from agora.workspace.workspace import HUBS, Workspace, labelled

ADDRESS = "hub.json"
INVITE_ADVICE = "Ask the hub's admin for an invite, and paste the line that it prints."


class Keyring:
    """The address and the keys that this machine keeps for one hub.

    A caller's key is chosen as a handle is: by name, then by session, then by worktree.
    """

    def __init__(self, workspace: Workspace, folder: str) -> None:
        self.workspace = workspace
        self.folder = folder
        self.given = ""  # a key that overrides those kept here
        if folder == workspace.hub_in_env():
            self.url, self.given = (
                workspace.env["AGORA_URL"].rstrip("/"),
                workspace.env.get("AGORA_KEY", ""),
            )
        elif address := _load(os.path.join(folder, ADDRESS)):
            self.url = str(address["url"])
        else:
            said = f"{folder}, which held a hub's address and keys, is gone."
            raise Refusal(
                "no_key", said, f"{INVITE_ADVICE} `agora join --square repo` leaves the hub."
            )

    @classmethod
    def add(cls, workspace: Workspace, url: str, square: str) -> "Keyring":
        name = labelled(url.partition("://")[2], f"{url} {square}")
        folder = os.path.join(workspace.home, HUBS, name)
        _save(os.path.join(folder, ADDRESS), {"url": url, "square": square})
        return cls(workspace, folder)

    def key(self, handle: str, acting_as: str, *, terminal: bool, admin: bool) -> str:
        admin_key = self.workspace.env.get("AGORA_ADMIN_KEY", "")
        held = {} if self.given else self.held()
        if admin_key and (admin or not (self.given or held)):
            return _sendable(admin_key)
        if self.given or not held:
            return _sendable(self.given)
        workspace = self.workspace
        person = terminal and not workspace.harness
        latest = [seat for seat in held if not (workspace.harness and held[seat]["operator"])]
        chosen = [workspace.recall("seat", f"{self.folder}\n{place}") for place in self._places()]
        operators = [seat for seat in latest if person and held[seat]["operator"]]
        own = handle or next((h for h in (*operators, *chosen, *latest) if h in latest), "")
        if workspace.harness and acting_as not in ("", own):
            said = f"An agent speaks only for itself, and {acting_as} is not your seat."
            raise Refusal("not_your_seat", said, "Drop --as.")
        return _sendable(str(held[self.require(acting_as or own)]["key"]))

    def require(self, handle: str) -> str:
        if handle not in (held := self.held()):
            has = f" It has keys for {listed(list(held))}." if held else ""
            said = f"This machine has no key for {handle or 'you'} at {self.url}.{has}"
            raise Refusal("no_key", said, INVITE_ADVICE)
        return handle

    def held(self) -> dict[str, dict[str, object]]:
        """Return the stored keys by handle, the latest first."""
        folder = os.path.join(self.folder, "keys")
        names = [n for n in os.listdir(folder) if n[0] != "."] if os.path.isdir(folder) else []
        names.sort(key=lambda name: -os.stat(os.path.join(folder, name)).st_mtime_ns)
        return {name: kept for name in names if (kept := _load(os.path.join(folder, name)))}

    def keep(self, handle: str, key: str, *, operator: bool) -> None:
        _save(os.path.join(self.folder, "keys", handle), {"key": key, "operator": operator})

    def successor(self, key: str) -> str:
        """Return the key that was asked for in this one's place, until the answer has come."""
        return self.workspace.recall("successor", key)

    def expect(self, key: str, successor: str) -> None:
        self.workspace.remember("successor", key, successor)

    def replace(self, key: str, successor: str) -> bool:
        """Keep the successor in place of a stored key. Return False if that is not stored here."""
        holders = {handle: kept for handle, kept in self.held().items() if kept["key"] == key}
        for handle, kept in holders.items():
            self.keep(handle, successor, operator=bool(kept["operator"]))
            self.expect(key, "")
        return bool(holders)

    def stick(self, handle: str) -> None:
        self.workspace.remember("seat", f"{self.folder}\n{self._places()[0]}", self.require(handle))

    def _places(self) -> tuple[str, str]:
        return self.workspace.session, self.workspace.worktree


def _sendable(key: str) -> str:
    if not ((key := key.strip()).isascii() and key.replace("_", "").isalnum()):
        raise Refusal(
            "no_key", "There is no key for this hub here, or it is garbled.", INVITE_ADVICE
        )
    return key


def _load(file: str) -> dict[str, object] | None:
    try:
        with open(file, "rb") as content:
            return dict(json.load(content))
    except (OSError, ValueError, TypeError):
        return None


def _save(file: str, value: dict[str, object]) -> None:
    from agora.record.errors import explain

    try:
        make_folder(os.path.dirname(file))
        save(file, json.dumps(value), 0o600)
    except OSError as fault:
        raise explain(fault, os.path.dirname(file)) from None
