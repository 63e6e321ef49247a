"""Making, listing, sharing and archiving threads."""

from collections.abc import Sequence
from typing import NamedTuple

from agora import durations
from agora.refusal import Refusal, Step
from agora.square import deadlines, limits, names
from agora.square.call import SQUARE, Call, for_guests, reads, writes
from agora.square.deciding import asks
from agora.square.deciding.debts import owed_by
from agora.square.messaging import messages, seen
from agora.square.messaging import threads as access
from agora.square.messaging.messages import event
from agora.square.seats.identity import existing
from agora.square.talk.digests import digest
from agora.text import listed


class Thread(NamedTuple):
    name: str
    kind: str
    owner: str
    archived: bool
    purpose: str
    sla: float
    closer: str | None
    members: list[str]
    messages: int
    unread: int
    updated_at: float


@reads
@for_guests
def threads(call: Call, *, archived: bool = False, limit: int | None = None) -> list[Thread]:
    """List the threads that you may read, the latest first. `archived` adds the archived ones."""
    if limit is not None:
        limits.check_page(limit)
    found = access.latest(call, limit, "1 = 1" if archived else "archived = 0")
    return [describe(call, name) for name in found]


@writes
def create_thread(call: Call, name: str, *, private: bool = False, purpose: str = "") -> Thread:
    """Start a thread that you own. Only those you invite can read a private one."""
    name = names.name(name, "thread name")
    limits.check_size(purpose)
    if access.kind(call, name) or name in access.RESERVED:
        raise Refusal("thread_exists", f"The name {name} is taken.", "Choose another name.")
    access.start(call, name, "private" if private else "public")
    access.add_member(call, name, call.seat)
    said = f"{call.seat} created {name}" + (f": {purpose}" if purpose else ".")
    event(call, name, "created", said, private=private, purpose=purpose)
    return describe(call, name)


@writes
def invite_to_thread(call: Call, thread: str, handles: Sequence[str]) -> Thread:
    """Bring seats into a thread, and tell them. In a private one, only its owner can."""
    thread = access.for_writing(call, _require_not_direct(call, thread))
    if access.kind(call, thread) == "private":
        access.require_owner(call, thread, "invite")
    seats = [existing(call, handle) for handle in names.handles(handles)]
    if new := [seat for seat in seats if access.add_member(call, thread, seat)]:
        event(call, thread, "invited", f"{call.seat} invited {listed(new)} to {thread}.", to=new)
    if known := [seat for seat in seats if seat not in new]:
        call.warn(f"{thread} has {listed(known)} as a member already.")
    return describe(call, thread)


@writes
def leave_thread(call: Call, thread: str) -> Thread:
    """Leave a thread. If you own it, it passes to the member who has been in it longest."""
    thread = _require_not_direct(call, thread)
    if call.seat not in (members := access.members(call, thread)):
        return describe(call, thread)
    private = access.kind(call, thread) == "private"
    heirs = [seat for seat in members if seat != call.seat][:1]
    if private and not heirs:
        raise Refusal(
            "last_member",
            f"You are the last member of {thread}, and nobody could read it after you.",
            Step("archive_thread", thread=thread),
        )
    if private and (owed := [seq for t, seq, _ in owed_by(call, call.seat) if t == thread]):
        step = Step("post", thread=thread, reply_to=f"{thread}#{owed[0]}", decline=True, body="WHY")
        raise Refusal("unfinished", f"You still owe an answer in {thread}.", step)
    if heirs and access.owner(call, thread) == call.seat:
        call.db.write("UPDATE threads SET owner = ? WHERE name = ?", heirs[0], thread)
        said = f"{call.seat} left {thread}, which {heirs[0]} now owns."
        event(call, thread, "left", said, to=heirs, owner=heirs[0])
    else:
        event(call, thread, "left", f"{call.seat} left {thread}.")
    call.db.write("DELETE FROM members WHERE thread = ? AND seat = ?", thread, call.seat)
    if private:
        call.db.write(
            "DELETE FROM deliveries WHERE recipient = ?"
            " AND position IN (SELECT position FROM messages WHERE thread = ?)",
            call.seat,
            thread,
        )
    return describe(call, thread)


@writes
def set_sla(call: Call, thread: str, sla: float) -> Thread:
    """Set how many seconds an answer may take in a thread of yours. 0 is the square's setting."""
    thread = access.for_writing(call, access.for_reading(call, thread))
    access.require_owner(call, thread, "set its sla", "operational")
    sql = "UPDATE threads SET sla = ? WHERE name = ?"
    call.db.write(sql, durations.seconds(sla) or None, thread)
    deadlines.expect(call, "asks", call.now)
    sla = asks.sla(call, thread)
    event(call, thread, "sla", f"An answer in {thread} is due in {durations.spoken(sla)}.", sla=sla)
    return describe(call, thread)


@writes
def archive_thread(call: Call, thread: str) -> Thread:
    """Close a thread to new messages and drop it from the list. It can still be read."""
    found = digest(call, thread)
    pending = [decision.id for decision in found.decisions if decision.state == "pending"]
    if waiting := [*dict.fromkeys(question.id for question in found.questions), *pending]:
        said = f"{listed(waiting)} is still open, and nobody can reply in an archived thread."
        raise Refusal("unfinished", said, Step("digest", thread=thread))
    return _set_archived(call, thread, True)


@writes
def reopen_thread(call: Call, thread: str) -> Thread:
    """Open an archived thread again."""
    return _set_archived(call, thread, False)


def _set_archived(call: Call, thread: str, archived: bool) -> Thread:
    thread = _require_not_direct(call, thread)
    if access.owner(call, thread) == SQUARE:
        raise Refusal("own_thread", f"The square writes to {thread} itself.", Step("threads"))
    access.require_owner(call, thread, "archive or reopen it", "operational")
    sql = "UPDATE threads SET archived = ? WHERE name = ? AND archived <> ?"
    if call.db.write(sql, int(archived), thread, int(archived)):
        deed = "archived" if archived else "reopened"
        event(call, thread, deed, f"{call.seat} {deed} {thread}.")
    return describe(call, thread)


def _require_not_direct(call: Call, thread: str) -> str:
    if access.kind(call, thread := access.for_reading(call, thread)) == "direct":
        raise Refusal(
            "direct_thread",
            f"{thread} is a direct thread, so it cannot be shared, left or archived.",
            Step("create_thread", name="NAME", private=True),
        )
    return thread


def describe(call: Call, name: str) -> Thread:
    kind, owner, archived, closer, count, updated_at = call.db.rows(
        "SELECT kind, owner, archived, closer, count, updated_at FROM threads WHERE name = ?", name
    )[0]
    first = messages.select(call, "WHERE thread = ? AND seq = 1", name)
    return Thread(
        name,
        kind,
        owner,
        bool(archived),
        purpose=first[0].data.get("purpose", "") if first else "",
        sla=asks.sla(call, name),
        closer=closer,
        members=access.members(call, name),
        messages=count,
        unread=seen.unread(call, name),
        updated_at=updated_at,
    )
