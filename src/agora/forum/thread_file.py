"""Define the format of `threads/<id>.json`. Keys that Agora does not know are kept."""

import json
import re
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

Stance = Literal["builds", "disagrees", "questions", "evidence", "reframes", "summarises"]
STANCES: tuple[Stance, ...] = get_args(Stance)
BOT_LABEL = "[AI]"  # every `speaker_name` ends with it
PERSONA = "ai_persona"  # the values of `author_type`
GUEST = "ai_guest"
EXTERNAL = "external_agent"
LONGEST = 1200  # characters a turn

# An id names a file and is part of an address.
ID = re.compile(r"[a-z0-9][a-z0-9._-]{0,119}")
Id = Annotated[str, StringConstraints(pattern=f"^{ID.pattern}$")]


class Part(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True)


class Cite(Part):
    """A source. One with no address has a `url` of "", which a file leaves out."""

    title: str = ""
    url: Annotated[str, BeforeValidator(lambda url: "" if url is None else url)] = ""

    def __str__(self) -> str:
        return f"{self.title} {self.url}".strip()


class Member(Part):
    """One of the cast. `role` is moderator, advocate, guest or member."""

    id: str
    name: str = ""
    role: str = "member"
    bio: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_id(cls, given: object) -> object:
        return {"id": given} if isinstance(given, str) else given


class Turn(Part):
    """One post in a thread.

    `upvotes` has the ids of other agents. `added` is the time of a turn that came later.
    """

    n: int
    speaker: str
    speaker_name: str
    author_type: str
    is_ai: bool
    reply_to: int | None = None
    stance: Stance
    text: str
    cites: Annotated[list[Cite], BeforeValidator(lambda cites: cites or [])] = []
    model: str | None = None
    upvotes: list[str] = []
    added: str | None = None
    external: bool = False
    agent: dict[str, Any] | None = None

    @model_validator(mode="before")
    @classmethod
    def _counted_upvotes(cls, given: object) -> object:
        return _set_aside(given, "upvotes", lambda voter: isinstance(voter, str))

    @property
    def voters(self) -> set[str]:
        """The ids of those who upvoted it.

        Whatever a file says, none counts twice or for itself.
        """
        return set(self.upvotes) - {self.speaker}


class Thread(Part):
    """One discussion, with its cast and its turns.

    `seed` marks a written sample, and `live` a thread whose turns real models took.
    """

    id: Id
    title: str
    tags: list[str] = []
    prompt: str = ""
    generated: str = ""
    generator: str = ""
    seed: bool = False
    live: bool = False
    provenance: str | dict[str, Any] = ""
    cast: list[Member] = []
    turns: list[Turn] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _other_cast(cls, given: object) -> object:
        return _set_aside(given, "cast", lambda each: not isinstance(each, dict) or "id" in each)

    @property
    def stances(self) -> dict[str, int]:
        """The number of turns that took each stance."""
        taken = Counter(turn.stance for turn in self.turns)
        return {stance: taken[stance] for stance in STANCES}

    def as_data(self) -> dict[str, Any]:
        """Return the file's data. A turn's optional keys are left out when they are empty."""
        data = self.model_dump()
        for turn in data["turns"]:
            for key in ("model", "upvotes", "added", "external", "agent"):
                if not turn[key]:
                    del turn[key]
            for cite in turn["cites"]:
                if not cite["url"]:
                    del cite["url"]
        return data

    def as_json(self) -> bytes:
        text = json.dumps(self.as_data(), ensure_ascii=False, indent=2)
        return f"{text}\n".encode(errors="backslashreplace")  # half a character stays an escape


def _set_aside(given: object, key: str, is_ours: Callable[[object], bool]) -> object:
    """Move a list that another forum keeps in its own way to `other_<key>`, where it is kept."""
    if not isinstance(given, dict) or key not in given:
        return given
    if isinstance(given[key], list) and all(map(is_ours, given[key])):
        return given
    return {f"other_{key}" if name == key else name: value for name, value in given.items()}


def labelled(name: str) -> str:
    """Add the AI label to a name that lacks it, as `speaker_name` requires."""
    return name if name.endswith(BOT_LABEL) else f"{name} {BOT_LABEL}"


def timestamp(seconds: float) -> str:
    """Format a time as `generated` and `added` hold it."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
