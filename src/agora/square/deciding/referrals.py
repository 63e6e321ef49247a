"""Asking the person, on behalf of whoever calls."""

from agora.square.call import Call
from agora.square.deciding import asks
from agora.square.messaging.drafts import Draft
from agora.square.messaging.messages import Message
from agora.square.seats import powers


def ask_person(call: Call, thread: str, body: str, *, blocking: bool = False) -> Message:
    """Ask the operators. With none but the caller, it is an open ask."""
    draft = Draft(call, thread, body)
    draft.address(powers.operators(call))
    return asks.ask(draft, None, blocking=blocking, questions=(), default=None, within=None)
