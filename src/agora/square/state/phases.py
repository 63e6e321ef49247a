"""Which stage of a thread's work is in force, and who stewards it."""

from typing import NamedTuple

from agora.refusal import Refusal, Step
from agora.square import limits, names
from agora.square.call import Call, for_guests, reads, writes
from agora.square.messaging import messages, threads
from agora.square.messaging.drafts import Draft
from agora.square.seats.powers import has_power, holders
from agora.square.state import versions


class Phase(NamedTuple):
    """The stage of a thread's work that is in force.

    `event` is the id of the message that vouches for it. Retracting that erases the note.
    """

    thread: str
    name: str
    steward: str
    note: str
    version: int
    author: str
    updated_at: float
    event: str


@reads
@for_guests
def phase(call: Call, thread: str) -> Phase | None:
    """Get a thread's current phase, or None if it never had one."""
    thread = threads.for_reading(call, thread)
    sql = "SELECT name, steward, note, version, seq FROM phases WHERE thread = ?"
    if not (row := call.db.row(sql, thread)):
        return None
    name, steward, note, version, seq = row
    event = messages.at(call, thread, seq)
    if note is not None:
        versions.require_intact(event, note.encode())
    return Phase(
        thread, name, steward, note or "", version, event.author, event.created_at, event.id
    )


@writes
def set_phase(
    call: Call, thread: str, name: str, *, steward: str | None = None, note: str = ""
) -> Phase:
    """Set a thread's phase, and tell its steward: by default the previous one, or else you.

    Anyone may set the first. After that, the steward, the thread's owner, a delegate with
    operational or an operator may.
    """
    name = names.name(name, "phase name")
    limits.check_size(note)
    thread = threads.for_writing(call, thread)
    sql = "SELECT steward, version FROM phases WHERE thread = ?"
    former, last = call.db.row(sql, thread) or (call.seat, 0)
    if call.seat not in (former, threads.owner(call, thread)) and not has_power(
        call, "operational"
    ):
        raise Refusal(
            "not_steward",
            f"Only the steward ({former}), the owner of {thread}{holders('operational')}"
            " can change its phase.",
            Step("post", thread=thread, to=[former], type="ask", body=f"Move on to {name}?"),
        )
    if steward is None:
        steward = former if threads.may_read(call, thread, former) else call.seat
    steward, version = names.handle(steward), last + 1
    told = [seat for seat in Draft(call, thread, "", to=[steward]).to if seat != call.seat]
    said = f"{call.seat} set the phase to {name}, with {steward} as its steward."
    event = versions.record(
        call,
        thread,
        "phase_set",
        said + (" The phase has a note." if note else ""),
        note.encode(),
        to=told,
        name=name,
        steward=steward,
        version=version,
    )
    call.db.write("DELETE FROM phases WHERE thread = ?", thread)
    call.db.insert(
        "phases",
        thread=thread,
        name=name,
        steward=steward,
        version=version,
        seq=event.seq,
        note=note,
    )
    return Phase(thread, name, steward, note, version, call.seat, event.created_at, event.id)
