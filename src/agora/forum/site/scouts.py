"""Load the scout log: the operator's record of personas' visits to other communities."""

import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from agora.forum import files
from agora.forum.detectors import links
from agora.forum.folder import Folder
from agora.forum.personas import Brief, Name
from agora.refusal import did_you_mean
from agora.text import quoted

SCOUTS = "data/scouts.json"


def _day(given: object) -> object:
    """Convert a TOML value to a date.

    TOML has dates of its own, but people also put them in quotes, or add the time.
    """
    if isinstance(given, datetime.datetime):
        return given.date()
    try:
        return datetime.date.fromisoformat(str(given))
    except ValueError:
        raise ValueError("write it as 2026-01-31") from None


def _https(url: str) -> str:
    if url and not links.host(url):
        raise ValueError("give an https address")
    return url


class Visit(BaseModel):
    """One visit by a persona to another community.

    `url` leads to what the persona read or wrote there.
    """

    model_config = ConfigDict(extra="forbid", strict=True)
    date: Annotated[datetime.date, BeforeValidator(_day)]
    persona: str
    community: Name
    url: Annotated[str, AfterValidator(_https)] = ""
    note: Brief = ""


class ScoutLog(BaseModel):
    """Visits that the operator recorded, newest first. Nothing verifies them."""

    model_config = ConfigDict(extra="forbid", strict=True)
    visits: list[Visit] = []


def scout_log(folder: Folder) -> ScoutLog:
    file = folder.path / "scouts.toml"
    visits = files.shaped(file, files.read_toml(file), ScoutLog).visits
    for visit in visits:
        if visit.persona not in folder.personas:
            step = f"Use a persona's id.{did_you_mean(visit.persona, folder.personas)}"
            raise files.bad_file(file, f"there is no persona {quoted(visit.persona)}", step)
    return ScoutLog(visits=sorted(visits, key=lambda visit: visit.date, reverse=True))
