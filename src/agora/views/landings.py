"""Landings and syncs as text."""

from collections.abc import Callable

from agora.square.work.claims import named
from agora.square.work.landings import Landing, Landings, Leftover, Synced
from agora.text import counted, one_line, size
from agora.views.fence import ROOM
from agora.views.tables import Table


def table(found: Landings) -> Table:
    return Table(
        ("landing", "state", "branch", "by", "task", "commit", "note"),
        (
            (e.id, e.state, e.branch, e.author or e.asker, e.task or "", e.commit[:12], _note(e))
            for e in found.landings
        ),
        "No landings.",
    )


def outcomes(found: Landings) -> str:
    """Say what became of each landing, in about 8 KB. It holds others' words."""
    room = ROOM // max(sum(each.state != "landed" for each in found.landings), 1) - 200
    lines = [outcome(each, room) for each in found.landings]
    return "\n".join([*lines, *map(leftover, found.removed)])


def leftover(found: Leftover) -> str:
    if found.kept_for:
        return f"Kept the worktree of {found.handle}: {one_line(found.kept_for, 400)}"
    saved = f" The ignored files that it wrote are in {found.saved}" if found.saved else ""
    return (
        f"{'Removed' if found.removed else 'Would remove'} the worktree of {found.handle}.{saved}"
    )


def outcome(landing: Landing, room: int) -> str:
    return cut(landing.reason, room, f"agora read {landing.event}")


def synced(done: Synced, quote: Callable[[str], str]) -> str:
    """Say what a sync did. `quote` marks the files' own text."""
    trunk = one_line(done.trunk)
    if not (done.changed or done.conflicts):
        return f"This worktree has all of {trunk}."
    lines = [f"Brought in {trunk}, which changed {counted(len(done.changed), 'file')}."]
    if done.resolved:
        lines.append(f"Agora resolved conflicts in {named(done.resolved)}. Read them, and test:")
        lines.append(quote(cut(done.hunks, ROOM // 2, "the files")))
    if done.conflicts:
        lines += [
            f"Left for you in {named(done.conflicts)}:",
            quote(cut(done.left, ROOM // 2, "the files")),
        ]
        after = "`git add` them and `git commit`" if done.merging else "`git add` them"
        lines.append(f"Edit those files. Then {after}, or land with a message, which does that.")
    return "\n".join(lines)


def cut(text: str, room: int, whole: str) -> str:
    """Cut a text to `room` bytes in its middle, since a check says what failed at its end."""
    if size(text) <= (room := max(room, 600)):
        return text
    content = text.encode(errors="replace")
    head, tail = (
        part.decode(errors="ignore") for part in (content[: room // 2], content[-room // 2 :])
    )
    return f"{head}\n[Cut here. All of it: {whole}]\n{tail}"


def _note(landing: Landing) -> str:
    if landing.in_the_way:
        return f"in the way: {named(landing.in_the_way)}"
    if landing.conflicts:
        return named(landing.conflicts)
    notes = [
        f"onto {landing.onto}" if landing.onto.startswith("agora/") else "",
        landing.pull_request or ("needs the person" if landing.state == "waiting" else ""),
        f"resolved {named(landing.resolved)}" if landing.resolved else "",
        f"proof {landing.proof}" if landing.proof else "",
    ]
    return "; ".join(filter(None, notes))
