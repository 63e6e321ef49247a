"""Conflicts that git cannot mark, as in a binary file, a lock file or one that a side deleted.

Such a file is given the side that is already merged, so that no finished work can be lost.
"""

import json
import os
import re
import tempfile
from pathlib import Path

from agora.git.command import Git
from agora.git.trees import Quiet
from agora.system.files import save

# Where a file meets a folder or a link of its name, git sets it aside under its branch's name.
_SET_ASIDE = re.compile(r"~refs_heads_agora_[^/]*\Z")


def real_paths(paths: list[str]) -> list[str]:
    """The conflicts, each under the name that the two sides have for it."""
    return sorted({_SET_ASIDE.sub("", path) for path in paths})


def keep_merged_side(git: Git, tree: str, paths: list[str], own: str, merged: str) -> str:
    """The tree with these conflicts as the commit `merged` has them, where either side has them."""
    known = [p for p in real_paths(paths) if entry(git, own, p) or entry(git, merged, p)]
    if not known:
        return tree
    with tempfile.TemporaryDirectory(prefix="agora-") as folder:
        index = Quiet(git.folder, git.env, GIT_INDEX_FILE=os.path.join(folder, "index"))
        index("-c", "core.sparseCheckout=false", "read-tree", tree)
        dropped = index("ls-files", "-z", "--", *known, *filter(_SET_ASIDE.search, paths))
        gone = "".join(f"0 {'0' * len(tree)}\t{path}\0" for path in dropped.split("\0")[:-1])
        kept = git("ls-tree", "-r", "-z", "--full-tree", merged, "--", *known)
        index("update-index", "-z", "--index-info", input=gone + kept)
        return index("write-tree")


def entry(git: Git, commit: str, path: str) -> str:
    """The mode, type and hash of a path in a commit. Empty if it has none."""
    return git("ls-tree", "-z", "--full-tree", commit, "--", path).partition("\t")[0]


class Unmarked:
    """The note of one task's unmarked conflicts, which stays until the task is handed in."""

    def __init__(self, git: Git, file: Path) -> None:
        self.git = git
        self.file = file

    def add(self, paths: list[str], own: str, commit: str) -> None:
        """`own` has the task's side of these paths, and `commit` what they were left as."""
        new = {path: [own, entry(self.git, commit, path)] for path in paths}
        # A file that conflicts again before it was redone still lacks what the first note names.
        kept = {path: [old, new[path][1]] for path, old in self.undone(own).items() if path in new}
        if new:
            save(str(self.file), json.dumps(self._read() | new | kept), durable=True)

    def undone(self, commit: str) -> dict[str, str]:
        """Those that the commit still has as they were left, each with the task's own commit."""
        noted = self._read().items()
        return {path: own for path, (own, left) in noted if entry(self.git, commit, path) == left}

    def clear(self) -> None:
        self.file.unlink(missing_ok=True)

    def _read(self) -> dict[str, list[str]]:
        return json.loads(self.file.read_bytes()) if self.file.exists() else {}
