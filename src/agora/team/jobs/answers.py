"""The form of the answers in a motion, and the kinds of text that other jobs share with them."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints, create_model

from agora.square.work.tasks import TITLE
from agora.text import one_line

TASKS = 12
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=6000)]
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=TITLE)]
Remark = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]


class Choice(BaseModel):
    action: Literal["continue", "dispatch", "vote", "close"]
    speaker: str | None = Field(None, max_length=200)
    say: Remark = ""

    def __str__(self) -> str:
        named = one_line(self.speaker or "nobody", 70)
        chosen = f"{self.action}, {named}" if self.calls else self.action
        return f"Next: {chosen}.\n{self.say}".strip()

    @property
    def calls(self) -> bool:
        return self.action in ("continue", "dispatch")


class Speech(BaseModel):
    speech: Text

    def __str__(self) -> str:
        return self.speech


class Findings(BaseModel):
    findings: Text

    def __str__(self) -> str:
        return self.findings


class ProposedTask(BaseModel):
    title: Title
    description: Remark = ""
    owner: str
    kind: Literal["change", "research"] = "change"
    after: list[int] = Field([], max_length=TASKS)


class Conclusion(BaseModel):
    conclusion: Text
    tasks: list[ProposedTask] = Field([], max_length=TASKS)

    def __str__(self) -> str:
        lines = [self.conclusion, *(["", "Tasks:"] if self.tasks else [])]
        for place, task in enumerate(self.tasks, 1):
            after = f", after {', '.join(map(str, task.after))}" if task.after else ""
            lines.append(f"{place}. {one_line(task.title)} ({task.kind}, {task.owner}{after})")
            lines += [f"   {line}" for line in task.description.splitlines()]
        return "\n".join(lines)

    def faults(self, members: Sequence[str]) -> str:
        found = []
        for place, task in enumerate(self.tasks, 1):
            if task.owner not in members:
                found.append(f"The owner of task {place} must be one of {', '.join(members)}.")
            if not set(task.after) <= set(range(1, place)):
                found.append(f"Task {place} can only come after tasks that are listed before it.")
        return " ".join(found)


class Ballot(BaseModel):
    ballot: Literal["adopt", "reject", "abstain"]
    reason: Remark = ""

    def __str__(self) -> str:
        return f"Ballot: {self.ballot}. {self.reason}".strip()


def choice_among(members: Sequence[str]) -> type[Choice]:
    """Make a `Choice` whose schema names the members. Any name passes, to spare another run."""
    speaker = Field(None, max_length=200, examples=list(members))
    fields: dict[str, Any] = {"speaker": (str | None, speaker)}
    return create_model("Choice", __base__=Choice, **fields)
