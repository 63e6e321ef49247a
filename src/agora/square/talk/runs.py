"""Runs: a program makes seats of its own, and they take turns in a thread."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

from agora.refusal import Refusal, Step
from agora.square import limits, names
from agora.square.authority import gate
from agora.square.call import Call, unmetered, while_paused, writes
from agora.square.deciding import asks
from agora.square.messaging import messages, threads
from agora.square.messaging.drafts import Draft, sent_before
from agora.square.messaging.messages import Message
from agora.square.seats import identity
from agora.square.state import json_values
from agora.text import quoted, size

LEADER = "leader"  # the role of the program itself, which every run has
ROLES = 40
TURNS = 500  # a run is outside the rate limit, so this bounds what one start can store
USAGE = 10**12


class Run(NamedTuple):
    """The state of a run so far.

    `plan` is what it was started with. Of a sealed turn it tells the key and nothing else. `usage`
    has the sums over all turns, sealed or posted.
    """

    thread: str
    owner: str
    term: int
    plan: dict[str, Any]
    sealed: list[str]
    posted: list[Message]
    usage: dict[str, int]


@writes
def start_run(
    call: Call,
    kind: str,
    body: str,
    *,
    roles: Sequence[str] = (),
    plan: dict[str, Any] | None = None,
    private: bool = False,
) -> Message:
    """Start a run that you own, in a new thread `KIND-N`, with a seat for each role.

    The first message holds the `plan`, from which its program can begin again.
    """
    kind = names.name(kind, "kind of run")
    limits.check_body(body)
    json_values.compact(plan)
    limits.at_most(ROLES, len(roles := names.handles(roles)), "roles a run")
    thread = start(call, kind, roles, private=private)
    return messages.append(call, thread, "announce", body, data={"plan": plan or {}})


def start(call: Call, kind: str, roles: Sequence[str] = (), *, private: bool = False) -> str:
    """Make a run's thread and seats, and return the thread. Its first message holds the plan."""
    taken = set(call.db.column("SELECT name FROM threads WHERE name LIKE ?", f"{kind}-%"))
    thread = names.name(next(t for n in count(1) if (t := f"{kind}-{n}") not in taken), "thread")
    threads.start(call, thread, "private" if private else "public")
    threads.add_member(call, thread, call.seat)
    call.db.insert("runs", thread=thread, owner=call.seat)
    nowhere = dict.fromkeys(("harness", "repo", "branch", "worktree", "session"), "")
    for role in dict.fromkeys([LEADER, *roles]):
        handle = names.run_handle(thread, role)
        call.db.insert("seats", handle=handle, kind="member", seen_at=0, run=thread, **nowhere)
    return thread


@writes
def lead_run(call: Call, thread: str) -> Run:
    """Take the lead of a run of yours, and get its state so far. An earlier leader must stop."""
    thread = _require_own_run(call, thread)
    call.db.write("UPDATE runs SET term = term + 1 WHERE thread = ?", thread)
    ((owner, term),) = call.db.rows("SELECT owner, term FROM runs WHERE thread = ?", thread)
    sql = "SELECT key, seq, usage FROM run_turns WHERE thread = ? ORDER BY seq, key"
    turns = call.db.rows(sql, thread)
    first = messages.at(call, thread, 1)
    posted = [messages.at(call, thread, seq) for _, seq, _ in turns if seq]
    for message in (first, *posted):
        if message.data.get("retracted"):
            said = f"{message.id} was retracted, and {thread} cannot be replayed without it."
            raise Refusal("retracted", said, "Start a new one.")
    usage: Counter[str] = Counter()
    for *_, figures in turns:
        usage.update(json.loads(figures))
    return Run(
        thread,
        owner,
        term,
        first.data["plan"],
        sealed=[key for key, seq, _ in turns if not seq],
        posted=posted,
        usage=dict(usage),
    )


@writes
def save_turn(
    call: Call,
    thread: str,
    term: int,
    key: str,
    role: str,
    body: str,
    *,
    facts: dict[str, Any] | None = None,
    usage: dict[str, int] | None = None,
) -> bool:
    """Seal a role's turn until its round closes. Return False if `key` already has a turn."""
    thread = led(call, thread, term)
    seat = names.run_handle(thread, names.handle(role))
    if not call.db.row("SELECT 1 FROM seats WHERE handle = ?", seat):
        raise Refusal("no_such_role", f"{thread} has no role {role}.", Step("read", thread=thread))
    return seal(call, thread, key, seat, body, facts, usage)


def seal(
    call: Call,
    thread: str,
    key: str,
    seat: str,
    body: str,
    facts: dict[str, Any] | None,
    usage: dict[str, int] | None,
) -> bool:
    """Store a turn until its round closes. Return False if the key already has one.

    It does not check that the caller may speak for the seat, so check that first.
    """
    limits.at_most(limits.KEY, len(key), "characters a key", "Use a shorter key.")
    limits.check_body(body)
    data = json_values.compact(facts or {})
    limits.at_most(limits.BODY, size(data), "bytes of facts a turn")
    figures = json_values.compact(usage := usage or {})
    limits.at_most(limits.KEY, size(figures), "bytes of usage a turn")
    if not all(0 <= figure <= USAGE for figure in usage.values()):
        raise Refusal("bad_usage", f"Usage is from 0 to {USAGE:,}.", "Give what the turn cost.")
    if key in (keys := call.db.column("SELECT key FROM run_turns WHERE thread = ?", thread)):
        return False
    limits.at_most(TURNS, len(keys) + 1, "turns a run", "Start a new one.")
    turn = {"key": key, "seat": seat, "usage": figures, "body": body, "data": data}
    call.db.insert("run_turns", thread=thread, **turn)
    return True


@writes
@unmetered
@while_paused  # it checks the pause itself, so that its pace is not counted as a person's
def close_round(
    call: Call, thread: str, term: int, keys: Sequence[str], *, tell_owner: bool = False
) -> list[Message]:
    """Post the turns with these keys, together and in this order. None is posted twice.

    Each has its key, its usage and its facts in `data["turn"]`.
    """
    thread = threads.for_writing(call, led(call, thread, term))
    gate.require_unpaused(call)
    keys = [keys] if isinstance(keys, str) else keys
    limits.at_most(ROLES, len(keys), "turns a round")
    to = [owner for owner in [_owner(call, thread)] if threads.may_read(call, thread, owner)]
    return [_post(call, thread, key, to if tell_owner else []) for key in keys]


@writes
def refer_run(call: Call, thread: str, body: str) -> Message:
    """Ask the operators, once, what a run could not settle. With none, it is an open ask."""
    thread = _require_own_run(call, thread)
    limits.check_body(body)
    draft = Draft(call, thread, body)
    draft.data = {}
    # The answer goes to whoever asks. But nobody can owe one to themselves.
    asker = names.run_handle(thread, LEADER) if call.operator else call.seat
    with speaking_as(call, asker):
        if first := sent_before(call, key := f"{thread} referred", thread, body):
            return first
        draft.address(identity.operators(call))
        return asks.ask(draft, key, blocking=False, questions=(), default=None, within=None)


def _post(call: Call, thread: str, key: str, to: list[str]) -> Message:
    where = "WHERE thread = ? AND key = ?"
    sql = f"SELECT seat, usage, body, data, seq FROM run_turns {where}"
    if not (row := call.db.row(sql, thread, key)):
        raise Refusal("no_such_turn", f"{thread} has no turn {quoted(key)}.", "Save it first.")
    seat, usage, body, data, seq = row
    if seq:
        return messages.at(call, thread, seq)
    # Under one name, so that no fact of a caller's can pose as what the square records.
    turn = {**json.loads(data), "key": key, "usage": json.loads(usage)}
    kind = "note" if seat in (names.run_handle(thread, LEADER), _owner(call, thread)) else "discuss"
    with speaking_as(call, seat):
        message = messages.append(call, thread, kind, body, to=to, data={"turn": turn})
    sql = f"UPDATE run_turns SET body = NULL, data = NULL, seq = ? {where}"
    call.db.write(sql, message.seq, thread, key)
    return message


@contextmanager
def speaking_as(call: Call, seat: str) -> Iterator[None]:
    own, call.seat = call.seat, seat
    try:
        yield
    finally:
        call.seat = own


def _owner(call: Call, thread: str) -> str:
    return str(call.db.value("SELECT owner FROM runs WHERE thread = ?", thread) or "")


def _require_own_run(call: Call, thread: str) -> str:
    if not (owner := _owner(call, thread := threads.for_reading(call, thread))):
        raise Refusal("not_a_run", f"{thread} is an ordinary thread, not a run's.", Step("threads"))
    if owner != call.seat and not call.operator:
        raise Refusal(
            "not_owner",
            f"Only {owner}, who started {thread}, or an operator can speak for its seats.",
            Step("dm", handle=owner, body="..."),
        )
    return thread


def led(call: Call, thread: str, term: int) -> str:
    """Return the run's thread, or refuse a caller that no longer leads it."""
    thread = _require_own_run(call, thread)
    if term != call.db.value("SELECT term FROM runs WHERE thread = ?", thread):
        said = f"Another process has taken the lead of {thread}, and is continuing it."
        raise Refusal("taken_over", said, Step("tail", thread=thread))
    return thread
