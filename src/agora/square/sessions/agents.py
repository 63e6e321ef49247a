"""The agents that `agora start` starts: their names, seats and tasks, and which process has each.

The programs in `agora.agents` make the worktrees and run the harnesses, and report here.
"""

from typing import NamedTuple

from agora.refusal import Refusal, Step, did_you_mean
from agora.square import limits, names
from agora.square.call import (
    SQUARE,
    Call,
    for_admin,
    for_guests,
    internal,
    reads,
    unmetered,
    writes,
)
from agora.square.deciding.obligations import Obligation, open_obligations
from agora.square.messaging import threads
from agora.square.seats import identity, presence, succession
from agora.square.sessions import activity, lifecycle
from agora.square.teams import board
from agora.square.work import claims, tasks
from agora.square.work.tasks import Task
from agora.system import liveness
from agora.text import one_line, quoted


class Holder(NamedTuple):
    """A process on this machine, by its id and its start time."""

    pid: int
    started: float


class Started(NamedTuple):
    """An agent that Agora started. Its branch has the name of its `handle`.

    `holder` is the process that last had it. `conversation` is the id of its latest session.
    `by_hand` says that a session which Agora did not start has its seat now, and `seen_at` when any
    last called. `landed` says that its latest landing has arrived.
    """

    handle: str
    task: int | None
    clone: str
    worktree: str
    harness: str
    state: str
    holder: Holder
    conversation: str = ""
    by_hand: bool = False
    seen_at: float = 0.0
    landed: bool = False


class Assignment(NamedTuple):
    """What an agent is told when it starts. `person` is the seat that started it.

    `own_words` says that a person wrote the task. `questions` are its open asks, either way.
    """

    task: Task
    person: str
    own_words: bool
    questions: list[Obligation]
    last_words: str


@reads
@for_guests
@internal
def started_agents(call: Call) -> list[Started]:
    """List the agents that Agora started, and whose worktrees are still there."""
    found = []
    for handle, task, clone, worktree, harness, state, since, *holder in call.db.rows(
        "SELECT handle, task, clone, worktree, harness, state, created_at, pid, pid_started"
        " FROM agents ORDER BY handle"
    ):
        sql = "SELECT harness, session, seen_at FROM seats WHERE handle = ?"
        last, session, seen_at = call.db.row(sql, handle) or ("", "", 0.0)
        seated = presence.reachability(call, handle, session, seen_at)[0] != "offline"
        sql = "SELECT pid FROM presence WHERE session = ?"
        by_hand = seated and (state != "running" or call.db.value(sql, session) != holder[0])
        sql = "SELECT state FROM landings WHERE branch = ? AND created_at >= ? ORDER BY number DESC"
        landed = call.db.value(f"{sql} LIMIT 1", handle, since) == "landed"
        conversation = session if last == harness else ""
        facts = (state, Holder(*holder), conversation, by_hand, seen_at, landed)
        found.append(Started(handle, task, clone, worktree, harness, *facts))
    return found


@reads
@for_guests
@internal
def started_agent(call: Call, name: str) -> Started:
    """Find one agent that Agora started, by its handle or by its task's number."""
    known = started_agents(call)
    wanted = names.folded(name.strip()).removeprefix("@")
    for agent in sorted(known, key=lambda agent: agent.handle != wanted):
        if wanted in (agent.handle, str(agent.task)):
            return agent
    near = did_you_mean(wanted, [agent.handle for agent in known])
    fact = f"No agent called {quoted(name)} has a worktree from `agora start`.{near}"
    raise Refusal("no_such_agent", fact, Step("brief"))


@writes
@for_guests
@for_admin
@internal
def reserve_agent(
    call: Call, agent: Started, *, text: str = "", reuse: bool = False, in_the_way: str = ""
) -> None:
    """Hold a name and a task for an agent whose worktree is about to be made.

    Without a task, `text` must be fit to become one. `reuse` allows the seat of an earlier agent.
    `in_the_way` is what the caller has found under that name, such as a branch.
    """
    limits.check_found(agent.clone, agent.worktree)
    if agent.task is None:
        limits.check_body(text)
        limits.check_size("\n\n".join(_title_and_rest(text)))
    else:
        _require_free(call, tasks.find(call, agent.task), agent.handle)
    _require_unused(call, names.handle(agent.handle), reuse)
    identity.refuse_lookalike(call, names.handle(agent.handle))
    if in_the_way:
        fact = f"There is a {one_line(in_the_way)} called {agent.handle} already."
        raise Refusal("handle_in_use", fact, "Choose another name with --name.")
    call.db.insert(
        "agents",
        handle=agent.handle,
        task=agent.task,
        clone=agent.clone,
        worktree=agent.worktree,
        harness=agent.harness,
        state="starting",
        created_at=call.now,
        host=liveness.host(),
        pid=agent.holder.pid,
        pid_started=agent.holder.started,
    )


@writes
@for_guests
@for_admin
@unmetered
@internal
def seat_agent(
    call: Call, handle: str, harness: str, text: str = "", issue: str = ""
) -> Assignment:
    """Give an agent its seat and its task. The next session in its worktree takes that seat."""
    agent = started_agent(call, handle)
    identity.act_as(call, identity.persons_handle(call), "person", operator=True)
    place = {"harness": harness, "repo": call.caller.repo, "worktree": agent.worktree}
    place |= {"branch": handle, "machine": ""}
    if not call.db.row("SELECT 1 FROM seats WHERE handle = ?", handle):
        identity.add_seat(call, handle, "member", seen_at=0.0)
    sets = ", ".join(f"{column} = ?" for column in place)
    call.db.write(f"UPDATE seats SET {sets} WHERE handle = ?", *place.values(), handle)
    if harness != agent.harness:
        call.db.write("UPDATE seats SET session = '' WHERE handle = ?", handle)
    _end_sessions(call, handle)
    activity.set_stall(call, handle, "")
    if agent.task:
        task = tasks.find(call, agent.task)
    else:
        task = board.add(call, *_title_and_rest(text), issue=issue)
    said = f"{call.seat} started {handle} on task {task.number}, in {harness}."
    if task.ready and task.assignee in ("", handle):
        task = tasks.move(call, task.number, "running", said, holder=handle, untold=handle)
    else:
        tasks.tell(call, task, "agent_started", said, [], agent=handle, harness=harness)
    sql = "UPDATE agents SET task = ?, harness = ? WHERE handle = ?"
    call.db.write(sql, task.number, harness, handle)
    words = call.db.value("SELECT last_words FROM activity WHERE seat = ?", handle) or ""
    asks = open_obligations(call, "? IN (asker, debtor)", handle)
    asks = [ask for ask in asks if threads.may_read(call, names.split_id(ask.id)[0], handle)]
    own_words = identity.is_operator(call, task.author) and not task.issue
    return Assignment(task, call.seat, own_words, asks, words)


@writes
@for_guests
@unmetered
@internal
def pass_agent(call: Call, handle: str, was: Holder, state: str, to: Holder) -> bool:
    """Put an agent in a state and pass it to a process, unless another has taken it from `was`.

    One that the person has stopped stays stopped when its harness then ends.
    """
    sql = "SELECT state FROM agents WHERE handle = ? AND pid = ? AND pid_started = ?"
    if not (before := call.db.value(sql, handle, *was)):
        return False
    over = state in ("ended", "dead")
    call.db.write(
        "UPDATE agents SET state = ?, host = ?, pid = ?, pid_started = ? WHERE handle = ?",
        "stopped" if over and before == "stopped" else state,
        liveness.host(),
        *to,
        handle,
    )
    if over and before in ("running", "stopped"):
        _end_sessions(call, handle, but_living=True)
        call.needs_person = True
    call.rings = True
    return True


@writes
@for_guests
@unmetered
@internal
def note_silence(call: Call, handle: str, seen_at: float) -> None:
    """Note that an agent has stopped before its first hook, if none has run since `seen_at`."""
    if started_agent(call, handle).seen_at == seen_at:
        detail = "It has not begun, and may be asking to log in or to trust the folder."
        activity.set_stall(call, handle, "permission", detail)


@writes
@for_guests
@unmetered
@internal
def forget_agent(call: Call, handle: str, *, cancel: bool = False) -> None:
    """Forget an agent whose worktree is gone. Its claims end, and an unfinished task is free again.

    With `cancel`, that task is cancelled. A seat that nobody has ever used is removed.
    """
    agent = started_agent(call, handle)
    call.db.write("DELETE FROM agents WHERE handle = ?", handle)
    call.rings = True
    task = tasks.find(call, agent.task) if agent.task else None
    if task and task.holder == handle and task.state == "running":
        state = "cancelled" if cancel else "open"
        said = f"{handle} has gone without landing any work, so task {task.number} is {state}."
        tasks.move(call, task.number, state, said, holder="", untold=handle)
    held = claims.select(call, "owner = ?", handle)
    claims.end(call, held, f"The worktree of {handle} is removed", tell=False)
    call.db.write("DELETE FROM activity WHERE seat = ?", handle)
    call.db.write(
        "DELETE FROM seats WHERE handle = ? AND seen_at = 0 AND harness <> ''"
        " AND NOT EXISTS (SELECT 1 FROM deliveries WHERE recipient = handle)",
        handle,
    )


def _title_and_rest(text: str) -> tuple[str, str]:
    """Split what the person typed into a task's title and its description."""
    first, _, rest = text.strip().partition("\n")
    if len(title := " ".join(first.split())) <= tasks.TITLE:
        return title, rest.strip("\r\n")
    return f"{title[:79]}…", text.strip()


def _require_free(call: Call, task: Task, handle: str) -> None:
    tasks.require_live(task)
    if other := call.db.value("SELECT handle FROM agents WHERE task = ?", task.number):
        fact = f"{other} was started on task {task.number}."
        raise Refusal("already_taken", fact, Step("start_agent", resume=other))
    board.require_takeable(call, task, handle)


def _require_unused(call: Call, handle: str, reuse: bool) -> None:
    if call.db.row("SELECT 1 FROM agents WHERE handle = ?", handle):
        fact = f"There is an agent called {handle} already."
        raise Refusal("handle_in_use", fact, Step("start_agent", resume=handle))
    seat = call.db.row("SELECT 1 FROM seats WHERE handle = ?", handle)
    sql = "SELECT 1 FROM tasks WHERE holder = ? AND state NOT IN ('done', 'cancelled')"
    free = reuse and succession.is_vacant(call, handle) and not call.db.row(sql, handle)
    if handle in (SQUARE, identity.login(call)) or (seat and not free):
        fact = f"{handle} is another seat's handle."
        raise Refusal("handle_in_use", fact, "Choose another name with --name.")


def _end_sessions(call: Call, handle: str, *, but_living: bool = False) -> None:
    """Note that a seat's sessions are over, which a killed harness cannot report."""
    sql = "SELECT session FROM sessions WHERE handle = ? AND state <> 'lost'"
    for session in call.db.column(sql, handle):
        if but_living and presence.lives(call, session):
            return
        presence.report_for(call, session, handle, state="ended", listener="", reprompts=0)
    lifecycle.step_away(call, handle, "ended its session")
