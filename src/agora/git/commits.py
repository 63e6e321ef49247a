"""Commits that stay in the person's history: made in their name, and signed if they sign."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from agora.git.command import AUTHOR
from agora.git.trees import HooklessGit, Scratch
from agora.system import locks

_AUTHOR = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")
_LOG = ("log", "-z", "--no-show-signature", "--encoding=UTF-8")
_NOTES = "refs/notes/agora"


class Commit(NamedTuple):
    """A commit's hash and message, and its author as git's variables."""

    id: str
    author: dict[str, str]
    message: str


class Committer:
    """Writes commits as git's configured user, or as Agora where there is none."""

    def __init__(self, scratch: Scratch) -> None:
        self.git = HooklessGit(scratch.repository.worktree, scratch.env)
        if not self.git.ask("var", "GIT_COMMITTER_IDENT"):
            self.git.env |= AUTHOR
        # `git commit-tree` does not read this setting itself.
        self.signs = self.git.ask("config", "--type=bool", "commit.gpgSign") == "true"

    def commit(self, tree: str, message: str, *parents: str, like: Commit | None = None) -> str:
        """Write a commit, with the author of the commit that it is `like`."""
        git = HooklessGit(self.git.folder, self.git.env, **(like.author if like else {}))
        flags = [word for parent in parents for word in ("-p", parent)] + ["-S"] * self.signs
        return git("commit-tree", *flags, tree, input=message.replace("\0", ""))


def own_commits(scratch: Scratch, tip: str, *others: str) -> list[Commit]:
    """The commits of `tip` that the others lack, the oldest first and without merges."""
    form = "--format=%H%n%an%n%ae%n%aI%n%B"
    options = ("--reverse", "--topo-order", "--no-merges")
    listing = scratch.git(*_LOG, form, *options, tip, *(f"^{other}" for other in others), "--")
    entries = (entry.split("\n", 4) for entry in listing.split("\0") if entry)
    return [
        Commit(id, dict(zip(_AUTHOR, author, strict=True)), message.strip())
        for id, *author, message in entries
    ]


def trailers(scratch: Scratch, tip: str, other: str, *keys: str) -> Iterator[tuple[str, str]]:
    """Yield these trailers of the commits that `other` lacks, the newest first.

    Those that `add_trailers` has noted count too.
    """
    form = f"--format=%(trailers:{''.join(f'key={key},' for key in keys)}unfold)%N"
    listing = scratch.git(*_LOG, form, f"--notes={_NOTES}", "--topo-order", tip, f"^{other}", "--")
    for line in listing.replace("\0", "\n").splitlines():
        key, found, value = line.partition(": ")
        if found:
            yield key, value


def add_trailers(scratch: Scratch, commit: str, lines: list[str]) -> None:
    """Give trailers to a commit that somebody else has written, as a note in this clone."""
    notes = ("notes", f"--ref={_NOTES}")
    with locks.locked(os.path.join(scratch.repository.common, "agora-notes")):
        had = (scratch.git.ask(*notes, "show", commit) or "").splitlines()
        if new := [line for line in lines if line not in had]:
            scratch.git(*notes, "add", "--force", "--file=-", commit, input="\n".join(had + new))


def last_changes(
    scratch: Scratch, tip: str, other: str, paths: list[str], key: str
) -> list[list[str]]:
    """The latest commits on `tip`'s own line that `other` lacks, and that touch the paths.

    Each is its hash, its trailer `key`, its author and its subject.
    """
    if not paths:
        return []
    form = f"--format=%h%n%(trailers:key={key},valueonly,separator=%x20)%n%an%n%s"
    named = (f":(top,literal){path}" for path in paths[:100])
    fork = scratch.git("merge-base", tip, other)  # past `other` itself, git would skip a merge
    listing = scratch.git(*_LOG, form, "--first-parent", "-20", tip, f"^{fork}", "--", *named)
    return [entry.split("\n", 3) for entry in listing.split("\0") if entry]
