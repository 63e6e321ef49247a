"""Keeping workers off the person's branches and stash, which every worktree shares.

This catches a worker's mistakes. It does not stop one that means harm.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from agora.git.command import Git
from agora.git.worktrees import PROJECT_LOCK
from agora.system.files import save

_ADDRESS = "worker@agora.localhost"
_TASK_BRANCH = re.compile(r"agora/.+-task-[\d.]+")
# `git stash; ...; git stash pop` takes the person's own entry whenever the first saves nothing.
_GIT = """#!/bin/sh
if [ "$1" = stash ] && [ "$2" != list ] && [ "$2" != show ]; then
    if [ -f "$({git} rev-parse --show-toplevel)/../{lock}" ]; then
        echo "The stash is the person's. To see a file as it was: git show HEAD:FILE" >&2
        exit 1
    fi
fi
exec {git} "$@"
"""


class MovedBranch(NamedTuple):
    branch: str
    before: str
    after: str


def variables(env: Mapping[str, str], handle: str, square: str) -> dict[str, str]:
    """Give the variables that guard the stash and mark a worker's commits.

    Git notes the committer in a branch's log, by whatever command it is moved.
    """
    folder = os.path.join(os.path.realpath(square), "bin")
    # A worker may have started this supervisor, and the script must not call itself.
    path = os.pathsep.join(entry for entry in os.get_exec_path(env) if entry != folder)
    if git := shutil.which("git", path=path):
        script = _GIT.format(git=shlex.quote(os.path.abspath(git)), lock=PROJECT_LOCK)
        save(os.path.join(folder, "git"), os.fsencode(script), 0o700)
        path = os.pathsep.join([folder, path])
    return {"PATH": path, "GIT_COMMITTER_NAME": handle, "GIT_COMMITTER_EMAIL": _ADDRESS}


def find(git: Git) -> Iterator[MovedBranch]:
    """The branches that a worker was the last to move, less a task's and those that it made."""
    moved: dict[str, str] = {}
    settled = set()
    options = ("--walk-reflogs", "--branches", "--no-show-signature", "--format=%gD%x00%H%x00%ge")
    for line in filter(None, git("log", *options, "--").split("\n")):
        entry, commit, address = line.split("\0")
        branch = entry.partition("@{")[0].removeprefix("refs/heads/")
        if branch in settled or _TASK_BRANCH.fullmatch(branch):
            continue
        if address == _ADDRESS:
            moved.setdefault(branch, commit)
            continue
        settled.add(branch)
        if moved.get(branch, commit) != commit:
            yield MovedBranch(branch, commit, moved[branch])
