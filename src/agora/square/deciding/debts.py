"""The answers that a seat owes, and settling them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from agora.refusal import Refusal, Step
from agora.square import names, upcalls
from agora.square.call import Call
from agora.square.messaging.messages import Message
from agora.text import listed

if TYPE_CHECKING:  # `inbox` loads this module, and has no use for drafts
    from agora.square.messaging.drafts import Draft

ANYONE = ""  # the debtor of an ask that is addressed to nobody


def owed_by(call: Call, seat: str) -> list[tuple[str, int, str]]:
    """List the thread, number and asker of each ask that the seat still owes, oldest first."""
    sql = "SELECT thread, seq, asker FROM obligations WHERE debtor = ? AND state = 'open'"
    return list(dict.fromkeys(call.db.rows(f"{sql} ORDER BY asked_at, thread, seq", seat)))


def answer(draft: "Draft", parts: Sequence[int] = (), *, decline: bool = False) -> None:
    """Settle what the draft's author owes on its parent, or only those parts of it."""
    call, ask = draft.call, draft.parent
    if ask is None:
        return
    _check_parts(ask, parts)
    # Anyone but its asker can answer an open question; nobody can decline it for the others.
    mine = (call.seat, call.seat if decline or call.seat == ask.author else ANYONE)
    where = "WHERE thread = ? AND seq = ? AND debtor IN (?, ?) AND state = 'open'"
    owed = set(call.db.column(f"SELECT part FROM obligations {where}", ask.thread, ask.seq, *mine))
    settled = sorted(owed.intersection(parts) if parts else owed)
    for part in settled:
        call.db.write(
            f"UPDATE obligations SET state = ? {where} AND part = ?",
            "declined" if decline else "answered",
            ask.thread,
            ask.seq,
            *mine,
            part,
        )
    if settled:
        draft.data |= {"declines" if decline else "answers": settled}
        draft.address([ask.author])
        upcalls.run("ask_settled", call, ask)
    elif _has_lapsed(draft, ask) or (decline and _stand_aside(call, ask)):
        return
    if not_owed := [str(part) for part in parts if part not in owed]:
        call.warn(f"You did not owe part {listed(not_owed)} of {ask.id}, so that is not settled.")
    elif decline and not settled:
        call.warn(f"You owed nothing on {ask.id}, so there was nothing to decline.")


def remind(draft: "Draft") -> None:
    """Warn the author if it still owes a recipient an answer, which only a reply can give."""
    if draft.parent is None and draft.to:
        owed = owed_by(draft.call, draft.call.seat)
        if ids := [f"{t}#{seq}" for t, seq, by in owed if t == draft.thread and by in draft.to]:
            draft.call.warn(f"You still owe an answer to {listed(ids)}: only a reply to it counts.")


def debtors(call: Call, ask: Message) -> list[str]:
    """List who still owes an answer to an ask, which may include `ANYONE`."""
    sql = "SELECT debtor FROM obligations WHERE thread = ? AND seq = ? AND state = 'open'"
    return sorted(set(call.db.column(sql, ask.thread, ask.seq)))


def is_open(call: Call, ask: Message) -> bool:
    """Return whether an answer is owed, or would be by a mentioned seat that has yet to join."""
    sql = "SELECT 1 FROM held_mail WHERE thread = ? AND seq = ? AND parts <> '' AND expires_at > ?"
    return bool(debtors(call, ask) or call.db.row(sql, ask.thread, ask.seq, call.now))


def close(call: Call, ask: Message, state: str) -> list[str]:
    """Close every open obligation on an ask, and return the debtors, which may include `ANYONE`."""
    owing, where, place = debtors(call, ask), "WHERE thread = ? AND seq = ?", (ask.thread, ask.seq)
    call.db.write(f"UPDATE obligations SET state = ? {where} AND state = 'open'", state, *place)
    call.db.write(f"UPDATE held_mail SET parts = '' {where}", *place)
    upcalls.run("ask_settled", call, ask)
    return owing


def excuse(call: Call, ask: Message, debtor: str) -> None:
    """Release one seat from answering an ask.

    A part that only it owed becomes open to anyone, and keeps its default.
    """
    where = "WHERE thread = ? AND seq = ? AND state = 'open'"
    sql = "SELECT debtor, part, state FROM obligations WHERE thread = ? AND seq = ?"
    rows = call.db.rows(sql, ask.thread, ask.seq)
    others = {part for seat, part, state in rows if seat != debtor and state != "withdrawn"}
    for part in [part for seat, part, _ in rows if seat == debtor]:
        call.db.write(
            f"UPDATE obligations SET debtor = ?, state = ? {where} AND debtor = ? AND part = ?",
            *((debtor, "withdrawn") if part in others else (ANYONE, "open")),
            ask.thread,
            ask.seq,
            debtor,
            part,
        )
    upcalls.run("ask_settled", call, ask)


def stood_aside(call: Call, id: str) -> bool:
    """Return whether the caller has left all that anyone may answer of this ask to the others."""
    return not _open_to_anyone(call, *names.split_id(id))


def _open_to_anyone(call: Call, thread: str, seq: int) -> list[int]:
    """List an ask's parts that anyone may answer, less those that the caller has declined."""
    parts = "SELECT part FROM obligations WHERE thread = ? AND seq = ? AND debtor = ?"
    sql = f"{parts} AND state = 'open' AND part NOT IN ({parts})"
    return call.db.column(sql, thread, seq, ANYONE, thread, seq, call.seat)


def _stand_aside(call: Call, ask: Message) -> bool:
    """Note that the caller declines what anyone may answer, and return whether there was any."""
    parts = [] if call.seat == ask.author else _open_to_anyone(call, ask.thread, ask.seq)
    for part in parts:
        asked = {"thread": ask.thread, "seq": ask.seq, "asker": ask.author, "asked_at": call.now}
        call.db.insert("obligations", debtor=call.seat, part=part, state="declined", **asked)
    if parts:
        call.warn(f"{ask.id} no longer waits on you, and stays open for the others.")
    return bool(parts)


def _has_lapsed(draft: "Draft", ask: Message) -> bool:
    """Warn an author whose answer is no longer awaited, and return whether that is so."""
    call = draft.call
    sql = "SELECT state FROM obligations WHERE thread = ? AND seq = ? AND debtor IN (?, ?)"
    states = set(call.db.column(sql, ask.thread, ask.seq, call.seat, ANYONE))
    if call.seat == ask.author or "open" in states:
        return False
    if "defaulted" in states:
        draft.data["late"] = True  # which wakes the asker, who may have to turn back
        draft.address([ask.author])
        call.warn(f"{ask.id} had gone ahead with its default, so your reply settles nothing.")
    elif "withdrawn" in states:
        call.warn(f"{ask.id} was withdrawn, so your reply settles nothing.")
    return not states.isdisjoint(("defaulted", "withdrawn"))


def _check_parts(ask: Message, parts: Sequence[int]) -> None:
    count = len(ask.data.get("questions", ()))
    if wrong := [str(part) for part in parts if not 1 <= part <= count]:
        has = (
            f"its questions are numbered 1 to {count}" if count else "it has no numbered questions"
        )
        raise Refusal(
            "no_such_part",
            f"{ask.id} has no part {listed(wrong)}: {has}.",
            Step("read", thread=ask.id),
        )
