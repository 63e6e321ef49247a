"""Build the speakers' prompts. No author is named, and each reader gets its own order."""

import tomllib
from collections.abc import Iterable, Sequence
from string import Template
from typing import TypeVar

from agora.debate.evidence import Evidence
from agora.debate.minutes import Claim, Exchange, Minutes, Question, shuffled
from agora.debate.plan import DebatePlan, Frame, Option, read_data_file
from agora.text import one_line
from agora.views.fence import fence, quote

PROMPTS: dict[str, str] = tomllib.loads(read_data_file("prompts.toml"))
FALLACIES: dict[str, str] = tomllib.loads(read_data_file("fallacies.toml"))
WHOLE = 10_000  # more than any text that is put on one line
Item = TypeVar("Item")


def prompt(name: str, **values: object) -> str:
    return Template(PROMPTS[name]).substitute(values, evidence=PROMPTS["evidence"])


def member(plan: DebatePlan, role: str, task: str) -> str:
    return f"{prompt('member', brief=plan.roles[role])}\n\n{task}"


def frame_alone(frame: Frame) -> str:
    return fence("\n\n".join(_subject(frame, frame.options)))


class Reading:
    """The debate so far, as one reader sees it in the turn `key`."""

    def __init__(self, minutes: Minutes, key: str) -> None:
        self.minutes = minutes
        self.key = key
        self._options = self._in_own_order(minutes.frame.options)
        self._claims = self._in_own_order(minutes.current_claims())
        self._exchanges = self._in_own_order(minutes.current_exchanges())
        self._challenges = self._in_own_order(minutes.challenges or [])
        self.options = [option.id for option in self._options]
        self.claims = [claim.id for claim in self._claims]
        self.challenges = [challenge.id for challenge in self._challenges]
        # What a changed vote may name.
        self.causes = [*self.challenges, *self.claims, *(e.id for e in self._exchanges)]

    def material(self, asked: Question | None = None) -> str:
        challenges = (f"[{c.id}] {c.stance}: {line(c.text)}" for c in self._challenges)
        sections = {
            "Claims": [stated(claim) for claim in self._claims],
            "Cross-questions": [self._exchange(exchange) for exchange in self._exchanges],
            "Challenges": list(challenges),
            "The question to you": [f"On {asked.claim}: {line(asked.question)}"] if asked else [],
        }
        parts = ["\n".join([f"{title}:", *lines]) for title, lines in sections.items() if lines]
        return fence("\n\n".join([*_subject(self.minutes.frame, self._options), *parts]))

    def _exchange(self, exchange: Exchange) -> str:
        asked, answer = exchange.question, exchange.answer
        said = backed(answer.text, answer.evidence) if answer else "(none came)"
        return f"[{exchange.id}] On {asked.claim}: {line(asked.question)}\n  Answer: {said}"

    def _in_own_order(self, items: Sequence[Item]) -> list[Item]:
        return shuffled(items, self.minutes.plan.seed, self.key)


def line(text: str) -> str:
    """Put a member's text on one line, so that it cannot pass for a separate claim or verdict."""
    return one_line(text, WHOLE)


def _subject(frame: Frame, options: list[Option]) -> list[str]:
    offered = [
        f"{o.id}: {line(o.title)}" + (o.description and f". {line(o.description)}") for o in options
    ]
    return [
        f"Question: {line(frame.question)}",
        *([f"Context:\n{quote(frame.context)}"] if frame.context else []),
        *(["\n".join(["Options:", *offered])] if offered else []),
    ]


def stated(claim: Claim) -> str:
    return f"[{claim.id}] {claim.stance}: {backed(claim.text, claim.evidence)}"


def backed(text: str, evidence: Iterable[Evidence]) -> str:
    """Format a text with its evidence below it.

    Each verdict begins a line, where a member's words can never appear.
    """
    pieces = (f"  ({e.verdict}) {line(e.file)}:{e.line} {line(e.quote)}" for e in evidence)
    return "\n".join([line(text), *(piece.rstrip() for piece in pieces)])
