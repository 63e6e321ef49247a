"""Raising, listing and closing motions in the fuller forms that the team's tools take."""

from collections.abc import Sequence

from agora.client.base import Client
from agora.refusal import Refusal, Step, did_you_mean
from agora.square import limits
from agora.square.teams import board, motions
from agora.square.teams.motions import OPEN, Motion
from agora.text import quoted

ACTIVE, CLOSED, ALL = STATUSES = ("active", "closed", "all")
DECISIONS = ("rejected", "superseded", "error")
# What each template asks the team to settle.
TEMPLATES = {
    "tech_choice": "Compare the options by fit, upkeep and the cost of changing later. Choose one.",
    "bug_analysis": "Find the cause, the fix, and the test that would have caught it.",
    "architecture_review": "Judge the design's boundaries, its dependencies and how it fails.",
    "security_audit": "Name the threats, rank them, and say what stops each.",
}


def raise_motion(
    client: Client,
    question: str,
    *,
    project: str | None = None,
    description: str = "",
    context: str = "",
    template: str = "",
    participants: Sequence[str] = (),
    blocking: bool = False,
) -> Motion:
    """Put a question to a project's team, which discusses it and votes on a conclusion.

    By default the project is your own, or the only active one. The same open question is not
    raised twice. With `blocking`, your running task waits for the result.
    """
    limits.check_body(question)
    parts = (
        question,
        description,
        context and f"Context: {context}",
        template and TEMPLATES[_one_of(TEMPLATES, template, "template")],
        participants and f"Hear these first: {', '.join(participants)}.",
    )
    whole = "\n\n".join(str(part) for part in parts if part)
    motion = client.call(motions.raise_motion, whole, project=project)
    if blocking:
        _wait_for(client, motion)
    return motion


def list_motions(
    client: Client, project: str | None = None, *, status: str = ACTIVE, limit: int | None = None
) -> list[Motion]:
    """The motions, the earliest first. `status` is active (the default), closed or all."""
    status = _one_of(STATUSES, status, "status")
    found = client.call(motions.motions, project, all=status != ACTIVE)
    found = [motion for motion in found if status != CLOSED or motion.state != OPEN]
    if limit is None:
        return found
    limits.check_page(limit)
    if len(found) > limit:
        client.warn(f"These are the latest {limit} of {len(found)}.")
    return found[-limit:]


def close_motion(client: Client, motion: str, reason: str = "", *, decision: str = "") -> Motion:
    """End a motion with nothing adopted. One that has ended is left as it is.

    It takes its author, the project's leader or owner, an operator or a delegate with ruling.
    """
    if decision.strip().lower() == motions.ADOPTED:
        step = Step("motion_messages", motion=motion)
        raise Refusal("bad_argument", "Only the team's vote adopts a motion.", step)
    if decision:
        reason = f"{_one_of(DECISIONS, decision, 'decision').capitalize()}. {reason}".strip()
    return client.call(motions.close_motion, motion, reason)


def _wait_for(client: Client, motion: Motion) -> None:
    mine = client.call(board.tasks, project=motion.project, mine=True).tasks
    if not (running := [task for task in mine if task.state == "running"]):
        client.warn(f"You have no running task in {motion.project}, so none was blocked.")
    for task in running:
        reason = f"It needs the result of {motion.thread}."
        client.call(board.block_task, task.number, reason, awaits=motion.thread)


def _one_of(choices: Sequence[str] | dict[str, str], typed: str, what: str) -> str:
    if (word := typed.strip().lower()) not in choices:
        fact = f"{quoted(typed)} is not a {what}.{did_you_mean(word, choices)}"
        raise Refusal("bad_argument", fact, f"Use one of {', '.join(choices)}.")
    return word
