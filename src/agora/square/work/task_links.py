"""What a task is tied to: its parents, its project, and whom it is for."""

from collections.abc import Sequence

from agora.refusal import Refusal, Step, did_you_mean
from agora.square import limits, names
from agora.square.call import Call
from agora.square.seats import identity
from agora.square.teams import roles
from agora.text import listed

PARENTS = 100


def existing(call: Call, number: int) -> int:
    if not (0 < number < 2**31 and call.db.row("SELECT 1 FROM tasks WHERE number = ?", number)):
        raise Refusal("no_such_task", f"There is no task {number}.", Step("tasks"))
    return number


def parents(call: Call, number: int) -> list[int]:
    return call.db.column("SELECT parent FROM task_parents WHERE task = ? ORDER BY parent", number)


def link(call: Call, number: int, more: Sequence[int]) -> None:
    had = parents(call, number)
    limits.at_most(PARENTS, len({*had, *more}), "parents a task", "Group some under one task.")
    for parent in sorted(set(more) - set(had)):
        sql = "SELECT state, archived FROM tasks WHERE number = ?"
        ((state, archived),) = call.db.rows(sql, existing(call, parent))
        if state == "cancelled" or (archived and state != "done"):
            fact = f"Task {parent} is {'archived' if archived else state}, and will never be done."
            raise Refusal("task_closed", fact, "Leave that parent out.")
        if path := _path(call, parent, number):
            chain = " waits for ".join(map(str, [number, *path]))
            raise Refusal("cycle", f"That would be a cycle: {chain}.", "Leave that parent out.")
        call.db.insert("task_parents", task=number, parent=parent)


def team_of(call: Call, project: str) -> dict[str, str]:
    """The role of each worker of the project."""
    sql = (
        "SELECT handle, role FROM projects JOIN team_members USING (team)"
        " JOIN workers ON handle = worker WHERE name = ? ORDER BY handle"
    )
    return dict(call.db.rows(sql, project))


def known_project(call: Call, typed: str) -> str:
    known = call.db.column("SELECT name FROM projects")
    if (name := names.name(typed, "project name")) not in known:
        fact = f"No project is called {name}.{did_you_mean(name, known)}"
        raise Refusal("no_such_project", fact, "Leave the project out, or start it first.")
    return name


def checked_owner(call: Call, project: str, role: str, assignee: str) -> tuple[str, str]:
    """The role and the assignee as they are stored. Outside a project, a role is any name."""
    if role:
        role = roles.known(role) if project else names.name(role, "role")
    if assignee:
        assignee = identity.existing(call, names.handle(assignee))
    if project and assignee and assignee not in (team := team_of(call, project)):
        fact = f"{assignee} is not a worker of {project}."
        raise Refusal("not_in_team", fact, f"Name a role, or one of {listed(list(team), 10)}.")
    return role, assignee


def _path(call: Call, start: int, ancestor: int) -> list[int]:
    """The tasks from one up to its ancestor, both included. Empty if it is none."""
    paths, queue = {start: [start]}, [start]
    for number in queue:
        if number == ancestor:
            return paths[number]
        for parent in parents(call, number):
            if parent not in paths:
                paths[parent] = [*paths[number], parent]
                queue.append(parent)
    return []
