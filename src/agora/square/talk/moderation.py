"""Kicking, banning and unbanning: who may, and what becomes of the seat's unfinished business."""

from agora import durations
from agora.durations import spoken
from agora.refusal import Refusal, Step
from agora.square import deadlines, limits, names, upcalls
from agora.square.authority import blocks, gate, logins, rate_limit
from agora.square.authority.blocks import LIFTERS, Block
from agora.square.call import SQUARE, Call, for_guests, unmetered, writes
from agora.square.deciding import debts
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Message
from agora.square.messaging.threads import EVERYWHERE
from agora.square.seats import powers
from agora.square.seats.identity import existing, is_operator
from agora.square.work import claims, landings

KICK = 900  # seconds
REASON = 1000  # characters
RANKS = ("owner", "delegate", "operator")  # the lowest first


@writes
@for_guests
@unmetered
def kick(
    call: Call, handle: str, reason: str, *, thread: str | None = None, ttl: float = KICK
) -> Block:
    """Shut a seat out of the square, or of one thread, for `ttl` seconds."""
    if not (length := durations.seconds(ttl)):
        raise Refusal(
            "bad_duration",
            "A kick must last longer than 0 seconds.",
            "Write it like 90s, 15m or 2h.",
        )
    return _block(call, handle, reason, thread, length)


@writes
@for_guests
@unmetered
def ban(call: Call, handle: str, reason: str, *, thread: str | None = None) -> Block:
    """Shut a seat out of the square, or of one thread, until it is unbanned."""
    return _block(call, handle, reason, thread, None)


@writes
@for_guests
@unmetered
def unban(call: Call, handle: str, *, thread: str | None = None) -> Message:
    """Lift a kick or a ban."""
    seat, where = existing(call, names.handle(handle)), _place(call, thread)
    rank = _rank(call, seat, where)
    if not (block := blocks.find(call, seat, where)):
        fact = f"{seat} is not blocked from {where or 'the square as a whole'}."
        raise Refusal("not_blocked", fact, Step("blocks"))
    _require_rank(block, rank)
    return blocks.lift(call, seat, where, f"{call.seat or 'The admin'} let {seat} back into {{}}.")


def may_block(call: Call, seat: str) -> bool:
    """Return whether the caller may shut this seat out of the square."""
    try:
        return bool(_rank(call, seat, EVERYWHERE))
    except Refusal:
        return False


def _block(call: Call, handle: str, reason: str, thread: str | None, length: float | None) -> Block:
    seat, where = existing(call, names.handle(handle)), _place(call, thread)
    rank = _rank(call, seat, where)
    if not reason.strip():
        raise Refusal(
            "no_reason", "A kick or a ban needs a reason.", "Give the reason with -m WHY."
        )
    limits.at_most(REASON, len(reason), "characters a reason")
    if former := blocks.find(call, seat, where):
        _require_rank(former, rank)
        if length and former.until is None:
            fact = f"{seat} is banned from {blocks.place(former)}, and a kick would end that."
            raise Refusal("already_banned", fact, Step("unban", handle=seat, thread=thread))
    if rank == "owner":  # any seat can become one, so this must not be a way round the limit
        rate_limit.charge(call)
    until = None if length is None else call.now + length
    call.db.write(
        "INSERT INTO blocks VALUES (?, ?, ?, ?, ?, 0) ON CONFLICT (seat, thread)"
        " DO UPDATE SET until = excluded.until, imposed_as = excluded.imposed_as",
        seat,
        where,
        until and until - call.lag,
        _session(call, seat),
        rank,
    )
    deed, how_long = ("kicked", f" for {spoken(length)}") if length else ("banned", "")
    said = f"{call.seat or 'The admin'} {deed} {seat} from {{}}{how_long}."
    event = blocks.announce(call, seat, where, deed, said, reason, until=until)
    call.db.write("UPDATE blocks SET seq = ? WHERE seat = ? AND thread = ?", event.seq, seat, where)
    if where == EVERYWHERE:
        if freed := claims.free(call, seat):
            call.warn(f"That has freed the claims of {seat}: {claims.named(freed)}.")
        if ids := landings.withdraw_unapproved(call, seat, f"{seat} is {deed}"):
            call.warn(f"That has withdrawn the landings of {seat}: {', '.join(ids)}.")
        if not length:
            logins.end_all(call, seat)
    upcalls.run("seat_blocked", call, seat)
    _tell_askers(call, seat, where, length)
    if until:
        deadlines.expect(call, "blocks", until)
    else:
        deadlines.expect(call, "votes", call.now)  # one may have waited for this seat alone
    block = blocks.find(call, seat, where)
    assert block
    return block


def _place(call: Call, thread: str | None) -> str:
    if thread is None:
        return EVERYWHERE
    if threads.owner(call, thread := threads.for_reading(call, thread)) == SQUARE:
        raise Refusal(
            "own_thread",
            f"{thread} belongs to the square, so a seat cannot be blocked from it alone.",
            "Name another thread, or leave the thread out to cover the whole square.",
        )
    return thread


def _rank(call: Call, seat: str, thread: str) -> str:
    """Return the rank with which the caller may block this seat there, or refuse if it has none."""
    if seat == call.seat:
        raise Refusal("own_seat", f"You are {seat}: name another seat.", Step("roster"))
    if is_operator(call, seat):
        raise Refusal(
            "is_operator", f"{seat} is an operator, and cannot be blocked.", Step("roster")
        )
    if gate.in_charge(call):
        return "operator"
    if powers.may_moderate(call, seat):
        return "delegate"
    owns = thread != EVERYWHERE and threads.owner(call, thread) == call.seat
    if owns and not powers.has_power(call, "moderation", seat):
        return "owner"
    if owns or powers.has_power(call, "moderation"):
        fact = f"{seat} is a delegate, so only an operator can do that."
    else:
        fact = f"Only {LIFTERS['owner' if thread else 'delegate']} can do that."
    raise Refusal("not_moderator", fact, "Ask the person.")


def _require_rank(block: Block, rank: str) -> None:
    if RANKS.index(rank) < RANKS.index(block.imposed_as):
        fact = f"Only {LIFTERS[block.imposed_as]} can change that block of {block.handle}."
        raise Refusal("not_moderator", fact, "Ask the person.")


def _session(call: Call, seat: str) -> str | None:
    """Return the seat's own session. A program outside any harness that names itself has none."""
    stuck = call.db.value("SELECT session FROM sessions WHERE handle = ? AND state <> 'lost'", seat)
    last = call.db.value("SELECT session FROM seats WHERE handle = ? AND harness <> ''", seat)
    return stuck or last or None


def _tell_askers(call: Call, seat: str, where: str, length: float | None) -> None:
    for thread, seq, asker in debts.owed_by(call, seat):
        if where in (EVERYWHERE, thread):
            ask = messages.at(call, thread, seq)
            if length:
                said = f"{seat} is kicked for {spoken(length)}, and can answer {ask.id} after that."
            else:
                debts.excuse(call, ask, seat)
                said = f"{seat} is banned, and no longer owes an answer to {ask.id}."
            messages.notice(call, ask, "debtor_blocked", said, [asker], author=SQUARE, seat=seat)
