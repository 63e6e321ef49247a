"""What a review compares: a branch's work, a landing's merge, and what is still uncommitted."""

from agora.git import fast_forward, trees
from agora.git.checkouts import git_at
from agora.git.diffs import Compared
from agora.git.trees import Scratch
from agora.git.trunk import find_trunk
from agora.refusal import Refusal
from agora.shipping import merging, uncommitted
from agora.shipping.config import Clone
from agora.square.work.landings import Landing


def of_branch(clone: Clone, scratch: Scratch, branch: str, tip: str) -> Compared:
    """Compare a branch's commit with the last one of which the trunk has all the work."""
    _, tip = stored(scratch, tip, tip)
    trunk = find_trunk(scratch, clone.config.trunk)
    squashed, undone = merging.earlier(scratch, trunk.commit, branch, tip)
    if not (fork := undone or scratch.git.ask("merge-base", tip, trunk.commit, *squashed)):
        said = "That branch shares no history with the trunk."
        raise Refusal("not_landable", said, "Rebase it onto the trunk.")
    return Compared(fork, tip)


def of_merge(scratch: Scratch, landing: Landing, checked: str) -> Compared | None:
    """Compare the trunk before and after a landing, or before and after the merge `checked` for it.

    Git prunes a merge that was only checked, and then there is none.
    """
    if landing.state == "landed":
        return stored(scratch, landing.base, landing.commit)
    if landing.state == "waiting" and checked and scratch.resolve(f"{checked}^2") == landing.tip:
        return stored(scratch, f"{checked}^", checked)
    return None


def of_uncommitted(clone: Clone, scratch: Scratch, branch: str, tip: str) -> Compared | None:
    """Compare a branch's commit with its worktree's files. `scratch` must keep its objects."""
    worktree = fast_forward.checkout_of(clone.repository, branch)
    if not worktree or worktree.rebased_from:
        return None
    pending = uncommitted.work(git_at(worktree.worktree, clone.env), scratch, worktree)
    if not pending.changes:
        return None
    return Compared(
        tip, scratch.snapshot(worktree, pending, trees.large_untracked(worktree, pending))
    )


def stored(scratch: Scratch, old: str, new: str) -> Compared:
    """Find two commits, or refuse if this clone lacks one."""
    found = [scratch.resolve(f"{name}^{{commit}}") or "" for name in (old, new)]
    if not all(found):
        said = "This clone does not have those commits."
        raise Refusal("no_such_commit", said, "They are another clone's, or git has pruned them.")
    return Compared(*found)
