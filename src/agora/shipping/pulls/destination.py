"""A pull request as the queue's destination: its branch on the remote, and what is pushed there.

Nothing is pushed by force. Where the remote's branch has commits that the landing lacks, be they a
reviewer's or those from before a rebase, a merge of the two is pushed.
"""

from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

from agora.git import commits
from agora.git.trees import Scratch
from agora.refusal import Refusal
from agora.shipping import merging
from agora.shipping.config import FILE, Clone
from agora.shipping.merging import Merged, Merger
from agora.shipping.pulls import description
from agora.shipping.pulls.connection import connect
from agora.shipping.queue import Head
from agora.shipping.trunk import TrunkDestination
from agora.square import limits
from agora.square.work import proofs, pull_requests
from agora.square.work.landings import Landing, Tried
from agora.text import one_line, storable

if TYPE_CHECKING:
    from agora.shipping.github.pulls import Pulls


class PullRequestDestination:
    """It reaches neither the remote nor GitHub until it has a landing."""

    def __init__(self, clone: Clone, scratch: Scratch) -> None:
        self.clone = clone
        self.client = clone.client
        self.scratch = scratch
        self.automatic = clone.config.land in ("auto", "pr")

    @cached_property
    def trunk(self) -> TrunkDestination:
        return TrunkDestination(self.clone, self.scratch, self.clone.github)

    @cached_property
    def github(self) -> "Pulls":
        return connect(self.clone)

    def close(self) -> None:
        if "github" in vars(self):
            self.github.close()

    def takes(self, landing: Landing) -> bool:
        return landing.pr or self.clone.config.land == "pr"

    def tip(self) -> str:
        if not (tip := self.trunk.fetch(self.trunk.branch)):
            name = one_line(storable(self.trunk.branch))
            said = f"{self.trunk.remote} has no branch {name} for a pull request to go to."
            raise Refusal("no_trunk", said, f"Push it, or correct `trunk` in {FILE}.")
        return tip

    def head(self, landing: Landing, base: str) -> Head:
        scratch, tip = self.scratch, landing.tip
        if landing.approved or self.automatic:
            _ = self.github  # without a token, a long check would run for nothing
        clone = storable(self.clone.repository.common)
        pushed = self.client.call(pull_requests.pushed_landings, clone)
        last = next((each for each in reversed(pushed) if each.branch == landing.branch), None)
        if last:
            branch, old = last.pushed_to, self.trunk.fetch(last.pushed_to)
        else:
            branch, old = self._own_branch(landing, base)
        head = Head(branch, old, tip, existing=bool(last))
        if not old or scratch.holds(tip, old):
            return head
        # After a rebase or an amend, what the author has taken out must not come back.
        rewritten = last and not scratch.holds(tip, last.tip) and scratch.holds(old, last.tip)
        if scratch.holds(old, tip) and not rewritten:
            return head._replace(commit=old)
        merger = Merger(self.clone, scratch, resolves=bool(self.trunk.check))
        names = (f"{self.trunk.remote}/{branch}", landing.branch)
        joined = merger.options(old, tip, names, last.tip if last and rewritten else "")[0]
        if joined.conflicts:
            return head._replace(commit="", joined=joined)
        message, marks = (
            f"Merge {names[0]} into {names[1]}",
            merging.resolved_marks(joined.resolved),
        )
        commit = self.trunk.commit(joined.tree, message, marks, tip, old)
        return head._replace(commit=commit, joined=joined)

    def join_advice(self, head: Head) -> str:
        theirs = f"{self.trunk.remote}/{head.branch}"
        return (
            f"It conflicts with commits on its pull request's branch. Run `git merge {theirs}` in"
            " the branch's worktree, fix what it reports, and land."
        )

    def offer(self, landing: Landing, head: Head, merged: Merged, tried: Tried) -> bool:
        pull = self.github.open_from(head.branch)  # a bad token stops it before the push
        commit = self._to_push(landing, head, merged, tried.base)
        if commit != head.old and not self.trunk.push(head.branch, head.old, commit):
            return False
        paths = [storable(path) for path in self.scratch.changes(tried.base, merged.tree)]
        known = self.client.call(pull_requests.publishable, landing.id, paths[: limits.REPORTED])
        proof = None
        if tried.proof:
            proof = self.client.call(proofs.judge_proof, tried.proof, merged.tree).proof
        body = description.body(landing, known, proof, list(tried.resolved))
        if pull:
            self.github.set_body(pull.number, description.updated(pull.body or "", body))
        else:
            title = known.task.title if known.task else self._subject(commit, tried.base, landing)
            pull = self.github.create(head.branch, landing.onto, description.title(title), body)
        self.client.call(pull_requests.record_pull_request, tried, pull.html_url, head.branch)
        return True

    def _own_branch(self, landing: Landing, base: str) -> tuple[str, str]:
        """Find a name on the remote that is free or has this same work, with its commit."""
        stem = landing.branch.removeprefix(f"{self.trunk.remote}/")
        for name in (f"{stem}-{n}" if n > 1 else stem for n in count(1)):
            if not (old := self.trunk.fetch(name)):
                break
            fork = self.scratch.git.ask("merge-base", old, landing.tip)
            related = fork and not self.scratch.holds(base, fork)
            if related and (fork in (old, landing.tip) or self.github.open_from(name)):
                break
        return name, old

    def _to_push(self, landing: Landing, head: Head, merged: Merged, base: str) -> str:
        """The branch's own commit, if GitHub's merge of it is the one that was checked.

        It is not after a resolution, a squash or an undo, and then the trunk is merged in here.
        """
        scratch = self.scratch
        if landing.undoes and not head.old:
            return self.trunk.write(landing, base, merged)
        plain = scratch.merge(base, head.commit)
        squashed = merging.earlier(scratch, base, landing.branch, head.commit).tips
        same = plain.clean and plain.tree == merged.tree
        if same and (not squashed or scratch.holds(head.commit, base)):
            return head.commit
        message = f"Merge {landing.onto} into {landing.branch}"
        marks = merging.resolved_marks(merged.resolved)
        return self.trunk.commit(merged.tree, message, marks, head.commit, base)

    def _subject(self, commit: str, base: str, landing: Landing) -> str:
        """The subject of the first commit that is new."""
        landed = merging.earlier(self.scratch, base, landing.branch, commit).tips
        own = commits.own_commits(self.scratch, commit, base, *landed)
        return (own and own[0].message.partition("\n")[0]) or landing.branch
