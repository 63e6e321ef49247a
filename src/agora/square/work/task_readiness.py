"""Whether a task can start, and if it is not running, why."""

from typing import TYPE_CHECKING

from agora.durations import spoken
from agora.square import names
from agora.square.call import Call
from agora.square.messaging import threads
from agora.square.seats.identity import is_operator
from agora.square.work import task_links
from agora.text import listed

if TYPE_CHECKING:
    from agora.square.work.tasks import Task

# A condition on `tasks`. The end of a cool-down is a deadline, which every call settles first.
READY = (
    "archived = 0 AND state = 'open' AND not_before = 0 AND NOT EXISTS (SELECT 1 FROM task_parents"
    " JOIN tasks p ON p.number = parent WHERE task = tasks.number AND p.state <> 'done')"
)


def is_ready(call: Call, number: int) -> bool:
    return bool(call.db.row(f"SELECT 1 FROM tasks WHERE number = ? AND {READY}", number))


def is_referred(call: Call, number: int) -> bool:
    """Whether its last attempt has failed, and what it awaits is the question about that."""
    sql = "SELECT 1 FROM tasks WHERE number = ? AND state_seq = feedback_seq AND awaits <> ''"
    return bool(call.db.row(sql, number))


def candidates(call: Call, task: "Task") -> list[str]:
    """The workers of its project that a task can go to, busy or not.

    One with neither an assignee nor a role is for the developers, or first for the researchers if
    it is research. A team without those does it with whom it has, the leader last.
    """
    team = task_links.team_of(call, task.project)
    if task.assignee or task.role:
        return [w for w in team if (w == task.assignee if task.assignee else team[w] == task.role)]
    for role in ("researcher", "developer")[task.kind != "research" :]:
        if found := [worker for worker in team if team[worker] == role]:
            return found
    return [worker for worker in team if team[worker] != "leader"] or list(team)


def why_not_running(call: Call, task: "Task") -> str:
    """In the square's own words: it quotes nobody."""
    if task.state in ("done", "cancelled"):
        return ""
    if task.archived:
        return f"archived with {task.project}"
    if task.state == "running":
        return ""
    if task.awaits:
        return _awaited(call, task)
    if task.state in ("blocked", "waiting"):
        return f"blocked until `agora task update {task.number} --unblock`"
    if task.state == "open" and not task.ready:
        return _unready(call, task)
    if call.paused:
        return "the square is paused"
    if task.project:
        from agora.square.teams import task_holdups

        return task_holdups.why(call, task)
    if task.state == "review":
        return f"waits for a review by a seat other than {task.holder}"
    return f"ready, for {task.assignee or 'anyone'} to take"


def _awaited(call: Call, task: "Task") -> str:
    if not names.is_id(task.awaits):
        return f"waits for the motion {task.awaits}"
    thread, seq = names.split_id(task.awaits)
    if not threads.may_read(call, thread, call.seat):
        return f"waits for an answer to {task.awaits}"
    sql = "SELECT debtor FROM obligations WHERE thread = ? AND seq = ? AND state = 'open'"
    debtors = sorted(set(filter(None, call.db.column(sql, thread, seq))))
    who = listed(debtors) or "anyone"
    who = f"a person ({who})" if any(is_operator(call, seat) for seat in debtors) else who
    failed = f"failed {task.attempts} times; " if is_referred(call, task.number) else ""
    return f"{failed}waits for {who} to answer {task.awaits}"


def _unready(call: Call, task: "Task") -> str:
    unfinished = call.db.rows(
        "SELECT number, CASE archived WHEN 1 THEN 'archived' ELSE state END FROM task_parents"
        " JOIN tasks ON number = parent WHERE task = ? AND state <> 'done' ORDER BY number",
        task.number,
    )
    for number, state in unfinished:
        if state in ("cancelled", "archived"):
            drop = f"`agora task update {task.number} --drop-parent {number}`"
            return f"parent {number} was {state}; {drop} goes on without it"
    if unfinished:
        numbers = listed([str(number) for number, _ in unfinished])
        return f"waits for {'parent' if len(unfinished) == 1 else 'parents'} {numbers}"
    return f"cools down for another {spoken(max(1, task.not_before - call.now))}"
