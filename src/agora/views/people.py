"""Seats and threads as text."""

from collections.abc import Sequence

from agora.durations import ago, last_here
from agora.square.sessions.attendance import Presence
from agora.square.sessions.joining import Identity, Seat
from agora.square.talk.thread_management import Thread
from agora.text import counted, listed, one_line
from agora.views.notices import the_person
from agora.views.presence import LEFT_OUT
from agora.views.tables import Table, older

SCOPES = {
    "session": "sticks to this session",
    "worktree": "sticks to this worktree",
    "key": "by the key that this machine holds",
    "person": "the person at this terminal",
}


def identity(me: Identity, now: float) -> str:
    scope = SCOPES.get(me.scope or "", f"set by {me.scope}")
    others = [f"{s.handle} ({last_here(max(s.seen_at, s.ran_at), now)})" for s in me.others]
    people = [seat.handle for seat in me.others if seat.kind == "operator"]
    lines = [
        f"You are {me.handle}: {me.kind}, {scope}."
        if me.handle
        else "You have no seat yet. `agora join`, or a first post, gives you one.",
        f"Square: {one_line(me.square, 1000)} (chosen by {me.square_scope})",
        f"Also here: {listed(others, 20)}" if others else "Nobody else is here yet.",
        the_person(people) if me.kind == "member" else "",
        f"{counted(me.unread, 'unread message')} in your inbox." if me.unread else "",
    ]
    return "\n".join(filter(None, lines))


def roster(seats: Sequence[Seat | Presence], now: float, *, left_out: bool = False) -> Table:
    return Table(
        ("handle", "kind", "harness", "branch", "worktree", "last seen"),
        (
            (
                s.handle,
                s.kind,
                s.harness,
                s.branch,
                f"{s.machine}:{s.worktree}".removeprefix(":"),
                last_here(max(s.seen_at, s.ran_at), now),
            )
            for s in seats
        ),
        "Nobody has joined yet.",
        left_out=LEFT_OUT.format("roster") if left_out else "",
    )


def threads(found: list[Thread], now: float, shown: int | None = None) -> Table:
    return Table(
        ("thread", "kind", "owner", "messages", "unread", "latest", "purpose"),
        (
            (
                t.name,
                f"{t.kind}, archived" if t.archived else t.kind,
                t.owner,
                t.messages,
                t.unread,
                ago(now - t.updated_at),
                t.purpose,
            )
            for t in found[:shown]
        ),
        "No threads yet. A first post starts one.",
        left_out=older("threads", found, shown),
    )
