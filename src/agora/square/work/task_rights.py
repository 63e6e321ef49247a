"""Who may do what to a task."""

from agora.refusal import Refusal, Step
from agora.square.authority.gate import require_unblocked
from agora.square.call import Call
from agora.square.seats.powers import has_power, holders
from agora.square.teams import roles
from agora.square.work import task_links, task_readiness, tasks
from agora.square.work.tasks import Task
from agora.text import listed


def for_change(call: Call, number: int) -> Task:
    task = tasks.find(call, number)
    require_unblocked(call, task.thread)
    tasks.require_live(task)
    return task


def project_for(call: Call, typed: str) -> str:
    """The active project that a new task goes to. A worker's is its own, unless it names one."""
    active = call.db.column("SELECT name FROM projects WHERE state = 'active' ORDER BY name")
    own = [name for name in active if call.seat in task_links.team_of(call, name)]
    if not typed:
        if len(own) > 1:
            raise Refusal("which_project", f"You work on {listed(own)}.", "Name the project.")
        return own[0] if own else ""
    if (project := task_links.known_project(call, typed)) not in active:
        step = Step("update_project", name=project, reactivate=True)
        raise Refusal("not_active", f"{project} is not active, and takes no tasks.", step)
    if project not in own:
        roles.refuse_workers(call, "add a task to another team's project")
    return project


def managers(call: Call, task: Task) -> list[str]:
    """The author, and in a project its leader and its owner."""
    row = call.db.row("SELECT leader, owner FROM projects WHERE name = ?", task.project)
    return [task.author, *(row or ())]


def require(call: Call, task: Task, deed: str, *also: str) -> None:
    """Let the task's managers pass, these seats, and whoever runs the square."""
    seats = list(dict.fromkeys(filter(None, [*also, *managers(call, task)])))
    if call.seat not in seats and not has_power(call, "operational"):
        raise Refusal(
            "not_your_task",
            f"Only {listed(seats)}{holders('operational')} can {deed} task {task.number}.",
            Step("post", thread=task.thread, type="ask", to=seats[:1], body="..."),
        )


def leave_to_person(call: Call, task: Task) -> None:
    """A worker cannot give a failed task more attempts. A leader's rescues are counted."""
    sql = (
        "SELECT 1 FROM jobs WHERE ended_at IS NULL AND kind = 'lead' AND project = ? AND worker = ?"
    )
    rescue = call.db.row(sql, task.project, call.seat)
    if task_readiness.is_referred(call, task.number) and not rescue:
        roles.refuse_workers(call, "take a failed task back from the person")


def at_work(call: Call, task: Task) -> str:
    """The caller, if it holds the task. In a project, a worker does only while its job lives."""
    if call.seat != task.holder:
        return ""
    sql = (
        "SELECT 1 FROM jobs WHERE ended_at IS NULL AND kind = 'work'"
        " AND project = ? AND subject = ? AND worker = ?"
    )
    live = not task.project or call.db.row(sql, task.project, str(task.number), call.seat)
    return call.seat if live else ""
