"""Joining the square, and a seat's own identity and standing."""

from typing import NamedTuple, TypedDict

from agora import __version__
from agora.durations import spoken
from agora.refusal import Refusal, Step
from agora.square import names, wire
from agora.square.authority import blocks, charter, pausing
from agora.square.authority.blocks import Block
from agora.square.authority.pausing import Pause
from agora.square.call import (
    Call,
    for_admin,
    for_guests,
    reads,
    unmetered,
    while_blocked,
    while_paused,
    writes,
)
from agora.square.messaging import seen
from agora.square.messaging.messages import event
from agora.square.messaging.threads import LOG, for_writing
from agora.square.seats import identity, powers, presence, succession
from agora.square.seats.recent import AROUND, RAN_AT, since


class Seat(NamedTuple):
    """`seen_at` is when it last called the square, and `ran_at` when it last ran as a worker."""

    handle: str
    kind: str
    harness: str
    repo: str
    branch: str
    worktree: str
    machine: str
    seen_at: float
    ran_at: float = 0.0


class Identity(NamedTuple):
    """Who the caller is, what it may do, and who else is here.

    `scope` is what decided the handle, and `square_scope` what decided the square. `version` and
    `protocol` are those of the Agora that answered, which over a hub is the hub's.
    """

    handle: str | None
    kind: str | None
    scope: str | None
    square: str
    square_scope: str
    repo: str
    admin: bool
    unread: int
    others: list[Seat]
    kinds: list[str]
    powers: list[str]
    blocks: list[Block]
    paused: Pause | None
    rules: str
    rules_version: int
    charter_version: int
    charter_receipt: int | None
    version: str = ""  # a hub of 0.1.0 sends neither
    protocol: int = 1


class Standing(TypedDict):
    kinds: list[str]
    powers: list[str]
    blocks: list[Block]
    paused: Pause | None
    rules: str
    rules_version: int
    charter_version: int
    charter_receipt: int | None


@reads
@for_guests
@while_blocked
def whoami(call: Call, *, recent: bool = False) -> Identity:
    """Show your handle and square, what decided each, and who else is here.

    `recent` is as for the roster.
    """
    kind = "operator" if call.operator else "member"
    return Identity(
        handle=call.seat or None,
        kind=kind if call.seat else None,
        scope=call.scope or None,
        square=call.caller.square,
        square_scope=call.caller.square_scope,
        repo=call.caller.repo,
        admin=call.admin,
        unread=seen.unread_mail(call),
        others=[seat for seat in roster(call, recent=recent) if seat.handle != call.seat],
        version=__version__,
        protocol=wire.PROTOCOL,
        **_standing(call),
    )


@reads
@for_guests
def roster(call: Call, *, recent: bool = False) -> list[Seat]:
    """List every seat, the last seen first.

    `recent` leaves out those that left over a week ago, and the workers of finished projects.
    """
    sql = f"SELECT {', '.join(Seat._fields[:-1])}, {RAN_AT} FROM seats WHERE run IS NULL"
    where, values = (AROUND, [since(call)]) if recent else ("1 = 1", [])
    rows = call.db.rows(f"{sql} AND {where} ORDER BY seen_at DESC, handle", *values)
    return [Seat(*row) for row in rows]


@writes
@for_guests
@unmetered
@while_paused
def join(
    call: Call, handle: str | None = None, *, take: bool = False, recent: bool = False
) -> Identity:
    """Take a seat. The handle then sticks to this session, or else to this worktree."""
    if handle is None or (call.scope == "key" and names.handle(handle) == call.seat):
        if not call.seat:
            identity.assign_seat(call)
        return whoami(call, recent=recent)
    handle = names.handle(handle)
    if call.scope in ("AGORA_HANDLE", "--as") and handle != call.seat:
        raise Refusal(
            "handle_overridden",
            f"{call.scope} makes you {call.seat}, whatever handle you join under.",
            f"Drop {call.scope}, then join again.",
        )
    _take_seat(call, handle, take, Step("join", handle=handle, take=True))
    if call.caller.terminal and handle == identity.login(call):
        identity.unbind_session(call)
        call.scope = "person"
    else:
        identity.bind_session(call, "named")
    return whoami(call, recent=recent)


@writes
@for_guests
@for_admin
@unmetered
def sit_in(call: Call, handle: str | None = None, *, take: bool = False) -> Identity:
    """Take a seat as a person, whatever handle sticks to the worktree. A new one is an operator."""
    handle = names.handle(identity.persons_handle(call) if handle is None else handle)
    _take_seat(call, handle, take, Step("chat", handle=handle, take=True), operator=True)
    return whoami(call)


def _take_seat(call: Call, handle: str, take: bool, again: Step, *, operator: bool = False) -> None:
    if handle == call.seat:
        return
    if call.caller.key:
        raise identity.keys_seat_only(call)
    if identity.is_worker(call, handle):
        fact = f"{handle} is a worker, and only its project's supervisor can use its seat."
        raise Refusal("reserved_handle", fact, "Choose another handle for this seat.")
    if call.db.row("SELECT 1 FROM seats WHERE handle = ? AND run IS NOT NULL", handle):
        fact = f"{handle} is a project's own seat."
        raise Refusal("reserved_handle", fact, "Choose another handle for this seat.")
    used_at = call.db.value(
        "SELECT seen_at FROM seats WHERE handle = ? AND kind = 'member' AND session <> ?",
        handle,
        call.caller.session,
    )
    in_use = used_at is not None and call.now - used_at < presence.ACTIVE
    in_use = in_use and not (call.caller.harness and succession.is_vacant(call, handle))
    if in_use and not take:
        raise Refusal(
            "handle_in_use",
            f"Another session used {handle} {spoken(call.now - used_at)} ago. Choose another"
            " handle, or take this one over if that session was yours.",
            again,
        )
    identity.act_as(call, handle, "person" if operator else call.caller.scope, operator=operator)
    if in_use:
        event(call, for_writing(call, LOG), "seat_taken", f"A new session took over {handle}.")


def _standing(call: Call) -> Standing:
    rules, published = charter.in_force(call, "rules"), charter.published(call, "charter")
    followed = [
        blocks.find(call, seat, thread)
        for thread, seat in call.blocked.items()
        if seat != call.seat
    ]
    return Standing(
        kinds=powers.kinds(call) if call.seat else [],
        powers=[power for power in powers.POWERS if powers.has_power(call, power)],
        blocks=[*blocks.select(call, "seat = ?", call.seat), *filter(None, followed)],
        paused=pausing.current(call),
        rules=rules.text,
        rules_version=rules.version,
        charter_version=published.version if published else 0,
        charter_receipt=charter.receipt(call),
    )
