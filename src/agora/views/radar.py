"""Collisions as text."""

from collections.abc import Sequence

from agora.square.work.collisions import Collision
from agora.text import listed
from agora.views.fence import quote
from agora.views.tables import Table


def table(found: Sequence[Collision], gone: Sequence[Collision] = ()) -> Table:
    rows = [*((c.kind, c) for c in found), *((f"{c.kind} gone", c) for c in gone)]
    return Table(
        ("kind", "seats", "branches", "files"),
        ((kind, listed(c.seats), listed(c.sides()), _files(c)) for kind, c in rows),
        "No collisions.",
    )


def failed_checks(found: Sequence[Collision]) -> str:
    """Describe each failed check, and quote the first one's output. It holds seats' words."""
    checks = [collision for collision in found if collision.kind == "check"]
    lines = [f"{check.summary()}." for check in checks]
    if checks:
        lines.insert(1, quote(checks[0].output))
    return "\n".join(lines)


def _files(collision: Collision) -> str:
    if collision.looks_resolvable:
        return f"{listed(collision.paths)} (looks resolvable)"
    return (f"held by {collision.holder}: " if collision.holder else "") + listed(collision.paths)
