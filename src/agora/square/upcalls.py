"""The one way in which a lower layer of the square calls a higher one.

Imports run downward only. Where a lower layer must tell or ask a higher one, it names an upcall,
and the table here says who handles it. A handler's module is imported when it is first needed,
and runs in the caller's transaction.
"""

from typing import Any

from agora.square.call import Call

HANDLERS = {
    # (call, ask): an ask was answered, declined, withdrawn or defaulted.
    "ask_settled": "agora.square.teams.reactions.wake_awaiting_task",
    # (call, seat, thread) -> Refusal: why the caller may not act there.
    "explain_block": "agora.square.authority.blocks.refusal",
    # (call, thread, recipients): a post that answers no message is about to be sent to them.
    "post_addressed": "agora.square.teams.reactions.warn_of_workers",
    # (call, handle): a seat has just been made, and some mail may be held for it.
    "seat_added": "agora.square.deciding.newcomers.deliver_held_mail",
    # (call, seat): the seat has just been kicked or banned, from the square or from a thread.
    "seat_blocked": "agora.square.teams.blocked_workers.stop_worker",
}
# (call, thread, body, key) -> Message | None: a post with the word near its start may be a command
# in prose. The handler returns the message that it stored in place of the post, if it is one.
KEYWORDS = {"vote": "agora.square.deciding.votes.from_direct_message"}
KEYWORD_WITHIN = 40  # characters


def run(name: str, call: Call, *arguments: object) -> Any:
    """Call the handler of an upcall, and return its result."""
    return load(HANDLERS[name])(call, *arguments)


def intercept_post(call: Call, thread: str, body: str, key: str | None) -> Any:
    """Offer a post to the handlers of its keywords. Return the message of one that takes it."""
    start = body[:KEYWORD_WITHIN].lower()
    for word, handler in KEYWORDS.items():
        if word in start and (message := load(handler)(call, thread, body, key)):
            return message
    return None


def load(path: str) -> Any:
    """Import the function with this dotted name."""
    module, _, function = path.rpartition(".")
    return getattr(__import__(module, fromlist=[function]), function)  # importlib would cost a load
