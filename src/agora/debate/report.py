"""Write a debate as three Markdown pages. Whatever a speaker or a user wrote stays plain text."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from agora.client.base import Client, Path
from agora.client.pages import as_block, as_line, existing_bytes, write_files
from agora.debate import speeches
from agora.debate.evidence import Evidence
from agora.debate.minutes import Challenge, Claim, Minutes, Position, Round
from agora.debate.outcome import DebateResult
from agora.debate.prompts import FALLACIES
from agora.refusal import Refusal
from agora.square import names
from agora.square.talk.runs import LEADER
from agora.system.files import save
from agora.text import counted

POSITIONS, CHALLENGES, DECISION = "committee-positions.md", "da-challenges.md", "decision.md"
NOT_HELD = "The debate ended before the devil's advocate spoke."
FLAG = " **Flagged:** this joins the leading option, for a claim that does not argue for the move."


def mark(thread: str) -> str:
    """Return the text that each page begins with."""
    return f"# {thread} · "


def pages(minutes: Minutes, outcome: DebateResult) -> dict[str, str]:
    asked = f"**Question.** {as_line(minutes.frame.question)}"
    parts = {
        POSITIONS: ["The committee's positions", asked, *_positions(minutes)],
        CHALLENGES: ["The devil's advocate", asked, *_challenges(minutes, "##", whole=True)],
        DECISION: [outcome.headline.rstrip("."), asked, *_decision(minutes, outcome)],
    }
    return {name: mark(minutes.thread) + "\n\n".join(part) + "\n" for name, part in parts.items()}


def _decision(minutes: Minutes, outcome: DebateResult) -> Iterator[str]:
    winner, last = minutes.winner, minutes.rounds[-1]
    yield from (f"> **Note.** {as_line(note)}" for note in outcome.disclosures)
    yield "## Decision"
    for option in minutes.frame.options:
        if option.id == winner:
            yield f"**{winner}: {as_line(option.title)}**"
            yield from [_prose(option.description)] if option.description else []
    if outcome.refusal:
        yield f"The square refused to record this: {as_line(outcome.refusal)}"
    elif outcome.message:
        said = "Recorded as" if winner else "None. The person is asked in"
        yield f"{said} `{outcome.message}`."
    else:
        yield "None: more than half of the members must be heard."
    if winner:
        yield "## Rationale"
        if minutes.tie_break:
            reason = as_line(minutes.tie_break.reason)
            yield f"The vote did not settle it, so {minutes.plan.planner} broke the tie: {reason}"
            if (ahead := minutes.consensus.leader) != winner:
                yield f"That goes against the count, in which {ahead} was ahead."
        yield _reasons(last, [role for role, id in last.choices.items() if id == winner])
    yield "## Positions"
    yield _table(["option", "blind first vote", "final vote"], _counts(minutes))
    yield _table(["member", "blind first vote", "final vote", "second choice"], _votes(minutes))
    yield _list(_moves(minutes)) or "No vote changed."
    yield "## Dissent" if winner else "## Where the members stand"
    others = [id for id in minutes.frame.ids if id != winner and id in last.choices.values()]
    for id in others:
        yield f"For {as_line(minutes.frame.named(id))}:"
        yield _reasons(last, [role for role, choice in last.choices.items() if choice == id])
    yield from [] if others else ["None."]
    yield "## Challenges and answers"
    yield from _challenges(minutes, "###", whole=False)
    if winner:
        notes = [
            (r, note) for r, p in last.positions.items() if p.choice == winner for note in p.notes
        ]
        yield "## Implementation notes"
        yield (
            _list(f"{as_line(note)} *({as_line(role)})*" for role, note in notes)
            or "None were given."
        )
    yield "## Consensus"
    counts = (
        [r.title, speeches.count(r.consensus), speeches.level(r.consensus)] for r in minutes.rounds
    )
    yield _table(["vote", "count", "level"], counts)
    evidence = [piece for _, claim in minutes.claims().values() for piece in claim.evidence]
    verified = sum(piece.verified for piece in evidence)
    yield f"The rounds ended because {minutes.ended}. " + (
        f"The positions cite {counted(len(evidence), 'place')}, of which code verified {verified}."
        if evidence
        else "The positions cite no evidence."
    )
    yield "## Models and usage"
    yield _table(["seat", "model", "calls", "tokens in", "tokens out"], _usage(outcome))
    if outcome.usage.estimated:
        yield f"{outcome.usage.estimated:,} of the tokens are estimates, from the length of text."
    yield (
        f"Every turn is in the thread `{minutes.thread}`, of {minutes.plan.date}; the seed of its"
        f" shuffles is {minutes.plan.seed}. The claims are in [{POSITIONS}]({POSITIONS}). This"
        " page shows how the choice was made, not that it is right."
    )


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
    texts = {id: claim.text for id, (_, claim) in minutes.claims().items()}
    texts |= {challenge.id: challenge.text for challenge in minutes.challenges or ()}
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


def _challenges(minutes: Minutes, heading: str, *, whole: bool) -> Iterator[str]:
    if not minutes.challenges:
        yield NOT_HELD if minutes.challenges is None else speeches.NOTHING_FOUND
    for challenge in minutes.challenges or ():
        yield f"{heading} {challenge.id}: {challenge.stance}"
        yield from _target(minutes, challenge, whole)
        yield as_line(challenge.text)
        yield (
            _list(
                f"**{as_line(role)} {response.verdict}s:** {as_line(response.text)}"
                for role, position in minutes.rounds[-1].positions.items()
                for id, response in position.responses.items()
                if id == challenge.id
            )
            or "No member was heard on it."
        )
    if whole and minutes.challenges is not None:
        before, after = (speeches.count(round.consensus) for round in minutes.rounds[-2:])
        yield f"{heading} The vote\n\nBefore the challenge: {before}. After it: {after}."


def _target(minutes: Minutes, challenge: Challenge, whole: bool) -> Iterator[str]:
    if challenge.kind == "objection":
        role, claim = minutes.claims()[challenge.about]
        yield f"> {as_line(claim.text)} *({as_line(role)}, {claim.stance})*"
    if whole and challenge.fallacy in FALLACIES:
        yield f"*{challenge.fallacy.capitalize()}:* {FALLACIES[challenge.fallacy]}"


def _positions(minutes: Minutes) -> Iterator[str]:
    yield "## Options"
    for option in minutes.frame.options:
        yield f"**{option.id}: {as_line(option.title)}**"
        yield from [_prose(option.description)] if option.description else []
    for number, round in enumerate(minutes.rounds):
        yield f"## {round.title}{'' if number else ', blind'}"
        yield f"{speeches.count(round.consensus)}; {speeches.level(round.consensus)}."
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
        for asker, asked, author, answer in round.exchanges:
            said = as_line(answer.text) + _evidence(answer.evidence) if answer else "(missing)"
            question = f"**{as_line(asker)}, on {asked.claim}:** {as_line(asked.question)}"
            yield f"{question}\n\n- **{as_line(author)}:** {said}"


def _claim(claim: Claim) -> str:
    return f"**{claim.id}**, {claim.stance}: {as_line(claim.text)}{_evidence(claim.evidence)}"


def _evidence(evidence: list[Evidence]) -> str:
    lines = []
    for piece in evidence:
        verdict = "**Verified**" if piece.verified else "**Not verified**"
        note, quote = piece.note and f" ({piece.note})", piece.quote and f', "{piece.quote}"'
        lines.append(f"\n  - {verdict}{note}: {as_line(f'{piece.file}:{piece.line}{quote}')}")
    return "".join(lines)


def _prose(text: str) -> str:
    return as_block(text) if "\n" in text.strip() else as_line(text, len(text) * 6)


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))


FRAME = "debate-frame.json"
DEFAULT = "debates"


def parent(client: Client, thread: str, out: Path | None) -> str:
    """Return the folder in which the debate's own folder goes.

    `out` is remembered on this machine, because a path from the record could lead anywhere.
    """
    workspace, key = client.workspace, f"{client.path()}\n{thread}"
    if out is not None:
        workspace.remember("debate", key, workspace.path(out))
    return workspace.recall("debate", key) or os.path.join(workspace.worktree, DEFAULT)


def prepare(parent: str, minutes: Minutes) -> str:
    """Return the folder that holds this debate's frame, creating both if there is none."""
    plan = minutes.plan
    frame = {**minutes.frame.model_dump(), "thread": minutes.thread, "seed": plan.seed}
    content = f"{json.dumps(frame, ensure_ascii=False, indent=2)}\n".encode()
    stem = os.path.join(parent, f"{plan.date}-{names.slug(plan.frame.question) or 'debate'}")
    try:
        os.makedirs(parent, exist_ok=True)
        for number in count(1):
            folder = stem if number == 1 else f"{stem}-{number}"
            try:
                os.mkdir(folder)
            except FileExistsError:
                if existing_bytes(os.path.join(folder, FRAME)) != content:
                    continue
            else:
                save(os.path.join(folder, FRAME), content)
            break
    except OSError as fault:
        said = f"Cannot write in {parent}: {fault.strerror}."
        raise Refusal("bad_file", said, "Name another folder with --out.") from None
    return folder


def write(folder: str, pages: dict[str, str], mark: str, *, replace: bool) -> list[str]:
    files = {os.path.join(folder, name): text for name, text in pages.items()}
    write_files({f: text for f, text in files.items() if replace or not os.path.lexists(f)}, mark)
    return [os.path.join(folder, FRAME), *files]
