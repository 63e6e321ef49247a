"""Every agent as the person sees it: its task, its state, its last words and what has landed."""

from typing import NamedTuple

from agora.square import limits
from agora.square.call import Call, for_guests, internal, reads, unmetered, writes
from agora.square.deciding import decisions
from agora.square.deciding.decisions import Decision
from agora.square.messaging import messages
from agora.square.seats import presence, recent
from agora.square.seats.identity import is_worker
from agora.square.sessions import activity
from agora.square.sessions.attendance import Presence
from agora.square.work import landings, tasks
from agora.square.work.landings import Landing
from agora.system import liveness

GONE = ("stopped", "ended", "dead", "offline")


class Agent(NamedTuple):
    """One agent. `started` says that Agora started it.

    `state` is starting, working, idle or active while it runs, and then stopped by the person,
    ended by itself, dead, or offline where nobody knows. `stall` is what it has stopped at:
    permission, limit, error or question, with its `detail`. `landing` is its branch's latest.
    `ahead` and `behind` count commits, and `dirty` uncommitted files, where git has been asked.
    """

    handle: str
    harness: str
    state: str
    branch: str
    worktree: str
    machine: str = ""
    started: bool = False
    task: int | None = None
    title: str = ""
    task_state: str = ""
    last_words: str = ""
    stall: str = ""
    detail: str = ""
    since: float = 0.0
    landing: str = ""
    landing_state: str = ""
    landing_tip: str = ""
    ahead: int | None = None
    behind: int | None = None
    dirty: int | None = None


class Lately(NamedTuple):
    """What has landed and what was decided, the latest first."""

    landed: list[Landing]
    decided: list[Decision]


class Watched(NamedTuple):
    """A seat in mid-turn, whose harness may stop or go on without running a hook."""

    handle: str
    harness: str
    stall: str
    since: float
    transcript: str


def listing(call: Call, seats: list[Presence]) -> list[Agent]:
    """List the agents that are here, and of those that have gone the last of each worktree."""
    started = {
        handle: facts
        for handle, *facts in call.db.rows(
            "SELECT handle, task, harness, worktree, state, host, pid FROM agents"
        )
    }
    members = [s for s in seats if s.kind == "member" and s.harness]
    members = [seat for seat in members if not is_worker(call, seat.handle)]
    taken = {seat.worktree for seat in members if seat.state != "offline"}
    found = []
    for seat in members:
        if seat.handle in started or seat.state != "offline" or seat.worktree not in taken:
            found.append(seat)
            taken.add(seat.worktree)
    listed = {seat.handle: _agent(call, seat) for seat in found[: limits.WORKTREES]}
    for handle, (task, harness, worktree, state, host, pid) in started.items():
        agent = listed.get(handle) or Agent(handle, harness, "offline", handle, worktree)
        if agent.state in GONE:
            lives = state in ("starting", "running") and liveness.lives(host, pid) is not False
            state = "starting" if lives else state if state in GONE else "dead"
            agent = agent._replace(state=state)
        agent = agent._replace(started=True, worktree=worktree)
        listed[handle] = _with_task(call, agent, agent.task or task)
    found_all = (a._replace(stall="", detail="") if a.state in GONE else a for a in listed.values())
    return sorted(found_all, key=lambda agent: (agent.state in GONE, agent.handle))


def lately(call: Call, since: float) -> Lately:
    """List what has landed and what was decided after a time."""
    after, values = messages.from_time(call, since)
    events = (
        "SELECT l.number FROM messages m CROSS JOIN landings l"
        f" WHERE l.thread = m.thread AND l.state_seq = m.seq AND {after} AND m.created_at > ?"
    )
    asked_by_project = "SELECT name || '.supervisor' FROM projects"
    # The `||` keeps the query off the state's index, which has every landing.
    where = f"state || '' = 'landed' AND asker NOT IN ({asked_by_project}) AND number IN ({events})"
    rest = f"{where} ORDER BY state_seq DESC LIMIT ?"
    landed = landings.select(call, rest, *values, since, limits.PAGE)
    where = "state = 'in force' AND number IN (SELECT number FROM decisions WHERE lands_at > ?)"
    return Lately(landed, decisions.select(call, where, since)[::-1])


@reads
@for_guests
@internal
def watched_seats(call: Call) -> list[Watched]:
    """List this machine's seats that are in mid-turn."""
    rows = call.db.rows(
        "SELECT DISTINCT handle, harness, stall, since, transcript FROM activity"
        " JOIN seats ON handle = activity.seat JOIN presence ON presence.seat = handle"
        " WHERE machine = '' AND presence.state = 'working' AND presence.session = seats.session"
        " AND handle IN (SELECT handle FROM seats WHERE seen_at > ?)",
        recent.since(call),
    )
    return [Watched(*row) for row in rows]


@writes
@for_guests
@unmetered
@internal
def note_observed(call: Call, seat: Watched, stall: str, detail: str = "") -> None:
    """Note what a watched seat has stopped at, or that it goes on, unless a hook has spoken."""
    if seat in watched_seats(call):
        activity.set_stall(call, seat.handle, stall, detail)
        if stall:
            sql = "UPDATE presence SET state = 'idle' WHERE seat = ? AND state = 'working'"
            call.db.write(sql, seat.handle)
        call.rings = True


def _agent(call: Call, seat: Presence) -> Agent:
    sql = "SELECT machine, session, repo FROM seats WHERE handle = ?"
    ((machine, session, repo),) = call.db.rows(sql, seat.handle)
    state = seat.state
    if state == "offline":
        ended = call.db.value("SELECT state FROM presence WHERE session = ?", session) == "ended"
        state = "ended" if ended else "dead" if presence.lives(call, session) is False else state
    agent = Agent(seat.handle, seat.harness, state, seat.branch, seat.worktree, machine)
    sql = "SELECT last_words, stall, detail, since FROM activity WHERE seat = ?"
    words, stall, detail, since = call.db.row(sql, seat.handle) or ("", "", "", 0.0)
    agent = agent._replace(last_words=words, since=seat.seen_at)
    if stall:
        agent = agent._replace(stall=stall, detail=detail, since=since)
    latest = "repo = ? AND branch = ? AND author = ? ORDER BY number DESC LIMIT 1"
    for landing in landings.select(call, latest, repo, seat.branch, seat.handle):
        agent = agent._replace(
            landing=landing.id, landing_state=landing.state, landing_tip=landing.tip
        )
    sql = "SELECT MAX(number) FROM tasks WHERE holder = ? AND state NOT IN ('done', 'cancelled')"
    return _with_task(call, agent, call.db.value(f"{sql} AND archived = 0", seat.handle))


def _with_task(call: Call, agent: Agent, number: int | None) -> Agent:
    if not number:
        return agent
    task = tasks.find(call, number)
    return agent._replace(task=number, title=task.title, task_state=task.state)
