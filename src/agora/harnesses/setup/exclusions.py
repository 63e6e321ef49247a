"""Decide which of setup's files git may be told to ignore.

A pull or a checkout overwrites an ignored file without a word. So a name is excluded only while it
stands for nothing but what setup wrote, and that in every worktree, since they share the list.
"""

import os
from pathlib import Path

from agora.git.command import Git
from agora.harnesses.setup.changes import Change, real
from agora.harnesses.setup.checkouts import JOURNAL, Checkouts, linked_name
from agora.harnesses.setup.journal import Journal
from agora.harnesses.wiring import File


def sort(
    checkouts: Checkouts, journal: Journal, files: list[File]
) -> tuple[list[str], dict[str, Path]]:
    """Split the names into those to exclude, and those for the person to commit or ignore.

    Each of the latter comes with its file.
    """
    main = checkouts.main
    paths = {main / linked_name(file) for file in files if not checkouts.tracked(main / file.path)}
    paths |= {real(path) for path in paths}
    names = sorted(str(path.relative_to(main)) for path in paths if path.is_relative_to(main))
    journals = {
        top: Journal(git_dir / JOURNAL, top) if checkouts.alone and top != main else journal
        for top, git_dir in checkouts.layout.worktrees.items()
    }
    ours: list[str] = []
    theirs: dict[str, Path] = {}
    for name in names:
        holders = [top for top in journals if _is_theirs(checkouts, journals[top], top, name)]
        if not holders:
            ours.append(name)
        for top in holders:
            if not _they_ignore(checkouts, journal, top, name):
                theirs.setdefault(name, top / name)
    return ours, theirs


def stops_excluding(change: Change, name: str) -> bool:
    """Return whether the change takes this name off git's exclude list."""
    line = os.fsencode(f"/{name}")
    return line in (change.old or b"").splitlines() and line not in (change.new or b"").splitlines()


def _is_theirs(checkouts: Checkouts, journal: Journal, worktree: Path, name: str) -> bool:
    path = worktree / name
    if checkouts.is_link(worktree, name) or checkouts.layout.submodule(path):
        return False
    if path.is_symlink():
        return True
    files = [file for file in path.rglob("*") if not file.is_dir()] if path.is_dir() else [path]
    return any(not journal.is_ours(real(file)) and not checkouts.tracked(file) for file in files)


def _they_ignore(checkouts: Checkouts, journal: Journal, worktree: Path, name: str) -> bool:
    """Return whether git ignores the name by a rule that is not setup's."""
    rule = Git(str(worktree), checkouts.env).ask("check-ignore", "--verbose", name) or ""
    record = journal.records.get(checkouts.exclude)
    added = record and any(each.entry.value == f"/{name}" for each in record.added)
    return bool(rule) and ":!" not in rule and not (added and "info/exclude:" in rule)
