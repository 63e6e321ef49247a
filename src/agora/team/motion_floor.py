"""A motion's floor: workers take turns, each from its own seat, and read a compact history."""

import tomllib
from collections.abc import Callable, Sequence
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

from pydantic import BaseModel

from agora.speakers.rounds import Request, Rounds, Turn, saved
from agora.speakers.speaker import Failure, Reply, Schema, Speaker, Usage
from agora.square import limits
from agora.square.talk import runs
from agora.square.teams import chairs
from agora.team.job import Context
from agora.team.worker_speaker import PAUSES, WorkerSpeaker
from agora.text import one_line, size
from agora.views.fence import fence, quote

PROMPTS = tomllib.loads((files(__package__) / "data/motion_prompts.toml").read_text("utf-8"))
WHOLE = 3  # the latest entries, which are shown in full
LATEST = 1200  # characters of each other member's last words
EARLIER = 200  # characters of anything older


def prompt(name: str, **values: object) -> str:
    return Template(PROMPTS[name]).substitute(values)


class Plan(BaseModel):
    """`members` has each one's role, and the chair too."""

    chair: str
    members: dict[str, str]


class Entry(NamedTuple):
    worker: str
    text: str


class _Blocked:
    label, mock, session = "no speaker", False, ""

    def say(self, role: str, prompt: str, schema: Schema, timeout: float) -> Reply:
        raise Failure("crashed", "Its seat is blocked, so it was not started.", Usage())


class Floor(Rounds):
    def __init__(self, context: Context, folder: str) -> None:
        self.context = context
        self.folder = folder
        self.agenda = context.client.call(chairs.agenda_of_motion, context.job.number)
        run = context.client.call(runs.lead_run, context.job.subject)
        super().__init__(context.client, run, lambda said: None)
        self.plan = saved(f"{run.thread}#1", run.plan, Plan)
        self.history: list[Entry] = []
        self.voices: dict[str, Speaker] = {}
        patience = WorkerSpeaker(context, self.plan.chair, folder).patience
        self.equip(self.voices, None, None, patience)

    def request(
        self,
        key: str,
        worker: str,
        asked: str,
        shape: type[BaseModel],
        check: Callable[[Any], str] = lambda answer: "",
        *,
        searching: bool = False,
    ) -> Request:
        """A worker's next turn, for `hear` or `poll`."""
        self.agenda = self.client.call(chairs.agenda_of_motion, self.context.job.number)
        self.voices[worker] = self._voice(worker, searching)
        members = ", ".join(f"{handle} ({role})" for handle, role in self.plan.members.items())
        where = {"motion": self.run.thread, "project": self.context.project.name}
        setting = prompt("setting", members=members, history=self._so_far(), **where)
        return Request(
            key,
            worker,
            f"{setting}\n\n{asked}",
            shape,
            keep=lambda answer: (answer, str(answer)),
            check=lambda answer: check(answer) or _too_long(answer),
        )

    def hear(self, request: Request) -> Turn:
        """One turn, which those who speak later will read."""
        (turn,) = self.take("", [request])
        if turn.answer is not None:
            self.history.append(Entry(turn.role, str(saved(turn.id, turn.answer, request.shape))))
        return turn

    def poll(self, requests: Sequence[Request]) -> list[Turn]:
        """Turns that are taken side by side, in none of which another can be read."""
        parts = (requests[at : at + runs.ROLES] for at in range(0, len(requests), runs.ROLES))
        return [turn for part in parts for turn in self.take("", part)]

    def stops_for(self, failure: Failure) -> bool:
        return failure.cause in PAUSES

    def seal(
        self, key: str, role: str | None, body: str, facts: dict[str, Any], usage: Usage
    ) -> None:
        turn = (self.context.job.number, key, role, body, facts, usage._asdict())
        self.client.call(chairs.save_motion_turn, *turn)

    def _voice(self, handle: str, searching: bool) -> Speaker:
        if handle in self.agenda.blocked:
            return _Blocked()
        searching = searching or self.plan.members[handle] == "researcher"
        return WorkerSpeaker(self.context, handle, self.folder, may_search=searching)

    def _so_far(self) -> str:
        project, (motion, board, remarks, _) = self.context.project, self.agenda
        last = {entry.worker: place for place, entry in enumerate(self.history)}
        said = [
            f"{worker}:\n{quote(text)}"
            if place >= len(self.history) - WHOLE
            else f"{worker}: {one_line(text, LATEST if last[worker] == place else EARLIER)}"
            for place, (worker, text) in enumerate(self.history)
        ]
        sections = {
            "The project's goal": [quote(one_line(project.goal, 2000))],
            "On the board": board,
            f"The question, from {motion.author}": [quote(motion.question)],
            "Posted from outside": [f"{m.author}: {one_line(m.body, LATEST)}" for m in remarks],
            "Said so far": said,
        }
        parts = ("\n".join([f"{title}:", *lines]) for title, lines in sections.items() if lines)
        return fence("\n\n".join(parts))


def _too_long(answer: BaseModel) -> str:
    """The shapes count characters, and the record bytes."""
    longest = max(size(answer.model_dump_json()), size(str(answer)))
    return "That is too long. Say it in half the words." if longest > limits.BODY - 2000 else ""
