"""Submodules: checking them out from this machine's copies, and finding work inside them."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from agora.git.command import Git
from agora.git.repository import find_repository
from agora.git.trees import HooklessGit
from agora.refusal import Refusal

_LOCAL = ("-c", "protocol.file.allow=always")  # only ever for a folder that we chose ourselves


class Submodule(NamedTuple):
    """A submodule, with the commit that the index has for it."""

    name: str
    path: str
    commit: str


def listed(git: Git) -> list[Submodule]:
    """The submodules of the checkout that `git` stands at the top of."""
    if not os.path.isfile(os.path.join(git.folder, ".gitmodules")):
        return []
    found = git.ask("config", "-z", "-f", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    pairs = (entry.partition("\n")[::2] for entry in (found or "").split("\0")[:-1])
    names = {os.path.normpath(path): key[len("submodule.") : -len(".path")] for key, path in pairs}
    entries = (entry.split("\t", 1) for entry in git("ls-files", "-z", "--stage").split("\0")[:-1])
    return [
        Submodule(names[path], path, facts.split()[1])
        for facts, path in entries
        if facts.startswith("160000") and path in names
    ]


def present(git: Git, prefix: str = "") -> Iterator[tuple[str, Git]]:
    """Yield each checked-out submodule's path, at any depth, and git in it."""
    for submodule in listed(git):
        if inner := _at(git, git.folder, submodule.path):
            yield prefix + submodule.path, inner
            yield from present(inner, f"{prefix}{submodule.path}/")


def check_out(
    git: Git, lenders: Sequence[str], warn: Callable[[str], object], *, move: Sequence[str] = ()
) -> None:
    """Check out missing submodules, from the checkouts in `lenders` where those have the commit.

    One that is there stays as it is, unless `move` has the flags for a `git checkout` in it.
    """
    for submodule in listed(git):
        copies = [found for folder in lenders if (found := _at(git, folder, submodule.path))]
        lender = next((copy for copy in copies if _has(copy, submodule.commit)), None)
        if not (inner := _at(git, git.folder, submodule.path)):
            try:
                _clone(git, submodule, lender)
            except Refusal as refusal:
                if copies:
                    raise
                # The person does without it too, and may have no access to it.
                warn(f"The submodule {submodule.path} stays empty. {refusal.message}")
            inner = _at(git, git.folder, submodule.path)
        elif move:
            if not _has(inner, submodule.commit):
                source = (*_LOCAL, "fetch", lender.folder) if lender else ("fetch", "origin")
                inner(*source, submodule.commit)
            inner("checkout", *move, submodule.commit, "--")
        if inner:
            check_out(inner, [copy.folder for copy in copies], warn, move=move)


def edited(git: Git) -> list[str]:
    """The submodules with uncommitted edits, which no tree of the outer repository shows."""
    status = ("status", "--porcelain", "--untracked-files=no", "--ignore-submodules=dirty")
    return [path for path, inner in present(git) if inner(*status)]


def behind(git: Git) -> list[str]:
    """The submodules that have not followed a merge, and so would be committed as a step back."""
    return [
        each.path
        for each in listed(git)
        if (inner := _at(git, git.folder, each.path))
        and not (_has(inner, each.commit) and inner("rev-list", "-1", "HEAD", f"^{each.commit}"))
    ]


def holding_work(git: Git, main: str, *excludes: str, anywhere: bool = False) -> list[str]:
    """The submodules with edits, new files or commits that neither their remote nor `main` has.

    `anywhere` also counts the commits on their other branches and in their stash.
    """
    found = {*edited(git), *_filled(git)}
    tips = ("HEAD", "--branches", "--glob=refs/stash*") if anywhere else ("HEAD",)
    for path, inner in present(git):
        theirs = _at(git, main, path)
        unpushed = inner("rev-list", "--no-walk", *tips).split()
        if inner("ls-files", "--others", "--exclude-standard", *excludes) or any(
            not (theirs and _has(theirs, commit))
            and not inner("for-each-ref", "--contains", commit, "refs/remotes")
            for commit in unpushed
        ):
            found.add(path)
    return sorted(found)


def _filled(git: Git) -> Iterator[str]:
    """The submodules that are not checked out and yet hold files, which git shows nowhere."""
    for prefix, outer in (("", git), *present(git)):
        for submodule in listed(outer):
            folder = os.path.join(outer.folder, submodule.path)
            has_files = os.path.isdir(folder) and os.listdir(folder)
            if has_files and not _at(outer, outer.folder, submodule.path):
                yield os.path.join(prefix, submodule.path)


def _clone(git: Git, submodule: Submodule, lender: Git | None) -> None:
    """Clone one submodule.

    Settings are given for this command alone, because all worktrees share the stored ones.
    """
    key = f"submodule.{submodule.name}"
    settings = ["-c", f"{key}.active=true"]
    if lender:
        settings += [*_LOCAL, "-c", f"{key}.url={lender.folder}"]
    flags = () if lender else ("--init",)
    done = git.run(*settings, "submodule", "--quiet", "update", *flags, "--", submodule.path)
    if done.returncode:
        raise git.failure("submodule update", done)
    url = lender and lender.ask("config", "remote.origin.url")
    if url and (inner := _at(git, git.folder, submodule.path)):
        inner("config", "remote.origin.url", url)


def _at(git: Git, checkout: str, path: str) -> Git | None:
    folder = os.path.join(checkout, path)
    found = find_repository(folder)
    return HooklessGit(folder, git.env) if found and found.worktree == folder else None


def _has(git: Git, commit: str) -> bool:
    return git.ask("cat-file", "-e", f"{commit}^{{commit}}") is not None
