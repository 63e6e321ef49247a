"""Handle the event before a tool: guard an edit, and pass the session to Agora's own calls."""

import re
import shlex
from contextlib import suppress

from agora.harnesses.harness import Json
from agora.harnesses.hooks import behind
from agora.harnesses.hooks.hook import Hook
from agora.refusal import Refusal, Step
from agora.text import storable
from agora.views.fence import fence
from agora.workspace.paths import in_repository, worktree_of

_FILES = ("file_path", "filePath", "notebook_path", "path")
_PATCHES = ("command", "patchText", "patch", "input")
_PATCH_HEADER = re.compile(
    r"^[ \t]*\*\*\* *(Add File|Update File|Delete File|Move to|Move File): *(.*\S)", re.MULTILINE
)
GUARD_TIMEOUT = 3.0  # seconds for asking git what a commit would hold


def before_tool(hook: Hook) -> None:
    harness, tool, arguments = hook.harness, hook.text("tool_name"), hook.payload.get("tool_input")
    arguments = arguments if isinstance(arguments, dict) else {}
    if tool.startswith(harness.mcp_prefixes):
        session = hook.client.workspace.session
        hook.reply(harness.rewrite(hook.event, arguments | {"session": session}))
    elif tool in harness.edit_tools:
        _edit(hook, arguments)
    elif tool == harness.shell_tool and isinstance(command := arguments.get("command"), str):
        _shell(hook, arguments, command)


def _edit(hook: Hook, arguments: Json) -> None:
    from agora.square.work.guard import before_edit

    files, typed = [], named_files(arguments)
    for file in typed:
        with suppress(Refusal):  # nobody can hold a file outside the repository
            files.append(storable(in_repository(hook.client.workspace, file)))
    if not files:
        return
    workspace = hook.client.workspace
    others = (top for file in typed if (top := worktree_of(workspace, file)) != workspace.worktree)
    try:
        hook.client.call(before_edit, files, elsewhere=next(map(storable, others), None))
    except Refusal as refusal:
        _deny(hook, "edit", refusal)
    else:
        behind.before_edit(hook, files)


def _shell(hook: Hook, arguments: Json, command: str) -> None:
    if not re.search(r"\b(agora|git)\b", command):
        return
    if "commit" in command and (folder := hook.harness.unguarded_folder(arguments)):
        from agora.harnesses.hooks.commits import guard_command

        with hook.watchdog.extra("the commit guard", GUARD_TIMEOUT):
            try:
                guard_command(hook.client, command, folder)
            except Refusal as refusal:
                _deny(hook, "commit", refusal)
                return
    export = f"export AGORA_SESSION={shlex.quote(hook.client.workspace.session)}; "
    command = export + command.removeprefix(export)
    hook.reply(hook.harness.rewrite(hook.event, arguments | {"command": command}))


def _deny(hook: Hook, what: str, refusal: Refusal) -> None:
    if refusal.code != "already_claimed":
        raise refusal
    step = hook.spell(refusal.next) if isinstance(refusal.next, Step) else refusal.next
    reason = (
        f"Agora stopped this {what}: another seat holds the file.\n{fence(refusal.message)}\n"
        f"Do not bypass this with the shell. Work on something else, or ask: {step}"
    )
    hook.reply(hook.harness.deny(hook.event, reason))


def named_files(arguments: Json) -> list[str]:
    """List the files in a tool's arguments, as they were typed."""
    texts = {key: value for key, value in arguments.items() if isinstance(value, str)}
    typed = [texts[key] for key in _FILES if key in texts]
    return typed + [file for key in _PATCHES for file in patched(texts.get(key, ""))]


def patched(patch: str) -> list[str]:
    """List the files that a patch in Codex's format touches, with both ends of a move.

    OpenCode and Hermes use the format too.
    """
    files: list[str] = []
    for kind, name in _PATCH_HEADER.findall(patch):
        files += name.split(" -> ") if kind == "Move File" else [name]
    return list(dict.fromkeys(files))
