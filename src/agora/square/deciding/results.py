"""Closing a vote: the one message that reveals its ballots and holds its outcome."""

from typing import Any

from agora.square.call import SQUARE, Call
from agora.square.deciding import ballot_box
from agora.square.deciding.ballot_box import Ballot, Box
from agora.square.deciding.choices import ABSTAIN, OPTION
from agora.square.deciding.tally import NO_QUORUM, TIE, Ranking, tally
from agora.square.messaging import messages, threads
from agora.square.seats.powers import delegated
from agora.text import counted, listed, quoted

Facts = dict[str, Any]


def publish(call: Call, box: Box, *, forced_by: str | None = None) -> str:
    """Close the vote, and give the result's id. An archived thread gets its result too."""
    facts = _count(box, ballot_box.ballots(call, box))
    facts |= {"closed_early": forced_by is not None, "closed_by": forced_by}
    facts["by_delegate"] = bool(forced_by and forced_by != box.chair and delegated(call, forced_by))
    everyone = dict.fromkeys([box.chair, *box.voters])
    result = messages.event(
        call,
        box.thread,
        "vote_result",
        _summary(box, facts),
        to=[seat for seat in everyone if threads.may_read(call, box.thread, seat)],
        reply_to=box.id,
        author=SQUARE,
        vote=box.id,
        **facts,
    )
    place = (box.thread, box.seq)
    call.db.write("DELETE FROM ballots WHERE thread = ? AND vote_seq = ?", *place)
    call.db.write(
        "UPDATE votes SET result_seq = ? WHERE thread = ? AND seq = ?", result.seq, *place
    )
    return result.id


def totals(seen: int, standing: int) -> Facts:
    return {"ballots_seen": seen, "ballots_counted": standing, "ballots_rejected": seen - standing}


def named(ranking: Ranking, options: list[str]) -> list[str]:
    return [options[index] for index in ranking] or [ABSTAIN]


def verdict(id: str, chair: str, facts: Facts) -> list[str]:
    """The outcome, and the stamps that must go wherever it goes."""
    outcome = facts["outcome"]
    said = outcome if outcome in (TIE, NO_QUORUM) else f"{quoted(outcome, OPTION)} wins"
    lines = [f"Result of vote {id}: {said}."]
    if facts["withdrawn"]:
        lines.append("WITHDRAWN: its opening message was retracted, so nothing was counted.")
    if closer := facts["closed_by"]:
        other = "A DELEGATE" if facts.get("by_delegate") else "AN OPERATOR"
        lines.append(f"CLOSED EARLY BY {'THE CHAIR' if closer == chair else other}.")
    return lines


def first_choices(facts: Facts, most: int = 5) -> str:
    return f"Counts: {scores(facts['counts'], most)}; {facts['abstentions']} abstained."


def ballot_count(facts: Facts) -> str:
    return (
        f"{counted(facts['ballots_seen'], 'ballot')} seen, {facts['ballots_counted']} counted,"
        f" {facts['ballots_rejected']} rejected."
    )


def scores(counts: dict[str, int], most: int = 5) -> str:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    return listed([f"{quoted(option, 40)}: {count}" for option, count in ranked], most)


def _summary(box: Box, facts: Facts) -> str:
    """The result in a few lines, however many voted."""
    lines = verdict(box.id, box.chair, facts)
    lines += [first_choices(facts)] if facts["counts"] else []
    if len(rounds := facts["rounds"]) > 1:
        lines.append(f"Run-off, round {len(rounds)}: {scores(rounds[-1]['counts'])}.")
    calls = [f"{voter} {_brief(choice)}" for voter, choice in facts["roll_call"].items() if choice]
    absent = [voter for voter, choice in facts["roll_call"].items() if not choice]
    lines += [f"Roll call: {listed(calls, 8)}."] if calls else []
    lines += [f"No ballot counted from {listed(absent)}."] if absent else []
    return "\n".join([*lines, f"{ballot_count(facts)} In full: agora vote show {box.id}"])


def _brief(choice: list[str]) -> str:
    return ABSTAIN if choice == [ABSTAIN] else quoted(choice[0], 30) + " > …" * (len(choice) > 1)


def _count(box: Box, cast: list[Ballot]) -> Facts:
    withdrawn = not box.options
    standing = {} if withdrawn else ballot_box.standing(cast)
    rankings = {voter: ballot.ranking or () for voter, ballot in standing.items()}
    found = tally(box.options, rankings.values(), box.quorum)
    return {
        **found._asdict(),
        "rounds": [round._asdict() for round in found.rounds],
        "roll_call": {
            voter: named(rankings[voter], box.options) if voter in rankings else None
            for voter in box.voters
        },
        **totals(len(cast), len(standing)),
        "ballots": [_revealed(box, ballot, standing.get(ballot.voter)) for ballot in cast],
        "withdrawn": withdrawn,
    }


def _revealed(box: Box, ballot: Ballot, standing: Ballot | None) -> Facts:
    known = {"id": f"{box.thread}#{ballot.seq}", "voter": ballot.voter}
    if not box.options:  # a ballot may repeat the very words that were retracted
        return known | {"text": None, "salt": None, "rejected": "withdrawn"}
    fault = "unreadable" if ballot.ranking is None else "replaced"
    rejected = None if ballot == standing else fault
    return known | {"text": ballot.text, "salt": ballot.salt, "rejected": rejected}
