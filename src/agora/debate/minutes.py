"""Hold everything that was said in a debate, rebuilt from its turns."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Literal, NamedTuple, TypeVar

from pydantic import BaseModel

from agora.debate.evidence import Evidence
from agora.debate.plan import DebatePlan
from agora.debate.shapes import Response
from agora.square.deciding.consensus import STRONG, WORKING, Consensus

Item = TypeVar("Item")


class Claim(BaseModel):
    """One point that a member makes in a position.

    `about` is an option, or for a reply the claim that it answers.
    """

    id: str
    kind: Literal["reason", "for", "against", "reply"]
    about: str
    text: str
    evidence: list[Evidence] = []

    @property
    def stance(self) -> str:
        return {"reason": "for", "reply": "answers"}.get(self.kind, self.kind) + f" {self.about}"


class Position(BaseModel):
    choice: str
    second_choice: str | None
    claims: list[Claim]
    changed_from: str | None = None
    moved_by: str | None = None
    responses: dict[str, Response] = {}
    notes: list[str] = []

    @property
    def reasons(self) -> list[Claim]:
        return [claim for claim in self.claims if claim.kind == "reason"]


class Challenge(BaseModel):
    """One point that the devil's advocate raises.

    `about` is a claim for an objection, and otherwise an option.
    """

    id: str
    kind: Literal["objection", "weakness", "strength"]
    about: str
    text: str
    fallacy: str | None = None

    @property
    def stance(self) -> str:
        said = f"{self.kind} {'to' if self.kind == 'objection' else 'of'} {self.about}"
        return f"{said} ({self.fallacy})" if self.fallacy else said


class Challenges(BaseModel):
    challenges: list[Challenge]


class Question(BaseModel):
    claim: str
    question: str


class Answer(BaseModel):
    text: str
    evidence: list[Evidence]


class TieBreak(BaseModel):
    choice: str
    reason: str


class Exchange(NamedTuple):
    """A cross-question. `answer` is None if the claim's author was missing."""

    id: str
    asker: str
    question: Question
    author: str
    answer: Answer | None


class Round(NamedTuple):
    """One vote of the committee.

    `positions`, `missing` (why a member gave none) and `messages` are keyed by role. `exchanges`
    are the cross-questions that followed it. A `disputed` round's votes differ in a way that the
    members have yet to question each other about, so its consensus does not count.
    """

    title: str
    positions: dict[str, Position]
    missing: dict[str, str]
    messages: dict[str, str]
    consensus: Consensus
    exchanges: list[Exchange]
    disputed: bool

    @property
    def choices(self) -> dict[str, str]:
        return {role: position.choice for role, position in self.positions.items()}

    def backed(self) -> Iterator[tuple[str, str, list[Evidence]]]:
        """Yield the author, the text and the evidence of each claim, and of each answer."""
        for role, position in self.positions.items():
            yield from ((role, claim.text, claim.evidence) for claim in position.claims)
        for exchange in self.exchanges:
            if answer := exchange.answer:
                yield exchange.author, answer.text, answer.evidence


class Minutes:
    """The state of a debate: its frame, rounds, challenges and tie-break.

    `challenges` is None until the advocate has spoken, and the last round is then the final.
    """

    def __init__(self, thread: str, plan: DebatePlan) -> None:
        self.thread = thread
        self.plan = plan
        self.frame = plan.frame
        self.rounds: list[Round] = []
        self.challenges: list[Challenge] | None = None
        self.tie_break: TieBreak | None = None
        self.ended = ""  # why the rounds ended

    @property
    def consensus(self) -> Consensus:
        return self.rounds[-1].consensus

    @property
    def agreed(self) -> bool:
        return self.consensus.level in ((STRONG,) if self.plan.hell else (STRONG, WORKING))

    @property
    def winner(self) -> str | None:
        if self.tie_break:
            return self.tie_break.choice
        return self.consensus.leader if self.agreed else None

    def claims(self) -> dict[str, tuple[str, Claim]]:
        """Return every claim and its author, by id."""
        return {
            claim.id: (role, claim)
            for round in self.rounds
            for role, position in round.positions.items()
            for claim in position.claims
        }

    def exchanges(self) -> dict[str, Exchange]:
        return {exchange.id: exchange for round in self.rounds for exchange in round.exchanges}

    def causes(self) -> dict[str, str]:
        """Return the words of everything that can have moved a vote, by id."""
        return {
            **{id: claim.text for id, (_, claim) in self.claims().items()},
            **{
                id: exchange.answer.text if exchange.answer else exchange.question.question
                for id, exchange in self.exchanges().items()
            },
            **{challenge.id: challenge.text for challenge in self.challenges or ()},
        }

    def responses(self, challenge: Challenge) -> dict[str, Response]:
        final = self.rounds[-1].positions.items()
        return {role: p.responses[challenge.id] for role, p in final if challenge.id in p.responses}

    def accepted_challenges(self) -> list[Challenge]:
        """Return the challenges that a member accepted, and that the decision has to live with.

        A strength of the winner is none of those, nor is a weakness of an option that lost.
        """
        if not self.winner:
            return []
        return [
            challenge
            for challenge in self.challenges or ()
            if challenge.kind != ("strength" if challenge.about == self.winner else "weakness")
            and any(said.verdict == "accept" for said in self.responses(challenge).values())
        ]

    def admits(self, said: Position) -> bool:
        """Return whether a position for the next round has a reason, and names only what exists."""
        options, claims = self.frame.ids, self.claims()
        challenges = {challenge.id for challenge in self.challenges or ()}
        return (
            bool(said.reasons)
            and said.choice in options
            and {said.second_choice, said.changed_from} <= {None, *options} - {said.choice}
            and (not said.changed_from or said.moved_by in self.causes())
            and said.responses.keys() == challenges
            and all(c.about in (claims if c.kind == "reply" else options) for c in said.claims)
        )

    def current_claims(self) -> list[Claim]:
        """Return the claims of the first and the latest round, and those last questioned.

        The others are left out, so that prompts do not grow without end.
        """
        rounds = self.rounds[:1] + self.rounds[1:][-1:]
        shown = {c.id for r in rounds for p in r.positions.values() for c in p.claims}
        shown |= {exchange.question.claim for exchange in self.current_exchanges()}
        return [claim for id, (_, claim) in self.claims().items() if id in shown]

    def current_exchanges(self) -> list[Exchange]:
        return next((round.exchanges for round in reversed(self.rounds) if round.exchanges), [])

    def last_choice(self, role: str) -> str | None:
        return next((r.choices[role] for r in reversed(self.rounds) if role in r.choices), None)

    def followed_the_crowd(self, number: int, role: str) -> bool:
        """Return whether a vote moved to the leading option without a supporting reason.

        That is so if the claim that moved it is neither for the new choice nor against the old.
        `number` counts the rounds from 0.
        """
        position = self.rounds[number].positions[role]
        old, new = position.changed_from, position.choice
        if not old or new != self.rounds[number - 1].consensus.leader:
            return False
        if position.moved_by in self.exchanges():
            return False
        for challenge in self.challenges or ():
            if challenge.id == position.moved_by:
                return challenge.stance in (f"weakness of {new}", f"strength of {old}")
        _, claim = self.claims()[position.moved_by or ""]
        return claim.kind != "reply" and claim.stance not in (f"for {new}", f"against {old}")


def shuffled(items: Iterable[Item], seed: int, *occasion: object) -> list[Item]:
    """Shuffle the items, always in the same order for the same seed and occasion.

    `random` does not promise that.
    """

    def place(numbered: tuple[int, Item]) -> bytes:
        return sha256(" ".join(map(str, (seed, *occasion, numbered[0]))).encode()).digest()

    return [item for _, item in sorted(enumerate(items), key=place)]
