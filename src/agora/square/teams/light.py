"""A light project, in which fixed rules do the leader's part, and no model is called for it."""

from agora.square.call import Call
from agora.square.messaging import messages
from agora.square.messaging.messages import Message
from agora.square.teams import board, projects
from agora.square.teams.projects import STOP_CONDITION, Project
from agora.square.work import tasks
from agora.square.work.tasks import Task
from agora.text import one_line

_LONGEST = 7000  # characters of one text, so that two fit into a message in any script
_TITLE = 72


def plan(call: Call, project: Project) -> bool:
    """Add the task that a project with nothing open needs next, and say whether there was one."""
    own = _own_task(call, project)
    events = _events_since(call, project, own) if own else []
    happened = [message.data["event"] for message in events]
    if not own or "project_goal" in happened:
        goal, stop = _short(project.goal), _short(project.stop_condition)
        title = one_line(goal.strip().partition("\n")[0], _TITLE) or "Reach the project's goal"
        text = f"{goal * (goal != title)}{STOP_CONDITION}{stop}".strip()
    elif happened[-1:] == ["finish_failed"]:
        title = "Make the merged work ready to complete"
        text = f"Do what this report calls for, and add no task.\n\n{_short(events[-1].body)}"
    elif happened and is_given_up(call, project):
        title, text = own.title, own.description
    else:
        return False
    added = board.add(call, title, text, project=project.name)
    projects.tell(call, project, "progress", f"Task {added.number} is added.", task=added.number)
    return True


def is_built(call: Call, project: Project) -> bool:
    """Whether the project's own last task is done, or one that was added in its place."""
    own = _own_task(call, project)
    sql = (
        "SELECT 1 FROM tasks WHERE project = ? AND archived = 0 AND state = 'done' AND number >= ?"
    )
    return bool(own and call.db.row(sql, project.name, own.number))


def is_given_up(call: Call, project: Project) -> bool:
    """Whether that task was cancelled, with none done in its place."""
    own = _own_task(call, project)
    return bool(own and own.state == "cancelled") and not is_built(call, project)


def _own_task(call: Call, project: Project) -> Task | None:
    where = "project = ? AND archived = 0 AND author = ? AND motion = ''"
    found = tasks.select(call, where, project.name, projects.own_seat(project.name))
    return found[-1] if found else None


def _events_since(call: Call, project: Project, task: Task) -> list[Message]:
    since = messages.position(call, messages.at(call, task.thread, 1))
    said = messages.select(
        call, "WHERE thread = ? AND position > ? ORDER BY seq", project.thread, since
    )
    wanted = ("project_goal", "project_triggered", "finish_failed")
    return [message for message in said if message.data.get("event") in wanted]


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
