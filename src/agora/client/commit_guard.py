"""Installing and running the pre-commit hook that checks claims."""

import os
import shlex
import sys
from pathlib import Path

from agora.client.base import Client
from agora.client.git_hooks import GUARD, LINKS, Stopgap
from agora.git.command import Git
from agora.refusal import Refusal
from agora.square.work.guard import guard_commit
from agora.text import storable
from agora.workspace.workspace import Workspace

ANYWAY = "AGORA_COMMIT_ANYWAY"
# Installed guards hold these lines, so every later release must keep what they import.
# Python exits with 1 when Agora is gone from it, so a refusal needs a code of its own.
RUN = 'import sys; from agora.cli.main import main; sys.exit(main(["guard", "--staged"]) and 77)'
NEW = "from agora.client.commit_guard import guard_new_worktree; guard_new_worktree()"


def guard_staged(client: Client) -> None:
    """Refuse if the commit under way changes another seat's files. Merges pass."""
    repository, env = client.workspace.require_repository(), client.workspace.env
    if os.path.exists(os.path.join(repository.git_dir, "MERGE_HEAD")):
        return
    # `git commit -a` and `git commit FILE` stage into an index of their own.
    index = {name: env[name] for name in ("GIT_INDEX_FILE",) if name in env}
    git = Git(repository.worktree, env, **index)
    staged = git("diff", "--cached", "--name-only", "--no-renames", "-z").split("\0")[:-1]
    client.call(guard_commit, list(map(storable, staged)), anyway=env.get(ANYWAY, ""))


def guard_script() -> bytes:
    """Build the script that the hook runs. Only it names this machine's Python."""
    python = f"{shlex.quote(sys.executable)} -P -c"
    return os.fsencode(
        f'if [ "$1" = new ]; then exec {python} {shlex.quote(NEW)}; fi\n'
        f"{python} {shlex.quote(RUN)}\n"
        'case $? in 0) ;; 77) exit 1 ;; *) echo "agora: could not check the claims, so this commit'
        ' goes through unchecked. Run: agora guard install" >&2 ;; esac\n'
    )


def install_guard(client: Client) -> str:
    """Check claims before every commit, beside the hook that is there. Returns the hook's path."""
    from agora.client.hook_managers import Hooks

    hooks = Hooks(client.workspace)
    path = hooks.place(GUARD).path
    try:
        (hooks.common / GUARD.script).write_bytes(guard_script())
        for hook in hooks.missing(GUARD):
            hook.install()
        for hook in hooks.doubled(GUARD):
            hook.uninstall()
    except OSError as fault:
        raise _unwritable(fault.filename or path, fault) from None
    if advice := hooks.advice(GUARD):
        client.warn(advice)
    return str(path)


def uninstall_guard(client: Client) -> str:
    """Take the guard out, and leave the hook as it was before. Returns the hook's path."""
    from agora.client.hook_managers import Hooks

    hooks = Hooks(client.workspace)
    path = hooks.place(GUARD).path
    try:
        (hooks.common / GUARD.script).unlink(missing_ok=True)
        for hook in hooks.installed(GUARD):
            hook.uninstall()
    except OSError as fault:
        raise _unwritable(fault.filename or path, fault) from None
    return str(path)


def guard_new_worktree() -> None:
    """Give the worktree that git has just made Agora's hooks, until husky runs there."""
    from agora.client.hook_managers import Hooks

    hooks = Hooks(Workspace(os.getcwd(), os.environ))
    for snippet in (GUARD, LINKS):
        for hook in hooks.missing(snippet) if (hooks.common / snippet.script).exists() else []:
            if isinstance(hook, Stopgap) and hook.path.parent == hooks.folder:
                hook.install()


def _unwritable(hook: Path, fault: OSError) -> Refusal:
    return Refusal(
        "not_writable",
        f"Cannot change the hook {hook}: {fault.strerror}.",
        "Check that folder's rights, and `git config core.hooksPath`.",
    )
