"""Get a debate's options from a speaker's draft, a bake-off or a motion, if none are given."""

import re
from collections.abc import Sequence
from typing import Any

from agora.client.base import Client
from agora.debate import motions, shapes, speeches
from agora.debate.plan import (
    ASK_AGAIN,
    OPTIONS,
    QUESTION,
    BakeOff,
    Drafting,
    Frame,
    Option,
    Origin,
    checked,
    option_of,
    options_from,
)
from agora.debate.prompts import frame_alone, prompt
from agora.refusal import Refusal, Step
from agora.speakers import turns
from agora.speakers.budget import Budget
from agora.speakers.rounds import Request
from agora.speakers.run_config import RunConfig
from agora.speakers.speaker import Failure, Speaker
from agora.square.deciding import proposals, questions
from agora.square.talk import reading
from agora.text import counted, listed, one_line, quoted

_ADDRESSEES = re.compile(r"\A(?:\s*@\S+)+")


def request(frame: Frame, role: str) -> Request:
    def check(said: Any) -> str:
        titles = [option.title.casefold() for option in _options(frame, said)]
        return "" if len(set(titles)) == len(titles) else prompt("alike")

    def keep(said: Any) -> tuple[Frame, str]:
        drafted = Frame(question=frame.question, options=_options(frame, said))
        return drafted, "\n".join(["The options:", *speeches.options(drafted)])

    task = prompt("alternatives" if frame.options else "frame", material=frame_alone(frame))
    return Request("frame", role, task, shapes.draft(len(frame.options)), keep, check, needed=True)


def draft(
    frame: Frame, role: str, speaker: Speaker, run_config: RunConfig
) -> tuple[list[Option], Drafting]:
    """Have a speaker draft options for the person to review, before any thread exists."""
    wanted = request(frame, role)
    said = turns.take(
        speaker,
        role,
        wanted.prompt,
        wanted.shape,
        check=wanted.check,
        budget=Budget(run_config.max_calls, run_config.max_tokens),
        timeout=run_config.patience,
        ask_again=ASK_AGAIN,
    )
    if isinstance(said, Failure):
        raise said.refusal()
    drafting = Drafting(model=said.model, mock=speaker.mock, usage=said.usage)
    return _options(frame, said.value), drafting


def framed(
    client: Client,
    question: str,
    options: Sequence[str],
    context: str,
    thread: str | None,
    motion: str | None = None,
) -> tuple[Frame, Origin]:
    """Build and validate a debate's frame, from the given options, a bake-off or a motion.

    With a `thread`, `options` are labels of its proposals. With it or a `motion`, the question may
    be left out.
    """
    if thread and motion:
        fact = "A debate takes its question from a bake-off or from a motion, not from both."
        raise Refusal("bad_option", fact, "Name one of them.")
    if not thread:
        frame = Frame(question=question, options=options_from(list(options)), context=context)
        origin = None
        if motion:
            frame, origin = motions.framed(client, motion, frame)
        return checked(frame), origin
    frame, bake_off = _from_bake_off(client, thread, options)
    frame.question, frame.context = question or frame.question, context
    return checked(frame), bake_off


def _from_bake_off(client: Client, thread: str, labels: Sequence[str]) -> tuple[Frame, BakeOff]:
    """Build a frame whose options are a bake-off's proposals, under their own labels.

    If `labels` are given, only those proposals are taken.
    """
    standing = {p.label: p for p in client.call(proposals.proposals, thread) if p.text}
    listing = Step("proposals", thread=thread)
    wanted = sorted({label.strip().upper() for label in labels}) or list(standing)
    if unknown := [quoted(label) for label in wanted if label not in standing]:
        raise Refusal("no_such_proposal", f"{thread} has no proposal {listed(unknown)}.", listing)
    if len(wanted) not in OPTIONS:
        fact = (
            f"A debate takes two to four options, and that is {counted(len(wanted), 'proposal')}."
        )
        raise Refusal("bad_option", f"{fact} Name those to debate as options, by label.", listing)
    options = [option_of(label, standing[label].text, client.warn) for label in wanted]
    ids = {label: standing[label].id for label in wanted}
    thread = client.call(reading.read, ids[wanted[0]], mark=False).messages[0].thread
    asked = _ADDRESSEES.sub("", client.call(questions.thread_question, thread))
    question = one_line(asked, QUESTION) or f"Which proposal should {thread} adopt?"
    frame = Frame(question=question, options=options)
    return frame, BakeOff(thread=thread, proposals=ids)


def _options(frame: Frame, said: Any) -> list[Option]:
    """Return the frame's options, and after them the drafted ones."""
    drafted = zip("ABCD"[len(frame.options) :], said.options, strict=False)
    return [*frame.options, *(Option(id=id, **option.model_dump()) for id, option in drafted)]
