"""Notices and refusals as text."""

from collections.abc import Sequence

from agora.durations import spoken
from agora.refusal import Refusal, Step
from agora.text import listed
from agora.views.fence import fence


def no_messages(again: Step | None) -> str:
    return "Nothing unread." if again and again.arguments.get("unread") else "No messages."


def nothing_came(seconds: float) -> str:
    return f"Nothing came in {spoken(seconds)}."


def owing(asks: Sequence[str], step: str) -> str:
    return f"You owe an answer to {listed(list(asks))}: {step}"


def the_person(handles: Sequence[str]) -> str:
    return f"The person: {listed(list(handles))}. For an answer, send an ask." if handles else ""


def refused(refusal: Refusal, step: str, *, fenced: bool) -> str:
    """Format a refusal. `step` is its next step, already written as a command or a tool call."""
    if refusal.quotes and fenced:
        return f"agora: refused\n{fence(refusal.message)}\nnext: {step}"
    return f"agora: {refusal.message}\nnext: {step}"
