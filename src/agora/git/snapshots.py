"""Storing what each worktree had changed when it was last looked at, for the others' hooks.

It is a cache outside the repository: what cannot be written is left out, and what cannot be read
counts as missing. Each file is replaced in one step, so nobody takes a lock.
"""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

from agora.git.repository import Repository
from agora.git.trees import Changes, Pending
from agora.system.files import make_folder, save

MAX_PATHS = 5000  # that a snapshot or a history lists
MAX_BYTES = 8 << 20  # of a snapshot's content; with more, only its paths are stored


class History(NamedTuple):
    """What follows from a worktree's commits and the trunk's, which `of` names.

    `removed` are the paths that the trunk has deleted or renamed since the fork.
    """

    of: list[str]
    fork: str
    commits: list[str]
    changes: Changes
    removed: list[str]


class Snapshot(NamedTuple):
    """A worktree's uncommitted changes on top of its `heads`.

    `stamps` tell whether each changed file, committed or not, is still as it was. `commit` holds
    the files, of those in `sampled` only a sample, and is empty where only the paths are stored.
    """

    heads: list[str]
    pending: Pending
    stamps: dict[str, list[int]]
    sampled: list[str]
    commit: str


class Snapshots:
    """The folder with a snapshot and a history for each of a clone's worktrees."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def history(self, worktree: Repository) -> History | None:
        with (
            suppress(OSError, ValueError, TypeError),
            open(self._file(worktree, "history")) as file,
        ):
            return History(*json.load(file))
        return None

    def save_history(self, worktree: Repository, history: History) -> None:
        if max(len(history.commits), len(history.changes), len(history.removed)) <= MAX_PATHS:
            self._save(self._file(worktree, "history"), history, b"")

    def load(self, worktree: Repository) -> Snapshot | None:
        return self._read(worktree, 0)[0]

    def pack(self, worktree: Repository, commit: str) -> bytes | None:
        """The objects of a snapshot's commit, unless a newer snapshot has replaced it."""
        snapshot, pack = self._read(worktree, -1)
        return pack if snapshot and snapshot.commit == commit else None

    def save(self, worktree: Repository, snapshot: Snapshot, pack: bytes = b"") -> None:
        if len(pack) <= MAX_BYTES:
            self._save(self._file(worktree, "snapshot"), snapshot, pack)

    def keep_only(self, worktrees: Iterable[Repository]) -> None:
        """Remove the files of the worktrees that are gone, and drafts that a kill has left."""
        names = {_name(worktree) for worktree in worktrees}
        with suppress(OSError):
            for entry in os.scandir(self.folder):
                if entry.name.partition(".")[0] not in names and not _being_written(entry):
                    os.remove(entry.path)

    def _read(self, worktree: Repository, size: int) -> tuple[Snapshot | None, bytes]:
        with (
            suppress(OSError, ValueError, TypeError),
            open(self._file(worktree, "snapshot"), "rb") as file,
        ):
            heads, pending, *rest = json.loads(file.readline())
            return Snapshot(heads, Pending(*pending), *rest), file.read(size)
        return None, b""

    def _save(self, file: str, facts: tuple[Any, ...], pack: bytes) -> None:
        with suppress(OSError):
            make_folder(self.folder)
            save(file, json.dumps(facts).encode() + b"\n" + pack, 0o600)

    def _file(self, worktree: Repository, kind: str) -> str:
        return os.path.join(self.folder, f"{_name(worktree)}.{kind}")


def _name(worktree: Repository) -> str:
    return sha256(os.fsencode(worktree.worktree)).hexdigest()[:20]


def _being_written(entry: os.DirEntry[str]) -> bool:
    return entry.name.endswith(".draft") and time.time() - entry.stat().st_mtime < 60
