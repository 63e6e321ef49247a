"""Giving a new seat the mail and the debts that waited for it."""

from agora.square import deadlines
from agora.square.call import Call
from agora.square.deciding.debts import ANYONE
from agora.square.messaging import held_mail, messages
from agora.square.messaging.messages import Message


def deliver_held_mail(call: Call, handle: str) -> None:
    """Put what was held for a new seat into its inbox, and make it owe the asks among that."""
    # The events are the new seat's, and count against neither the caller's rate nor a pause.
    own = Call(call.caller, call.now, call.db)
    own.seat, own.copies = handle, call.copies
    # A seat may be made before the call has been told of a pause.
    since = call.db.value("SELECT since FROM pause")
    own.paused, own.lag = since is not None, max(0.0, call.now - (since or call.now))
    for message, parts in held_mail.take(call, handle):
        messages.deliver(call, message, messages.position(call, message), [handle])
        call.rings = True
        if parts and _owe(own, message, parts):
            said = f"{handle} has joined, and owes an answer to {message.id}."
            messages.notice(own, message, "debtor_joined", said, [])
            deadlines.expect(own, "asks", call.now)
            call.needs_person = True  # if the new seat is a person's


def _owe(call: Call, ask: Message, parts: set[int]) -> bool:
    """Make the caller owe those parts of an ask that still need it, and return whether any do."""
    where, place, now = "WHERE thread = ? AND seq = ?", (ask.thread, ask.seq), call.now - call.lag
    columns = "debtor, part, state, asked_at, escalations, default_at"
    rows = call.db.rows(f"SELECT {columns} FROM obligations {where}", *place)
    still_open = [row for row in rows if row[2] == "open"]
    default_at = (still_open or rows)[0][5]
    parts = parts - {row[1] for row in rows if row[0] == ANYONE and row[2] != "open"}
    archived = call.db.value("SELECT archived FROM threads WHERE name = ?", ask.thread)
    if not parts or archived or (default_at and default_at <= now):
        return False
    for part in sorted(parts):
        sql = f"DELETE FROM obligations {where} AND debtor = ? AND part = ?"
        call.db.write(sql, *place, ANYONE, part)  # it was anyone's only for want of this seat
        call.db.insert(
            "obligations",
            thread=ask.thread,
            seq=ask.seq,
            debtor=call.seat,
            part=part,
            asker=ask.author,
            asked_at=now,
            default_at=default_at,
        )
    # An ask has one clock. It starts now, unless it is already running for another seat.
    clock = next((row[3:5] for row in still_open if row[0] != ANYONE), (now, 0))
    sql = f"UPDATE obligations SET asked_at = ?, escalations = ? {where} AND state = 'open'"
    call.db.write(sql, *clock, *place)
    return True
