"""Replaying a scenario over a hub, on PostgreSQL, or both.

Over a hub, every caller that has a seat is remote and shows a key. Guests and the admin stay on the
hub's machine, and share the room with them.
"""

import threading

from agora.hub.server import Server
from agora.square.authority import keys
from agora.square.call import for_guests, writes
from agora.square.names import handle as formatted_handle
from agora.workspace.keyring import Keyring

from support import Machine, eventually

WAYS = ["local", "hub", "postgres", "hub+postgres"]


@writes
@for_guests
def mint(call, handle, operator):
    """`register` without its note in the thread `square`, which no scenario expects."""
    keys.ensure_seat(call, handle, operator=operator)
    return keys._issue(call, "seat", handle).key


class HubMachine(Machine):
    """The hub runs in a thread of the test, so that it keeps the test's clock."""

    def serve(self):
        self.admin = super().client()
        self.admin_key = self.admin.rotate_admin_key().key
        self.server = Server(self.admin.path(), "127.0.0.1", 0, clock=self.clock)
        self.thread = threading.Thread(target=self.server.serve_until_stopped, args=(bool,))
        self.thread.start()
        eventually(lambda: self.server.started)
        square = self.admin.call(keys.square_id)
        self.keyring = Keyring.add(self.admin.workspace, self.server.url, square)

    def agent(self, handle, **options):
        self.key_for(handle)
        return super().agent(handle, **options)

    def client(self, handle=None, *, env=None, **options):
        env = env or {}
        if options.get("terminal") and not env:
            self.key_for("sam", operator=True)
            env = {"AGORA_DIR": self.keyring.folder, "AGORA_ADMIN_KEY": self.admin_key}
        client = super().client(handle, env=self.variables(env, handle), **options)
        client.listeners = self._listeners
        return client

    def variables(self, env, handle=None):
        if handle := handle or env.get("AGORA_HANDLE"):
            self.key_for(handle, operator=handle == "sam")
        session = env.get("AGORA_SESSION")
        remote = handle or (session and session in self.keyring.held())
        return super().variables({"AGORA_DIR": self.keyring.folder} | env if remote else env)

    def close(self):
        super().close()
        self.server.should_exit = True
        self.thread.join()

    def _listeners(self):
        return [c for c in list(self.server.server_state.connections) if "WebSocket" in repr(c)]

    def key_for(self, handle, *, operator=False):
        if (handle := formatted_handle(handle)) not in self.keyring.held():
            key = self.admin.call(mint, handle, operator)
            self.keyring.keep(handle, key, operator=operator)
        return {"AGORA_DIR": self.keyring.folder}
