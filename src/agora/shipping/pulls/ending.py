"""Ending the landing of a pull request that was closed or merged, by whichever method."""

from itertools import takewhile
from typing import TYPE_CHECKING

from agora.git import commits, trees
from agora.git.commits import Commit
from agora.git.trees import Scratch
from agora.refusal import Refusal
from agora.shipping import merging
from agora.shipping.config import Clone
from agora.shipping.queue import Queue
from agora.shipping.trunk import TrunkDestination
from agora.square.work import pull_requests
from agora.square.work.landings import Landing
from agora.text import quoted

if TYPE_CHECKING:
    from agora.shipping.github.pulls import Pull


def settle(clone: Clone, landing: Landing, pull: "Pull") -> None:
    def end(why: str, *, rejected: bool = False) -> None:
        clone.client.call(pull_requests.end_pull_request, landing.id, why, rejected=rejected)

    if not pull.merged_at:
        return end("was closed without a merge.", rejected=True)
    if pull.base.ref != landing.onto:
        return end(f"was merged into {quoted(pull.base.ref)}, which is not the trunk.")
    with trees.scratch(clone.repository, clone.env, keep=True) as scratch:
        trunk = TrunkDestination(clone, scratch, clone.github)
        tip, merged, head = trunk.fetch(landing.onto), pull.merge_commit_sha, pull.head.sha
        if not (tip and merged and scratch.holds(tip, merged)):
            said = f"{trunk.remote} does not have the merge of {landing.pull_request}."
            raise Refusal("not_landed", said, f"If that stays so, reject {landing.id}.")
        if not scratch.is_stored(head):  # its branch may be deleted by now
            trunk.fetch_refs(f"refs/pull/{pull.number}/head")
        head = head if scratch.is_stored(head) else merged
        before = _before(scratch, landing, head, merged)
        if whole := landing.undoes or _has_all(scratch, landing, head, merged):
            commits.add_trailers(scratch, merged, trunk.marks(landing))
            clone.client.call(pull_requests.stage_merge, landing.id, before, merged)
            Queue(clone, scratch, trunk).finish_arrived(tip)
        elif part := scratch.git.ask("merge-base", head, landing.tip):
            commits.add_trailers(scratch, merged, trunk.marks(landing._replace(tip=part)))
        if not whole:
            end("was merged without some of its commits. Land again, for a new pull request.")
        return trunk.follow(tip)


def _has_all(scratch: Scratch, landing: Landing, head: str, merged: str) -> bool:
    """Whether what was merged has the landing's work, though somebody may have rebased it."""
    if scratch.holds(head, landing.tip):
        return True
    landed = merging.earlier(scratch, landing.base, landing.branch, landing.tip).tips
    ours = commits.own_commits(scratch, landing.tip, head, *landed)
    theirs = set(map(_identity, commits.own_commits(scratch, head, landing.tip)))
    if ours and theirs.issuperset(map(_identity, ours)):
        return True
    return scratch.merge(merged, landing.tip).tree == scratch.tree(merged)


def _before(scratch: Scratch, landing: Landing, head: str, merged: str) -> str:
    """The trunk's commit before the pull request. GitHub names only the last one that it wrote.

    A merge and a squash are one commit. A rebase is as many as the head's commits have copies.
    """
    originals = list(map(_identity, commits.own_commits(scratch, head, merged)))
    latest = reversed(commits.own_commits(scratch, merged, landing.base))
    copies = sum(1 for _ in takewhile(lambda commit: _identity(commit) in originals, latest))
    return scratch.resolve(f"{merged}~{max(min(copies, len(originals)), 1)}") or landing.base


def _identity(commit: Commit) -> tuple[str, ...]:
    """What a rebase keeps of a commit."""
    return (commit.message, *commit.author.values())
