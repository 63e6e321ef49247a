"""Noticing an operator that posts faster than a person types: a program may have its key."""

from agora.square.call import SQUARE, Call
from agora.square.messaging.messages import event
from agora.square.messaging.threads import LOG, for_writing
from agora.square.seats.powers import operators

POSTS = 6
WINDOW = 15  # seconds


def count(call: Call) -> None:
    """Count the call if it posted. A burst is over once a whole window has passed below cadence."""
    if not call.db.row(
        "SELECT 1 FROM messages WHERE position > (SELECT MAX(position) FROM messages) - ?"
        " AND type <> 'system'",
        call.said,
    ):
        return
    sql = "DELETE FROM operator_posts WHERE sent_at < ? OR sent_at > ?"
    call.db.write(sql, call.now - WINDOW, call.now)
    recent = call.db.column("SELECT in_burst FROM operator_posts WHERE seat = ?", call.seat)
    in_burst = len(recent) + 1 >= POSTS
    call.db.insert("operator_posts", seat=call.seat, sent_at=call.now, in_burst=int(in_burst))
    if in_burst and not any(recent):
        said = (
            f"OPERATOR-KEY BURST: {call.seat} posted {POSTS} times within {WINDOW} s. If that was"
            " not a person, a program is speaking as an operator."
        )
        log = for_writing(call, LOG)
        event(call, log, "operator_burst", said, to=operators(call), author=SQUARE, seat=call.seat)
