"""What a task's worker and its reviewer read, and the form of their answers."""

import re
import tomllib
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import Literal, NamedTuple

from pydantic import BaseModel

from agora.square.teams.attempts import Brief
from agora.team.job_context import fit
from agora.text import storable
from agora.views.fence import fence, quote

PROMPTS = tomllib.loads((files("agora.team") / "data/task_prompts.toml").read_text("utf-8"))
# Bytes of each section. Hermes takes its prompt as one argument, which Linux limits to 128 KiB.
_ROOM = {"task": 24_000, "diff": 40_000, "conflicts": 4000, "unmarked": 4000}
_USUAL = 12_000
_LEAST = 1000  # of each text in a section


class Report(BaseModel):
    outcome: Literal["done", "ask", "needs_decision"]
    summary: str = ""
    question: str = ""
    files: list[str] = []
    learned: str = ""


class Lesson(BaseModel):
    learned: str


class Review(BaseModel):
    verdict: Literal["approve", "reject"]
    reasons: str = ""


class Files(NamedTuple):
    """What is amiss in a task's worktree. `unmarked` has the commit with the task's own side."""

    conflicts: list[str]
    unmarked: dict[str, str]
    unprepared: str


def work(
    brief: Brief, project: str, folder: str, files: Files, *, writes: bool, learn: bool
) -> str:
    permission = [PROMPTS[brief.task.kind], PROMPTS["git" if writes else "read_only"]]
    return Template(PROMPTS["work"]).substitute(
        number=brief.task.number,
        folder=storable(folder),
        sections=_sections(
            brief,
            project,
            conflicts=["\n".join(files.conflicts)],
            unmarked=["\n".join(f"{commit}:{path}" for path, commit in files.unmarked.items())],
            unprepared=[files.unprepared],
        ),
        permission=" ".join(permission),
        learn=PROMPTS["learn"] if learn else "",
    )


def review(brief: Brief, project: str, folder: str, diff: str) -> str:
    files = re.split(r"\n(?=diff --git )", diff)  # so that a generated one cannot take all the room
    sections = _sections(brief._replace(parents=[]), project, diff=files)
    return Template(PROMPTS["review"]).substitute(
        number=brief.task.number, folder=storable(folder), sections=sections
    )


def _sections(brief: Brief, project: str, **more: Sequence[str]) -> str:
    task = brief.task
    parts = {
        "project": [project],
        "task": [f"{task.title}\n\n{task.description}".strip()],
        "parents": [f"Task {p.number}: {p.title}\n{quote(p.result)}" for p in brief.parents],
        "decisions": brief.decisions,
        "setbacks": brief.setbacks[-3:],
        "said": [f"{said.author} ({said.id}):\n{quote(said.body)}" for said in brief.said],
        **more,
    }
    return "\n\n".join(
        f"{PROMPTS['sections'][name]}\n{fence(_shared(texts, _ROOM.get(name, _USUAL)))}"
        for name, texts in parts.items()
        if any(texts)
    )


def _shared(texts: Sequence[str], room: int) -> str:
    """Join texts within `room`. The short ones stay whole, and the long ones share what is left."""
    fitted, rest = {}, room
    for left, index in enumerate(sorted(range(len(texts)), key=lambda i: len(texts[i]))):
        fitted[index] = fit(texts[index], max(rest // (len(texts) - left), _LEAST))
        rest -= len(fitted[index].encode())
    return fit("\n\n".join(fitted[index] for index in range(len(texts))), room + _LEAST)
