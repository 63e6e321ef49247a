"""One task: its thread, its proofs, its diff and its worker runs."""

from collections.abc import Iterator

from agora.square.page import boards, browsing
from agora.square.teams import board, projects
from agora.team import branches
from agora.web.request import Done, Screen, Visit

DIFF = 3000  # lines


def show(visit: Visit) -> Screen:
    sheet = visit.call(boards.task_sheet, _number(visit))
    task, diff = sheet.card.task, None
    if visit.text("diff"):
        visit.client.require_admin()
        project = visit.call(projects.show_project, task.project)
        diff = list(tagged(branches.diff(visit.client, project, task.number)))
    values = {
        "sheet": sheet,
        "task": task,
        "window": visit.call(browsing.window, task.thread),
        "diff": diff and diff[:DIFF],
        "more_diff": len((diff or [])[DIFF:]),
    }
    return Screen("task.html", values)


def tagged(patch: str) -> Iterator[tuple[str, str]]:
    """Each line with its HTML tag. Inside a hunk, `--- a` is the removal of `-- a`."""
    in_hunk = False
    for line in filter(None, patch.split("\n")):
        if line.startswith(("diff ", "@@")):
            in_hunk = line[0] == "@"
            yield "b" if in_hunk else "strong", line
        else:
            yield {"+": "ins", "-": "del"}.get(line[0], "span") if in_hunk else "b", line


def add(visit: Visit) -> Done:
    task = visit.call(board.create_task, visit.text("title"), project=visit.text("project"))
    return Done(f"Added task {task.number}.")


def unblock(visit: Visit) -> Done:
    visit.call(board.update_task, _number(visit), unblock=True, reason=visit.text("body"))
    return Done("The task is open again.")


def cancel(visit: Visit) -> Done:
    task = visit.call(board.close_task, _number(visit), "cancel", visit.text("body"))
    return Done(f"Cancelled task {task.number}.")


def _number(visit: Visit) -> int:
    return visit.number("number") or 0
