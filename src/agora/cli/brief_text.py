"""The brief as text, within a terminal's width."""

from collections.abc import Iterator
from unicodedata import east_asian_width

from agora.agents.brief import Brief
from agora.agents.needs import Need
from agora.durations import spoken
from agora.square.page.agents import Agent
from agora.square.work.claims import named
from agora.square.work.landings import label
from agora.text import counted, one_line

NEEDS, AGENTS, LANDED, DECIDED = 10, 20, 4, 2  # lines of each, at the most
_REST = "--json gives all"
_STALLS = {"permission": "prompt", "question": "asking"}
_COLUMNS = ("agent", "state", "task", "branch", "commits", "dirty", "last words")


def text(brief: Brief, now: float, width: int, *, colour: bool = False) -> str:
    def heading(words: str) -> str:
        return f"\x1b[1m{words}\x1b[0m" if colour else words

    def command(words: str) -> str:
        return f"\x1b[36m{words}\x1b[0m" if colour else words

    count, lines = len(brief.needs_you) + brief.more, []
    lines.append(heading(f"Needs you ({count})" if count else "Nothing needs you."))
    for need in brief.needs_you[:NEEDS]:
        lines.append(f"{_before_command(need, width)}{command(one_line(need.command, 4096))}")
    lines += _more(count, NEEDS)
    if brief.agents:
        head, *rows = _table([_COLUMNS, *map(_row, brief.agents[:AGENTS])], width)
        lines += ["", heading(head), *rows, *_more(len(brief.agents), AGENTS)]
    else:
        lines += ["", f"No agent is here. Start one: {command('agora start TEXT')}"]
    period = f"in the last {spoken(now - brief.since)}"
    happened = [_fit(line, width) for line in _happened(brief)]
    lines += ["", heading(f"Done {period}" if happened else f"Nothing landed {period}."), *happened]
    return "\n".join([*lines, *(one_line(fault, 500) for fault in brief.faults)])


def _before_command(need: Need, width: int) -> str:
    """Word a need, so that its command follows on the same line if that leaves the words whole."""
    words = f"  {one_line(need.text, 500)}"
    if _cells(words) + 2 + _cells(need.command) <= width:
        return f"{words}  "
    return f"{_fit(words, width)}\n    "


def _row(agent: Agent) -> tuple[str, ...]:
    state = _STALLS.get(agent.stall, agent.stall) or agent.state
    done = agent.task_state in ("done", "cancelled", "review", "blocked")
    task = f"{agent.task} {agent.task_state if done else agent.title}" if agent.task else ""
    commits = "" if agent.ahead is None else f"+{agent.ahead} -{agent.behind}"
    last_line = (
        agent.last_words.strip().rpartition("\n\n")[2]
        if agent.stall == "question"
        else agent.last_words
    )
    return agent.handle, state, task, agent.branch, commits, str(agent.dirty or ""), last_line


def _table(given: list[tuple[str, ...]], width: int) -> list[str]:
    """Line up the rows. Where room is short, a branch that repeats the name is left out."""
    rows = [[one_line(cell, 300) or "-" for cell in row] for row in given]
    narrow = width < 120 and all(row[0] == row[3] for row in rows[1:])
    if narrow:
        rows = [[*row[:3], *row[4:]] for row in rows]
        rows[0][0] = "agent, branch"
    widths = [max(_cells(row[n]) for row in rows) for n in range(len(rows[0]))]
    widths[2] = min(widths[2], max(width // 5, 10))
    if not narrow:
        widths[3] = min(widths[3], max(width // 5, 10))
    padded = (
        [
            (fit := _fit(cell, most)) + " " * (most - _cells(fit))
            for cell, most in zip(row, widths, strict=True)
        ]
        for row in rows
    )
    return [_fit("  ".join(row).rstrip(), width) for row in padded]


def _happened(brief: Brief) -> Iterator[str]:
    for landing in brief.landed[:LANDED]:
        resolved = f", with {named(landing.resolved)} resolved" if landing.resolved else ""
        yield f"  {label(landing)} landed as {landing.commit[:8]}{resolved}"
    yield from _more(len(brief.landed), LANDED, "landing")
    for decision in brief.decided[:DECIDED]:
        yield f"  {decision.author} decided in {decision.id}: {one_line(decision.text)}"
    yield from _more(len(brief.decided), DECIDED, "decision")


def _more(count: int, shown: int, noun: str = "") -> list[str]:
    rest = counted(count - shown, f"more {noun}") if noun else f"{count - shown:,} more"
    return [f"  {rest}; {_REST}."] if count > shown else []


def _cells(words: str) -> int:
    return sum(2 if east_asian_width(c) in "WF" else 1 for c in words)


def _fit(words: str, width: int) -> str:
    if _cells(words) <= width:
        return words
    words = words[:width]
    while words and _cells(words) >= width:
        words = words[:-1]
    return f"{words}…"
