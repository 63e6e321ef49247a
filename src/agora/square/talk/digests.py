"""Summarising where a thread or a file stands, from the record alone and with no model."""

from collections.abc import Sequence
from typing import NamedTuple

from agora import durations
from agora.square import patterns
from agora.square.call import Call, for_guests, reads
from agora.square.deciding import decision_keys, decisions
from agora.square.deciding.decisions import STANDING, Decision
from agora.square.deciding.obligations import Obligation, open_obligations
from agora.square.deciding.votes import Vote, votes
from agora.square.messaging import threads
from agora.square.messaging.messages import Message
from agora.square.work import claims, proofs
from agora.square.work.claims import Claim


class Digest(NamedTuple):
    questions: list[Obligation]
    decisions: list[Decision]
    claims: list[Claim]
    votes: list[Vote]


class Why(NamedTuple):
    decisions: list[Decision]
    claims: list[Claim]
    proofs: list[Message]


@reads
@for_guests
def digest(
    call: Call, thread: str | None = None, *, since: float | None = None, limit: int | None = None
) -> Digest:
    """List the open questions and votes, standing decisions and live claims of a thread, or all.

    `since` leaves out the decisions that landed longer ago, and `limit` all but the latest. What
    is still open or held stays, however old it is.
    """
    only = thread and threads.for_reading(call, thread)
    where = STANDING
    values: list[object] = []
    if since is not None:
        where += " AND number IN (SELECT number FROM decisions WHERE lands_at >= ?"
        where += " UNION ALL SELECT number FROM decisions WHERE state = 'pending')"
        values.append(call.now - durations.seconds(since))
    if only:
        where += " AND thread = ?"
        values.append(only)

    def inside(id: str) -> bool:
        return not only or id.rpartition("#")[0] == only

    return Digest(
        [question for question in open_obligations(call, "1 = 1") if inside(question.id)],
        decisions.select(call, where, *values, limit=limit),
        [claim for claim in claims.claims(call) if inside(claim.announced)],
        votes(call, only),
    )


@reads
@for_guests
def why(call: Call, path: str) -> Why:
    """List the decisions, claims and proofs that concern a file, folder or glob."""
    return Why(covering(call, path), claims.claims(call, path), proofs.touching(call, path))


def covering(call: Call, path: str) -> list[Decision]:
    """List the standing decisions whose paths overlap this one."""
    repo, wanted, blind = claims.repository(call), patterns.checked(path), call.caller.case_blind
    keyed, values = decision_keys.for_path(wanted[0])
    return [
        decision
        for decision in decisions.select(call, f"{STANDING} AND number IN ({keyed})", *values)
        if decision.repo == repo
        and any(patterns.overlapping(wanted, decision.paths, case_blind=blind))
    ]


@reads
@for_guests
def decisions_on(call: Call, files: Sequence[str]) -> list[Decision]:
    """List the standing decisions that cover any of these files."""
    found = (covering(call, patterns.literal(file)) for file in files)
    return list({decision.id: decision for some in found for decision in some}.values())


def most_relevant(found: Sequence[Decision], paths: Sequence[str]) -> list[Decision]:
    """Order decisions on these paths for a text that may be cut.

    The newest leads. Then come those that name the paths most exactly, the newer first.
    """

    def exactness(decision: Decision) -> int:
        pairs = patterns.overlapping(paths, decision.paths, case_blind=True)
        plain = (decision.paths[at].replace("*", "").replace("?", "") for _, at in pairs)
        return max(map(len, plain), default=0)

    newest = sorted(found, key=lambda decision: -decision.number)
    return newest[:1] + sorted(newest[1:], key=exactness, reverse=True)
