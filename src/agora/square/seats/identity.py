"""Working out which seat is calling, and giving a new caller one."""

from collections.abc import Callable, Iterable
from itertools import count

from agora.record.transaction import slots
from agora.refusal import Refusal, Step, did_you_mean
from agora.square import names, upcalls
from agora.square.call import SQUARE, STEPS_UNDER_LOCK, Call, Spend, marked
from agora.square.seats import recent

PRESENCE = 30  # seconds; reading more often than this does not cost a write each time


def identify(call: Call, operation: Callable[..., object]) -> None:
    """Set the call's seat.

    A new caller joins, if the operation and the caller's claim to a name allow it.
    """
    caller = call.caller
    handle, scope = (key_holder(call, operation), "key") if caller.key else own_handle(call)
    if marked(operation, "for_admin"):
        require_admin(call.admin)
    if caller.acting_as and (other := names.handle(caller.acting_as)) != handle:
        if caller.harness:
            raise Refusal(
                "not_your_seat",
                f"An agent speaks only for itself, and {other} is not your seat.",
                Step("whoami"),
            )
        handle, scope = existing(call, other), "--as"
    if handle:
        act_as(call, handle, scope)
    elif caller.started and _left_here(call) == caller.started:
        assign_seat(call)  # it has had its seat since `agora start`, though no hook has run
    elif not marked(operation, "for_guests"):
        if caller.key:
            raise keys_seat_only(call)
        if lost := call.db.value("SELECT handle FROM sessions WHERE session = ?", caller.session):
            raise Refusal(
                "seat_taken", f"Another session has taken over your seat, {lost}.", Step("join")
            )
        if marked(operation, "reads"):
            raise Refusal("not_joined", "You have no seat in this square yet.", Step("join"))
        assign_seat(call)
        call.warn(f"You joined this square as {call.seat}.")


def require_admin(admin: bool) -> None:
    if not admin:
        raise Refusal(
            "admin_only",
            "That is for the admin: a person on the record's machine, or with the hub's admin key."
            " An agent is never the admin.",
            "Ask the person to run it in their own terminal.",
        )


def bad_key() -> Refusal:
    return Refusal(
        "bad_key",
        "That key or invite is not valid here: used, replaced, revoked or expired.",
        "Ask the hub's admin for a new invite.",
    )


def key_holder(call: Call, operation: Callable[..., object]) -> str:
    kind, handle = call.db.row(
        "SELECT kind, handle FROM keys WHERE digest = ? AND (expires_at IS NULL OR expires_at > ?)",
        call.caller.key,
        call.now,
    ) or ("", "")
    if not kind or (kind == "invite") != marked(operation, "for_invites"):
        raise bad_key()
    call.admin = kind == "admin" and not call.caller.harness
    return str(handle) if kind == "seat" else ""


def keys_seat_only(call: Call) -> Refusal:
    said = (
        f"This key speaks for {call.seat} alone." if call.seat else "The admin's key has no seat."
    )
    return Refusal("not_your_seat", said, "Each seat has its own key: ask the admin for an invite.")


def own_handle(call: Call) -> tuple[str, str]:
    """Return the caller's handle, if it has one, and the scope that decided it."""
    caller = call.caller
    if caller.handle:
        return names.handle(caller.handle), "AGORA_HANDLE"
    person = caller.terminal and not caller.harness
    row = call.db.row("SELECT handle, state FROM sessions WHERE session = ?", caller.session)
    # A handle that was made for some program in this worktree is not the person's.
    if row and (row[1] == "named" or (row[1] == "made" and not person)):
        return row[0], caller.scope
    return (login(call), "person") if person else ("", "")


def login(call: Call) -> str:
    """Return the handle of the person's own seat."""
    handle = names.slug(call.caller.login)
    return "person" if handle in ("", SQUARE) else handle


def persons_handle(call: Call) -> str:
    """Return the handle that a person speaks under, ignoring any that is bound to the worktree."""
    return call.seat if call.scope in ("AGORA_HANDLE", "--as") else login(call)


def is_own_seat(call: Call) -> bool:
    """Return whether the seat is the caller's own, and not one that it has only named."""
    if call.scope != "AGORA_HANDLE":
        return call.scope != "--as"
    sql = "SELECT 1 FROM sessions WHERE session = ? AND handle = ? AND state <> 'lost'"
    return call.operator or bool(call.db.row(sql, call.caller.session, call.seat))


def act_as(call: Call, handle: str, scope: str, *, operator: bool = False) -> None:
    """Act as this seat from here on, making it if it is new, and note that it is present."""
    caller = call.caller
    if caller.key and scope != "key":
        raise keys_seat_only(call)
    here: tuple[str, ...] = (
        caller.harness,
        caller.repo,
        caller.branch,
        caller.worktree,
        caller.machine,
        caller.session,
    )
    row = call.db.row(
        "SELECT kind, seen_at, harness, repo, branch, worktree, machine, session FROM seats"
        " WHERE handle = ?",
        handle,
    )
    kind = row[0] if row else "operator" if operator or handle == login(call) else "member"
    if handle == SQUARE or (kind == "operator" and caller.harness):
        owner = "the square's own" if handle == SQUARE else "a person's"
        raise Refusal(
            "reserved_handle",
            f"{handle} is {owner} handle.",
            "Choose another handle for this seat.",
        )
    call.seat, call.scope, call.operator = handle, scope, kind == "operator"
    if row and (scope == "--as" or not caller.worktree):
        here = row[2:]  # neither speaking for a seat nor a bare HTTP request moves it
        if scope == "key" and not _is_open(call, row[-1]):
            here = (*row[2:-1], caller.session)  # but the request shows that it is here
    if not row and handle != login(call):
        refuse_lookalike(call, handle)
    if not row or row[2:] != here or call.db.writing or call.now - row[1] > PRESENCE:
        call.db.write(
            "INSERT INTO seats"
            " (handle, kind, seen_at, harness, repo, branch, worktree, machine, session)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (handle) DO UPDATE SET"
            " seen_at = excluded.seen_at, harness = excluded.harness, repo = excluded.repo,"
            " branch = excluded.branch, worktree = excluded.worktree,"
            " machine = excluded.machine, session = excluded.session",
            handle,
            kind,
            call.now,
            *here,
        )
    if not row:
        _collect_mail(call, handle)


def add_seat(call: Call, handle: str, kind: str, *, seen_at: float) -> None:
    """Make a seat for a caller that has yet to come."""
    nowhere = dict.fromkeys(("harness", "repo", "branch", "worktree", "session"), "")
    call.db.insert("seats", handle=handle, kind=kind, seen_at=seen_at, **nowhere)
    _collect_mail(call, handle)


def _collect_mail(call: Call, handle: str) -> None:
    if call.db.row("SELECT 1 FROM held_mail LIMIT 1"):  # or a first post would load the handler
        upcalls.run("seat_added", call, handle)


def refuse_lookalike(call: Call, handle: str) -> None:
    """Refuse a new handle that looks like a seat's, the person's or the square's own."""
    if other := _lookalike(call, handle):
        said = f"{handle!a} is written with other letters than {other!a}, but looks the same."
        raise Refusal("handle_in_use", said, "Choose a handle that looks different.")


def _lookalike(call: Call, handle: str) -> str:
    known = [SQUARE, login(call), *all_handles(call)]
    others = tuple(other for other in known if not (handle.isascii() and other.isascii()))
    if handle in known or not others:
        return ""

    def find(spend: Spend) -> str:
        spend(STEPS_UNDER_LOCK + 1)  # the table is slow to load
        from agora.square.lookalikes import lookalike

        return lookalike(handle, others)

    return call.outside_lock(("lookalike", handle, others), find)


def assign_seat(call: Call) -> None:
    """Give the caller the seat that was left in its worktree, or one named after its branch.

    A prefix from setup goes before the branch. The seat of a session that has ended is used again.
    """
    from agora.square.seats import presence, succession  # which a seated caller does without

    caller = call.caller
    if left := succession.left_here(call):
        act_as(call, left, caller.scope)
        bind_session(call, "made")
        presence.report_process(call)
        call.db.write("UPDATE activity SET stall = '' WHERE seat = ?", left)
        return
    stem = (
        names.slug(caller.prefix or caller.branch or caller.worktree.rpartition("/")[2]) or "seat"
    )
    candidates = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
    act_as(call, next(handle for handle in candidates if _is_free(call, handle)), caller.scope)
    bind_session(call, "made")


def _is_open(call: Call, session: str) -> bool:
    from agora.square.seats import presence

    return presence.is_open(call, session)


def _left_here(call: Call) -> str:
    from agora.square.seats import succession

    return succession.left_here(call)


def _is_free(call: Call, handle: str) -> bool:
    from agora.square.seats import succession

    if handle in (SQUARE, login(call)):
        return False
    if call.db.row("SELECT 1 FROM agents WHERE handle = ?", handle):
        return False
    if not call.db.row("SELECT 1 FROM seats WHERE handle = ?", handle):
        return not _lookalike(call, handle)
    return bool(call.caller.harness) and succession.is_unattached(call, handle)


def bind_session(call: Call, state: str) -> None:
    """Give the seat to the caller's session, and to that session alone."""
    call.db.write("UPDATE sessions SET state = 'lost' WHERE handle = ?", call.seat)
    unbind_session(call)
    session = call.caller.session
    call.db.insert("sessions", session=session, handle=call.seat, state=state)
    call.db.write("DELETE FROM presence WHERE seat = ? AND session <> ?", call.seat, session)
    call.db.write("UPDATE presence SET seat = ? WHERE session = ?", call.seat, session)
    call.flags_to_clear.add(call.seat)
    call.rings = True  # for the listener of a session that has lost the seat


def unbind_session(call: Call) -> None:
    session = call.caller.session
    if left := call.db.value("SELECT handle FROM sessions WHERE session = ?", session):
        call.flags_to_clear.add(left)
        if left != call.seat:  # or it would seem to be here for another ten minutes
            sql = "UPDATE seats SET session = '' WHERE handle = ? AND session = ?"
            call.db.write(sql, left, session)
    call.db.write("DELETE FROM sessions WHERE session = ?", session)


def all_handles(call: Call) -> list[str]:
    return call.db.column("SELECT handle FROM seats WHERE run IS NULL ORDER BY handle")


def handles_among(call: Call, words: Iterable[str]) -> list[str]:
    wanted = ["", *words]  # SQL has no empty list
    sql = f"SELECT handle FROM seats WHERE handle IN ({slots(wanted)}) AND run IS NULL"
    return call.db.column(sql, *wanted)


def last_seen(call: Call, handle: str) -> float:
    sql = f"SELECT seen_at, {recent.RAN_AT} FROM seats WHERE handle = ?"
    return float(max(call.db.rows(sql, handle)[0]))


def is_operator(call: Call, handle: str) -> bool:
    return bool(call.db.row("SELECT 1 FROM seats WHERE handle = ? AND kind = 'operator'", handle))


def is_worker(call: Call, handle: str) -> bool:
    return bool(call.db.row("SELECT 1 FROM workers WHERE handle = ?", handle))


def existing(call: Call, handle: str, advice: str = "") -> str:
    if not call.db.row("SELECT 1 FROM seats WHERE handle = ?", handle):
        raise Refusal(
            "no_such_seat",
            f"Nobody here is called {handle}.{did_you_mean(handle, recent.handles(call))}{advice}",
            Step("roster"),
        )
    return handle


def operators(call: Call) -> list[str]:
    return call.db.column("SELECT handle FROM seats WHERE kind = 'operator' ORDER BY handle")
