"""When a project's leader is woken. Each wake costs a model's call, so each needs a reason."""

import re

from agora.square.call import SQUARE, Call
from agora.square.messaging import messages
from agora.square.messaging.messages import Message
from agora.square.teams import projects, staffing
from agora.square.teams.projects import Project
from agora.square.work import tasks

NEVER = float("inf")
DECLARATIONS = 2  # wakes in a row on which the leader must find the stop condition met
NUDGES = 2  # wakes for work that is stuck with nothing new: after one heartbeat, then two
# The events of the team's thread that the leader must hear of at once.
PRESSING = (
    "project_goal",
    "project_triggered",
    "project_reactivated",
    "finish_failed",
    "base_fails",
    "lacks_trunk",
)
# A condition on the task `t`. The team is on its way to unblocking it, so the leader need not.
_AWAITS_OWN_MOTION = "awaits IN (SELECT thread FROM motions WHERE task = t.number)"
# "OK" is not among them, because it may be the answer to what the leader has asked.
_THANKS = re.compile(r"thanks|thank you|thx|cheers|great|nice|good (job|work)|noted|[👍🙏]", re.I)
_FILLER = re.compile(r"@[\w.-]+|\b(a lot|so much|all|team|everyone)\b|[\s,.!]", re.I)


def next_wake(call: Call, project: Project, *, idle: bool) -> float:
    """Give the time of the leader's next wake. `idle` says that no other job runs or is due."""
    moved, kept = settled(call, project), projects.bookkeeping(call, project.name)
    if is_pressed(call, project) or "blocked" in moved:
        return call.now
    if 0 < kept.declared < DECLARATIONS or (moved and idle):
        return call.now
    if has_news(call, project):
        return kept.woken_at + project.heartbeat
    if kept.quiet_wakes < NUDGES and stuck(call, project):
        return kept.woken_at + project.heartbeat * (1 + kept.quiet_wakes)
    return NEVER


def is_pressed(call: Call, project: Project) -> bool:
    """Whether there is news that the leader must hear at once. Workers' own talk can wait."""
    team = projects.members(call, project)
    return any(
        "event" in message.data or message.author not in team or project.leader in message.to
        for message in unheard(call, project)
        if _is_news(project, message)
    )


def has_news(call: Call, project: Project) -> bool:
    return bool(settled(call, project)) or any(_is_news(project, m) for m in unheard(call, project))


def has_progress(call: Call, project: Project) -> bool:
    """Whether a task was done since the leader last looked, or anyone outside the team spoke."""
    inside = {*projects.members(call, project), projects.own_seat(project.name), SQUARE}
    said = unheard(call, project)
    return "done" in settled(call, project) or any(m.author not in inside for m in said)


def unheard(call: Call, project: Project) -> list[Message]:
    """What was said in the team's thread since the leader last looked."""
    heard = projects.bookkeeping(call, project.name).heard
    sql = "SELECT seq FROM messages WHERE thread = ? AND position <= ? ORDER BY seq DESC LIMIT 1"
    last = call.db.value(sql, project.thread, heard) or 0
    return messages.select(call, "WHERE thread = ? AND seq > ? ORDER BY seq", project.thread, last)


def settled(call: Call, project: Project) -> list[str]:
    """The states that tasks and motions have come to rest in since then, not by its own plan."""
    heard = projects.bookkeeping(call, project.name).heard
    since = "JOIN messages m ON m.thread = t.thread AND m.position > ? AND m.seq ="
    return call.db.column(
        f"SELECT state FROM tasks t {since} state_seq WHERE project = ? AND archived = 0"
        " AND state IN ('done', 'cancelled', 'blocked') AND m.author <> ?"
        f" AND NOT {_AWAITS_OWN_MOTION}"
        f" UNION SELECT state FROM motions t {since} result_seq WHERE project = ?",
        heard,
        project.name,
        project.leader,
        heard,
        project.name,
    )


def stuck(call: Call, project: Project) -> bool:
    """Whether a task will not go on unless somebody changes something."""
    board = "project = ? AND archived = 0"
    stranded = (
        "state = 'open' AND number IN (SELECT task FROM task_parents"
        " JOIN tasks p ON p.number = parent WHERE p.state = 'cancelled')"
    )
    blocked = f"state = 'blocked' AND NOT {_AWAITS_OWN_MOTION}"
    sql = f"SELECT 1 FROM tasks t WHERE {board} AND ({blocked} OR {stranded})"
    return bool(call.db.row(sql, project.name)) or not all(
        staffing.candidates(call, task) for task in tasks.ready(call, project.name)
    )


def _is_news(project: Project, message: Message) -> bool:
    if event := message.data.get("event"):
        return event in PRESSING or (event == "setback" and _strands_work(message))
    if message.author in (project.leader, projects.own_seat(project.name), SQUARE):
        return False
    rest, thanks = _THANKS.subn("", _FILLER.sub(" ", messages.text(message)))
    return bool(rest.strip() or not thanks)


def _strands_work(setback: Message) -> bool:
    """Whether a worker is out for good, so that its tasks may have to go to another."""
    return bool(setback.data["final"] and setback.data["kind"] in ("worker", "work"))
