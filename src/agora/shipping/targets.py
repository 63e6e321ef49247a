"""What the words after `agora land` mean: branches, seats, tasks, landings and projects."""

from collections.abc import Sequence

from agora.client.base import Client
from agora.git import fast_forward
from agora.git.command import Git
from agora.git.repository import find_repository
from agora.git.trunk import HEADS, REMOTES
from agora.refusal import Refusal, Step, did_you_mean
from agora.shipping import merging, uncommitted
from agora.shipping.queue import Queue
from agora.square import limits
from agora.square.sessions import joining
from agora.square.teams import board, projects
from agora.square.work import landings
from agora.square.work.landings import OPEN, Landing, Wanted
from agora.text import one_line, quoted, storable

Target = Wanted | Landing  # a branch to ask for, or a landing that exists


def listed(client: Client, branch: str = "") -> list[Landing]:
    return client.call(landings.landings, branch=branch, limit=limits.PAGE).landings


def among(found: list[Landing], target: str) -> Landing | None:
    """The landing with this branch, or else this id, author or task."""
    task = _task_number(target)
    for test in (
        lambda each: each.branch == target,
        lambda each: each.id == target.upper(),
        lambda each: each.author == target.removeprefix("@").lower(),
        lambda each: bool(task) and each.task == task,
    ):
        if landing := next(filter(test, found), None):
            return landing
    return None


def tip_of(git: Git, branch: str) -> str:
    """The latest commit of a branch, or of a remote's. Empty if there is none."""
    for ref in (HEADS + branch, REMOTES + branch):
        if tip := git.ask("show-ref", "--verify", "--hash", ref):
            return tip
    return ""


def require_unmoved(branch: str, tip: str, shown: str) -> None:
    """Refuse a branch that is at another commit than was shown. A deleted one has no `tip`."""
    if tip not in ("", shown):
        said = f"{one_line(branch)} has moved from {one_line(shown[:12])} to {tip[:12]}."
        raise Refusal("moved", f"{said} Nothing was landed.", "Review its latest commit.")


def _task_number(target: str) -> int:
    digits = target.lower().removeprefix("#").removeprefix("task-")
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 10 else 0


class Finder:
    """Finds the commits that a call means. `left_out` are the branches that `everything` skips.

    `ended` are the landings whose pull requests this very call has found to be over.
    """

    def __init__(self, queue: Queue, message: str, ended: Sequence[Landing] = ()) -> None:
        self.ended = ended
        self.clone, self.client, self.scratch = queue.clone, queue.client, queue.scratch
        self.message = message
        self.trunk = queue.destination.branch
        self.trunk_tip = self.clone.trunk(self.scratch).commit
        self.is_person = not self.client.workspace.harness
        onto = storable(self.trunk)
        found = [e for e in listed(self.client) if e.state in OPEN and e.onto == onto]
        self.open = [each for each in found if not each.pull_request]
        self.pushed = [each for each in found if each.pull_request]  # there is nothing to approve
        self.rejected = self.client.call(landings.landings, state="rejected").landings
        self.here = {landing.id for landing in queue.open()}
        self.left_out: list[str] = []

    def named(self, typed: list[str], commit: str = "") -> list[Target]:
        if commit:
            return [self._exactly(typed[0], commit)]
        here = self.clone.repository
        if not typed and here.branch in ("", self.trunk):
            # This goes on after a kill, or once a file is out of the way, and approves nothing.
            approved = (each for each in self.open if each.approved)
            return [*self.ended, *self.pushed, *approved] or self._no_branch()
        found = [self._find(target) for target in dict.fromkeys(typed)] or [Wanted(here.branch, "")]
        return [each if isinstance(each, Landing) else self._ready(each) for each in found]

    def everything(self) -> list[Target]:
        """All that waits, each worktree's branch with new work, and completed projects' results."""
        found: list[Target] = []
        for landing in self.open:
            tip = self._tip(landing.branch)
            moved = landing.id in self.here and not landing.undoes and tip != landing.tip
            try:
                if moved and not (tip and self.scratch.holds(tip, landing.tip)):
                    said = f"The commit of {landing.id} is no longer on that branch."
                    raise Refusal("moved", f"{said} Land it by its id, or reject it.", "")
                found.append(self._keeping(landing, refuse=True))
                self.left_out += [landing.branch] * moved
            except Refusal as refusal:
                self._leave_out(landing.branch, refusal)
        places = map(find_repository, self.clone.repository.checkouts)
        names = [
            place.branch for place in places if place and not place.branch.startswith("agora/")
        ]
        ended = (p for p in self.client.call(projects.projects) if p.state == projects.COMPLETED)
        names += [self._result_of(project.name) for project in ended]
        for name in dict.fromkeys(names):
            if name in ("", self.trunk) or any(e.branch == storable(name) for e in self.open):
                continue
            try:
                ready = self._ready(Wanted(name, ""), again=False)
            except Refusal as refusal:
                if refusal.code != "nothing_to_land":
                    self._leave_out(storable(name), refusal)
            else:
                found += [ready] if isinstance(ready, Wanted) else []
        return found

    def _exactly(self, target: str, commit: str) -> Target:
        """What a word names, if it is still the commit that the person was shown."""
        found = self._find(target)
        if isinstance(found, Wanted):
            require_unmoved(found.branch, self._tip(found.branch), commit)
            # A landing of an older commit is replaced, and not approved in this one's stead.
            self.open = [e for e in self.open if e.branch != found.branch or e.tip == commit]
            found = self._ready(found)
        elif found.id in self.here and not found.undoes:
            require_unmoved(found.branch, self._tip(found.branch), commit)
        require_unmoved(found.branch, found.tip, commit)
        return found

    def _leave_out(self, branch: str, refusal: Refusal) -> None:
        self.left_out.append(branch)
        self.client.warn(f"This leaves out {one_line(branch)}. {refusal}")

    def _no_branch(self) -> list[Target]:
        where = "the trunk" if self.clone.repository.branch else "no branch"
        said = f"This worktree is on {where}, so name what to land."
        if self.open:
            said += f" In the queue: {', '.join(landings.label(each) for each in self.open[:5])}."
        step = Step("land", all=True) if self.is_person else "Work on a branch: git switch -c NAME"
        raise Refusal("no_branch", said, step)

    def _find(self, target: str) -> Target:
        """What a word names: a branch, or else a landing, a task, a seat or a project."""
        if self._tip(target):
            return Wanted(target, "")
        if target[:1] in ("L", "l") and landings.number(target):
            landing = self.client.call(landings.show_landing, target)
            if landing.state not in (*OPEN, "landed"):
                said = f"{landing.id} has ended: its state is {landing.state}."
                raise Refusal("landing_ended", said, Step("land", targets=[landing.branch]))
            if landing.onto != storable(self.trunk) and landing.state in OPEN:
                said = f"{landing.id} is for {one_line(landing.onto)}, which is not the trunk."
                raise Refusal(
                    "no_trunk", said, Step("land", targets=[landing.id], reject=True, message="WHY")
                )
            settled = landing.pull_request or landing.state not in OPEN
            return landing if settled else self._keeping(landing)
        waiting = among(self.open, target)
        if waiting and self.is_person and not self.message:
            return self._keeping(waiting)
        if number := _task_number(target):
            return self._of_task(number)
        seats = self._seats()
        if seat := seats.get(target.removeprefix("@").lower()):
            return Wanted(self._branch_of(seat), "", author=seat.handle)
        if result := self._result_of(target):
            return Wanted(result, "")
        branches = self.scratch.git("for-each-ref", "--format=%(refname:short)", HEADS).split("\n")
        near = did_you_mean(target, [*map(storable, branches), *seats])
        said = f"There is no branch, seat or task {quoted(target)}.{near}"
        raise Refusal("no_such_branch", said, landings.LIST)

    def _of_task(self, number: int) -> Target:
        task = self.client.call(board.show_task, number)
        if task.landing:
            return self.client.call(landings.show_landing, task.landing)
        if task.project:
            said = f"The supervisor of {task.project} merges task {number}."
            raise Refusal("supervised", said, Step("project_status", name=task.project))
        handle = task.holder or task.assignee
        if not (seat := self._seats().get(handle)):
            said = f"Nobody has taken task {number}, so it has no branch."
            raise Refusal("no_such_branch", said, Step("show_task", number=number))
        return Wanted(self._branch_of(seat), "", number, author=handle)

    def _seats(self) -> dict[str, joining.Seat]:
        return {seat.handle: seat for seat in self.client.call(joining.roster)}

    def _branch_of(self, seat: joining.Seat) -> str:
        """The branch that a seat's worktree is on now, or else the one that it last called from."""
        place = find_repository(seat.worktree) if seat.worktree else None
        ours = place and place.common == self.clone.repository.common
        branch = place.branch if place and ours and place.worktree == seat.worktree else seat.branch
        if not (branch and self._tip(branch)):
            said = f"{seat.handle} is on no branch of this repository."
            raise Refusal("no_such_branch", said, "Name the branch.")
        return branch

    def _result_of(self, project: str) -> str:
        return next(filter(self._tip, (f"agora/{project}+ahead", f"agora/{project}")), "")

    def _tip(self, branch: str) -> str:
        return tip_of(self.scratch.git, branch)

    def _keeping(self, landing: Landing, *, refuse: bool = False) -> Landing:
        """The person approves the commit that was checked, and not what has come since."""
        if self._tip(landing.branch) not in ("", landing.tip):
            self.client.warn(
                f"{one_line(landing.branch)} has changed since {landing.id} was asked for. Only"
                f" {landing.tip[:12]} is approved. To land the rest too, run this again."
            )
        self._mind_carried(landing.branch, landing.tip, refuse=refuse)
        return landing

    def _mind_carried(self, branch: str, tip: str, *, refuse: bool = False) -> None:
        """Warn of other landings that a branch is built on, or `refuse` a rejected one."""
        others = [e for e in (*self.open, *self.pushed, *self.rejected) if e.branch != branch]
        own = others and self.scratch.git.ask("rev-list", tip, f"^{self.trunk_tip}")
        for other in (each for each in others if own and each.tip in own):
            said = f"{one_line(branch)} holds the commits of {landings.label(other)}"
            if other.state in OPEN:
                self.client.warn(f"{said}, which land with it.")
            elif listed(self.client, other.branch)[0].id == other.id:  # and not asked for since
                if refuse:
                    step = "Take them out with `git rebase`, or ask the person to land it."
                    raise Refusal("carries_rejected", f"{said}, which was sent back.", step)
                self.client.warn(f"{said}, which was sent back. They land with it.")

    def _ready(self, wanted: Wanted, *, again: bool = True) -> Target:
        """Give a branch's commit, once nothing in its worktree is left out.

        Unless `again`, a commit that was rejected or undone is passed over.
        """
        branch, name, scratch = wanted.branch, storable(wanted.branch), self.scratch
        if branch == self.trunk:
            said = f"{one_line(name)} is the trunk, which other branches land on."
            raise Refusal("no_branch", said, "Work on a branch: git switch -c NAME")
        for closed in (e for e in self.ended if (e.branch, e.state) == (name, "rejected")):
            return closed  # the caller must hear of that before another is opened
        waiting = next((each for each in self.open if each.branch == name), None)
        if waiting and self.is_person and not (waiting.approved or self.message):
            return self._keeping(waiting)
        if checkout := fast_forward.checkout_of(self.clone.repository, branch):
            uncommitted.settle(self.clone, scratch, checkout, self.message)
        tip = self._tip(branch)
        last = next((each for each in listed(self.client, name) if each.tip == tip), None)
        undone = again and merging.earlier(scratch, self.trunk_tip, name, tip).fork
        if last and not undone:
            if last.state == "landed" and scratch.holds(self.trunk_tip, last.commit):
                return last
            if last.state == "rejected" and not again:
                return last
        if not (undone or waiting) and scratch.holds(self.trunk_tip, tip):
            said = f"{one_line(name)} has no commit that {one_line(storable(self.trunk))} lacks."
            raise Refusal(
                "nothing_to_land", said, "Commit the work first, or land with -m MESSAGE."
            )
        self._mind_carried(name, tip, refuse=not (self.is_person and again))
        return wanted._replace(branch=name, tip=tip)
