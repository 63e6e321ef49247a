"""The job of a leader's wake: it is told how things stand, and its plan is followed."""

import tomllib
from importlib.resources import files
from string import Template
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from agora.refusal import Refusal
from agora.speakers.speaker import Failure
from agora.square.messaging import messages
from agora.square.teams import leader_plans, motions
from agora.square.teams.leader_plans import Briefing
from agora.square.teams.overview import ProjectStatus
from agora.square.work.tasks import CLOSED, Task
from agora.team import branches, context_block
from agora.team.job_context import Context
from agora.team.jobs.answers import Remark, Text, Title
from agora.team.worker_speaker import WorkerSpeaker
from agora.text import one_line
from agora.views.fence import fence, quote

_PROMPTS = tomllib.loads((files("agora.team") / "data/leader_prompts.toml").read_text("utf-8"))
_LATEST = 40  # closed tasks, and messages of each kind, that a prompt holds
Key = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64)]


class NewTask(BaseModel):
    key: Key
    title: Title
    description: str = Field("", max_length=12_000)
    role: str = Field("", max_length=64)
    research: bool = False
    after: list[Key | int] = Field([], max_length=30)


class Rescue(BaseModel):
    task: int
    action: Literal["retry", "cancel"]
    advice: Remark = ""
    assignee: str = Field("", max_length=64)
    after: list[Key | int] = Field([], max_length=30)


class LeaderPlan(BaseModel):
    tasks: list[NewTask] = Field([], max_length=30)
    motions: list[Text] = Field([], max_length=3)
    rescues: list[Rescue] = Field([], max_length=30)
    message: Remark = ""
    stop_condition_holds: bool = False


def run(context: Context) -> None:
    """Brief the leader, and follow its plan."""
    client, project, job = context
    folder = branches.prepare_integration(client, project)
    briefing = client.call(leader_plans.brief_leader, job.number)
    with context.seat(project.leader, folder) as leader:

        def follow(plan: LeaderPlan) -> str:
            """Follow a plan, or give the square's reason for refusing all of it."""
            try:
                heard = (briefing.position, briefing.news)
                leader.call(leader_plans.follow_plan, job.number, plan.model_dump(), *heard)
            except Refusal as refusal:
                if refusal.code == "job_ended":
                    raise
                return f"{refusal.message} {refusal.next if isinstance(refusal.next, str) else ''}"
            return ""

        said = WorkerSpeaker(context, project.leader, folder).ask(
            _asked(briefing), LeaderPlan, follow
        )
    if isinstance(said, Failure):
        raise said.refusal()
    if said.value.motions:
        context_block.write(client, project)


def abandon(context: Context, why: str) -> None:
    """Do nothing: a plan is followed whole, together with the note that it was."""


def prompt(name: str, **values: object) -> str:
    return Template(_PROMPTS[name]).substitute(values)


def standing(status: ProjectStatus) -> list[str]:
    """The goal and the board. It holds others' words."""
    closed = [task for task in status.tasks if task.state in CLOSED][-_LATEST:]
    shown = [*closed, *(task for task in status.tasks if task.state not in CLOSED)]
    return [
        f"Goal:\n{quote(status.project.goal)}",
        f"Stop condition:\n{quote(status.project.stop_condition)}",
        "\n".join(["The board:", *map(_task, shown)]) if shown else "The board is empty.",
    ]


def _asked(briefing: Briefing) -> str:
    status, project, kept = briefing.status, briefing.status.project, briefing.kept
    # Apart, so that no amount of progress pushes a person's words out.
    events = [message for message in briefing.said if "event" in message.data][-_LATEST:]
    words = [message for message in briefing.said if "event" not in message.data][-_LATEST:]
    sections = {
        "Open motions": [f"{m.thread}: {one_line(m.question, 500)}" for m in status.motions],
        "Motions that have ended": [quote(motions.account(m)[:2000]) for m in briefing.decided],
        "Archived when the project last ended, of which only what is done was merged": [
            f"- {one_line(task.title)} (task {task.number}, {task.state})"
            for task in briefing.archived
        ],
        "Setbacks": [one_line(setback.reason, 600) for setback in status.setbacks],
        f"New in {project.thread}": [
            f"{message.id}, by {message.author}:\n{quote(messages.text(message)[:4000])}"
            for message in sorted([*events, *words], key=lambda message: message.seq)
            if message.seq != kept.seq
        ],
    }
    parts = ["\n".join([f"{title}:", *lines]) for title, lines in sections.items() if lines]
    situation = {
        "first": not kept.woken_at,
        "again": kept.declared,
        "nudge": not (briefing.news or kept.declared),
        "read_only": not project.allow_unattended,
    }
    return prompt(
        "lead",
        project=project.name,
        members=", ".join(f"{worker.handle} ({worker.role})" for worker in status.workers),
        state=fence("\n\n".join([*standing(status), *parts])),
        situation="\n".join(prompt(name) for name, holds in situation.items() if holds),
    )


def _task(task: Task) -> str:
    facts = [task.state, task.holder or task.assignee or task.role, task.why_not_running]
    told = {"Result": task.result if task.state in CLOSED else ""}
    if task.state in ("blocked", "waiting"):
        told |= {"Description": task.description, "Why": task.reason}
    lines = [f"  {label}: {one_line(text, 1500)}" for label, text in told.items() if text]
    head = f"{task.number}. {one_line(task.title)} ({'; '.join(filter(None, facts))})"
    return "\n".join([head, *lines])
