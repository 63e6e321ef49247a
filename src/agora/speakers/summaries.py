"""Have a speaker summarize a thread, with every point citing messages that it was shown."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field, StringConstraints, create_model

from agora.client.base import Client
from agora.refusal import Refusal, Step
from agora.speakers.budget import Budget
from agora.speakers.choosing import Cast
from agora.speakers.speaker import Failure, Usage
from agora.speakers.turns import take
from agora.square import names
from agora.square.talk import reading
from agora.text import counted, listed, one_line, size
from agora.views.fence import fence
from agora.views.transcript import entry

ROLE = "summarizer"
MESSAGES = 200
ROOM = 48_000  # bytes of messages in the prompt
EACH = 4_000  # bytes of one message


class Point(BaseModel):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
    ids: list[str]


class Points(BaseModel):
    points: list[Point]


class Summary(NamedTuple):
    """A speaker's summary, and which messages it covers.

    `left_out` counts the earlier messages not shown, and `shortened` has those shown in part.
    """

    points: list[dict[str, object]]
    shown: list[str]
    left_out: int
    shortened: list[str]
    model: str
    mock: bool
    usage: Usage


def summarize(client: Client, thread: str | None, cast: Cast, budget: Budget) -> Summary:
    """Summarize the latest messages of a thread, or of all that you can read.

    No message is marked as read.
    """
    page = client.call(reading.read, thread, limit=MESSAGES, mark=False)
    if not page.messages:
        raise Refusal("nothing_said", "There are no messages to summarize.", Step("threads"))
    entries, shortened, room = {}, [], ROOM
    for message in reversed(page.messages):
        whole = entry(message, client.clock())
        text = whole.encode()[:EACH].decode(errors="ignore")
        if (room := room - size(text)) < 0:
            break
        entries[message.id] = text if text == whole else f"{text}\n(cut short)"
        shortened += [message.id] * (text != whole)
    shown = list(reversed(entries))
    transcript = "\n".join(reversed(entries.values()))
    prompt = Path(__file__).with_name("summary.md").read_text() + f"\n{fence(transcript)}"
    speaker = cast.speaker(ROLE)
    answer = take(
        speaker,
        ROLE,
        prompt,
        _shape(shown),
        check=lambda summary: _faults(summary, shown, transcript),
        budget=budget,
    )
    if isinstance(answer, Failure):
        raise answer.refusal()
    points = [point.model_dump() for point in answer.value.points]
    left_out = page.more + len(page.messages) - len(shown)
    return Summary(
        points, shown, left_out, shortened[::-1], answer.model, speaker.mock, answer.usage
    )


def _shape(shown: list[str]) -> type[Points]:
    """Build the summary's schema, which lists the ids that may be cited.

    `_faults` enforces them for the speakers that no schema binds.
    """
    id = Annotated[str, Field(json_schema_extra={"enum": list(shown)})]
    point = create_model("Point", __base__=Point, ids=(list[id], Field(min_length=1, max_length=8)))
    points = list[point], Field(min_length=1, max_length=12)  # type: ignore[valid-type]
    return create_model("Summary", __base__=Points, points=points)


def _faults(summary: Points, shown: list[str], transcript: str) -> Iterator[str]:
    threads = "|".join({re.escape(names.split_id(id)[0]) for id in shown})
    ids = re.compile(rf"(?<![\w-])(?:{threads})#\d+")
    named = set(ids.findall(transcript))  # a point may repeat an id that a message names
    for point in summary.points:
        unknown = set(point.ids) - set(shown) | set(ids.findall(point.text)) - named
        if unknown:
            yield f"You were not shown {listed(sorted(unknown))}. Cite only the messages above."


def text(summary: Summary) -> str:
    """Format the summary's points as a list, each with the ids that it cites."""
    points = (Point.model_validate(point) for point in summary.points)
    return "\n".join(f"- {one_line(p.text, 500)} ({', '.join(p.ids)})" for p in points)


def footnote(summary: Summary) -> str:
    by = "mock: placeholders, not a summary" if summary.mock else summary.model
    notes = [f"From {counted(len(summary.shown), 'message')}, by {by}. Used {summary.usage}."]
    if summary.left_out:
        notes.append(f"Left out: {counted(summary.left_out, 'message')} before {summary.shown[0]}.")
    if summary.shortened:
        notes.append(f"Only the beginning was read of {listed(summary.shortened)}.")
    return "\n".join(notes)
