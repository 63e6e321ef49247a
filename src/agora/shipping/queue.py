"""The merge queue: a branch moves only to a commit on which the check has passed.

There is no daemon. Whoever lands takes the queue's lock and works all that is in it. The landings
are merged one onto the other and checked once, and a failure is bisected. One that goes by a pull
request is checked by itself, since others decide when it is merged.
"""

import os
from collections.abc import Collection, Sequence, Set
from typing import NamedTuple, Protocol

from agora.git import commits, hazards, survey
from agora.git.trees import Scratch
from agora.refusal import Refusal, Step
from agora.shipping import checks, merging, proofs
from agora.shipping.checks import Result
from agora.shipping.config import Clone
from agora.shipping.merging import Merged, Merger
from agora.square import limits
from agora.square.work import landings
from agora.square.work.claims import named
from agora.square.work.landings import Landing, Tried
from agora.system import locks
from agora.system.commands import Show
from agora.text import one_line, storable
from agora.workspace.workspace import labelled

_ROOM = limits.BODY - 16_000  # bytes of a report, beside the paths that its message names
_PATHS = 5000  # of a landing, that are compared with claims and other machines' changes
_RACES = 6  # rounds for one pull request: a failed resolution takes one, and so does a lost push


class Obstacle(NamedTuple):
    """Files that keep a branch from moving, and what the person has to do about them."""

    paths: list[str]
    advice: str


class Destination(Protocol):
    """A branch that work lands on: the trunk, or a project's.

    Unless it is `automatic`, a landing needs the person's approval. `check` is the command, if
    there is one, and `limit` its seconds. Only if it `announces` are the worktrees searched for
    seats that a landing bears on. `conflict_advice` tells an author what to do about a conflict.
    """

    branch: str
    automatic: bool
    announces: bool
    conflict_advice: str
    check: str
    limit: float

    def tip(self) -> str:
        """The commit to merge onto, as of now."""

    def obstacle(self, old: str, new: str) -> Obstacle | None:
        """What stands in the way of the change between two commits."""

    def write(self, landing: Landing, parent: str, merged: Merged) -> str:
        """Write the commit that lands a merged tree, and move nothing."""

    def proof_thread(self, landing: Landing) -> str:
        """Where the proof of a landing is posted."""

    def advance(self, old: str, new: str) -> bool:
        """Move the branch. False, and no move, if it is no longer at `old`."""


class Head(NamedTuple):
    """What a pull request's `branch` is to hold. It is at `old`, or does not exist yet.

    `commit` is the landing's, joined with what others have pushed there. If that took a merge,
    `joined` is its result, and with conflicts there is no commit. `existing` says that the branch
    has a pull request.
    """

    branch: str
    old: str
    commit: str
    existing: bool = False
    joined: Merged | None = None


class PullRequests(Protocol):
    """The destination of landings that others merge. Each is checked by itself, and then pushed."""

    automatic: bool

    def takes(self, landing: Landing) -> bool:
        """Whether a landing goes this way."""

    def tip(self) -> str:
        """The commit that a pull request would be merged onto, as of now."""

    def head(self, landing: Landing, base: str) -> Head:
        """Find the landing's branch on the remote, and what to check for it."""

    def join_advice(self, head: Head) -> str:
        """What an author has to do about a conflict with that branch."""

    def offer(self, landing: Landing, head: Head, merged: Merged, tried: Tried) -> bool:
        """Push, and open or update the pull request. False if the branch has moved meanwhile."""


class _Step(NamedTuple):
    """A landing, merged onto the step before it. `commit` is only for trying."""

    landing: Landing
    merged: Merged
    commit: str


class Queue:
    """One clone's queue for one destination. `scratch` must keep its objects."""

    def __init__(
        self,
        clone: Clone,
        scratch: Scratch,
        destination: Destination,
        show: Show | None = None,
        pulls: PullRequests | None = None,
    ) -> None:
        self.clone = clone
        self.client = clone.client
        self.scratch = scratch
        self.destination = destination
        self.show = show
        self.pulls = pulls
        self.merger = Merger(clone, scratch, resolves=bool(destination.check), show=show)
        self._place = (storable(clone.repository.common), storable(destination.branch))
        self._merges: dict[tuple[str, str], list[Merged]] = {}
        self._results: dict[str, Result | Refusal] = {}  # by tree
        self._pending: set[str] = set()  # the landings that this call has yet to deal with
        self._faults: dict[str, Refusal] = {}  # of the set-up, by tree
        self._stuck: dict[str, Refusal] = {}  # the same, by landing
        self._refused: set[tuple[str, str]] = set()  # each tip, and a tree that it did not move to

    def open(self) -> list[Landing]:
        found = self.client.call(landings.queued_landings, *self._place)
        return [each.landing for each in found if each.landing.state in landings.OPEN]

    def request(self, wanted: Sequence[landings.Wanted]) -> list[Landing]:
        return self.client.call(landings.request_landings, *self._place, wanted)

    def approve(self, landing: Landing) -> None:
        self.client.call(landings.approve_landing, landing.id, clone=self._place[0])

    def work(self, mine: Collection[str] | None = None) -> None:
        """Deal with all that is in the queue, once no other caller is at work on it.

        A landing whose check cannot run stays queued. That is raised if its id is among `mine`.
        """
        name = labelled("agora-queue", self.destination.branch)
        file = os.path.join(self.clone.repository.common, name)
        if self.show:
            self.show(b"Waiting for the queue\n")
        with locks.locked(file):
            self._pending = {each.id for each in self.open() if not each.pull_request}
            for landing in self.open():
                if landing.id in self._pending and self.pulls and self.pulls.takes(landing):
                    self._propose(self.pulls, landing)
            while self._pending:
                self.finish_arrived(base := self.destination.tip())
                todo = [landing for landing in self.open() if landing.id in self._pending]
                going = [each for each in todo if self._may_go(each, base)]
                unchecked = [landing for landing in todo if landing.state == "queued"]
                if going:
                    self._land(base, going)
                elif unchecked:
                    self._try_for_person(base, unchecked[0])
                else:
                    break
        for id, fault in self._stuck.items():
            if mine is None or id in mine:
                raise fault

    def _may_go(self, landing: Landing, base: str) -> bool:
        return landing.approved or self.destination.automatic or self._has_arrived(landing, base)

    def _has_arrived(self, landing: Landing, base: str) -> bool:
        """One that has come by another way, as inside another branch, needs no approval."""
        return (
            self.scratch.holds(base, landing.tip)
            and not merging.earlier(self.scratch, base, landing.branch, landing.tip).fork
        )

    def _propose(self, pulls: PullRequests, landing: Landing) -> None:
        """Take a landing to its pull request. A fault of the remote holds up no other landing."""
        may_go = landing.approved or pulls.automatic
        try:
            for _ in range(_RACES if may_go or landing.state == "queued" else 0):
                if landing.id in self._pending:
                    self._try_pull_request(pulls, landing, may_go=may_go)
            if landing.id in self._pending and may_go:
                said = f"The branch of {landing.id} keeps moving on the remote."
                raise Refusal("cannot_move", said, Step("land", targets=[landing.id]))
        except Refusal as refusal:
            self._stuck[landing.id] = refusal
        self._pending.discard(landing.id)

    def _try_pull_request(self, pulls: PullRequests, landing: Landing, *, may_go: bool) -> None:
        head = pulls.head(landing, base := pulls.tip())
        if head.joined and head.joined.conflicts:
            details = _cut(f"{pulls.join_advice(head)}\n{head.joined.left}")
            self._fail(Tried(landing.id, details=details))
            return
        step = self._merge(landing._replace(tip=head.commit), base, first=True)
        if not (step and self._passes(step.commit, base)):
            return  # the next round tries another resolution, or sends it back
        empty = step.merged.tree == self.scratch.tree(base) and not head.existing
        if empty and (may_go or self._has_arrived(landing, base)):
            self.client.call(landings.stage_landings, [_tried(step, base=base, merged=base)])
            self.finish_arrived(base)
            return
        shown = step._replace(merged=_together(head.joined, step.merged))
        tried = _tried(shown, base=base, proof=self._prove(step, step.commit))
        if not may_go:
            self._hold(tried)
        # It may have been sent back or replaced during the check.
        elif landing.id not in {each.id for each in self.open()} or pulls.offer(
            landing, head, step.merged, tried
        ):
            self._pending.discard(landing.id)

    def _land(self, base: str, going: list[Landing]) -> None:
        """Land the longest run of them that passes. The next round finds the rest."""
        line: list[_Step] = []
        for landing in going:
            before = line[-1].commit if line else base
            if not (step := self._merge(landing, before, first=not line)):
                continue
            if obstacle := self.destination.obstacle(before, step.commit):
                self._hold(_tried(step, in_the_way=obstacle.paths, details=obstacle.advice))
            else:
                line.append(step)
        good, bad = 0, len(line)
        if line and self._passes(line[-1].commit, base):
            good = bad
        while bad - good > 1:
            middle = (good + bad) // 2
            passes = self._passes(line[middle - 1].commit, base)
            good, bad = (middle, bad) if passes else (good, middle)
        if good:
            self._advance(base, line[:good])

    def _try_for_person(self, base: str, landing: Landing) -> None:
        """Check a landing by itself, since the person may approve it without the others."""
        if (step := self._merge(landing, base, first=True)) and self._passes(step.commit, base):
            self._hold(_tried(step, proof=self._prove(step, step.commit)))

    def _merge(self, landing: Landing, before: str, *, first: bool) -> _Step | None:
        """Merge a landing in the first way that has not failed.

        If there is none it goes back, but only if it is the `first`: the fault may be that of one
        before it.
        """
        try:
            options = self._options(landing, before)
        except Refusal as refusal:
            if refusal.code not in ("git_failed", "not_landable"):
                raise
            self._fail(Tried(landing.id, details=refusal.message))
            return None
        steps = (
            _Step(landing, m, self.scratch.commit(m.tree, before, landing.tip)) for m in options
        )
        for step in steps:
            if fault := self._faults.get(step.merged.tree):
                if first:
                    self._stuck[landing.id] = fault
                    self._pending.discard(landing.id)
                return None
            if not step.merged.conflicts and not _failed(self._results.get(step.merged.tree)):
                return step
        if first:
            self._send_back(step._replace(merged=options[0]), before)
        return None

    def _options(self, landing: Landing, before: str) -> list[Merged]:
        scratch = self.scratch
        if (key := (scratch.tree(before), landing.tip)) not in self._merges:
            if not scratch.git.ask("merge-base", before, landing.tip):
                said = f"Its commit is gone, or shares no history with {landing.onto}."
                raise Refusal("not_landable", said, "")
            options = self.merger.branch(before, landing.tip, (landing.onto, landing.branch))
            if stray := self._stray_links(before, options[0].tree):
                said = (
                    f"It adds a link out of the repository, or in the place of an ignored folder:"
                    f" {named(_storable(stray))}. Take that out, with `git rm --cached`."
                )
                raise Refusal("not_landable", said, "")
            tree = options[0].tree
            if not options[0].conflicts and (
                marked := merging.marked_files(scratch, before, tree, landing.onto)
            ):
                said = f"It has a conflict's markers in {named(_storable(marked))}. Take them out."
                raise Refusal("not_landable", said, "")
            self._merges[key] = options
        return self._merges[key]

    def _stray_links(self, before: str, tree: str) -> list[str]:
        """The links that must not land. One that the trunk has is free to reach a project."""
        scratch = self.scratch
        stray = hazards.stray_links(scratch.git, before, tree)
        trunk = self.clone.trunk(scratch).commit if stray else ""
        return [path for path in stray if scratch.entry(tree, path) != scratch.entry(trunk, path)]

    def _passes(self, commit: str, base: str) -> bool:
        try:
            return not _failed(self._result(commit, base))
        except Refusal as refusal:
            if refusal.code != "check_cannot_run":
                raise
            # On a trunk that fails, one branch may be the cause. The others must not wait for it.
            self._faults[self.scratch.tree(commit)] = refusal
            return False

    def _result(self, commit: str, base: str) -> Result | Refusal | None:
        """Check a commit, unless its tree was checked in this call or has ever passed."""
        command, tree = self.destination.check, self.scratch.tree(commit)
        if command and tree not in self._results:
            if self.show:
                self.show(b"Checking the merge\n")
            self._results[tree] = checks.passed_before(
                self.clone, tree, command
            ) or checks.on_merge(
                self.clone,
                self.scratch,
                commit,
                base,
                command,
                limit=self.destination.limit,
                show=self.show,
            )
        return self._results.get(tree)

    def _prove(self, step: _Step, commit: str) -> str:
        if not isinstance(result := self._results.get(step.merged.tree), Result):
            return ""
        thread = self.destination.proof_thread(step.landing)
        return proofs.prove_result(self.clone, self.scratch, thread, commit, result).id

    def _advance(self, base: str, line: list[_Step]) -> None:
        """Write the real commits, post the proof, and only then move the branch."""
        written = [base]
        for step in line:
            written.append(self.destination.write(step.landing, written[-1], step.merged))
        proof = self._prove(line[-1], written[-1])
        batch = [
            _tried(step, base=before, merged=after, proof=proof)
            for step, before, after in zip(line, written, written[1:], strict=False)
        ]
        if not self.client.call(landings.stage_landings, batch):
            return
        if written[-1] == base or self.destination.advance(base, written[-1]):
            self.finish_arrived(written[-1])
        elif (move := (base, line[-1].merged.tree)) in self._refused:
            said = (
                f"{one_line(storable(self.destination.branch))} cannot be moved from {base[:12]}."
            )
            raise Refusal("cannot_move", said, "See `git status` where it is checked out.")
        else:
            self._refused.add(move)

    def finish_arrived(self, tip: str) -> None:
        """Record the staged landings that the branch holds, also those of a caller that died."""
        scratch = self.scratch
        arrived = [
            each
            for each in self.client.call(landings.queued_landings, *self._place)
            if each.merged and scratch.holds(tip, each.merged)
        ]
        if not arrived:
            return
        others = None
        if self.destination.announces:
            others = survey.Survey(scratch, self.clone.config.trunk, sample=True)
        for landing, merged in arrived:
            paths = scratch.changes(landing.base, merged).keys()
            near = _changing(others, paths) if others else []
            self.client.call(
                landings.finish_landing,
                landing.id,
                _storable(list(paths)[:_PATHS]),
                summary=scratch.git("diff-tree", "-r", "--shortstat", landing.base, merged).strip(),
                worktrees=_storable(near[: limits.WORKTREES]),
                against=[
                    id for id, _ in self._others(landing, landing.base, landing.resolved) if id
                ],
            )
            self._pending.discard(landing.id)

    def _send_back(self, step: _Step, base: str) -> None:
        """Tell the author of the conflicts that are left, or of the check that failed."""
        landing, merged, _ = step
        paths, lines = merged.conflicts or merged.resolved, []
        if paths:
            lines += [line for _, line in self._others(landing, base, paths)]
            lines += filter(None, [self.destination.conflict_advice])
        if merged.conflicts:
            lines.append(merged.left)
        else:
            result = self._results[merged.tree]
            on = "Agora's resolution" if merged.resolved else f"its merge with {landing.onto}"
            lines.append(f"The check fails on {on}.")
            if not self._passes(base, ""):
                lines.append(f"It fails on {landing.onto} without this change too.")
            lines.append(result.message if isinstance(result, Refusal) else result.report())
        proof = self._prove(step, self.scratch.commit(merged.tree, base, landing.tip))
        details = _cut("\n".join(lines))
        self._fail(Tried(landing.id, proof=proof, conflicts=_storable(paths), details=details))

    def _others(self, landing: Landing, base: str, paths: list[str]) -> list[tuple[str, str]]:
        """The changes to these files that a branch lacks: each one's landing, and who made it."""
        found = {}
        changes = commits.last_changes(self.scratch, base, landing.tip, paths, merging.LANDING)
        for commit, trailer, author, subject in changes:
            id = trailer.partition(" ")[0]
            try:
                other = self.client.call(landings.show_landing, id) if id else None
            except Refusal:  # another square's
                other = None
            if other and trailer.endswith(other.tip):
                found[id] = (id, f"The other change is {landings.label(other)}: {subject}")
            else:
                found[commit] = ("", f"The other change is {commit} by {author}: {subject}")
        return [(id, one_line(storable(line), 300)) for id, line in found.values()]

    def _hold(self, tried: Tried) -> None:
        self.client.call(landings.hold_landing, tried)
        self._pending.discard(tried.id)

    def _fail(self, tried: Tried) -> None:
        self.client.call(landings.fail_landing, tried)
        self._pending.discard(tried.id)


def _changing(others: survey.Survey, paths: Set[str]) -> list[str]:
    """The worktrees whose own changes touch these paths."""
    others.weigh(work for work in others.works if paths & work.changes.keys())
    return [work.worktree.worktree for work in others.works if paths & work.changes.keys()]


def _together(first: Merged | None, last: Merged) -> Merged:
    """The last of two merges, with what was resolved in either."""
    if not (first and first.resolved):
        return last
    resolved = sorted({*first.resolved, *last.resolved})
    return last._replace(resolved=resolved, hunks=f"{first.hunks}\n{last.hunks}".rstrip())


def _failed(result: Result | Refusal | None) -> bool:
    return isinstance(result, Refusal) or not (result is None or result.passed)


def _tried(
    step: _Step,
    *,
    base: str = "",
    merged: str = "",
    proof: str = "",
    in_the_way: Sequence[str] = (),
    details: str = "",
) -> Tried:
    resolved, hunks = _storable(step.merged.resolved), _cut(step.merged.hunks)
    return Tried(
        step.landing.id, base, merged, proof, resolved, hunks, (), _storable(in_the_way), details
    )


def _storable(paths: Sequence[str]) -> list[str]:
    return list(map(storable, paths))


def _cut(text: str) -> str:
    whole = storable(text).replace("\0", "").encode()
    return whole[:_ROOM].decode(errors="ignore") + "\nThe rest is cut." * (len(whole) > _ROOM)
