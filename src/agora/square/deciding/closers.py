"""Reserving a thread's close: who alone may decide in it."""

from agora.refusal import Refusal, Step
from agora.square import names
from agora.square.call import Call, writes
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Message
from agora.square.seats.identity import existing, is_operator
from agora.square.seats.powers import has_power


@writes
def reserve_close(
    call: Call, thread: str, handle: str | None = None, *, lift: bool = False
) -> Message:
    """As a thread's owner or an operator, keep its close for yourself, or hand it to a seat."""
    thread = threads.for_writing(call, threads.for_reading(call, thread))
    threads.require_owner(call, thread, "reserve its close")
    by = call.db.value("SELECT reserved_by FROM threads WHERE name = ?", thread)
    if by and is_operator(call, by) and not call.operator:
        raise Refusal(
            "operator_only",
            f"{by}, an operator, has reserved the close of {thread}.",
            Step("dm", handle=by, body="..."),
        )
    closer = None if lift else existing(call, names.handle(handle)) if handle else call.seat
    if closer and not threads.may_read(call, thread, closer):
        step = Step("invite_to_thread", thread=thread, handles=[closer])
        raise Refusal("not_a_member", f"{closer} cannot read {thread}.", step)
    sql = "UPDATE threads SET closer = ?, reserved_by = ? WHERE name = ?"
    call.db.write(sql, closer, closer and call.seat, thread)
    said = f"{closer} decides in {thread}." if closer else f"Anyone may decide in {thread}."
    to = [closer] if closer and closer != call.seat else []
    return messages.event(call, thread, "close_reserved", said, to=to, closer=closer)


def allows(call: Call, thread: str, seat: str) -> bool:
    return _closer(call, thread) in (None, seat) or has_power(call, "ruling", seat)


def require(call: Call, thread: str) -> None:
    if not allows(call, thread, call.seat):
        closer = _closer(call, thread)
        raise Refusal(
            "close_reserved",
            f"The close of {thread} is reserved for {closer}.",
            Step("propose", thread=thread, body="...", to=[closer]),
        )


def _closer(call: Call, thread: str) -> str | None:
    closer: str | None = call.db.value("SELECT closer FROM threads WHERE name = ?", thread)
    return closer
