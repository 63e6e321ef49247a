"""Finding a thread, and who may read it and write to it."""

from agora.refusal import Refusal, Step, did_you_mean, near
from agora.square import names, upcalls
from agora.square.call import SQUARE, Call
from agora.square.seats.identity import existing

LOG = "square"  # where the square notes what belongs to no other thread
CLAIMS = "claims"
RADAR = "radar"
RESERVED = (LOG, CLAIMS, RADAR)  # always public, and owned by the square
SUGGESTED = 200  # the latest threads, among which a mistyped name is looked for
_GIVEN = "SELECT CAST(? AS TEXT) AS reader, CAST(? AS TEXT) AS followed"
_CLOSED = (
    "t.kind <> 'public'"
    " AND NOT EXISTS (SELECT 1 FROM members b WHERE b.thread = t.name AND b.seat = reader)"
)
_BLOCKED = "(b.seat = reader OR b.session = followed)"


def _hidden(column: str) -> str:
    return (
        f"(SELECT t.name FROM threads t, ({_GIVEN}) AS given WHERE t.name = {column} AND ({_CLOSED}"
        f" OR EXISTS (SELECT 1 FROM blocks b WHERE b.thread = t.name AND {_BLOCKED})))"
    )


# The parameters of these three are `reader(call)`.
# For `thread NOT IN {HIDDEN}`. It looks up the row's own thread, and no other.
HIDDEN = _hidden("thread")
# The same, as a condition on `threads`.
READABLE = f"name NOT IN {_hidden('threads.name')}"
# Every thread that the caller may not read, for a query that goes over very many rows.
ALL_HIDDEN = (
    f"(WITH given AS ({_GIVEN}) SELECT t.name FROM threads t, given WHERE {_CLOSED}"
    f" UNION SELECT b.thread FROM blocks b, given WHERE {_BLOCKED})"
)
EVERYWHERE = ""  # the thread of a block that covers the square


def reader(call: Call) -> tuple[str, str | None]:
    return call.seat, call.followed


def stored_name(call: Call, thread: str) -> str:
    """Convert a typed thread name to the stored one.

    `@bo` is the caller's direct thread with bo.
    """
    thread = thread.strip()
    if thread.startswith("@"):
        return direct_name(call.seat, existing(call, names.handle(thread)))
    one, plus, other = thread.removeprefix("dm:").partition("+")
    if thread.startswith("dm:") and plus:
        return direct_name(names.handle(one), names.handle(other))
    return names.name(thread, "thread name")


def direct_name(one: str, other: str) -> str:
    """Name the direct thread of two seats. No name that a seat can choose looks like it."""
    return "dm:" + "+".join(sorted((one, other)))


def kind(call: Call, thread: str) -> str | None:
    found: str | None = call.db.value("SELECT kind FROM threads WHERE name = ?", thread)
    return found


def may_read(call: Call, thread: str, seat: str) -> bool:
    if seat == call.seat and thread in call.blocked:  # perhaps under another handle
        return False
    sql = (
        "SELECT kind FROM threads WHERE name = ?"
        " AND NOT EXISTS (SELECT 1 FROM blocks WHERE thread = name AND seat = ?)"
    )
    found = call.db.value(sql, thread, seat)
    return found == "public" or (found is not None and is_member(call, thread, seat))


def is_member(call: Call, thread: str, seat: str) -> bool:
    return bool(call.db.row("SELECT 1 FROM members WHERE thread = ? AND seat = ?", thread, seat))


def members(call: Call, thread: str) -> list[str]:
    """List a thread's members, the earliest first.

    Those of a public thread are the seats that have posted in it or were invited.
    """
    sql = "SELECT seat FROM members WHERE thread = ? ORDER BY joined_at, seat"
    return call.db.column(sql, thread)


def latest(call: Call, limit: int | None, where: str = "1 = 1") -> list[str]:
    """List the threads that the caller may read, the most recently active first."""
    sql = f"SELECT name FROM threads WHERE {where} AND {READABLE} ORDER BY updated_at DESC, name"
    return call.db.column(f"{sql} LIMIT ?", *reader(call), limit or 2**31 - 1)


def readable_messages(call: Call) -> int:
    """Count the messages that the caller may read."""
    hidden = f"SELECT COALESCE(SUM(count), 0) FROM threads WHERE name IN {ALL_HIDDEN}"
    sql = f"SELECT COALESCE(MAX(position), 0) - ({hidden}) FROM messages"
    return int(call.db.value(sql, *reader(call)))


def for_reading(call: Call, thread: str) -> str:
    """Return a thread's stored name, or refuse a caller that may not read it.

    A private thread is refused to others just as a missing one is.
    """
    require_unblocked(call, name := stored_name(call, thread))
    if not may_read(call, name, call.seat):
        hint = did_you_mean(name, latest(call, SUGGESTED))
        raise Refusal(
            "no_such_thread",
            f"There is no thread {name} that you can read.{hint}",
            Step("threads"),
        )
    return name


def for_writing(call: Call, thread: str) -> str:
    """Return a thread's stored name, or refuse a caller that may not write to it.

    A thread that does not exist is started, as a public one.
    """
    require_unblocked(call, name := stored_name(call, thread))
    row = call.db.row("SELECT kind, archived, owner FROM threads WHERE name = ?", name)
    if row is None and name.startswith("dm:"):
        _start_direct(call, name)
    elif row is None:
        if name not in RESERVED and (like := near(name, latest(call, SUGGESTED), cutoff=0.8)):
            call.warn(f"This started a new thread, {name}. Did you mean {like}?")
        start(call, name, "public")
    elif row[0] != "public" and not is_member(call, name, call.seat):
        raise _not_a_member(name)
    elif row[1]:
        raise Refusal(
            "archived",
            f"{name} is archived. Its owner, {row[2]}, can reopen it.",
            Step("reopen_thread", thread=name),
        )
    return name


def start(call: Call, name: str, kind: str) -> None:
    owner = SQUARE if name in RESERVED or kind == "direct" else call.seat
    call.db.insert("threads", name=name, kind=kind, owner=owner, updated_at=call.now)


def add_member(call: Call, thread: str, seat: str) -> bool:
    """Add a seat to a thread, and return whether it is new there.

    A run's seat is never added, because members vote and get mail.
    """
    sql = "INSERT INTO members VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
    return not names.of_a_run(seat) and bool(call.db.write(sql, thread, seat, call.now))


def owner(call: Call, thread: str) -> str:
    return str(call.db.value("SELECT owner FROM threads WHERE name = ?", thread))


def require_owner(call: Call, thread: str, deed: str, power: str = "") -> None:
    """Refuse a caller that does not own the thread.

    An operator passes too, and so does a delegate with the power, if one is named.
    """
    from agora.square.seats.powers import has_power, holders

    if (seat := owner(call, thread)) != call.seat and not has_power(call, power):
        raise Refusal(
            "not_owner",
            f"Only the owner of {thread} ({seat}){holders(power)} can {deed}.",
            "Ask the person." if seat == SQUARE else Step("dm", handle=seat, body="..."),
        )


def require_unblocked(call: Call, thread: str) -> None:
    """Refuse a caller that is blocked from the thread, or with `EVERYWHERE` from the square."""
    if thread in call.blocked:
        raise upcalls.run("explain_block", call, call.blocked[thread], thread)


def _start_direct(call: Call, name: str) -> None:
    pair = set(name.removeprefix("dm:").split("+"))
    if call.seat not in pair:
        raise _not_a_member(name)
    if len(pair) == 1:
        raise Refusal("own_seat", f"You are {call.seat}: name another seat.", Step("roster"))
    start(call, name, "direct")
    for seat in pair:
        add_member(call, name, existing(call, seat))


def _not_a_member(name: str) -> Refusal:
    return Refusal(
        "not_a_member", f"The name {name} is not open to you.", "Post under another thread name."
    )
