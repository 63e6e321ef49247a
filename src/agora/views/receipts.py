"""One-line confirmations of a caller's changes. None holds another seat's free text."""

from typing import TYPE_CHECKING

from agora.durations import spoken
from agora.text import listed

if TYPE_CHECKING:  # `post` must not load what the other operations return
    from agora.square.deciding.votes import Vote
    from agora.square.messaging.messages import Message
    from agora.square.state.phases import Phase
    from agora.square.state.store import Value
    from agora.square.talk.thread_management import Thread


def posted(message: "Message") -> str:
    to = f" to {listed(message.to)}" if message.to else ""
    return f"Posted {message.id}{to}.{_settles(message)}"


def replied(message: "Message") -> str:
    """Say what a reply has settled, or only that it was posted."""
    for fact, deed in (("answers", "Answered"), ("declines", "Declined")):
        if fact in message.data:
            return f"{deed} {message.reply_to}."
    return posted(message)


def withdrew(notice: "Message") -> str:
    return f"Withdrew {notice.reply_to}."


def proposed(message: "Message") -> str:
    data = message.data
    return f"Proposed {data['proposal']}, revision {data['revision']}: {message.id}."


def agreed(message: "Message") -> str:
    data = message.data
    weight = "does not count while it has a condition" if data.get("condition") else "counts"
    to = f"{data['agrees']}, revision {data['revision']}"
    return f"Your agreement to {to}, {weight}: {message.id}."


def decided(message: "Message", now: float) -> str:
    seats = message.data.get("agreed")
    counts = f" It counts the agreement of {', '.join(seats)}." if seats else ""
    counts += _settles(message)
    if lands_at := message.data.get("lands_at"):
        return f"{message.id} lands in {spoken(lands_at - now)}, unless someone objects.{counts}"
    return f"Decided: {message.id}.{counts}"


def _settles(decision: "Message") -> str:
    return f" It settles {ask}." if (ask := decision.data.get("settles")) else ""


def opened(vote: "Vote", closes_in: float) -> str:
    return (
        f"Opened vote {vote.id} for {listed(vote.voters)}, with a quorum of {vote.quorum}."
        f" The result reaches your inbox within {spoken(closes_in)}."
    )


def created(thread: "Thread") -> str:
    return f"Created the {thread.kind} thread {thread.name}."


def invited(thread: "Thread") -> str:
    return f"In {thread.name}: {listed(thread.members, 20)}."


def left(thread: "Thread") -> str:
    return f"You are no longer in {thread.name}."


def stored(value: "Value") -> str:
    return f"Stored {value.key}, version {value.version} ({value.event})."


def phase_set(phase: "Phase") -> str:
    return f"{phase.thread} is in the phase {phase.name}, with {phase.steward} as its steward."
