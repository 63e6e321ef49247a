"""Load the built-in personas and topics, and a folder's. Each is a TOML table named by its id."""

from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints

from agora.forum import files
from agora.forum.thread_file import Member
from agora.square import names
from agora.square.talk.runs import LEADER
from agora.text import quoted

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=300)]
Brief = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)]
Tag = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    id: str


class Persona(Entry):
    """A character that a model plays. It is cast for topics whose tags match its `interests`."""

    name: Name
    role: Literal["member", "moderator", "advocate"] = "member"
    field: Brief = ""
    outlook: Brief = ""
    voice: Brief = ""
    interests: list[Tag] = []

    @property
    def member(self) -> Member:
        return Member(id=self.id, name=self.name, role=self.role, bio=self.field)


class Topic(Entry):
    title: Line
    prompt: Brief = ""
    tags: list[Tag] = []


Kind = TypeVar("Kind", bound=Entry)


def entries(file: Path, kind: type[Kind]) -> dict[str, Kind]:
    found = {}
    for id, table in files.read_toml(file).items():
        # An id is also a seat's role, and a part of a file's name and of an address.
        if not (id and id.isascii() and id == names.slug(id)) or id == LEADER:
            advice = "Use up to 48 small letters, digits, '-', '_' and '.', as in [my-id]."
            raise files.bad_file(file, f"{quoted(id)} cannot be an id", advice)
        if not isinstance(table, dict):
            advice = "Begin each entry with its id, as in [my-id]."
            raise files.bad_file(file, f"{id} is not a table", advice)
        found[id] = files.shaped(file, {**table, "id": id}, kind, id)
    return found


def house_personas() -> dict[str, Persona]:
    return entries(files.HOUSE / "personas.toml", Persona)


def house_topics() -> dict[str, Topic]:
    return entries(files.HOUSE / "topics.toml", Topic)
