"""Build the prompt for a speaker's turn, and the schema of its answer."""

import tomllib
from collections.abc import Sequence
from string import Template
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    StringConstraints,
    WithJsonSchema,
    create_model,
)

from agora.forum.casting import Cue
from agora.forum.drafts import Draft
from agora.forum.files import HOUSE
from agora.forum.thread_file import LONGEST, Stance, Turn
from agora.text import one_line
from agora.views.fence import fence, quote

PROMPTS: dict[str, str] = tomllib.loads((HOUSE / "prompts.toml").read_text(encoding="utf-8"))
WINDOW = 40  # turns; of those before, a speaker reads only the summaries
NO_UPVOTE = 0


class Source(BaseModel):
    title: str = Field(max_length=200)
    url: Annotated[str, BeforeValidator(lambda url: url or "")] = Field("", max_length=300)


class Speech(BaseModel):
    """An answer in any of the forms that `shape` gives."""

    reply_to: int | None = None
    stance: Stance
    text: str
    cites: list[Source] = []
    upvote: int = NO_UPVOTE


def shape(draft: Draft, cue: Cue) -> type[BaseModel]:
    """Build the schema of a turn's answer.

    Stances and turn numbers are enums, which an endpoint can enforce.
    """
    others = answerable(draft, cue)
    upvotable = [NO_UPVOTE, *(turn.n for turn in others if cue.speaker not in turn.upvotes)]
    fields: dict[str, Any] = {
        "reply_to": others and (_one_of([turn.n for turn in others]), ...),
        "stance": (_one_of(cue.stances), ...),
        "text": (Annotated[str, StringConstraints(strip_whitespace=True, max_length=LONGEST)], ...),
        "cites": (list[Source], Field(default=[], max_length=2)),
        "upvote": others and (_one_of(upvotable), NO_UPVOTE),
    }
    return create_model("Turn", **{name: field for name, field in fields.items() if field})


def answerable(draft: Draft, cue: Cue) -> list[Turn]:
    return [turn for turn in _shown(draft) if turn.speaker != cue.speaker]


def prompt(draft: Draft, cue: Cue) -> str:
    plan, member = draft.draft, draft.members[cue.speaker]
    if persona := plan.personas.get(member.id):
        traits = {
            "Your field": persona.field,
            "Your outlook": persona.outlook,
            "Your way of speaking": persona.voice,
            "Your pet subjects": ", ".join(persona.interests),
        }
        told = "\n".join(f"{name}: {trait}" for name, trait in traits.items() if trait)
        who = _filled("persona", name=member.name, traits=told)
    else:
        who = _filled("guest", name=member.name)
    part = member.role if member.role in ("moderator", "advocate") else "member"
    ending = PROMPTS["close" if cue.n == plan.turns else "go_on"]
    return _filled(
        "turn",
        who=who,
        material=fence(_material(draft, cue)),
        task=_filled(part if draft.turns else "opening", n=cue.n, total=plan.turns, ending=ending),
        upvote=PROMPTS["upvote"] if draft.turns else "",
    )


def _material(draft: Draft, cue: Cue) -> str:
    sections = {
        f"Topic: {one_line(draft.title, 300)}": [quote(draft.prompt)],
        "Speakers:": [one_line(f"{each.name}: {each.bio or each.role}") for each in draft.cast],
        "What you said in earlier threads (keep to it, or say what changed your mind):": (
            draft.draft.memories.get(cue.speaker)
        ),
        "The discussion so far:": [
            f"{heading(turn)}\n{quote(turn.text)}" for turn in _shown(draft)
        ],
    }
    return "\n\n".join("\n".join([title, *lines]) for title, lines in sections.items() if lines)


def heading(turn: Turn) -> str:
    """Format a turn's heading, such as `Turn 5, Anvil [AI], disagrees, in reply to turn 3:`."""
    answered = f", in reply to turn {turn.reply_to}" if turn.reply_to else ""
    return f"Turn {turn.n}, {one_line(turn.speaker_name)}, {turn.stance}{answered}:"


def _shown(draft: Draft) -> list[Turn]:
    first = len(draft.turns) - WINDOW
    return [turn for turn in draft.turns if turn.n > first or turn.stance == "summarises"]


def _filled(part: str, /, **values: object) -> str:
    return Template(PROMPTS[part]).substitute(values)


def _one_of(values: Sequence[str | int]) -> Any:
    """Build a type whose schema is an `enum` of these values.

    Otherwise a single value would be a `const`, which not every endpoint enforces.
    """
    kind = "string" if isinstance(values[0], str) else "integer"
    schema = WithJsonSchema({"type": kind, "enum": list(values)})
    return Annotated[Literal.__getitem__(tuple(values)), schema]
