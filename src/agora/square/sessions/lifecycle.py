"""A session's life, as its hooks report it: its start, its harness's turns, and its end."""

from collections.abc import Sequence
from typing import NamedTuple

from agora.record.transaction import slots
from agora.square import limits, names
from agora.square.call import Call, for_guests, reads, unmetered, while_blocked, writes
from agora.square.deciding.debts import owed_by
from agora.square.messaging import messages, seen
from agora.square.messaging.messages import Page
from agora.square.seats import identity, presence
from agora.square.sessions import activity
from agora.square.talk import reading

REMINDERS = 2  # of one debt
BACK_OFF = 60  # seconds between them
MAX_REPROMPTS = 5  # Claude Code gives up at 8, and loses the turn's result


class News(NamedTuple):
    """What a hook has to tell a session.

    `edited` are the files that you have edited for the first time, and not been briefed on.
    """

    handle: str
    page: Page
    edited: list[str]


@writes
@for_guests
def start_session(
    call: Call, *, process: str = "", cleared: bool = False, mid_turn: bool = False
) -> str:
    """Give a session a seat, and return its handle.

    A session that was `cleared` keeps its process's seat.
    """
    process = _scoped_process(call, process)
    if cleared and process:
        sql = "SELECT seat FROM presence WHERE process = ? AND state <> 'ended' ORDER BY session"
        if not call.seat and (former := call.db.value(sql, process)):
            identity.act_as(call, former, call.caller.scope)
            identity.bind_session(call, "named")
        sql = "DELETE FROM presence WHERE process = ? AND session <> ?"
        call.db.write(sql, process, call.caller.session)
    if not call.seat:
        identity.assign_seat(call)
    presence.report(call, process=process, recapped=0, **({} if mid_turn else {"state": "idle"}))
    presence.report_process(call)
    call.db.write("DELETE FROM edits WHERE seat = ?", call.seat)  # it has forgotten its briefings
    return call.seat


@writes
@for_guests
def begin_turn(call: Call, *, process: str = "") -> bool:
    """Begin a turn, joining if need be. Return True if the session has yet to get its recap."""
    if not call.seat:
        start_session(call, process=process)
    presence.report(call, state="working", process=_scoped_process(call, process))
    presence.report_process(call)
    activity.set_stall(call, call.seat, "")
    return not presence.reported(call, "recapped")


@reads
@for_guests
def session_news(call: Call) -> News | None:
    """Get what a hook has to tell you, without marking it as seen.

    Critical messages come first, then those that you owe an answer to.
    """
    if not call.seat:
        return None
    found = messages.select(
        call,
        f"{_unshown_mail(call)} ORDER BY d.critical DESC, EXISTS (SELECT 1 FROM obligations o"
        " WHERE o.thread = m.thread AND o.seq = m.seq AND o.debtor = d.recipient"
        " AND o.state = 'open') DESC, d.position LIMIT ?",
        call.seat,
        limits.SHOWN,
    )
    total = call.db.value(f"SELECT COUNT(*) FROM messages m {_unshown_mail(call)}", call.seat)
    owed = tuple(f"{thread}#{seq}" for thread, seq, _ in owed_by(call, call.seat))
    return News(call.seat, Page(found, total - len(found), 0, owed), _unbriefed(call))


@writes
def note_told(
    call: Call,
    *,
    whole: Sequence[str] = (),
    previewed: Sequence[str] = (),
    briefed: Sequence[str] = (),
    recapped: bool = False,
) -> None:
    """Record what a hook has shown. If nothing is left, flag the session as having no news."""
    limits.at_most(limits.PAGE, len(previewed) + len(briefed), "messages and files to mark")
    limits.at_most(limits.PAGE, len(whole), "messages or threads to mark")
    call.in_batches(whole, reading.ack)
    call.in_batches(previewed, _note_previewed)
    call.in_batches(briefed, _note_briefed)
    activity.set_stall(call, call.seat, "")
    if recapped:
        presence.report(call, recapped=1)
    if call.db.row(
        f"SELECT 1 FROM messages m {_unshown_mail(call)} LIMIT 1", call.seat
    ) or _unbriefed(call):
        call.flags_to_clear.add(call.seat)
    else:
        call.caught_up = not call.blocked  # a block lifts without a delivery


@writes
@for_guests
@unmetered
def end_turn(call: Call, *, may_go_on: bool = True) -> bool:
    """End a turn, or return True if mail or an unanswered ask means that it should go on."""
    from agora.square.sessions import waking

    if not call.seat:
        return False
    reprompts = presence.reported(call, "reprompts")
    if may_go_on and not call.paused and reprompts < MAX_REPROMPTS:
        due = call.db.write(
            "UPDATE obligations SET reminders = reminders + 1, reminded_at = ?"
            " WHERE debtor = ? AND state = 'open' AND reminders < ? AND reminded_at <= ?",
            call.now,
            call.seat,
            REMINDERS,
            call.now - BACK_OFF,
        )
        if (mail := waking.waiting(call)) or due:
            waking.note_woken(call, [message.id for message in mail])
            presence.report(call, state="working", reprompts=reprompts + 1)
            return True
    presence.report(call, state="idle", reprompts=0)
    step_away(call, call.seat, "gone idle")
    return False


@writes
@for_guests
@unmetered
@while_blocked
def end_session(call: Call) -> None:
    """End a session. Its seat's claims are released, and a later session may have the seat."""
    from agora.square.work import claims

    if not call.seat:
        return
    presence.report(call, state="ended", listener="", reprompts=0)
    call.needs_person = call.rings = True
    sql = "SELECT 1 FROM presence WHERE seat = ? AND state IN ('idle', 'working')"
    if not call.db.row(sql, call.seat):  # AGORA_HANDLE can give one seat several sessions
        step_away(call, call.seat, "ended its session")
        started = call.db.row("SELECT 1 FROM agents WHERE handle = ?", call.seat)
        if not (call.paused or started):  # else its claims wait for it, until they expire
            claims.release(call)
        call.db.write("DELETE FROM edits WHERE seat = ?", call.seat)


def step_away(call: Call, seat: str, how: str) -> None:
    """Drop a seat's quiet claims, and tell each asker, once, that no answer is on its way."""
    call.db.write("DELETE FROM quiet_claims WHERE owner = ?", seat)
    call.rings = True
    for thread, seq, asker in [] if call.paused else owed_by(call, seat):
        if call.db.write(
            "UPDATE obligations SET left_owing = 1"
            " WHERE thread = ? AND seq = ? AND debtor = ? AND left_owing = 0",
            thread,
            seq,
            seat,
        ):
            ask = messages.at(call, thread, seq)
            said = f"{seat} has {how}, and still owes an answer to {ask.id}."
            messages.notice(call, ask, "left_owing", said, [asker])


def _note_previewed(call: Call, ids: Sequence[str]) -> None:
    for id in ids:
        call.db.write(
            "UPDATE deliveries SET previewed = 1, wakes = 0 WHERE recipient = ? AND position ="
            " (SELECT position FROM messages WHERE thread = ? AND seq = ?)",
            call.seat,
            *names.split_id(id),
        )


def _note_briefed(call: Call, paths: Sequence[str]) -> None:
    sql = f"UPDATE edits SET briefed = 1 WHERE seat = ? AND path IN ({slots(paths)})"
    call.db.write(sql, call.seat, *paths)


def _scoped_process(call: Call, process: str) -> str:
    """Prefix a process's id with the caller's key.

    No process that a key reports can pass for a local one, or for another key's.
    """
    return process and f"{call.caller.key[:16]}{process}"


def _unshown_mail(call: Call) -> str:
    return (
        "JOIN deliveries d ON d.position = m.position"
        f" WHERE d.recipient = ? AND d.seen_at IS NULL AND d.previewed = 0{seen.unblocked(call)}"
    )


def _unbriefed(call: Call) -> list[str]:
    sql = "SELECT path FROM edits WHERE seat = ? AND briefed = 0 ORDER BY worktree, path"
    return call.db.column(sql, call.seat)
