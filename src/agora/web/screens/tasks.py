"""One task: its thread, its proofs, its diff and its worker runs."""

from collections.abc import Iterator

from agora.square.page import boards, browsing
from agora.square.teams import board, projects
from agora.team import branches
from agora.web.request import Done, PageRequest, Screen

DIFF = 3000  # lines


def show(request: PageRequest) -> Screen:
    sheet = request.call(boards.task_details, _number(request))
    task, diff = sheet.card.task, None
    if request.text("diff"):
        request.client.require_admin()
        project = request.call(projects.show_project, task.project)
        diff = list(tagged(branches.diff(request.client, project, task.number)))
    values = {
        "sheet": sheet,
        "task": task,
        "window": request.call(browsing.window, task.thread),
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


def add(request: PageRequest) -> Done:
    task = request.call(board.create_task, request.text("title"), project=request.text("project"))
    return Done(f"Added task {task.number}.")


def unblock(request: PageRequest) -> Done:
    reason = request.text("body")
    task = request.call(board.update_task, _number(request), unblock=True, reason=reason)
    return Done(f"Task {task.number} is {task.state}: {task.why_not_running}.")


def cancel(request: PageRequest) -> Done:
    task = request.call(board.close_task, _number(request), "cancel", request.text("body"))
    return Done(f"Cancelled task {task.number}.")


def _number(request: PageRequest) -> int:
    return request.number("number") or 0
