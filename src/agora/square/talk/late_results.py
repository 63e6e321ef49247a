"""Mailing a seat the result of a call that it could not wait for."""

from agora.square import limits
from agora.square.call import SQUARE, Call, while_paused, writes
from agora.square.messaging import messages, threads


@writes
@while_paused
def mail_result(call: Call, body: str, *, key: str, about: str = "") -> None:
    """Send yourself a result, in a thread that only you can read. It wakes you.

    Nothing is sent for a `key` that was used, or if the message that it is `about` came to you as
    mail already.
    """
    limits.check_body(body)
    limits.at_most(limits.KEY, len(key), "characters a key", "Use a shorter key.")
    key = f"result {call.seat} {key}"
    if call.db.row("SELECT 1 FROM messages WHERE author = ? AND key = ?", SQUARE, key):
        return
    if about and call.seat in (told := messages.find(call, about)).to and told.author != call.seat:
        return
    thread = threads.direct_name(SQUARE, call.seat)
    if not threads.kind(call, thread):
        threads.start(call, thread, "direct")
    threads.add_member(call, thread, call.seat)
    data = {"event": "result"}
    messages.append(call, thread, "system", body, to=[call.seat], data=data, key=key, author=SQUARE)
