"""A pull request's title and body. Agents' words in them notify nobody, and close no issue."""

import re
import textwrap

from agora.shipping.github.hosts import REPOSITORY
from agora.square.work.landings import Landing
from agora.square.work.proofs import Proof
from agora.square.work.pull_requests import Publishable
from agora.text import counted, one_line, printable, storable

BEGIN, END = "<!-- agora -->", "<!-- /agora -->"
TITLE = 200  # characters, of GitHub's 256
TASK, DECISION, DECISIONS = 8000, 1500, 10  # far below GitHub's 65,536 characters in all
WIDTH = 100  # a code block is not wrapped by the browser
_JOINER = "\u2060"  # has no width
# After each of these begins a mention, a reference, or the marker of this text's own part.
_ACTIVE = re.compile(r"@(?=\w)|#(?=\d)|\bGH-(?=\d)|/(?:issues|pull)/(?=\d)|<!(?=--)", re.IGNORECASE)


def title(words: str) -> str:
    return one_line(inert(storable(words)), TITLE)


def inert(text: str) -> str:
    """Break mentions and references with an invisible character.

    A code block is not enough, since a squash can copy the title and the body into a commit.
    """
    return _ACTIVE.sub(lambda found: found[0] + _JOINER, text)


def body(landing: Landing, known: Publishable, proof: Proof | None, resolved: list[str]) -> str:
    task, parts = known.task, []
    if task:
        text = f"{task.title}\n\n{task.description}"
        parts += [f"### Task {task.number}", _block(text, TASK)]
        repository, _, number = task.issue.partition("#")
        if REPOSITORY.fullmatch(repository) and number.isdecimal():
            parts.append(f"Closes {task.issue}")
    parts.append("### Proof")
    if proof:
        parts.append(f"This passed on the merge with the base branch, as the tree `{proof.tree}`:")
        parts.append(_block(proof.command, DECISION))
    else:
        parts.append("No check is configured, so nothing was tested.")
    if resolved:
        parts += ["Agora resolved conflicts in these files:", _block("\n".join(resolved), DECISION)]
    if known.decisions:
        parts.append("### Decisions that cover these files")
        for each in known.decisions[-DECISIONS:]:
            heading = f"{each.author} in {each.id}, for {', '.join(each.paths[:5])}:"
            parts.append(_block(f"{heading}\n{each.text}", DECISION))
        if (rest := len(known.decisions) - DECISIONS) > 0:
            parts.append(f"There {'is' if rest == 1 else 'are'} {counted(rest, 'earlier one')}.")
    by = f", by `{inert(landing.author)}`" if landing.author else ""
    parts.append(f"<sub>Landing {landing.id} in Agora{by}.</sub>")
    return "\n\n".join([BEGIN, *parts, END])


def updated(old: str, ours: str) -> str:
    """Put Agora's part into a body anew, and keep what people have written around it."""
    before, began, rest = old.partition(BEGIN)
    _, ended, after = rest.partition(END)
    return f"{before}{ours}{after}" if began and ended else f"{old}\n\n{ours}".lstrip()


def _block(text: str, most: int) -> str:
    """Put a text in a code block that it cannot end."""
    text = printable(text).strip()
    lines = inert(text[:most] + "…" * (len(text) > most)).split("\n")
    text = "\n".join(
        textwrap.fill(line, WIDTH, break_long_words=False, break_on_hyphens=False) for line in lines
    )
    ticks = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    return f"{ticks}text\n{text}\n{ticks}"
