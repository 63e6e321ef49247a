"""Rounds in which a project's workers take turns: those of a motion, and the final poll."""

from collections.abc import Callable, Sequence
from typing import Any

from pydantic import BaseModel

from agora.speakers.rounds import Request, Rounds, Turn
from agora.speakers.speaker import Speaker
from agora.square import limits
from agora.square.talk import runs
from agora.team.job_context import Context
from agora.team.worker_speaker import GRACE
from agora.text import size


class WorkerRounds(Rounds):
    """Rounds whose roles are workers, who read `folder`. A subclass seals a turn for its seat.

    `longest` is the longest time limit of any of them, by default the project's for a run.
    """

    def __init__(self, context: Context, run: runs.Run, folder: str, longest: float = 0) -> None:
        super().__init__(context.client, run, lambda said: None)
        self.context = context
        self.folder = folder
        self._voices: dict[str, Speaker] = {}
        self.equip(self._voices, None, None, (longest or context.project.time_limit) + GRACE)

    def ask(
        self,
        key: str,
        worker: str,
        voice: Speaker,
        prompt: str,
        shape: type[BaseModel],
        check: Callable[[Any], str] = lambda answer: "",
    ) -> Request:
        """Make the request for a worker's turn, whose message is its answer as text."""
        self._voices[worker] = voice
        return Request(
            key,
            worker,
            prompt,
            shape,
            keep=lambda answer: (answer, str(answer)),
            check=lambda answer: check(answer) or _too_long(answer),
        )

    def poll(self, requests: Sequence[Request]) -> list[Turn]:
        """Take turns side by side, so that no worker can read another's answer."""
        parts = (requests[at : at + runs.ROLES] for at in range(0, len(requests), runs.ROLES))
        return [turn for part in parts for turn in self.take("", part)]


def _too_long(answer: BaseModel) -> str:
    """Object to an answer that no message holds: shapes count characters, the record bytes."""
    longest = max(size(answer.model_dump_json()), size(str(answer)))
    return "That is too long. Say it in half the words." if longest > limits.BODY - 2000 else ""
