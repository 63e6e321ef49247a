"""Rebuild a debate for a reader, by running its steps over the turns posted so far."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from agora.client.base import Client
from agora.debate import outcome
from agora.debate.committee import Committee
from agora.debate.evidence import Sources
from agora.debate.leader import CLOSED
from agora.debate.minutes import Minutes
from agora.debate.plan import plan_of
from agora.refusal import Refusal
from agora.speakers.rounds import Request, Rounds, Turn, misfit
from agora.square import names
from agora.square.messaging.messages import Message
from agora.square.talk import reading
from agora.square.talk.runs import Run


class Replayed(NamedTuple):
    """A debate as far as it has been posted.

    `headline` is empty until the debate is over. `result` is its decision, or its ask.
    """

    minutes: Minutes
    headline: str
    disclosures: list[str]
    result: Message | None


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
    return Replayed(minutes, headline, outcome.disclosures(plan, voices), result)
