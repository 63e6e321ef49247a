"""Notice what a harness's hooks do not report: a failed turn, and a prompt that was answered."""

from agora.agents.tmux import Terminal
from agora.client.base import Client
from agora.harnesses.harness import load
from agora.known_harnesses import HARNESSES
from agora.square.page import agents
from agora.text import storable

SETTLED = 3.0  # seconds after its hook, by which a permission prompt is on the screen


def observe(client: Client, handle: str = "", terminal: Terminal | None = None) -> None:
    """Look at the log of each seat that is in mid-turn, or at one seat's log and terminal."""
    for seat in client.call(agents.watched_seats):
        if handle not in ("", seat.handle) or seat.harness not in HARNESSES:
            continue
        harness = load(seat.harness)
        if failure := seat.transcript and harness.failure_in(seat.transcript):
            stall, words = failure
            client.call(agents.note_observed, seat, stall, storable(words).replace("\0", ""))
        # After a prompt, the next hook comes only when the allowed command has ended.
        asked = seat.stall == "permission" and client.clock() - seat.since > SETTLED
        if asked and terminal and harness.busy in (terminal.screen() or "").lower():
            client.call(agents.note_observed, seat, "")
