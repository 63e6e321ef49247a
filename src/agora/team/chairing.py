"""The job of a motion: the leader chairs, and this code holds it to the rules.

Run again, it replays the saved turns in the same order, and pays only for those that follow.
"""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from agora.refusal import Refusal
from agora.speakers.rounds import Turn, saved
from agora.square import names
from agora.square.teams import chairs, motion_votes, motions
from agora.team import branches, context_block
from agora.team.job import Context
from agora.team.motion_floor import Floor, prompt
from agora.team.motion_shapes import Ballot, Choice, Conclusion, Findings, Speech, choice_among
from agora.team.worker_speaker import PAUSES

STEPS = 30
_GLANCE = 0.5  # seconds between looks at whether someone has closed the motion


def run(context: Context) -> None:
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
                client.call(chairs.drop_motion, job.number, refusal.message)
            elif _is_open(context):
                raise
    context_block.write(client, project)
    client.call(chairs.finish_motion, job.number)


def abandon(context: Context, why: str) -> None:
    """Nothing is to undo: each turn was saved as it came, and the next job goes on from there."""


class Move(NamedTuple):
    """What happens next. `why` is set if it is not what the chair chose."""

    action: str
    worker: str = ""
    why: str = ""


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
                ended = f"The chair closed it at step {step}."
                self.client.call(chairs.drop_motion, self.job.number, ended, _seq(turn))
                return None
            if move.action == "vote":
                by = f"{move.why} It went to" if move.why else "The chair called"
                return self._vote(f"{by} the vote at step {step}.")
            self._call(step, move)
        return self._vote(f"The discussion reached its limit of {STEPS} steps.")

    @property
    def unheard(self) -> list[str]:
        """One who was called and gave no answer has had its turn."""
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
        """The fallback calls whoever has spoken least, the first by name. With none, it votes."""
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
            self.client.call(chairs.drop_motion, job, f"{ended} Nobody drafted a conclusion.")
            return
        if draft.role != self.chair:
            ended += f" The chair drafted no conclusion, so {draft.role} did."
        asked = prompt("ballot")
        turns = floor.poll([floor.request(f"ballot {m}", m, asked, Ballot) for m in self.members])
        cast: dict[str, str] = {
            t.role: saved(t.id, t.answer, Ballot).ballot for t in turns if t.answer
        }
        planned = saved(draft.id, draft.answer, Conclusion).tasks
        tasks = [motion_votes.Planned(**task.model_dump()) for task in planned]
        vote = (_seq(draft), self.members, cast, tasks, ended)
        self.client.call(motion_votes.put_motion_to_vote, job, *vote)

    def _draft(self) -> Turn | None:
        """The chair's, or else that of the first member who can give one."""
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


def _announced(move: Move) -> str:
    return f"{move.worker} speaks next." if move.worker else "The motion goes to the vote."


def _seq(turn: Turn) -> int:
    return names.split_id(turn.id)[1]


def _is_open(context: Context) -> bool:
    return context.client.call(motions.motion_result, context.job.subject).state == motions.OPEN


@contextmanager
def _until_closed(context: Context, floor: Floor) -> Iterator[None]:
    """Closing a motion ends the run of whoever has the floor, which might go on for an hour."""
    over = threading.Event()

    def watch() -> None:
        while not over.wait(_GLANCE):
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
