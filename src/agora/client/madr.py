"""Decisions as Markdown Architectural Decision Records."""

import json
import os
import re

from agora.client.base import Client, Path
from agora.client.pages import as_block, as_line, existing_bytes, write_files
from agora.record.markdown import timestamp
from agora.square import names
from agora.square.deciding.decisions import Decision, decisions
from agora.square.deciding.proposals import Proposal, proposals
from agora.square.talk.reading import read
from agora.text import one_line

MARK = "---\n# Written by `agora decisions --export`, which replaces this file.\n"


def export_decisions(client: Client, out: Path, thread: str | None = None) -> list[str]:
    """Write each decision in force as a MADR file, and return the files.

    The file of a decision that has since ended is kept, and says so.
    """
    folder, files = client.workspace.path(out), {}
    earlier = _earlier_files(folder)
    for decision in client.call(decisions, thread, all=True):
        if decision.state == "in force" or decision.id in earlier:
            name = f"{decision.number:04}-{names.slug(_title(decision)) or 'decision'}.md"
            file = earlier.get(decision.id) or os.path.join(folder, name)
            files[file] = _record(client, decision)
    return write_files(files, MARK)


def _earlier_files(folder: str) -> dict[str, str]:
    found = {}
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        text = existing_bytes(file := os.path.join(folder, name)).decode(errors="replace")
        if text.startswith(MARK) and (id := re.search(r'^id: "(.*)"$', text, re.MULTILINE)):
            found[id[1]] = file
    return found


def _title(decision: Decision) -> str:
    return one_line(decision.scope or decision.text.strip().partition("\n")[0] or decision.id, 72)


def _record(client: Client, decision: Decision) -> str:
    ended = f"superseded by {decision.superseded_by}" if decision.superseded_by else "deprecated"
    front = {
        "id": decision.id,
        "status": "accepted" if decision.state == "in force" else ended,
        "date": timestamp(decision.lands_at)[:10],
        "decision-makers": list(dict.fromkeys([decision.author, *decision.agreed])),
    }
    lines = [f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in front.items()]
    options = _options(client, decision)
    parts = [
        f"{MARK}{''.join(lines)}---",
        f"# {as_line(_title(decision))}",
        "## Context and Problem Statement",
        f"Decided by {decision.author} in the thread {decision.thread}, as {decision.id}."
        + (f" Scope: {as_line(decision.scope)}." if decision.scope else "")
        + (f" It supersedes {decision.supersedes}." if decision.supersedes else ""),
        "## Considered Options",
        *(f"### {p.label}, by {p.author} ({p.id})\n\n{as_block(p.text)}" for p in options),
        *([] if options else ["No proposal was adopted."]),
        "## Decision Outcome",
        *([f'Chosen option: "{decision.adopted}", because:'] if decision.adopted else []),
        as_block(decision.text),
    ]
    more = [
        *(f"* Agreed: {seat} ({id})" for seat, id in decision.agreed.items()),
        *(f"* Applies to: {as_line(path)}" for path in decision.paths),
        *(f"* Left open: {as_line(text)}" for text in decision.open),
    ]
    return "\n\n".join([*parts, *(["## More Information", "\n".join(more)] if more else [])]) + "\n"


def _options(client: Client, decision: Decision) -> list[Proposal]:
    """Return the proposals as they stood when the decision was made."""
    if not decision.adopted:
        return []
    found = []
    for proposal in client.call(proposals, decision.thread):
        message = client.call(read, proposal.id, mark=False).messages[0]
        while message.seq > names.split_id(decision.id)[1] and message.reply_to:
            message = client.call(read, message.reply_to, mark=False).messages[0]
        if message.seq < names.split_id(decision.id)[1]:
            found.append(proposal._replace(id=message.id, author=message.author, text=message.body))
    return found
