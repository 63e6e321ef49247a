"""The job of a motion: the leader chairs, and this code holds it to the rules.

Run again, it replays the saved turns in the same order, and pays only for those that follow.
"""

import threading
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

from pydantic import BaseModel

from agora.refusal import Refusal
from agora.speakers.rounds import Request, Turn, saved
from agora.speakers.speaker import Failure, Reply, Schema, Speaker, Usage
from agora.square import names
from agora.square.talk import runs
from agora.square.teams import chairing, motions, projects
from agora.team import branches, context_block
from agora.team.job_context import Context
from agora.team.jobs.answers import Ballot, Choice, Conclusion, Findings, Speech, choice_among
from agora.team.worker_rounds import WorkerRounds
from agora.team.worker_speaker import PAUSES, WorkerSpeaker
from agora.text import one_line
from agora.views.fence import fence, quote

STEPS = 30
_POLL_INTERVAL = 0.5  # seconds between looks at whether someone has closed the motion
PROMPTS = tomllib.loads((files("agora.team") / "data/motion_prompts.toml").read_text("utf-8"))
WHOLE = 3  # the latest entries, which are shown in full
LATEST = 1200  # characters of each other member's last words
EARLIER = 200  # characters of anything older


class Move(NamedTuple):
    """What happens next. `why` is set if it is not what the chair chose."""

    action: str
    worker: str = ""
    why: str = ""


class Seating(BaseModel):
    """Who takes part in a motion. `members` has each one's role, and the chair too."""

    chair: str
    members: dict[str, str]


class Entry(NamedTuple):
    worker: str
    text: str


class _Blocked:
    label, mock, session = "no speaker", False, ""

    def say(self, role: str, prompt: str, schema: Schema, timeout: float) -> Reply:
        raise Failure("crashed", "Its seat is blocked, so it was not started.", Usage())


class Floor(WorkerRounds):
    """A motion's rounds, in which each worker reads a compact history of what was said."""

    def __init__(self, context: Context, folder: str) -> None:
        self.agenda = context.client.call(chairing.agenda_of_motion, context.job.number)
        run = context.client.call(runs.lead_run, context.job.subject)
        super().__init__(context, run, folder, projects.longest_turn(context.project))
        self.plan = saved(f"{run.thread}#1", run.plan, Seating)
        self.history: list[Entry] = []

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
        self.agenda = self.client.call(chairing.agenda_of_motion, self.context.job.number)
        members = ", ".join(f"{handle} ({role})" for handle, role in self.plan.members.items())
        where = {"motion": self.run.thread, "project": self.context.project.name}
        setting = prompt("setting", members=members, history=self._so_far(), **where)
        voice = self._voice(worker, searching)
        return self.ask(key, worker, voice, f"{setting}\n\n{asked}", shape, check)

    def hear(self, request: Request) -> Turn:
        """Take one turn, which those who speak later will read."""
        (turn,) = self.take("", [request])
        if turn.answer is not None:
            self.history.append(Entry(turn.role, str(saved(turn.id, turn.answer, request.shape))))
        return turn

    def stops_for(self, failure: Failure) -> bool:
        return failure.cause in PAUSES

    def seal(
        self, key: str, role: str | None, body: str, facts: dict[str, Any], usage: Usage
    ) -> None:
        turn = (self.context.job.number, key, role, body, facts, usage._asdict())
        self.client.call(chairing.save_motion_turn, *turn)

    def _voice(self, handle: str, searching: bool) -> Speaker:
        if handle in self.agenda.blocked:
            return _Blocked()
        searching = searching or self.plan.members[handle] == "researcher"
        limit = projects.turn_limit(self.context.project, chair=handle == self.plan.chair)
        return WorkerSpeaker(
            self.context, handle, self.folder, may_search=searching, time_limit=limit
        )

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


class Chair:
    def __init__(self, floor: Floor) -> None:
        self.floor = floor
        self.client, _, self.job = floor.context
        self.chair, self.members = floor.plan.chair, list(floor.plan.members)
        self.others = [member for member in self.members if member != self.chair]
        self.turns: Counter[str] = Counter()
        self.failed: set[str] = set()

    def preside(self) -> None:
        for step in range(1, STEPS + 1):
            turn, choice = self._choose(step)
            move = self._allowed(choice, STEPS - step + 1)
            if move.why:
                self.floor.note(f"{step} rule", f"{move.why} {_announced(move)}")
            if move.action == "close":
                ended = f"The chair closed it at step {step}.\n{motions.way_out(self.job.subject)}"
                self.client.call(chairing.drop_motion, self.job.number, ended, _seq(turn))
                return None
            if move.action == "vote":
                by = f"{move.why} It went to" if move.why else "The chair called"
                return self._vote(f"{by} the vote at step {step}.")
            self._call(step, move)
        return self._vote(f"The discussion reached its limit of {STEPS} steps.")

    @property
    def unheard(self) -> list[str]:
        """The members who have not been called. One who gave no answer counts as heard."""
        return [member for member in self.others if not self.turns[member]]

    def _choose(self, step: int) -> tuple[Turn, Choice | None]:
        owed = self.unheard
        state = prompt("unheard", members=", ".join(owed)) if owed else prompt("all_heard")
        if self.failed:
            state += " " + prompt("failed", members=", ".join(sorted(self.failed)))
        asked = prompt("choose", step=step, steps=STEPS, unheard=state)
        shape = choice_among(self.others or self.members)
        turn = self.floor.hear(self.floor.request(f"{step} chair", self.chair, asked, shape))
        return turn, None if turn.answer is None else saved(turn.id, turn.answer, Choice)

    def _allowed(self, choice: Choice | None, steps_left: int) -> Move:
        """Hold the chair's choice to the rules.

        The fallback calls whoever has spoken least, the first by name. With none, it votes.
        """
        able = [member for member in self.others if member not in self.failed]
        least = min(able, key=self.turns.__getitem__, default="")

        def fallback(why: str) -> Move:
            return Move("continue", least, why) if least else Move("vote", why=why)

        if choice is None:
            why = "The chair made no choice."
            return fallback(why) if self.unheard else Move("vote", why=why)
        if not choice.calls:
            why = f"Everyone is heard before a {choice.action}."
            return fallback(why) if self.unheard else Move(choice.action)
        named = names.folded(choice.speaker or "").strip().removeprefix("@")
        if named not in self.members or named in self.failed:
            return fallback("The chair named nobody who can speak.")
        if named not in self.unheard and len(self.unheard) >= steps_left:
            return fallback("The steps that are left are for those who have yet to be heard.")
        return Move(choice.action, named)

    def _call(self, step: int, move: Move) -> None:
        sent = move.action == "dispatch"
        asked, shape = ("investigate", Findings) if sent else ("speak", Speech)
        key = f"{step} {asked}"
        request = self.floor.request(key, move.worker, prompt(asked), shape, searching=sent)
        self.turns[move.worker] += 1
        if self.floor.hear(request).answer is None:
            self.failed.add(move.worker)

    def _vote(self, ended: str) -> None:
        floor, job = self.floor, self.job.number
        if not (draft := self._draft()):
            ended += f" Nobody drafted a conclusion.\n{motions.way_out(self.job.subject)}"
            self.client.call(chairing.drop_motion, job, ended)
            return
        if draft.role != self.chair:
            ended += f" The chair drafted no conclusion, so {draft.role} did."
        asked = prompt("ballot")
        turns = floor.poll([floor.request(f"ballot {m}", m, asked, Ballot) for m in self.members])
        cast: dict[str, str] = {
            t.role: saved(t.id, t.answer, Ballot).ballot for t in turns if t.answer
        }
        planned = saved(draft.id, draft.answer, Conclusion).tasks
        tasks = [chairing.AdoptedTask(**task.model_dump()) for task in planned]
        vote = (_seq(draft), self.members, cast, tasks, ended)
        self.client.call(chairing.put_motion_to_vote, job, *vote)

    def _draft(self) -> Turn | None:
        """Get a conclusion from the chair, or else from the first member who can give one."""
        asked = prompt("conclude")
        if task := self.floor.agenda.motion.task:
            asked += "\n" + prompt("waiting", task=task)
        for member in (self.chair, *(m for m in self.others if m not in self.failed)):
            request = self.floor.request(
                f"conclusion {member}",
                member,
                asked,
                Conclusion,
                check=lambda conclusion: conclusion.faults(self.members),
            )
            if (turn := self.floor.hear(request)).answer is not None:
                return turn
        return None


def run(context: Context) -> None:
    """Chair the job's motion to its end, or until it has to pause."""
    client, project, job = context
    if _is_open(context):
        folder = branches.prepare_integration(client, project)
        context_block.write(client, project)
        try:
            floor = Floor(context, folder)
            with _until_closed(context, floor):
                Chair(floor).preside()
        except Refusal as refusal:
            if refusal.code in PAUSES:  # the supervisor starts another job when that has passed
                return
            if refusal.code in ("retracted", "bad_turn"):
                client.call(chairing.drop_motion, job.number, refusal.message)
            elif _is_open(context):
                raise
    context_block.write(client, project)
    client.call(chairing.finish_motion, job.number)


def abandon(context: Context, why: str) -> None:
    """Do nothing: each turn was saved as it came, and the next job goes on from there."""


def prompt(name: str, **values: object) -> str:
    return Template(PROMPTS[name]).substitute(values)


def _announced(move: Move) -> str:
    return f"{move.worker} speaks next." if move.worker else "The motion goes to the vote."


def _seq(turn: Turn) -> int:
    return names.split_id(turn.id)[1]


def _is_open(context: Context) -> bool:
    return context.client.call(motions.motion_result, context.job.subject).state == motions.OPEN


@contextmanager
def _until_closed(context: Context, floor: Floor) -> Iterator[None]:
    """Interrupt whoever has the floor when the motion is closed: a run might go on for an hour."""
    over = threading.Event()

    def watch() -> None:
        while not over.wait(_POLL_INTERVAL):
            if not _is_open(context):
                return floor.budget.interrupted.set()
        return None

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    except KeyboardInterrupt:
        if _is_open(context):
            raise
    finally:
        over.set()
        watcher.join()
