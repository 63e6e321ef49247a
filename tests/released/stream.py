"""What a real hub's WebSocket sends to a seat, from its first frame to its close."""

import json

from websockets.exceptions import ConnectionClosed

from support import Machine
from support.hubs import Hub


def listen(root):
    """Give each frame with its name, and the close's code and reason. `root` is empty."""
    machine = Machine(root)
    try:
        ada = machine.agent("ada")
        hub, admin = Hub(machine), machine.client()
        key = admin.register("kim").key
        ask = ada.post("design", "@kim Redis?", type="ask", attach=[("plan.md", b"Redis.")])
        ada.post("elsewhere", "Not for this listener.")
        hub.client(key).post("design", "Yes.", reply_to=ask.id)
        ada.retract(ada.post("design", "A slip.").id)
        count = len(ada.read("design").messages)

        with hub.listen(key, "?cursor=0&thread=design") as socket:
            first, *rest = (json.loads(socket.recv(30)) for _ in range(1 + count))
            admin.revoke_key("kim")
            try:
                raise AssertionError(f"A frame came after the last message: {socket.recv(30)}")
            except ConnectionClosed as closed:
                frames = [("first", first), *(("message", frame) for frame in rest)]
                return frames, closed.rcvd.code, closed.rcvd.reason
    finally:
        machine.close()
