"""One task: its thread, its proofs, its diff and its worker runs."""

from agora.square.page import boards, browsing
from agora.square.teams import board
from agora.web.request import Done, PageRequest, Screen
from agora.web.screens import diff


def show(request: PageRequest) -> Screen:
    sheet = request.call(boards.task_details, _number(request))
    task = sheet.card.task
    values = {
        "sheet": sheet,
        "task": task,
        "window": request.call(browsing.window, task.thread),
        "diff": diff.of_task(request, task) if request.text("diff") else None,
    }
    return Screen("task.html", values)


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
