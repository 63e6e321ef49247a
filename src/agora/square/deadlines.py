"""Deadlines without a daemon: any call first settles what is due."""

from agora.record.transaction import Transaction
from agora.square import upcalls
from agora.square.call import Call

# The upcalls that time makes. Each module has `settle(call)`, which deals with all that is due and
# returns its next deadline, and `shift(call, seconds)`, which puts off all that are running.
KINDS = {
    "asks": "agora.square.deciding.asks",
    "blocks": "agora.square.authority.blocks",
    "claims": "agora.square.work.claims",
    "decisions": "agora.square.deciding.decisions",
    "delegations": "agora.square.authority.delegations",
    "tasks": "agora.square.work.tasks",
    "votes": "agora.square.deciding.votes",
}


def expect(call: Call, kind: str, due_at: float) -> None:
    """Schedule this kind of deadline to be settled by `due_at`. Settling too early is harmless."""
    if call.paused:
        return  # `restart` looks at every kind
    call.db.write(
        "INSERT INTO deadlines VALUES (?, ?) ON CONFLICT (kind) DO UPDATE"
        " SET due_at = excluded.due_at WHERE excluded.due_at < deadlines.due_at",
        kind,
        due_at,
    )


def next_due(db: Transaction) -> float:
    due_at = db.value("SELECT MIN(due_at) FROM deadlines")
    return float("inf") if due_at is None else float(due_at)


def settle(call: Call) -> None:
    due = "SELECT kind FROM deadlines WHERE due_at <= ? ORDER BY due_at, kind"
    for _ in range(2):  # a default settles an ask, which makes the task that awaits it due
        for kind in call.db.column(due, call.now):
            call.db.write("DELETE FROM deadlines WHERE kind = ?", kind)
            if (due_at := upcalls.load(f"{KINDS[kind]}.settle")(call)) is not None:
                expect(call, kind, due_at)


def stop(call: Call) -> None:
    """Drop every deadline until `restart`, so that nothing is settled and no waiter wakes."""
    call.db.write("DELETE FROM deadlines")


def restart(call: Call) -> None:
    """Postpone every deadline by the length of the pause, and settle any that are still due."""
    square = Call(call.caller, call.now, call.db)  # no seat is the author of what falls due
    square.copies, square.delivered = call.copies, call.delivered
    square.flags_to_clear, square.memo = call.flags_to_clear, call.memo
    for kind, module in KINDS.items():
        upcalls.load(f"{module}.shift")(square, call.lag)
        expect(square, kind, call.now)
    settle(square)
