"""`agora land`: putting work in the queue and working that, rejecting, and undoing."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from agora.client.base import Client
from agora.git import trees
from agora.git.command import require_merges
from agora.refusal import Refusal, Step
from agora.shipping.config import FILE, Clone
from agora.shipping.pulls import following
from agora.shipping.pulls.connection import hosted
from agora.shipping.pulls.destination import PullRequestDestination
from agora.shipping.queue import Queue
from agora.shipping.targets import Finder, Target, among, listed
from agora.shipping.trunk import TrunkDestination
from agora.square import limits
from agora.square.sessions import agents
from agora.square.work import landings
from agora.square.work.landings import OPEN, Landing, Landings, Leftover, Wanted
from agora.system.commands import Show
from agora.text import quoted, storable


def land(
    client: Client,
    targets: str | Sequence[str] = (),
    message: str = "",
    *,
    all: bool = False,
    pr: bool = False,
    commit: str = "",
    show: Show | None = None,
) -> Landings:
    """Merge branches onto the trunk, run the check on the result, and only then move the trunk.

    A target is a branch, a seat, a task or a landing; with none, this worktree's branch. `all`
    takes every worktree's branch and all that waits. `message` commits what is uncommitted, which
    is otherwise refused. An agent's landing waits for the person, unless the repository says
    land = "auto" or "pr". With `pr`, or with the latter, it is pushed as a pull request instead.
    With `commit`, one target lands only if that is still its latest.
    """
    typed = [targets] if isinstance(targets, str) else list(targets)
    limits.check_text([typed, message, commit])
    limits.at_most(landings.BATCH, len(typed), "branches a landing", "Land some of them first.")
    if all and typed:
        raise Refusal("usage", "Name branches or ask for all, not both.", Step("land", all=True))
    if commit and (len(typed) != 1 or message):
        said = "A commit goes with one branch or landing, and with no message."
        raise Refusal("usage", said, "Name only that one.")
    with _opened(client, show, pr=pr) as queue:
        finder = Finder(queue, message.strip(), following.catch_up(client))
        found = finder.everything() if all else finder.named(typed, commit)
        done = _work(queue, [_as_pull_request(queue, each) for each in found] if pr else found)
    return done._replace(left_out=finder.left_out, removed=_clean_up(client))


def undo_landing(
    client: Client, id: str, *, pr: bool = False, show: Show | None = None
) -> Landings:
    """Revert a landing with a new commit, which goes through the queue like any other."""
    with _opened(client, show, pr=pr) as queue:
        following.catch_up(client)
        landing, scratch = client.call(landings.show_landing, id), queue.scratch
        name = f"undo-{landing.id}"
        if waiting := [each for each in queue.open() if each.undoes == landing.id]:
            return _work(queue, [_as_pull_request(queue, e) for e in waiting] if pr else waiting)
        if landing.state == "landed" and not scratch.holds(queue.destination.tip(), landing.commit):
            said = f"This clone's {queue.destination.branch} does not have {landing.id}."
            raise Refusal("not_landed", storable(said), "Undo it where it landed, or fetch first.")
        tip = landing.tip  # for one that has not landed, which the square refuses
        if landing.state == "landed":
            tip = scratch.commit(scratch.tree(landing.base), landing.commit)
        return _work(queue, [Wanted(name, tip, undoes=landing.id, pr=pr)])


def reject_landing(client: Client, targets: str | Sequence[str], reason: str) -> Landings:
    """Send landings back to their authors. Each is named by its id, branch, seat or task."""
    waiting = [each for each in listed(client) if each.state in OPEN]
    waiting.sort(key=lambda each: bool(each.pull_request))  # a branch's update comes first
    here = client.workspace.require_repository().branch
    found = []
    for target in ([targets] if isinstance(targets, str) else targets) or [storable(here)]:
        if not (landing := among(waiting, target)):
            said = f"No landing of {quoted(target)} is in the queue."
            raise Refusal("no_such_landing", said, landings.LIST)
        found.append(landing.id)
    ids = dict.fromkeys(found)
    return Landings([client.call(landings.reject_landing, id, reason) for id in ids])


def still_running(client: Client, found: Landings) -> list[str]:
    """Name the started agents whose work has just landed, and that the caller could now stop."""
    landed = {each.branch for each in found.landings if each.state == "landed"}
    if client.remote or client.workspace.harness or not landed:
        return []
    if not (started := [a for a in client.call(agents.started_agents) if a.handle in landed]):
        return []
    from agora.system import processes  # it needs a library, which the one-file build lacks

    return [agent.handle for agent in started if processes.lives(*agent.holder)]


def _clean_up(client: Client) -> list[Leftover]:
    if client.remote or not client.call(agents.started_agents):
        return []
    from agora.shipping import leftovers  # it needs a library, which the one-file build lacks

    return leftovers.remove_landed(client)


@contextmanager
def _opened(client: Client, show: Show | None, *, pr: bool) -> Iterator[Queue]:
    clone = Clone(client)
    if pr or clone.config.land == "pr":
        hosted(clone)  # so that nothing is queued for a remote that cannot take it
    with trees.scratch(clone.repository, clone.env, keep=True) as scratch:
        require_merges(scratch.git)
        with closing(PullRequestDestination(clone, scratch)) as pulls:
            yield Queue(clone, scratch, TrunkDestination(clone, scratch), show, pulls)


def _as_pull_request(queue: Queue, target: Target) -> Target:
    if isinstance(target, Wanted):
        return target._replace(pr=True)
    if target.pr or target.state not in OPEN:
        return target
    if target.id not in {each.id for each in queue.open()}:
        said = f"{target.id} is in the queue of another clone."
        raise Refusal("not_here", said, "Its author can ask for a pull request: agora land --pr")
    return Wanted(target.branch, target.tip, target.task, target.author, target.undoes, pr=True)


def _work(queue: Queue, found: Sequence[Target]) -> Landings:
    """Put what was found in the queue, work that, and give how each has fared."""
    client = queue.client
    wanted = [each for each in found if isinstance(each, Wanted)]
    asked = iter(queue.request(wanted) if wanted else ())
    ids = []
    for each in found:
        if isinstance(each, Landing) and each.state in OPEN and not client.workspace.harness:
            queue.approve(each)
        ids.append(each.id if isinstance(each, Landing) else next(asked).id)
    due = any(isinstance(each, Wanted) or not each.pull_request for each in found)
    if due and not queue.destination.check:
        client.warn(f"{FILE} names no check, so nothing is tested and only a clean merge lands.")
    if due:
        queue.work(ids)
    return Landings([client.call(landings.show_landing, id) for id in dict.fromkeys(ids)])
