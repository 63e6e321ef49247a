"""Tell an agent, once for each trunk commit, that the trunk has changed a file that it edits."""

import json
import os
from contextlib import suppress

from agora.client.behind import Behind, ask_git, without_git
from agora.harnesses.hooks.hook import Hook
from agora.system.files import make_folder, save

TRUNK_TIMEOUT = 3.0  # seconds for asking git what the trunk has changed


def before_edit(hook: Hook, files: list[str]) -> None:
    """Say it now, or leave it to the briefing if the harness takes no context before a tool."""
    from agora.square.work import guard

    behind = _behind(hook)
    if hook.harness.before_tool_takes_context:
        if notice := _notice_once(hook, behind, files):
            hook.add_context(notice)
    elif untold := _untold(hook, behind, files):
        hook.client.call(guard.before_edit, untold, brief_again=True)


def after_edit(hook: Hook, files: list[str]) -> str:
    """Return what `before_edit` has left to the briefing, or ""."""
    return _notice_once(hook, _behind(hook), files)


def told_file(hook: Hook) -> str:
    """The file that lists what a session has been told, under the trunk's commit."""
    return f"{hook.client.workspace.link(hook.id)}.behind"


def _behind(hook: Hook) -> Behind:
    if (behind := without_git(hook.client.workspace)) is None:
        with hook.watchdog.extra("the look at the trunk", TRUNK_TIMEOUT):
            behind = ask_git(hook.client.workspace)
    return behind or Behind()


def _notice_once(hook: Hook, behind: Behind, files: list[str]) -> str:
    if not (untold := _untold(hook, behind, files)):
        return ""
    with suppress(OSError):
        make_folder(os.path.dirname(told_file(hook)))
        save(told_file(hook), json.dumps({behind.commit: [*_told(hook, behind), *untold]}), 0o600)
    return f"Agora: {behind.notice(untold)}"


def _untold(hook: Hook, behind: Behind, files: list[str]) -> list[str]:
    changed = [file for file in files if file in behind.files]
    told = _told(hook, behind) if changed else []
    return [file for file in changed if file not in told]


def _told(hook: Hook, behind: Behind) -> list[str]:
    with suppress(OSError, ValueError, LookupError, TypeError), open(told_file(hook)) as file:
        return list(json.load(file)[behind.commit])
    return []
