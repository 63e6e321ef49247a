"""The guard before each commit: putting it beside the repository's own hook, and running it."""

import os
import shlex
import sys
from pathlib import Path

from agora.client.base import Client
from agora.client.git_hooks import Hook, hooks_folder
from agora.git.command import Git
from agora.refusal import Refusal
from agora.square.work.guard import guard_commit
from agora.text import storable

ANYWAY = "AGORA_COMMIT_ANYWAY"
SCRIPT = "agora-guard"  # in the git folder: the only place that names this machine's Python
# Where the script is missing this does nothing, so a tracked or shared hook can carry it.
BLOCK = f"""\
# Agora's guard against committing files that another seat holds; `agora guard uninstall` ends it.
agora_guard="$(git rev-parse --git-common-dir)/{SCRIPT}"
if [ -f "$agora_guard" ]; then sh "$agora_guard" || exit 1; fi
""".encode()
# Installed guards hold this line, so every later release must keep what it imports.
# Python exits with 1 when Agora is gone from it, so a refusal needs a code of its own.
RUN = 'import sys; from agora.cli.main import main; sys.exit(main(["guard", "--staged"]) and 77)'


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
    return os.fsencode(
        f"{shlex.quote(sys.executable)} -P -c {shlex.quote(RUN)}\n"
        'case $? in 0) ;; 77) exit 1 ;; *) echo "agora: could not check the claims, so this commit'
        ' goes through unchecked. Run: agora guard install" >&2 ;; esac\n'
    )


def guard_hook(client: Client) -> Hook:
    return Hook(hooks_folder(client.workspace) / "pre-commit", BLOCK)


def install_guard(client: Client) -> str:
    """Check claims before every commit, beside the hook that is there. Returns the hook's path."""
    repository, hook = client.workspace.require_repository(), guard_hook(client)
    path = hook.path
    try:
        Path(repository.common, SCRIPT).write_bytes(guard_script())
        hook.install()
    except OSError as fault:
        raise _unwritable(path, fault) from None
    if path.is_relative_to(repository.worktree) and not path.is_relative_to(repository.common):
        client.warn(
            f"core.hooksPath is inside this worktree. Commit {path.name} there, or run"
            " `agora guard install` in each worktree."
        )
    return str(path)


def uninstall_guard(client: Client) -> str:
    """Take the guard out, and leave the hook as it was before. Returns the hook's path."""
    hook = guard_hook(client)
    try:
        Path(client.workspace.require_repository().common, SCRIPT).unlink(missing_ok=True)
        hook.uninstall()
    except OSError as fault:
        raise _unwritable(hook.path, fault) from None
    return str(hook.path)


def _unwritable(hook: Path, fault: OSError) -> Refusal:
    return Refusal(
        "not_writable",
        f"Cannot change the hook {hook}: {fault.strerror}.",
        "Check that folder's rights, and `git config core.hooksPath`.",
    )
