"""Get a debate's options from a speaker's draft or a bake-off, when the person gives none."""

from collections.abc import Sequence

from agora.client.base import Client
from agora.debate import shapes, speeches
from agora.debate.plan import (
    DESCRIPTION,
    OPTIONS,
    TITLE,
    BakeOff,
    Drafting,
    Frame,
    Option,
    checked,
    options_from,
)
from agora.debate.prompts import prompt, question_alone
from agora.refusal import Refusal, Step
from agora.speakers import turns
from agora.speakers.budget import Budget
from agora.speakers.rounds import Request
from agora.speakers.run_config import RunConfig
from agora.speakers.speaker import Failure, Speaker
from agora.square.deciding import proposals
from agora.square.talk import reading
from agora.text import counted, listed, one_line, quoted


def request(frame: Frame, role: str) -> Request:
    def check(said: shapes.Draft) -> str:
        distinct = {option.title.casefold() for option in said.options}
        return "" if len(distinct) == len(said.options) else prompt("alike")

    def keep(said: shapes.Draft) -> tuple[Frame, str]:
        drafted = Frame(question=frame.question, options=_options(said))
        return drafted, "\n".join(["The options:", *speeches.options(drafted)])

    task = prompt("frame", material=question_alone(frame))
    return Request("frame", role, task, shapes.Draft, keep, check, needed=True)


def draft(
    frame: Frame, role: str, speaker: Speaker, run_config: RunConfig
) -> tuple[list[Option], Drafting]:
    """Have a speaker draft options for the person to review, before any thread exists."""
    wanted = request(frame, role)
    said = turns.take(
        speaker,
        role,
        wanted.prompt,
        shapes.Draft,
        check=wanted.check,
        budget=Budget(run_config.max_calls, run_config.max_tokens),
        timeout=run_config.patience,
    )
    if isinstance(said, Failure):
        raise said.refusal()
    return _options(said.value), Drafting(model=said.model, mock=speaker.mock, usage=said.usage)


def framed(
    client: Client, question: str, options: Sequence[str], context: str, thread: str | None
) -> tuple[Frame, BakeOff | None]:
    """Build and validate a debate's frame, from the given options or from a bake-off.

    With a `thread`, `options` are labels of its proposals, and the question may be left out.
    """
    if not thread:
        frame = Frame(question=question, options=options_from(list(options)), context=context)
        return checked(frame), None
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
    options = []
    for label in wanted:
        first, _, rest = (text := standing[label].text.strip()).partition("\n")
        description = rest.strip() if len(first) <= TITLE else text
        if len(description) > DESCRIPTION:
            client.warn(f"The members see only the first {DESCRIPTION:,} characters of {label}.")
        title = one_line(first, TITLE)
        options.append(Option(id=label, title=title, description=description[:DESCRIPTION]))
    ids = {label: standing[label].id for label in wanted}
    thread = client.call(reading.read, ids[wanted[0]], mark=False).messages[0].thread
    frame = Frame(question=f"Which proposal should {thread} adopt?", options=options)
    return frame, BakeOff(thread=thread, proposals=ids)


def _options(said: shapes.Draft) -> list[Option]:
    return [Option(id=id, **o.model_dump()) for id, o in zip("ABCD", said.options, strict=False)]
