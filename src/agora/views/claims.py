"""Claims as text."""

from agora.durations import spoken
from agora.square import patterns
from agora.square.work.claims import Claim, named
from agora.text import listed
from agora.views.tables import Table


def held(claims: list[Claim], theirs: list[Claim], now: float) -> str:
    """Word the result of a `claim`. `theirs` are those that another seat shares with the caller."""
    lines = []
    if mine := [c for c in claims if c not in theirs]:
        left = spoken(min(c.until for c in mine) - now)
        lines.append(f"You hold {named([c.path for c in mine])} for {left}.")
    shares = list(dict.fromkeys(share for c in mine for share in c.shared))
    for seat in dict.fromkeys(share.seat for share in shares):
        lines.append(f"You share {named([s.path for s in shares if s.seat == seat])} with {seat}.")
    for owner in dict.fromkeys(c.owner for c in theirs):
        paths = named([c.path for c in theirs if c.owner == owner])
        lines.append(
            f"{owner} holds {paths} and shares it with you: you may edit and commit there."
        )
    return "\n".join(lines)


def holder(claim: Claim) -> str:
    """Name a claim's holder, and the seats that share it or a part of it."""
    seats = [
        seat if patterns.contains(path, claim.path) else f"{seat} ({path})"
        for path, seat in claim.shared
    ]
    return f"{claim.owner}, shared with {listed(seats)}" if seats else claim.owner


def released(claims: list[Claim]) -> str:
    return (
        f"Released {named([c.path for c in claims])}." if claims else "You had nothing to release."
    )


def table(claims: list[Claim], now: float, repo: str) -> Table:
    """List claims. One outside `repo` has its repository's name before its path."""
    return Table(
        ("path", "holder", "time left", "reason"),
        (
            (
                c.path if c.repo == repo else f"{c.repo}:{c.path}",
                holder(c),
                spoken(c.until - now),
                c.reason,
            )
            for c in claims
        ),
        "No claims.",
    )
