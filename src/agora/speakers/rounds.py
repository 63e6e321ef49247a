"""Take a run's turns in parallel rounds, saving each as it comes so that none is paid for twice.

A program that asks for the same keys in the same order resumes by running again from its start.
"""

import fcntl
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from agora.client.base import Client
from agora.record.errors import explain
from agora.refusal import Refusal, Step
from agora.speakers import turns
from agora.speakers.answers import Shape
from agora.speakers.budget import NOTHING, Budget
from agora.speakers.fallback import WithFallback
from agora.speakers.speaker import Failure, Speaker, Usage
from agora.square import names
from agora.square.messaging.messages import Message
from agora.square.state import json_values
from agora.square.talk import runs
from agora.square.talk.runs import LEADER, Run
from agora.system.files import make_folder

PERSONAL = "personal"
# The record is not trusted with anything that a harness could take for an option or a path.
_SESSION = re.compile(r"(\w[\w. -]{0,199})?")


class Request(NamedTuple):
    """A turn to take. `keep` turns the answer into what is stored, and its message's body.

    Without a `needed` turn the run stops; without another, it goes on with the seat missing.
    """

    key: str
    role: str
    prompt: str
    shape: type[BaseModel]
    keep: Callable[[Any], tuple[BaseModel, str]]
    check: Callable[[Any], str] = lambda answer: ""
    needed: bool = False


class Turn(BaseModel):
    """A posted turn. One without an `answer` is the leader's: a note, or that a seat is missing."""

    id: str
    key: str
    role: str
    usage: dict[str, int]
    answer: dict[str, Any] | None = None
    missing: str = ""
    noted: dict[str, Any] = {}
    speaker: str = ""
    model: str = ""
    mock: bool = False
    session: str = ""

    @property
    def spent(self) -> Usage:
        return _usage(self.usage)


class Misfit(Refusal):
    """Raised when a saved turn is not what the program would have saved.

    The run cannot continue.
    """


def misfit(id: str) -> Misfit:
    said = f"The data saved with {id} does not fit its turn, so the run cannot be replayed."
    return Misfit("bad_turn", said, "Start a new run.")


def saved(
    id: str, data: object, shape: type[Shape], fits: Callable[[Shape], object] = lambda _: True
) -> Shape:
    """Validate the data saved with the message `id`, or raise `Misfit`.

    A run's owner can save anything, so it is checked when read.
    """
    try:
        value = shape.model_validate(data)
    except ValidationError:
        raise misfit(id) from None
    if not fits(value):
        raise misfit(id)
    return value


def find_square(client: Client) -> None:
    """Point the client at the square `personal` if it has none, as outside a repository."""
    try:
        client.path()
    except Refusal as refusal:
        if refusal.code != "no_square":
            raise
        client.given_square = PERSONAL


def place(client: Client, thread: str, ending: str) -> str:
    """Return the path of a run's local file with this extension."""
    return os.path.join(client.path(), "runs", f"{names.name(thread, 'thread name')}.{ending}")


@contextmanager
def locked(client: Client, thread: str) -> Iterator[None]:
    """Lock a run against other processes on this machine. A killed process releases the lock."""
    file = place(client, thread, "lock")
    try:
        make_folder(os.path.dirname(file))
        lock = open(file, "a")  # noqa: SIM115
    except OSError as fault:
        raise explain(fault, client.path()) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            said = f"{thread} is running in another process."
            raise Refusal("already_running", said, Step("tail", thread=thread)) from None
        yield


class Rounds:
    """The rounds of a run. New turns are taken and saved, and saved ones are replayed.

    `progress` is told who has answered, but not what. `before` was spent before the run began.
    """

    ask_again: Mapping[str, int] = turns.ASK_AGAIN

    def __init__(
        self,
        client: Client,
        run: Run,
        progress: Callable[[str], object],
        before: Usage = NOTHING,
    ) -> None:
        self.client = client
        self.run = run
        self.progress = progress
        self._earlier = before + _usage(run.usage)
        self.equip({}, None, None, 0)  # enough to replay
        self.posted = {turn.key: turn for turn in map(_turn, run.posted)}
        self._saved = dict.fromkeys((*run.sealed, *self.posted), NOTHING)  # and what it added

    def equip(
        self,
        speakers: Mapping[str, Speaker],
        max_calls: int | None,
        max_tokens: int | None,
        timeout: float,
    ) -> None:
        """Name each role's speaker, before any turn is taken. The limits cover the whole run."""
        self.speakers = speakers
        self.budget = Budget(max_calls, max_tokens, self._earlier)
        self.timeout = timeout

    def take(self, title: str, requests: Sequence[Request]) -> list[Turn]:
        """Return one turn for each request, in their order. Raise if the run cannot continue."""
        if wanted := [request for request in requests if request.key not in self._saved]:
            self.progress(title)
            speakers = [self._resumed(request.role) for request in wanted]
            with turns.Pool(self.budget) as pool:
                taken = [
                    pool.submit(self._take, *each) for each in zip(wanted, speakers, strict=True)
                ]
            for turn in taken:
                turn.result()
        return self._close([request.key for request in requests])

    def note(self, key: str, body: str, *, tell_owner: bool = False, **noted: object) -> Turn:
        """Post a note as the leader, once per key.

        It carries the cost of calls that gave no turn.
        """
        if key not in self._saved:
            booked = sum(self._saved.values(), self._earlier)
            rest = Usage(*(a - b for a, b in zip(self.budget.spent, booked, strict=True)))
            self._save(key, None, body, rest, role=LEADER, noted=noted)
        return self._close([key], tell_owner=tell_owner)[0]

    def stops_for(self, failure: Failure) -> bool:
        """Return whether this failure stops the run, instead of leaving that seat missing."""
        return failure.fatal

    def seal(
        self, key: str, role: str | None, body: str, facts: dict[str, Any], usage: Usage
    ) -> None:
        """Store a role's turn, or with None the program's own."""
        turn = (self.run.thread, self.run.term, key, role or LEADER, body)
        self.client.call(runs.save_turn, *turn, facts=facts, usage=usage._asdict())

    def _resumed(self, role: str) -> Speaker:
        if not (speaker := self.speakers.get(role)):  # a mere replay has met a gap
            raise misfit(self.run.thread)
        own = [
            t.session for t in self.posted.values() if (t.role, t.speaker) == (role, speaker.label)
        ]
        if own and not speaker.session and _SESSION.fullmatch(own[-1]):
            speaker.session = own[-1]
        return speaker

    def _take(self, request: Request, speaker: Speaker) -> None:
        key, role = request.key, request.role
        said = turns.take(
            speaker,
            role,
            request.prompt,
            request.shape,
            check=lambda answer: _unstorable(answer) or request.check(answer),
            budget=self.budget,
            timeout=self.timeout,
            ask_again=self.ask_again,
            nudged=lambda: self.progress(f"  {role} is silent, and was nudged"),
            progress=self.progress,
        )
        who = {"role": role, "speaker": speaker.label, "session": speaker.session}
        if not isinstance(said, Failure):
            kept, body = request.keep(said.value)
            body = f"[mock] {body}" if speaker.mock else body
            answer = {"answer": kept.model_dump(), "model": said.model, "mock": speaker.mock}
            self._save(key, role, body, said.usage, **who, **answer)
            on = f", on {speaker.label}" if isinstance(speaker, WithFallback) else ""
            self.progress(f"  {role} has answered{on}")
        elif self.stops_for(said) or request.needed:
            raise said.refusal()
        else:
            cause = said.cause.replace("_", " ")
            self._save(key, None, f"Missing: {said.message}", said.usage, **who, missing=cause)
            self.progress(f"  {role} is missing ({cause})")

    def _save(self, key: str, by: str | None, body: str, usage: Usage, **facts: object) -> None:
        self.seal(key, by, body, facts, usage)
        self._saved[key] = usage

    def _close(self, keys: list[str], *, tell_owner: bool = False) -> list[Turn]:
        if not self.posted.keys() >= set(keys):
            thread, term = self.run.thread, self.run.term
            posted = self.client.call(runs.close_round, thread, term, keys, tell_owner=tell_owner)
            self.posted |= {turn.key: turn for turn in map(_turn, posted)}
        return [self.posted[key] for key in keys]


def _turn(message: Message) -> Turn:
    return saved(message.id, {**message.data["turn"], "id": message.id}, Turn)


def _usage(figures: dict[str, int]) -> Usage:
    return Usage(*(figures.get(name, 0) for name in Usage._fields))


def _unstorable(answer: BaseModel) -> str:
    try:
        json_values.compact(answer.model_dump())
    except Refusal as refusal:
        return refusal.message
    return ""
