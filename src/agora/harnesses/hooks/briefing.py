"""Tell an agent of the decisions and other worktrees' changes that affect a file it is editing."""

import os

from agora.harnesses.hooks import behind
from agora.harnesses.hooks.hook import Hook
from agora.square import patterns
from agora.square.talk.digests import decisions_on, most_relevant
from agora.square.work.claims import named
from agora.text import counted, listed, quoted
from agora.views.fence import fence

WORKTREES_TIMEOUT = 3.0  # seconds for asking git about the other worktrees
MAX_LINES = 3  # lines of each kind


def briefing(hook: Hook, files: list[str]) -> str:
    client, repository = hook.client, hook.client.workspace.repository
    if not repository:
        return ""
    decided = most_relevant(client.call(decisions_on, files), [*map(patterns.literal, files)])
    lines = [
        f"Decision {d.id} by {d.author} covers {named(d.paths[:3])}: {quoted(d.text, 200)}"
        for d in decided[:MAX_LINES]
    ]
    if rest := len(decided[MAX_LINES:]):
        lines.append(f"{counted(rest, 'more decision')}: `agora why FILE` lists them all.")
    if os.path.isdir(os.path.join(repository.common, "worktrees")):
        from agora.shipping.radar import last_changed_elsewhere

        with hook.watchdog.extra("the look at other worktrees", WORKTREES_TIMEOUT):
            for found in last_changed_elsewhere(client, files)[:MAX_LINES]:
                whose = f" ({listed(found.seats)})" if found.seats else ""
                side, paths = found.sides()[0], named(found.paths[:3])
                lines.append(f"The worktree on {side}{whose} has also changed {paths}.")
    about = "Agora: about what you are editing.\n" + fence("\n".join(lines)) if lines else ""
    return "\n".join(filter(None, [about, behind.after_edit(hook, files)]))
