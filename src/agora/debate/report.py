"""Write a debate as three Markdown pages. Whatever a speaker or a user wrote stays plain text."""

from collections.abc import Iterable, Iterator, Sequence

from agora.client.pages import as_block, as_line
from agora.debate import speeches
from agora.debate.evidence import CONTEXT, Evidence
from agora.debate.minutes import Challenge, Claim, Exchange, Minutes, Position, Round
from agora.debate.outcome import DebateResult
from agora.debate.plan import ADVOCATE, Option
from agora.debate.prompts import FALLACIES
from agora.square.talk.runs import LEADER
from agora.text import counted, one_line

POSITIONS, CHALLENGES, DECISION = "committee-positions.md", "da-challenges.md", "decision.md"
SUBJECT = 120  # characters of the question in a title
NOT_HELD = "The debate ended before the devil's advocate spoke."
FLAG = " **Flagged:** this joins the leading option, for a claim that does not argue for the move."


def mark(thread: str) -> str:
    """Return the text that each page begins with."""
    return f"# {thread} · "


def pages(minutes: Minutes, outcome: DebateResult) -> dict[str, str]:
    asked = f"**Question.** {as_line(minutes.frame.question)}"
    parts = {
        POSITIONS: ["The committee's positions", asked, *_positions(minutes)],
        CHALLENGES: ["The devil's advocate", asked, *_challenges(minutes)],
        DECISION: [_title(minutes, outcome), *_decision(minutes, outcome)],
    }
    return {name: mark(minutes.thread) + "\n\n".join(part) + "\n" for name, part in parts.items()}


def _title(minutes: Minutes, outcome: DebateResult) -> str:
    subject = as_line(minutes.frame.question, SUBJECT)
    if not outcome.title:
        choice = "No decision" if outcome.message or outcome.refusal else "No quorum"
    else:
        choice = f"{'Not recorded' if outcome.refusal else 'Decided'}: {as_line(outcome.title)}"
    return f"{subject}{'' if subject.endswith(('?', '.', '…')) else '.'} {choice}"


def _decision(minutes: Minutes, outcome: DebateResult) -> Iterator[str]:
    """Write what to do and why first, and how it came about after that."""
    winner, last = minutes.winner, minutes.rounds[-1]
    yield from (f"> **Note.** {as_line(note)}" for note in outcome.disclosures)
    if len(one_line(minutes.frame.question)) > SUBJECT:
        yield f"**Question.** {as_line(minutes.frame.question)}"
    yield from _choice(minutes, outcome)
    if winner:
        yield "## Rationale"
        if minutes.tie_break:
            reason = as_line(minutes.tie_break.reason)
            yield f"The vote did not settle it, so {minutes.plan.planner} broke the tie: {reason}"
            if (ahead := minutes.consensus.leader) != winner:
                yield f"That goes against the count, in which {ahead} was ahead."
        yield _reasons(last, [role for role, id in last.choices.items() if id == winner])
        yield "## Implementation notes"
        yield _list(_notes(minutes)) or "None were given."
    yield "## Dissent" if winner else "## Where the members stand"
    others = [id for id in minutes.frame.ids if id != winner and id in last.choices.values()]
    for id in others:
        yield f"For {as_line(minutes.frame.named(id))}:"
        yield _reasons(last, [role for role, choice in last.choices.items() if choice == id])
    yield from [] if others else ["None."]
    yield "## Evidence"
    yield from _verified(minutes)
    yield from ["## Cross-questions"] if minutes.exchanges() else []
    yield from _cross_questions(minutes)
    yield "## Challenges and answers"
    yield from _other_challenges(minutes)
    yield "## Positions"
    yield _table(["option", "blind first vote", "final vote"], _counts(minutes))
    yield _table(["member", "blind first vote", "final vote", "second choice"], _votes(minutes))
    yield _list(_moves(minutes)) or "No vote changed."
    yield "## Consensus"
    counts = ([r.title, speeches.count(r.consensus), speeches.standing(r)] for r in minutes.rounds)
    yield _table(["vote", "count", "level"], counts)
    yield f"The rounds ended because {minutes.ended}."
    yield "## Models and usage"
    yield _table(["seat", "model", "calls", "tokens in", "tokens out"], _usage(outcome))
    if outcome.usage.estimated:
        yield f"{outcome.usage.estimated:,} of the tokens are estimates, from the length of text."
    yield (
        f"Every turn is in the thread `{minutes.thread}`; the seed of its shuffles is"
        f" {minutes.plan.seed}. The claims are in [{POSITIONS}]({POSITIONS}), and the challenges in"
        f" [{CHALLENGES}]({CHALLENGES}). This page shows how the choice was made, not that it is"
        " right."
    )


def _choice(minutes: Minutes, outcome: DebateResult) -> Iterator[str]:
    winner, options = minutes.winner, minutes.frame.options
    yield "## Decision"
    if winner:
        yield from _option(minutes.frame.option(winner))
    if outcome.refusal:
        fate = f"The square refused to record this: {as_line(outcome.refusal)}"
    elif outcome.message:
        fate = f"{'Recorded as' if winner else 'The person is asked in'} `{outcome.message}`."
    else:
        fate = "More than half of the members must be heard."
    yield f"{as_line(outcome.headline)} The debate began on {minutes.plan.date}. {fate}"
    yield "Not chosen:" if winner else "The options:"
    yield _list(
        f"**{o.id}: {as_line(o.title)}**" + (o.description and f" — {as_line(o.description, 300)}")
        for o in options
        if o.id != winner
    )


def _option(option: Option) -> Iterator[str]:
    yield f"**{option.id}: {as_line(option.title)}**"
    yield from [_prose(option.description)] if option.description else []


def _notes(minutes: Minutes) -> Iterator[str]:
    """List the notes of those who chose the winner, and the challenges that still stand."""
    for role, position in minutes.rounds[-1].positions.items():
        if position.choice == minutes.winner:
            yield from (f"{as_line(note)} *({as_line(role)})*" for note in position.notes)
    for challenge in minutes.accepted_challenges():
        yield _challenge_item(minutes, challenge, accepted=True)


def _other_challenges(minutes: Minutes) -> Iterator[str]:
    if not minutes.challenges:
        yield NOT_HELD if minutes.challenges is None else speeches.NOTHING_FOUND
        return
    accepted = minutes.accepted_challenges()
    said = f"The devil's advocate raised {counted(len(minutes.challenges), 'challenge')}."
    ids = ", ".join(challenge.id for challenge in accepted)
    yield said + (ids and f" Accepted, and so in the implementation notes: {ids}.")
    if others := [challenge for challenge in minutes.challenges if challenge not in accepted]:
        yield _list(_challenge_item(minutes, challenge, accepted=False) for challenge in others)


def _challenge_item(minutes: Minutes, challenge: Challenge, *, accepted: bool) -> str:
    label = f"Accepted {challenge.stance}" if accepted else challenge.stance
    label = label[0].upper() + label[1:]
    if challenge.kind != "objection":
        label += f" ({as_line(minutes.frame.option(challenge.about).title)})"
    lines = [f"**{label}:** {as_line(challenge.text)} *({ADVOCATE}, {challenge.id})*"]
    if challenge.kind == "objection":
        lines.append(f"The claim: {_attributed(minutes, challenge.about)}")
    return "\n  - ".join([*lines, *_responses(minutes, challenge)])


def _verified(minutes: Minutes) -> Iterator[str]:
    """List each verified citation once, with the first use that each member made of it."""
    uses: dict[str, dict[str, str]] = {}
    failed = set()
    for round in minutes.rounds:
        for role, text, evidence in round.backed():
            for piece in evidence:
                if piece.verified:
                    use = f"{as_line(text)} *({as_line(role)}, {round.title.lower()})*"
                    place = _cited(piece) + (piece.note and f" ({as_line(piece.note)})")
                    uses.setdefault(place, {}).setdefault(role, use)
                else:
                    failed.add(_cited(piece))
    if uses:
        yield "Code found each of these at the place cited. It did not judge what they prove."
        yield _list("\n  - ".join([place, *by.values()]) for place, by in uses.items())
    if failed:
        said = f"{counted(len(failed), 'citation')} could not be verified"
        yield f"{said}: see [{POSITIONS}]({POSITIONS})."
    elif not uses:
        yield "The members cited none."


def _cross_questions(minutes: Minutes) -> Iterator[str]:
    for round in minutes.rounds:
        yield from [f"### After {round.title.lower()}"] if round.exchanges else []
        for claim in dict.fromkeys(exchange.question.claim for exchange in round.exchanges):
            yield f"> {_attributed(minutes, claim)}"
            yield "\n".join(_exchange(e) for e in round.exchanges if e.question.claim == claim)


def _counts(minutes: Minutes) -> Iterator[list[str]]:
    first, last = minutes.rounds[0].consensus.first, minutes.consensus.first
    for option in minutes.frame.options:
        yield [f"{option.id}: {as_line(option.title)}", str(first[option.id]), str(last[option.id])]


def _votes(minutes: Minutes) -> Iterator[list[str]]:
    first, last = minutes.rounds[0], minutes.rounds[-1]
    for role in minutes.plan.roles:
        votes = [
            r.choices.get(role) or f"missing ({as_line(r.missing[role])})" for r in (first, last)
        ]
        second = role in last.positions and last.positions[role].second_choice
        yield [as_line(role), *votes, second or "-"]


def _moves(minutes: Minutes) -> Iterator[str]:
    texts = minutes.causes()
    for number, round in enumerate(minutes.rounds):
        for role, position in round.positions.items():
            if cause := position.moved_by:
                flag = FLAG if minutes.followed_the_crowd(number, role) else ""
                said = f"{round.title}: {as_line(role)} {_move(position)}"
                yield f'{said}: "{as_line(texts[cause])}"{flag}'


def _move(position: Position) -> str:
    said = f"moved from {position.changed_from} to {position.choice} because of {position.moved_by}"
    return said if position.changed_from else ""


def _usage(outcome: DebateResult) -> Iterator[list[str]]:
    rows = [
        ("calls that gave no turn" if v.role == LEADER else as_line(v.role), v.models, v.usage)
        for v in outcome.voices
    ]
    for seat, models, usage in [*rows, ("**all**", [], outcome.usage)]:
        yield [seat, as_line(", ".join(models)), *(f"{figure:,}" for figure in usage[:3])]


def _reasons(round: Round, roles: list[str]) -> str:
    return _list(
        f"{as_line(claim.text)} *({as_line(role)}, {claim.id})*{_evidence(claim.evidence)}"
        for role in roles
        for claim in round.positions[role].reasons
    )


def _challenges(minutes: Minutes) -> Iterator[str]:
    if not minutes.challenges:
        yield NOT_HELD if minutes.challenges is None else speeches.NOTHING_FOUND
    for challenge in minutes.challenges or ():
        yield f"## {challenge.id}: {challenge.stance}"
        if challenge.kind == "objection":
            yield f"> {_attributed(minutes, challenge.about)}"
        if challenge.fallacy in FALLACIES:
            yield f"*{challenge.fallacy.capitalize()}:* {FALLACIES[challenge.fallacy]}"
        yield as_line(challenge.text)
        yield _list(_responses(minutes, challenge))
    if minutes.challenges is not None:
        before, after = (speeches.count(round.consensus) for round in minutes.rounds[-2:])
        yield f"## The vote\n\nBefore the challenge: {before}. After it: {after}."


def _responses(minutes: Minutes, challenge: Challenge) -> list[str]:
    return [
        f"**{as_line(role)} {response.verdict}s:** {as_line(response.text)}"
        for role, response in minutes.responses(challenge).items()
    ] or ["No member was heard on it."]


def _attributed(minutes: Minutes, id: str) -> str:
    role, claim = minutes.claims()[id]
    return f"{as_line(claim.text)} *({as_line(role)}, {claim.stance})*"


def _positions(minutes: Minutes) -> Iterator[str]:
    yield "## Options"
    for option in minutes.frame.options:
        yield from _option(option)
    for number, round in enumerate(minutes.rounds):
        yield f"## {round.title}{'' if number else ', blind'}"
        yield f"{speeches.count(round.consensus)}; {speeches.standing(round)}."
        for role, position in round.positions.items():
            yield f"### {as_line(role)}: {as_line(minutes.frame.named(position.choice))}"
            facts = [f"Message `{round.messages[role]}`", _move(position)]
            second = position.second_choice and f"second choice {position.second_choice}"
            yield "; ".join(filter(None, [*facts, second])) + "."
            yield _list(map(_claim, position.claims))
        for role, cause in round.missing.items():
            yield f"### {as_line(role)}: missing"
            yield f"No answer ({as_line(cause)}): see `{round.messages[role]}`."
        yield from ["### Cross-questions"] if round.exchanges else []
        for exchange in round.exchanges:
            yield _exchange(exchange)


def _exchange(exchange: Exchange) -> str:
    id, asker, asked, author, answer = exchange
    said = as_line(answer.text) + _evidence(answer.evidence) if answer else "(missing)"
    return _list(
        [
            f"**{as_line(asker)} asks** ({id}, on {asked.claim}): {as_line(asked.question)}",
            f"**{as_line(author)} answers:** {said}",
        ]
    )


def _claim(claim: Claim) -> str:
    return f"**{claim.id}**, {claim.stance}: {as_line(claim.text)}{_evidence(claim.evidence)}"


def _evidence(evidence: list[Evidence]) -> str:
    lines = []
    for piece in evidence:
        verdict = "**Verified**" if piece.verified else "**Not verified**"
        note = piece.note and f" ({as_line(piece.note)})"
        lines.append(f"\n  - {verdict}{note}: {_cited(piece)}")
    return "".join(lines)


def _cited(piece: Evidence) -> str:
    place = "the context" if piece.file == CONTEXT else f"{piece.file}:{piece.line}"
    return as_line(place + (piece.quote and f', "{piece.quote}"'))


def _prose(text: str) -> str:
    return as_block(text) if "\n" in text.strip() else as_line(text, len(text) * 6)


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))
