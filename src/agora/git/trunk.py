"""Finding the trunk: the branch that finished work goes to."""

from collections import Counter
from typing import NamedTuple

from agora.git.repository import Repository
from agora.git.trees import Scratch
from agora.refusal import Refusal, did_you_mean
from agora.text import quoted

HEADS, REMOTES = "refs/heads/", "refs/remotes/"
_FIELDS = ("refname", "objectname", "symref", "upstream", "upstream:remotename", "worktreepath")


class Trunk(NamedTuple):
    """The trunk's branch and commit.

    `branch` may be a remote's copy of the branch `local`, which is empty on a detached head. Before
    the first commit, `commit` is an empty stand-in.
    """

    branch: str
    commit: str
    local: str


class _Ref(NamedTuple):
    commit: str = ""
    target: str = ""
    upstream: str = ""
    remote: str = ""
    worktree: str = ""


def find_trunk(scratch: Scratch, name: str = "") -> Trunk:
    """Find the trunk by its name, and take its remote's copy where that is ahead.

    With no name: the branch that the worktrees track, else what origin/HEAD names, else main, else
    master, else whatever the main checkout is on.
    """
    form = "".join(f"%({field})%00" for field in _FIELDS)
    listing = scratch.git("for-each-ref", f"--format={form}", HEADS, REMOTES)
    lines = (line.split("\0") for line in listing.removesuffix("\0").split("\0\n") if line)
    refs = {ref: _Ref(*facts) for ref, *facts in lines}
    default = refs.get(f"{REMOTES}origin/HEAD", _Ref()).target.removeprefix(f"{REMOTES}origin/")
    guesses = [*_tracked(scratch.repository, refs), (default, ""), ("main", ""), ("master", "")]
    for branch, remote in [(name, "")] if name else guesses:
        if found := _newer_copy(scratch, refs, branch, remote):
            return found
    common = scratch.repository.common
    current = Repository(common, common).branch
    if name not in ("", current):
        known = [ref.removeprefix(HEADS) for ref in refs if ref.startswith(HEADS)]
        raise Refusal(
            "no_trunk",
            f"The trunk is {quoted(name)}, and there is no such branch.{did_you_mean(name, known)}",
            "Fetch it, or correct `trunk` in .agora.toml and run `agora trust`.",
        )
    commit = scratch.resolve("main-worktree/HEAD") or scratch.empty_commit()
    return Trunk(current or "HEAD", commit, current)


def _newer_copy(scratch: Scratch, refs: dict[str, _Ref], branch: str, remote: str) -> Trunk | None:
    """The local branch, or its remote's copy where that is ahead.

    Worktrees often start from the remote's tip while the local branch lags behind it.
    """
    local = refs.get(HEADS + branch, _Ref())
    if not local.commit and REMOTES + branch in refs:  # it was named as origin/develop
        return Trunk(branch, refs[REMOTES + branch].commit, branch.partition("/")[2])
    remote = remote or local.remote.strip(".") or "origin"
    theirs = refs.get(f"{REMOTES}{remote}/{branch}", _Ref()).commit
    if theirs not in ("", local.commit) and (
        not local.commit or scratch.git.ask("merge-base", local.commit, theirs) == local.commit
    ):
        return Trunk(f"{remote}/{branch}", theirs, branch)
    return Trunk(branch, local.commit, branch) if local.commit else None


def _tracked(repository: Repository, refs: dict[str, _Ref]) -> list[tuple[str, str]]:
    """The branch, with its remote, that most of the worktrees which track another one track."""
    votes: Counter[str] = Counter()
    remotes = {}
    for name, ref in refs.items():
        branch = ref.upstream.removeprefix(HEADS).removeprefix(f"{REMOTES}{ref.remote}/")
        # A branch that was pushed with -u tracks its own copy, which says nothing of the trunk.
        if ref.worktree and branch and HEADS + branch != name:
            votes[branch] += 1
            remotes[branch] = ref.remote.strip(".")
    for branch, count in votes.most_common(1):
        # One worktree that builds on another's branch does not make that branch the trunk.
        stacked = refs.get(HEADS + branch, _Ref()).worktree not in ("", repository.main)
        if count > votes.total() / 2 and (count > 1 or not stacked):
            return [(branch, remotes[branch])]
    return []
