"""Which folders are a repository's worktrees, and which belong to its submodules."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from agora.git import submodules
from agora.git.command import Git
from agora.git.repository import Repository, find_repository


class Layout:
    """The folders of a repository's worktrees and submodules.

    `worktrees` maps the folder of each one that still exists to its git folder.
    """

    def __init__(self, repository: Repository, env: Mapping[str, str]) -> None:
        self.env = env
        self.worktrees = {
            Path(top): Path(found.git_dir)
            for top in repository.checkouts
            if (found := find_repository(top))
            and (found.worktree, found.common) == (top, repository.common)
        }

    def submodule(self, path: Path) -> Path | None:
        """The submodule, checked out or not, that the path lies in or that a link leads it into."""
        above = [*path.parents, *Path(os.path.realpath(path)).parents]
        return next((folder for folder in above if folder in self.submodules), None)

    @cached_property
    def submodules(self) -> set[Path]:
        """The submodules' folders, in all worktrees."""
        gits = (Git(str(top), self.env) for top in self.worktrees)
        return {Path(git.folder, each.path) for git in gits for each in submodules.listed(git)}
