"""Claims as text."""

from agora.durations import spoken
from agora.square.work.claims import Claim, named
from agora.views.tables import Table


def held(claims: list[Claim], now: float) -> str:
    return f"You hold {named([c.path for c in claims])} for {spoken(claims[0].until - now)}."


def released(claims: list[Claim]) -> str:
    return f"Released {named([c.path for c in claims])}." if claims else "You hold nothing."


def table(claims: list[Claim], now: float, repo: str) -> Table:
    """List claims. One outside `repo` has its repository's name before its path."""
    return Table(
        ("path", "holder", "time left", "reason"),
        (
            (
                c.path if c.repo == repo else f"{c.repo}:{c.path}",
                c.owner,
                spoken(c.until - now),
                c.reason,
            )
            for c in claims
        ),
        "No claims.",
    )
