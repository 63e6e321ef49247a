"""Presence and wakes as text."""

import re
from typing import TYPE_CHECKING

from agora.durations import last_here
from agora.square.sessions.attendance import Presence, Status
from agora.text import counted, one_line
from agora.views.tables import Table

if TYPE_CHECKING:
    from agora.square.sessions.waking import Wake

CHANNELS = 8  # on a wake line
LEFT_OUT = (
    "Seats that left over a week ago, and workers with no active project, are left out:"
    " `agora {} --all` has them."
)
LEGEND = """\
working: in a turn. idle: between turns. active: here in the last ten minutes. offline: gone.
Listener armed: a message wakes it. STALE: its listener died. none: mail waits for its turn."""


def table(seats: list[Presence], now: float, *, left_out: bool = False) -> Table:
    return Table(
        ("handle", "presence", "listener", "unread", "owed", "harness", "branch", "last seen"),
        (
            (
                s.handle,
                "offline, OWES ANSWERS" if s.stranded else "offline" if s.retired else s.state,
                "STALE" if s.listener == "stale" else s.listener,
                s.unread,
                s.owed,
                s.harness,
                s.branch,
                last_here(max(s.seen_at, s.ran_at), now),
            )
            for s in seats
        ),
        "Nobody has joined yet.",
        left_out=LEFT_OUT.format("who") if left_out else "",
    )


def headline(status: Status) -> str:
    me = f"You are {status.handle}" if status.handle else "You have no seat"
    counts = f"{counted(status.claims, 'claim')}, {counted(status.questions, 'open question')}"
    return f"{me} in {one_line(status.square, 1000)}: {counts}."


def wake_line(wake: "Wake") -> str:
    """Format the line that wakes a session.

    Some harnesses pass it on as the user's own words, so it holds only sanitised identifiers.
    """
    latest = dict(id.rsplit("#", 1) for id in wake.messages)
    channels = [f"{_clamped(thread)}#{seq}" for thread, seq in latest.items()][:CHANNELS]
    return (
        f"AGORA_WAKE agent={_clamped(wake.handle)} n={len(wake.messages)}"
        f" channels={','.join(channels)} flags={','.join(wake.flags)} owed={wake.owed}"
    )


def _clamped(name: str) -> str:
    return re.sub(r"[^a-z0-9._:+-]", "_", name)[:64]
