"""Delegations, blocks, the rules and the charter as text."""

from collections.abc import Callable

from agora.durations import spoken
from agora.refusal import Step
from agora.square.authority import blocks as blocking
from agora.square.authority import pausing
from agora.square.authority.blocks import Block
from agora.square.authority.charter import Charter, Edition
from agora.square.authority.delegations import Delegation
from agora.square.sessions.joining import Identity
from agora.text import printable
from agora.views.fence import fence, quote
from agora.views.tables import Table


def standing(me: Identity, now: float, spell: Callable[[Step], str]) -> str:
    """Format the caller's powers, blocks and rules, to follow `people.identity`.

    It holds the admin's words and no seat's, so it needs no fence.
    """
    read = "not read it" if me.charter_receipt is None else f"read version {me.charter_receipt}"
    hint = "" if me.charter_receipt == me.charter_version else f": {spell(Step('read_charter'))}"
    lines = [
        *([f"You are a delegate, with {', '.join(me.powers)}."] if "delegate" in me.kinds else []),
        *(blocking.term(block, now) for block in me.blocks),
        *([pausing.state(me.paused, now)] if me.paused else []),
        f"Charter: version {me.charter_version}; you have {read}{hint}",
        _titled("Rules", me.rules_version, me.rules),
    ]
    return "\n".join(lines)


def delegations(found: list[Delegation], now: float) -> Table:
    rows = ((d.handle, ", ".join(d.powers), spoken(d.until - now)) for d in found)
    return Table(("delegate", "powers", "time left"), rows, "No delegations.")


def blocks(found: list[Block], now: float) -> Table:
    def row(b: Block) -> tuple[str, ...]:
        term = "banned" if b.until is None else f"kicked, {spoken(b.until - now)} left"
        return b.handle, blocking.place(b), term, b.by, b.reason

    return Table(("seat", "from", "term", "by", "reason"), map(row, found), "No blocks.")


def edition(title: str, found: Edition) -> str:
    return _titled(title, found.version, found.text)


def addition(thread: str, found: Edition, *, styled: bool) -> str:
    """Format a thread's charter. A seat wrote it, so it is quoted."""
    head = f"The charter of {thread}, version {found.version}, by {found.author}:"
    return f"{head}\n{quote(found.text) if styled else fence(quote(found.text))}"


def charter(found: Charter, spell: Callable[[Step], str], *, styled: bool) -> str:
    parts = [_titled("Charter", found.version, found.text)]
    if found.left_out:
        whole = spell(Step("read_charter", full=True))
        parts.append(f"Left out: {', '.join(found.left_out)}. All of it: {whole}")
    if found.why_whole:
        parts.append(f"This is the whole charter. {found.why_whole}")
    if found.thread and found.addition:
        parts.append(addition(found.thread, found.addition, styled=styled))
    elif found.thread:
        parts.append(f"{found.thread} has no charter of its own.")
    return "\n\n".join(parts)


def _titled(title: str, version: int, text: str) -> str:
    default = "" if version else " (the default)"
    return f"{title}, version {version}{default}:\n{printable(text).rstrip()}"
