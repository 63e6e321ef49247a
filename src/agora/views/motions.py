"""Motions as text."""

from agora.square.teams.motions import OPEN, Motion, account
from agora.text import listed, size
from agora.views.fence import ROOM, THE_REST
from agora.views.tables import Table


def table(motions: list[Motion], all: bool = False) -> Table:
    return Table(
        ("motion", "project", "state", "raised by", "question"),
        ((m.thread, m.project, _state(m), m.author, m.question) for m in motions),
        "No motions." if all else "No open motions.",
    )


def outcome(motion: Motion) -> str:
    """Format a motion's result or state as one line, which holds no seat's words."""
    if first := motion.result.partition("\n")[0]:
        return f"{motion.thread}: {first}"
    return f"{motion.thread} is {_state(motion)}."


def whole(motion: Motion) -> str:
    """Format a motion, cut near 8 KB. It holds seats' words, so the caller must fence it."""
    text = account(motion)
    if motion.state == OPEN:
        text = f"{outcome(motion)}\n\n{text}"
    if size(text) <= ROOM:
        return text
    return f"{text.encode()[:ROOM].decode(errors='ignore')}\n(cut short; {THE_REST})"


def _state(motion: Motion) -> str:
    if motion.paused_for:
        return f"paused by the rate limit of {listed(motion.paused_for)}"
    return motion.state
