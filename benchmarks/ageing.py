"""A square that has grown old: many seats, threads, tasks and decisions, and a small present.

It ages at one pace, so a larger square has a longer past and the same last week.
"""

import random
from collections.abc import Callable
from unittest.mock import patch

from agora import Agora
from agora.square.call import Call, writes
from agora.square.deciding import decisions
from agora.square.messaging import messages, seen, threads
from agora.square.teams import board
from agora.square.work import tasks

PACE = 365 * 86400 / 2000  # seconds from one seat's arrival to the next's
BATCH = 50  # seats a transaction
FILE = "src/auth.py"  # which four recent decisions cover
PERSON = "sam"
_WORDS = [f"word{rank}" for rank in range(1, 5001)]


def age(client: Callable[[str], Agora], seats: int, each: int = 100) -> None:
    """Fill a square that has no rate limit. `client` gives a seat's client, or the person's.

    A seat brings four threads, two tasks and a half, a decision and `each` messages. The person
    has read all that; ada and bo have just arrived.
    """
    with client(PERSON) as person:
        person.whoami()
        start = person.clock() - (seats + 1) * PACE
        # Marking each message as seen takes longer than writing it.
        with patch.object(seen, "mark_new", lambda *_: None):
            for first in range(0, seats, BATCH):
                person.call(_live, range(first, min(seats, first + BATCH)), start, each)
        person.call(_catch_up)
    with client("ada") as ada, client("bo") as bo:
        ada.join("ada")
        bo.join("bo")
        for number in range(4):
            ada.decide("design", f"Rule {number} for logins.", paths=[FILE])
        ada.post("design", "Does the limit count by address?", type="ask", to=["bo"])
        ada.claim("src/limits.py")
        bo.take_task(ada.create_task("Add rate limits").number)
        ada.create_task("Document the limits")


@writes
def _live(call: Call, numbers: range, start: float, each: int) -> None:
    now = call.now
    for number in numbers:
        call.now, call.seat, said = start + number * PACE, f"agent-{number}", call.said
        _sit(call, number)
        own = [_task(call, landed=n == 0) for n in range(2 + number % 2)]
        own += [topic := _new(call, f"topic-{number}")]
        if number % 2 == 0:
            direct = threads.direct_name(call.seat, PERSON)
            own += [threads.for_writing(call, direct)]
        path = f"src/part{number}/main.py"
        decisions.decide(call, topic, f"Keep {path} small.", scope=path, paths=[path])
        if number % 20 == 0:
            _project(call, f"project-{number}", own[0])
        chance = random.Random(number)
        for n in range(each - (call.said - said)):
            body = " ".join(chance.choices(_WORDS, k=11))
            messages.append(call, own[n % len(own)], "note", body, to=[] if n else [PERSON])
    call.now, call.seat = now, PERSON


def _new(call: Call, thread: str) -> str:
    threads.start(call, thread, "public")
    return thread


def _sit(call: Call, number: int) -> None:
    """Every other seat sat in the main checkout. All have ended their sessions."""
    seat, caller = call.seat, call.caller
    worktree = f"{caller.worktree}-{number}" if number % 2 else caller.worktree
    place = {"harness": "claude", "repo": caller.repo, "branch": seat, "worktree": worktree}
    call.db.insert("seats", handle=seat, kind="member", seen_at=call.now, session=seat, **place)
    call.db.insert("sessions", session=seat, handle=seat, state="made")
    call.db.insert("presence", session=seat, seat=seat, state="ended")
    call.db.insert("activity", seat=seat, last_words="It is done.")


def _task(call: Call, *, landed: bool) -> str:
    task = board.add(call, f"A task of {call.seat}")
    tasks.move(call, task.number, "done", "It is done.", holder=call.seat)
    if landed:
        event = messages.event(call, task.thread, "landed", f"{call.seat} has landed.")
        where = {"repo": call.caller.repo, "machine": "", "clone": "", "onto": "main"}
        what = {"branch": call.seat, "tip": "a" * 40, "merged": "b" * 40, "task": task.number}
        who = {"author": call.seat, "asker": call.seat, "approved": 1, "created_at": call.now}
        state = {"state": "landed", "thread": task.thread, "state_seq": event.seq}
        call.db.insert("landings", number=task.number, **where, **what, **who, **state)
    return task.thread


def _project(call: Call, name: str, thread: str) -> None:
    """Add a completed project, and its one worker."""
    worker = f"{name}-leader"
    nowhere = dict.fromkeys(("harness", "repo", "branch", "worktree", "session"), "")
    call.db.insert("seats", handle=worker, kind="member", seen_at=call.now, **nowhere)
    call.db.insert("workers", handle=worker, role="leader", speaker="")
    call.db.insert("team_members", team=name, worker=worker)
    facts = {"event": "project_goal", "goal_length": 4}
    seq = messages.append(call, thread, "announce", "Ship", data=facts).seq
    blank = dict.fromkeys(("workdir", "speaker", "check_command"), "")
    zero = dict.fromkeys(("allow_unattended", "heartbeat", "time_limit", "first_job", "heard"), 0)
    who = {"owner": PERSON, "team": name, "leader": worker, "parallel": 1}
    state = {"state": "completed", "thread": thread, "seq": seq, "state_seq": seq}
    call.db.insert("projects", name=name, **blank, **zero, **who, **state)


@writes
def _catch_up(call: Call) -> None:
    call.db.write("DELETE FROM seen WHERE seat = ?", call.seat)
    call.db.write("INSERT INTO seen SELECT ?, name, 1, count FROM threads", call.seat)
    call.db.write("UPDATE deliveries SET seen_at = ? WHERE recipient = ?", call.now, call.seat)


# What is done every day, and by whom. A `{}` takes a number that is new each time.
COMMANDS = [
    *(
        ("ada", command)
        for command in (
            "post design -m Hello,@bo",
            "post errand-{} -m Hello",
            "dm bo -m Hello",
            "decide design -m Again. --scope scope-{} --path src/new-{}.py",
            "claim src/new-{}.py",
            "release src/new-{}.py",
            "inbox",
            "read design",
            "read",
            "read --unread",
            "read --since 1h",
            "search logins",
            "threads",
            "join",
            "whoami",
            "who",
            "roster",
            "status",
            "owed",
            "claims",
            "decisions",
            "digest",
            f"why {FILE}",
            "task list",
            "task add Another",
            "vote list",
            "land --list",
            "radar",
        )
    ),
    (PERSON, "read --unread"),
    (PERSON, "inbox"),
    (PERSON, "brief --since 1d"),
]
TOOLS: dict[str, dict[str, object]] = {
    "whoami": {},
    "who_is_reachable": {},
    "post": {"thread": "design", "body": "Hello, @bo."},
    "read": {"unread": True},
    "inbox": {},
    "search": {"words": "logins"},
    "claim": {"paths": ["src/tool.py"]},
    "list_tasks": {},
    "threads": {},
    "decisions": {},
    "digest": {},
    "why": {"path": FILE},
}
SCREENS = ("/", "/threads", "/threads/design", "/seats", "/files")
