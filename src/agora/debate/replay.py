"""Rebuild a debate for a reader, by running its steps over the turns posted so far."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from agora.client.base import Client
from agora.debate import outcome
from agora.debate.committee import Committee
from agora.debate.evidence import Sources
from agora.debate.leader import CLOSED, stop_key
from agora.debate.minutes import Minutes
from agora.debate.plan import plan_of
from agora.refusal import Refusal
from agora.speakers.rounds import Request, Rounds, Turn, misfit, place
from agora.square import names
from agora.square.deciding.decisions import Decision
from agora.square.messaging.messages import Message
from agora.square.page import browsing
from agora.square.talk import reading
from agora.square.talk.runs import Run
from agora.system import locks


class Replayed(NamedTuple):
    """A debate as far as it has been posted.

    `headline` is empty until the debate is over. `result` is its decision, or its ask, and
    `decision` says how the former stands today. `stopped` says why one that is not over does not go
    on, and is empty if it may be running.
    """

    minutes: Minutes
    headline: str
    disclosures: list[str]
    result: Message | None
    decision: Decision | None
    stopped: str


class _Posted(Rounds):
    """Rounds that only return posted turns. They ask no speaker and store nothing."""

    def take(self, title: str, requests: Sequence[Request]) -> list[Turn]:
        return [self.note(request.key, "") for request in requests]

    def note(self, key: str, body: str, *, tell_owner: bool = False, **noted: object) -> Turn:
        if key not in self.posted:
            raise misfit(self.run.thread)
        return self.posted[key]


def replay(client: Client, turns: list[Message]) -> Replayed | None:
    """Rebuild a debate from its messages, which begin with the run's first.

    Return None if they are not a debate's, or if one was retracted.
    """
    first, *posted = turns
    if any(message.data.get("retracted") for message in turns):
        return None
    run = Run(first.thread, first.author, 0, first.data["plan"], [], posted, {})
    try:
        plan, rounds = plan_of(run), _Posted(client, run, lambda line: None)
    except Refusal:
        return None
    minutes, headline, result = Minutes(run.thread, plan), "", None
    committee = Committee(minutes, rounds, Sources(client.workspace, plan.frame.context))
    with suppress(Refusal):  # at the first turn that is not there yet, or a result out of reach
        committee.frame()
        committee.deliberate()
        said = rounds.note(CLOSED, "").noted.get("message")
        headline = outcome.headline(minutes)
        if isinstance(said, str) and names.is_id(said):
            (result,) = client.call(reading.read, said, limit=1, mark=False).messages
    voices = outcome.voices(plan, rounds.posted.values())
    decision = outcome.decision_now(client, result.id) if result else None
    stopped = "" if headline else _why_stopped(client, run.thread, posted)
    return Replayed(minutes, headline, outcome.disclosures(plan, voices), result, decision, stopped)


def _why_stopped(client: Client, thread: str, posted: list[Message]) -> str:
    """Give the last word of the process that led the debate last, or say that it has died."""
    term = client.call(browsing.term_of_run, thread)
    for message in posted:
        if message.data["turn"]["key"] in (stop_key(term), stop_key(term, refused=True)):
            return message.body
    # One that is led from another machine has no lock here.
    if os.path.exists(file := place(client, thread, "lock")):
        with locks.locked_if_free(file) as free:
            if free:
                return f"{thread} has stopped: its process has ended. It can be resumed."
    return ""
