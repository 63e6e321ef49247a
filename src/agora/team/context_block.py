"""The project's context, which its worktrees hold as a block in AGENTS.md."""

import re
from pathlib import Path

from agora.client.base import Client
from agora.shipping.config import Clone
from agora.square.teams import overview
from agora.team.branches import Branches, Placed
from agora.text import one_line
from agora.views.fence import quote

_TEMPLATE = Path(__file__).with_name("data") / "context.md"
_PREPARED = (
    "This command has prepared your worktree. After you change a manifest, run `agora prepare`.\n{}"
)
_UNPREPARED = "Nothing has been installed in your worktree."
_CHECKED = (
    "A change is merged only if this passes, by `sh -c` at the top of a fresh checkout that is\n"
    "  prepared like yours. It sees no other file that git ignores, and none of your servers.\n{}"
)
_INSTRUCTIONS = "\n\n## How to work"
_LONGEST = 4000  # characters of one text: a harness reads only so much of the file


def text(client: Client, project: Placed) -> str:
    """Write the block from the record as it is now."""
    now, members, motions = client.call(overview.outline_of_project, project.name)
    prepare = Clone(client, project.workdir).config.prepare
    questions = [f"- {thread}\n{_quoted(one_line(asked))}" for thread, asked in motions.items()]
    return _TEMPLATE.read_text("utf-8").format(
        name=now.name,
        status=now.state if now.allow_unattended else f"{now.state}, and workers may only read",
        thread=now.thread,
        goal=_quoted(now.goal),
        stop_condition=_quoted(now.stop_condition),
        members="\n".join(f"- {handle}: {role}" for handle, role in members.items()),
        motions="\n".join(questions) or "None.",
        branch=f"`agora/{now.name}`",
        prepared=_PREPARED.format(_quoted(prepare)) if prepare else _UNPREPARED,
        check=_CHECKED.format(_quoted(now.check)) if now.check else "The project has no check.",
    )


def for_reader(client: Client, project: Placed) -> str:
    """The block without its instructions, for a run that can follow none of them."""
    return text(client, project).rpartition(_INSTRUCTIONS)[0]


def write(client: Client, project: Placed) -> None:
    """Put the block into all of the project's worktrees. One that is made later gets it too."""
    branches = Branches(client, project)
    with branches.locked():
        branches.keep_block(text(client, project))


def _quoted(said: str) -> str:
    """Quote a text, with `@path` escaped: Claude Code and Gemini CLI would include that file."""
    short = said if len(said) <= _LONGEST else f"{said[:_LONGEST]}…"
    return quote(re.sub(r"(?<!\S)@", r"\\@", short))
