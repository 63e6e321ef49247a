"""The board as text."""

from typing import Any

from agora.durations import ago
from agora.refusal import Step
from agora.square.teams.board import END, Board
from agora.square.work.tasks import ATTEMPTS, Task
from agora.text import listed, one_line, printable, size
from agora.views.fence import ROOM, fence, quote
from agora.views.tables import Table
from agora.views.transcript import Spelling


def table(board: Board) -> Table:
    return Table(
        ("task", "project", "state", "who", "title", "why not running"),
        (
            (t.number, t.project, _state(t), _who(t), one_line(t.title, 80), t.why_not_running)
            for t in board.tasks
        ),
        "No tasks.",
    )


def fitting(board: Board) -> Board:
    """Cut a board to the tasks that fit in a table, so that the next page skips none."""
    room = ROOM - 100
    rows = table(board).rows
    count = sum((room := room - size(" | ".join(row)) - len(row) - 1) >= 0 for row in rows)
    return Board(board.tasks[:count], board.more + len(rows) - count)


def for_reading(asked: dict[str, Any]) -> dict[str, Any]:
    """The arguments of a listing as text. With the closed tasks, it begins at the newest."""
    paging = asked.get("after") or asked.get("before")
    return asked | {"before": END} if asked.get("closed") and not paging else asked


def rest(board: Board, asked: dict[str, Any], spell: Spelling) -> str:
    """Say how to get the next page, if there is one."""
    if not board.more:
        return ""
    page = {"before" if asked.get("before") else "after": board.tasks[-1].number}
    return f"{board.more:,} more: {spell(Step('tasks', **asked | page))}"


def receipt(task: Task) -> str:
    """Format a task's state as one line, with none of the task's own text."""
    spoken = {"running": f"running, held by {task.holder}", "review": "in review"}
    state = spoken.get(_state(task), _state(task))
    why = f": {task.why_not_running}" if task.why_not_running else ""
    return f"Task {task.number} (thread {task.thread}) is {state}{why}."


def whole(task: Task, now: float, spell: Spelling, *, styled: bool) -> str:
    """Format a task in full for a terminal, and otherwise fenced and cut near 8 KB."""
    facts = {
        "project": task.project,
        "kind": task.kind if task.kind != "change" else "",
        "role": task.role,
        "assignee": task.assignee,
        "holder": task.holder,
        "parents": listed([str(parent) for parent in task.parents], 20),
        "motion": task.motion,
        "failed attempts": task.attempts and f"{task.attempts} of {ATTEMPTS}",
    }
    added = f"Added by {task.author} {ago(now - task.created_at)}"
    head = "; ".join([added, *(f"{name}: {fact}" for name, fact in facts.items() if fact)])
    stuck = task.state in ("blocked", "waiting") and task.reason != task.feedback
    parts = {
        "Title": task.title,
        "Description": task.description,
        "Result": task.result,
        "Landed": task.landing and _landed(task),
        "Sent back with": task.feedback if task.state != "done" else "",
        "Reason": task.reason if stuck else "",
    }
    parts = {name: text for name, text in parts.items() if text}
    shown = {name: quote(text) for name, text in parts.items()}
    cut = shown if styled else _shared_out(shown, ROOM - 1000)
    body = "\n".join(f"{name}:\n{text}" for name, text in cut.items())
    read = spell(Step("read", thread=task.thread))
    end = (
        f"Its history: {read}" if cut == shown else f"Cut short. All of it is in its thread: {read}"
    )
    return "\n".join([receipt(task), f"{head}.", printable(body) if styled else fence(body), end])


def _landed(task: Task) -> str:
    facts = [f"branch {task.branch}, as {task.landing}", f"git diff {task.diff}"]
    return "\n".join([*facts, f"proof {task.proof}" if task.proof else "no check was run"])


def _shared_out(texts: dict[str, str], room: int) -> dict[str, str]:
    """Cut texts to equal shares of `room`. What a short one leaves goes to the longer ones."""
    cut = dict(texts)
    for done, name in enumerate(sorted(texts, key=lambda name: size(texts[name]))):
        share = room // (len(texts) - done)
        cut[name] = texts[name].encode()[:share].decode(errors="ignore").removesuffix("\n")
        room -= size(cut[name])
    return cut


def _state(task: Task) -> str:
    """A task is `running` until its work has landed, but nobody is at work while that waits."""
    waits = task.state == "running" and task.why_not_running and not task.archived
    return "landing" if waits else task.state


def _who(task: Task) -> str:
    return task.holder or task.assignee or (task.role and f"any {task.role}")
