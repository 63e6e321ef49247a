"""Define the schema of each answer. Valid ids are enums, which an endpoint can enforce."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints, create_model

from agora.debate.plan import OPTIONS

NONE = "none"
REASONS = 3
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=600)]
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Shape = type[BaseModel]


class Citation(BaseModel):
    file: str = Field(max_length=200)
    line: int
    quote: str = Field(max_length=300)


class Point(BaseModel):
    text: Text
    evidence: list[Citation] = Field(max_length=2)


class Weighing(BaseModel):
    pro: Text
    con: Text


class Response(BaseModel):
    verdict: Literal["accept", "rebut"]
    text: Text


class Drafted(BaseModel):
    title: Title
    description: Text


def draft(given: int) -> Shape:
    """Return the shape of the options that are drafted beside so many given ones."""
    bounds = Field(min_length=OPTIONS[0] - given, max_length=OPTIONS[-1] - given)
    return _shape("Draft", options=Annotated[list[Drafted], bounds])


def opening(options: Sequence[str]) -> Shape:
    weighing = _shape("Options", **dict.fromkeys(options, Weighing))
    return _shape("Opening", options=weighing, **_vote(options))


def position(options: Sequence[str], claims: Sequence[str], causes: Sequence[str]) -> Shape:
    reply = _shape("Reply", claim=_one_of(claims), text=Text)
    return _shape("Position", reply=reply, **_vote(options), moved_by=_one_of([*causes, NONE]))


def final(options: Sequence[str], challenges: Sequence[str], causes: Sequence[str]) -> Shape:
    responses = _shape("Responses", **dict.fromkeys(challenges, Response))
    return _shape(
        "FinalVote",
        **({"responses": responses} if challenges else {}),
        **_vote(options),
        moved_by=_one_of([*causes, NONE]),
        notes=_some(Text, 2),
    )


def question(claims: Sequence[str]) -> Shape:
    return _shape("Question", claim=_one_of(claims), question=Text)


def challenge(
    claims: Sequence[str], leading: Sequence[str], rejected: Sequence[str], fallacies: Sequence[str]
) -> Shape:
    fallacy = _one_of([NONE, *fallacies])
    return _shape(
        "Challenge",
        objections=_some(_shape("Objection", claim=_one_of(claims), text=Text, fallacy=fallacy), 3),
        weaknesses=_some(_shape("Weakness", option=_one_of(leading), text=Text), 2),
        strengths=_some(_shape("Strength", option=_one_of(rejected), text=Text), 2),
    )


def tie_break(options: Sequence[str]) -> Shape:
    return _shape("TieBreak", reason=Text, choice=_one_of(options))


def given(value: str) -> str | None:
    return None if value == NONE else value


def _vote(options: Sequence[str]) -> dict[str, Any]:
    return {
        "choice": _one_of(options),
        "second_choice": _one_of([*options, NONE]),
        "reasons": Annotated[list[Point], Field(min_length=1, max_length=REASONS)],
    }


def _shape(name: str, /, **kinds: Any) -> Shape:
    fields: dict[str, Any] = {field: (kind, ...) for field, kind in kinds.items()}
    return create_model(name, **fields)


def _one_of(values: Sequence[str]) -> Any:
    return Literal.__getitem__(tuple(values))


def _some(kind: Any, most: int) -> Any:
    return Annotated[list.__class_getitem__(kind), Field(max_length=most)]
