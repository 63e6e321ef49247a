"""Running git, for the commands that are not in a hurry."""

import os
import re
import subprocess
from collections.abc import Mapping
from typing import Any

from agora.refusal import Refusal
from agora.text import one_line

# A git hook exports these, and they would send every command to the hook's own worktree.
REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
# For commits that Agora makes itself, so that they need no configured user.
AUTHOR = {
    "GIT_AUTHOR_NAME": "Agora",
    "GIT_AUTHOR_EMAIL": "agora@localhost",
    "GIT_COMMITTER_NAME": "Agora",
    "GIT_COMMITTER_EMAIL": "agora@localhost",
}
OLDEST = (2, 38)  # the first with `merge-tree --write-tree`


class Git:
    """Runs git in one folder, under the caller's environment plus `extra`."""

    def __init__(self, folder: str, env: Mapping[str, str], **extra: str) -> None:
        self.folder = folder
        self.env = {name: value for name, value in env.items() if name not in REDIRECTS} | extra

    def __call__(self, *arguments: str, input: str = "") -> str:
        """What git printed, without its last newline. A failure is a refusal."""
        done = self.run(*arguments, input=input)
        if done.returncode:
            raise self.failure(next(w for w in arguments if w[0] != "-" and "=" not in w), done)
        return os.fsdecode(done.stdout).removesuffix("\n")

    def failure(self, command: str, done: subprocess.CompletedProcess[bytes]) -> Refusal:
        said = one_line(done.stderr.decode(errors="replace"), 400)
        return Refusal(
            "git_failed",
            f"`git {command}` failed in {self.folder}: {said}",
            "Fix what git reports, then try again.",
        )

    def ask(self, *arguments: str) -> str | None:
        """What git printed, or None if it failed."""
        done = self.run(*arguments)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def run(
        self, *arguments: str, input: str = "", **options: Any
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git, with more `options` of `subprocess.run`. A `timeout` counts as a failure."""
        words = ["git", "-C", self.folder, *arguments]
        try:
            return subprocess.run(
                words, env=self.env, input=os.fsencode(input), capture_output=True, **options
            )
        except FileNotFoundError:
            raise Refusal("no_git", "There is no git on PATH.", "Install git.") from None
        except subprocess.TimeoutExpired as late:
            return subprocess.CompletedProcess(words, 124, b"", b"no end in %d s" % late.timeout)


def can_merge(git: Git) -> bool:
    """Whether this git is new enough to merge without a worktree."""
    return tuple(map(int, re.findall(r"\d+", git("version"))[:2])) >= OLDEST


def require_merges(git: Git) -> None:
    """Refuse a git that is too old to merge without a worktree."""
    if not can_merge(git):
        version = git("version")
        raise Refusal(
            "old_git",
            f"Trial merges need git 2.38 or later, and this is {one_line(version)}.",
            "Upgrade git. Ubuntu has a newer one in ppa:git-core/ppa.",
        )
