"""Conflicts that git cannot mark, as in a binary file, a lock file or one that a side deleted.

Such a file is given the side that is already merged, so that no finished work can be lost.
"""

import json
import os
import tempfile
from pathlib import Path

from agora.git.command import Git
from agora.git.trees import Quiet
from agora.system.files import save


def keep_merged_side(git: Git, tree: str, paths: list[str], own: str, merged: str) -> str:
    """The tree with these paths as the commit `merged` has them, where either side has them."""
    known = [path for path in paths if entry(git, own, path) or entry(git, merged, path)]
    if not known:
        return tree
    with tempfile.TemporaryDirectory(prefix="agora-") as folder:
        index = Quiet(git.folder, git.env, GIT_INDEX_FILE=os.path.join(folder, "index"))
        index("-c", "core.sparseCheckout=false", "read-tree", tree)
        nothing = f"0 {'0' * len(tree)}"
        entries = ((entry(git, merged, path) or nothing, path) for path in known)
        listing = "".join(f"{facts}\t{path}\0" for facts, path in entries if facts[:3] != "040")
        index("update-index", "-z", "--index-info", input=listing)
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
