"""Format each kind of turn as the body of its message, for those who follow the thread."""

from agora.debate.minutes import Answer, Challenges, Position, Question, Round, TieBreak
from agora.debate.plan import DebatePlan, Frame
from agora.debate.prompts import backed, line, stated
from agora.square.deciding.consensus import NONE, Consensus
from agora.square.deciding.counting import NO_QUORUM
from agora.text import one_line

NOTHING_FOUND = "The devil's advocate found nothing to challenge."


def opening(plan: DebatePlan) -> str:
    rule = " It must be unanimous." if plan.hell else ""
    return "\n".join(
        [
            f"Debate: {line(plan.frame.question)}",
            *options(plan.frame),
            f"Members: {', '.join(plan.roles)}. A devil's advocate challenges them.{rule}",
        ]
    )


def options(frame: Frame) -> list[str]:
    return [
        f"{o.id}. {line(o.title)}" + (o.description and f": {one_line(o.description, 600)}")
        for o in frame.options
    ]


def position(title: str, frame: Frame, said: Position) -> str:
    then = f", then {said.second_choice}" if said.second_choice else ""
    moved = f" Moved from {said.changed_from} by {said.moved_by}." if said.changed_from else ""
    return "\n".join(
        [
            f"{title}: I choose {frame.named(said.choice)}{then}.{moved}",
            *(f"I {r.verdict} {id}: {line(r.text)}" for id, r in said.responses.items()),
            *map(stated, said.claims),
            *(f"Note: {line(note)}" for note in said.notes),
        ]
    )


def question(said: Question) -> str:
    return f"On {said.claim}: {line(said.question)}"


def answer(claim: str, said: Answer) -> str:
    return f"In defence of {claim}: {backed(said.text, said.evidence)}"


def challenges(said: Challenges) -> str:
    return (
        "\n".join(f"[{c.id}] {c.stance}: {line(c.text)}" for c in said.challenges) or NOTHING_FOUND
    )


def tie_break(frame: Frame, said: TieBreak) -> str:
    return f"I break the tie for {frame.named(said.choice)}: {line(said.reason)}"


def count(found: Consensus) -> str:
    """Format a vote count, such as `A 2, B 1, missing 1`."""
    votes = {**found.first, "missing": found.seats - found.heard}
    return ", ".join(f"{option} {number}" for option, number in votes.items() if number)


def standing(round: Round) -> str:
    return "split, so cross-questioned" if round.disputed else level(round.consensus)


def level(found: Consensus) -> str:
    if found.level == NO_QUORUM:
        return f"no quorum, {found.heard} of {found.seats} heard"
    return "no consensus" if found.level == NONE else f"{found.level} consensus"
