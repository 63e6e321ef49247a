"""Votes as text."""

from agora.durations import spoken
from agora.square.deciding import counting
from agora.square.deciding.counting import ABSTAIN, OPTION, OPTIONS, spellings
from agora.square.deciding.votes import Receipt, Vote
from agora.text import listed, one_line, quoted, size
from agora.views.fence import ROOM, THE_REST, fence, quote
from agora.views.tables import Table


def table(votes: list[Vote], now: float) -> Table:
    return Table(
        ("vote", "chair", "closes in", "voted", "you voted", "question"),
        (
            (
                v.id,
                v.chair,
                spoken(v.closes_at - now),
                f"{v.ballots_counted} of {len(v.voters)}",
                "yes" if v.voted else "",
                v.question,
            )
            for v in votes
        ),
        "No open votes.",
    )


def receipt(mine: Receipt) -> str:
    state = f"All have voted: agora vote show {mine.vote}" if mine.result else "It is sealed."
    return (
        f"Your ballot in {mine.vote} is {mine.id}, and was read as:\n"
        f"{fence(_choice(mine.choice))}\ncommitment {mine.commitment}\nsalt {mine.salt}\n{state}"
    )


def whole(vote: Vote, now: float) -> str:
    """Format a vote, with what matters most first, cut near 8 KB."""
    lines = [f"Vote {vote.id}, chaired by {vote.chair}, with a quorum of {vote.quorum}:"]
    lines.append(quote(one_line(vote.question, 1000)) if vote.question else "(retracted)")
    lines += _closed(vote) if vote.result else _open(vote, now)
    room = ROOM
    shown = [line for line in lines if (room := room - size(line) - 1) >= 0]
    rest = f"\n{len(lines) - len(shown):,} more lines; {THE_REST}."
    return fence("\n".join(shown)) + (rest if len(shown) < len(lines) else "")


def _open(vote: Vote, now: float) -> list[str]:
    return [
        f"Closes in {spoken(vote.closes_at - now)}. Yet to vote: {listed(vote.waiting, 20)}.",
        counting.ballot_count(vote._asdict()),
        *([f"Your sealed ballot: {_choice(list(vote.choice))}"] if vote.choice else []),
        "The options may be written:",
        *spellings(vote.options).split("\n"),
    ]


def _closed(vote: Vote) -> list[str]:
    facts = vote._asdict()
    lines = [*counting.verdict(vote.id, vote.chair, facts), counting.ballot_count(facts)]
    if vote.counts:
        lines.append(counting.first_choices(facts, OPTIONS))
    for number, round in enumerate(vote.rounds, 1):
        out = ", ".join(quoted(option, 40) for option in round["eliminated"])
        scores = counting.scores(round["counts"], OPTIONS)
        lines.append(f"Round {number}: {scores}{f'; out: {out}' if out else ''}.")
    lines.append("Roll call:")
    lines += [f"  {voter}: {_choice(choice)}" for voter, choice in vote.roll_call.items()]
    return lines + [
        f"Rejected as {ballot['rejected']}: {ballot['id']} by {ballot['voter']}"
        + (f", {quoted(ballot['text'])}" if ballot["text"] else "")
        for ballot in vote.ballots
        if ballot["rejected"]
    ]


def _choice(choice: list[str] | None) -> str:
    if choice is None:
        return "no ballot counted"
    return ABSTAIN if choice == [ABSTAIN] else " > ".join(quoted(c, OPTION) for c in choice)
