"""Work out a debate's result, and record it in the square."""

from collections.abc import Iterable
from typing import NamedTuple

from agora.client.base import Client
from agora.client.pages import as_block
from agora.debate import motions, speeches
from agora.debate.minutes import Minutes
from agora.debate.plan import DebatePlan
from agora.debate.prompts import line
from agora.refusal import Refusal, Step
from agora.speakers.budget import NOTHING
from agora.speakers.rounds import Turn
from agora.speakers.speaker import Usage
from agora.square import names
from agora.square.deciding import decisions, proposals
from agora.square.deciding.consensus import PARTIAL
from agora.square.deciding.counting import NO_QUORUM
from agora.square.deciding.decisions import Decision
from agora.square.talk import runs
from agora.text import one_line

DECIDED, UNDECIDED, REFUSED = "decided", "undecided", "refused"


class Voice(NamedTuple):
    """The models and the usage of one role in a debate. `models` are those that really answered."""

    role: str
    models: list[str]
    mock: bool
    usage: Usage


class DebateResult(NamedTuple):
    """The result of a debate.

    `status` is decided, undecided, no quorum, or refused if the square would not record it.
    `message` is the decision, or the ask. `headline` holds nobody's words.
    """

    thread: str
    status: str
    headline: str
    option: str | None
    title: str | None
    consensus: str
    first_vote: dict[str, str]
    final_vote: dict[str, str]
    message: str | None
    refusal: str | None
    disclosures: list[str]
    voices: list[Voice]
    usage: Usage
    files: list[str]


def voices(plan: DebatePlan, turns: Iterable[Turn]) -> list[Voice]:
    by_role: dict[str, list[Turn]] = {role: [] for role in plan.roles}
    for turn in turns:
        if turn.speaker or turn.spent.calls:
            by_role.setdefault(turn.role, []).append(turn)
    found = [
        Voice(
            role,
            list(dict.fromkeys(turn.model for turn in own if turn.answer)),
            any(turn.mock for turn in own),
            sum((turn.spent for turn in own), NOTHING),
        )
        for role, own in by_role.items()
    ]
    if drafting := plan.drafting:
        found.insert(0, Voice("drafting", [drafting.model], drafting.mock, drafting.usage))
    return found


def disclosures(plan: DebatePlan, voices: list[Voice]) -> list[str]:
    if mocks := [voice.role for voice in voices if voice.mock]:
        who = (
            "Every speaker" if len(mocks) == len(voices) else f"The speaker for {', '.join(mocks)}"
        )
        return [f"{who} was a mock: placeholders, not judgement. Do not act on this."]
    models = {model for voice in voices if voice.role in plan.roles for model in voice.models}
    if len(models) == 1:
        return [
            f"All members ran on one model, {one_line(min(models))}, so they are not independent."
        ]
    return []


def headline(minutes: Minutes) -> str:
    found, winner = minutes.consensus, minutes.winner
    count = speeches.count(found)
    if found.level == NO_QUORUM:
        return f"No quorum: {found.heard} of {found.seats} members were heard. Nothing is adopted."
    if minutes.tie_break:
        return (
            f"Decided: {winner}. Partial consensus ({count}); {minutes.plan.planner} broke the tie."
        )
    if winner:
        share = f"{found.first[winner]} of {found.seats}"
        return f"Decided: {winner}, by {speeches.level(found)} ({share})."
    if minutes.plan.hell:
        return f"No decision: it had to be unanimous, and the vote was {count}."
    if found.level == PARTIAL:
        return (
            f"No decision: the vote was {count}, and {minutes.plan.planner} did not break the tie."
        )
    return f"No decision: no consensus, as the vote was {count}."


def record(client: Client, minutes: Minutes, disclosed: list[str]) -> str | None:
    """Post the decision, or else an ask to the person, and return that message's id.

    Calling it again posts nothing new.
    """
    if minutes.consensus.level == NO_QUORUM:
        return None
    frame, winner, bake_off = minutes.frame, minutes.winner, minutes.plan.bake_off
    if not winner:
        words = [f"Which should it be? {headline(minutes)}", *disclosed]
        quoted = as_block("\n".join([line(frame.question), *speeches.options(frame)]))
        return client.call(runs.refer_run, minutes.thread, "\n".join([*words, quoted])).id
    if bake_off:
        now = {p.label: p.id for p in client.call(proposals.proposals, bake_off.thread)}
        if now.get(winner) != bake_off.proposals.get(winner):
            said = f"{winner} was revised during the debate, so it is not what the members chose."
            raise Refusal("revised", said, Step("proposals", thread=bake_off.thread))
    body, key = _decision(minutes, winner, disclosed), f"{minutes.thread} decided"
    if motion := minutes.plan.motion:
        return motions.decide(client, motion.thread, body, key)
    warn, client.warn = client.warn, lambda warning: None  # that no seat of the thread agreed
    try:
        return client.call(
            decisions.decide,
            bake_off.thread if bake_off else minutes.thread,
            body,
            adopt=winner if bake_off else None,
            key=key,
        ).id
    finally:
        client.warn = warn


def decision_now(client: Client, id: str) -> Decision | None:
    """Return the decision that a debate's result is, as it stands today. An ask gives None."""
    found = client.call(decisions.decisions, names.split_id(id)[0], all=True)
    return next((decision for decision in found if decision.id == id), None)


def _decision(minutes: Minutes, winner: str, disclosed: list[str]) -> str:
    """Write the body of the decision message.

    The members' words go in a block, where an @word addresses nobody.
    """
    said = [
        f"{'Why' if position.choice == winner else f'Dissent, for {position.choice}'} ({role}):"
        f" {line(position.reasons[0].text)}"
        for role, position in minutes.rounds[-1].positions.items()
    ]
    if minutes.tie_break:
        said.append(f"Tie-break: {line(minutes.tie_break.reason)}")
    said.sort(reverse=True)
    # A team has not seen the options, and acts on this message alone.
    if minutes.plan.motion and (chosen := minutes.frame.option(winner).description):
        said.insert(0, f"{winner}: {line(chosen)}")
    subject = f"{one_line(minutes.frame.question)} {minutes.frame.named(winner)}"
    by = f"{headline(minutes)} The committee's debate is in {minutes.thread}."
    return "\n".join(
        [
            subject.replace("@", "(at)"),
            by,
            *disclosed,
            as_block("\n".join(said)),
        ]
    )
