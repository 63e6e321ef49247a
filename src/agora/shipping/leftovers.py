"""Removing the worktrees of agents that have ended, never one with work that the trunk lacks."""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from agora.client.base import Client
from agora.git import fast_forward, trees
from agora.git.checkouts import Worktree, git_at
from agora.git.repository import Repository
from agora.git.trees import Scratch
from agora.git.trunk import HEADS, find_trunk
from agora.refusal import Refusal
from agora.shipping import isolation, prepare
from agora.shipping.config import Clone
from agora.square.sessions import agents
from agora.square.sessions.agents import Holder, Started
from agora.square.work.claims import named
from agora.square.work.landings import Leftover
from agora.system import folders, processes
from agora.system.files import make_folder
from agora.text import one_line, storable
from agora.workspace import sessions

_PREPARED = "agora-ready"  # in the worktree's git folder: an ignored file that is newer is work
_CACHES = {*prepare.DEPENDENCIES, "__pycache__", ".DS_Store"}
_GIT_WAIT = 5.0  # seconds for a git command in a worktree to end


def clean(client: Client, *, dry_run: bool = False) -> list[Leftover]:
    """Remove the worktree and the branch of each started agent that has ended and left no work.

    An unfinished task of its own is free again. Only the admin can.
    """
    client.require_person_here()
    return [_try(client, agent, dry_run=dry_run) for agent in _ended(client)]


def remove_landed(client: Client, handle: str = "") -> list[Leftover]:
    """Remove the worktrees, or one agent's, whose work has landed and whose agents have ended."""
    found = _ended(client)
    tried = (
        _try(client, agent) for agent in found if agent.landed and handle in ("", agent.handle)
    )
    return [leftover for leftover in tried if leftover.removed]


def undo_start(clone: Clone, handle: str, commit: str, *, cancel: bool) -> None:
    """Take back a start that failed, unless its harness has worked by now."""
    agent = clone.client.call(agents.started_agent, handle)
    if agent.state == "starting" or not (agent.seen_at or _work(clone, agent)):
        if agent.state == "running":
            processes.end(*agent.holder)
        _remove(clone, agent, commit, cancel=cancel)


def mark_prepared(worktree: Repository) -> None:
    Path(worktree.git_dir, _PREPARED).touch()


def this_process() -> Holder:
    return Holder(os.getpid(), processes.start_time(os.getpid()))


def _ended(client: Client) -> list[Started]:
    found = client.call(agents.started_agents)
    return [agent for agent in found if not (agent.by_hand or processes.lives(*agent.holder))]


def _try(client: Client, agent: Started, *, dry_run: bool = False) -> Leftover:
    found = Leftover(agent.handle, agent.worktree, removed=False)
    try:
        clone = Clone(client, agent.clone)
        tip = _tip(clone, agent)
        if (reason := _work(clone, agent) or _user(agent)) or dry_run:
            return found._replace(kept_for=reason)
        if not client.call(
            agents.pass_agent, agent.handle, agent.holder, "removing", me := this_process()
        ):
            return found._replace(kept_for="another command has just taken it")
        try:
            with clone.explained(agent.worktree):
                saved = _save_ignored(clone, agent)
                _remove(clone, agent, tip)
        except BaseException:
            client.call(agents.pass_agent, agent.handle, me, "stopped", agent.holder)
            raise
    except Refusal as refusal:
        return found._replace(kept_for=refusal.message)
    return found._replace(removed=True, saved=storable(saved))


def _worktree(clone: Clone, agent: Started) -> Worktree:
    return Worktree(agent.worktree, git_at(agent.clone, clone.env))


def _tip(clone: Clone, agent: Started) -> str:
    git = git_at(agent.clone, clone.env)
    return git.ask("show-ref", "--verify", "--hash", HEADS + agent.handle) or ""


def _work(clone: Clone, agent: Started) -> str:
    """Say what an agent has that the trunk lacks, or give ""."""
    from agora.shipping import uncommitted  # it loads the resolver, which a start does not need

    worktree = _worktree(clone, agent)
    place = worktree.place
    has_files = os.path.isdir(agent.worktree) and os.listdir(agent.worktree)
    if has_files and not place and agent.state != "removing":  # which a kill has cut short
        return "git no longer knows its folder as a worktree"
    with trees.scratch(clone.repository, clone.env) as scratch:
        tips = {_tip(clone, agent)}
        if place and worktree.whole:
            if command := fast_forward.unfinished(place):
                return f"a {command} is under way in it"
            pending = uncommitted.work(worktree.git, scratch, place)
            inside = [*pending.nested, *worktree.submodules_with_work(anywhere=True)]
            if paths := sorted({*pending.changes, *inside}):
                return f"uncommitted: {named(list(map(storable, paths)))}"
            tips.add(worktree.git("rev-parse", "HEAD"))
        trunk = find_trunk(scratch, clone.config.trunk)
        if all(_has_landed(scratch, trunk.commit, agent.handle, tip) for tip in tips - {""}):
            return ""
    return f"commits that {one_line(storable(trunk.branch))} lacks"


def _has_landed(scratch: Scratch, trunk: str, branch: str, tip: str) -> bool:
    """Whether the trunk has a commit, also as a squash or a rebase, and has not undone it."""
    from agora.shipping import merging

    earlier = merging.earlier(scratch, trunk, branch, tip)
    return not earlier.fork and (tip in earlier.tips or scratch.holds(trunk, tip))


def _user(agent: Started) -> str:
    """Name a process that stands in the worktree, other than those that the agent has left.

    The page and the radar run git in every worktree, so a git is given time to end.
    """
    deadline = time.monotonic() + _GIT_WAIT
    for found in processes.standing_in(agent.worktree):
        if found.env.get(sessions.STARTED) != agent.handle or found.pid == os.getpid():
            if found.name == "git" and _ends_by(found, deadline):
                continue
            return f"in use by {one_line(storable(found.name))} (process {found.pid})"
    return ""


def _ends_by(process: processes.Found, deadline: float) -> bool:
    while processes.lives(process.pid, process.started):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def _save_ignored(clone: Clone, agent: Started) -> str:
    """Move out the ignored files that were written since `prepare`, and return where they went."""
    worktree = _worktree(clone, agent)
    if not (worktree.place and (mark := Path(worktree.place.git_dir, _PREPARED)).exists()):
        return ""
    ignored = worktree.git(
        "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    since, top = mark.stat().st_mtime_ns, Path(agent.worktree)
    tops = dict.fromkeys(top / path for path in ignored.split("\0")[:-1])
    files = dict.fromkeys(file for path in tops for file in _written(path, since))
    if not files:
        return ""
    saved = clone.place(f"{agent.handle}-{os.urandom(2).hex()}", kind="saved")
    make_folder(saved)
    for file in files:
        (target := Path(saved, file.relative_to(top))).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, target)
    return saved


def _written(path: Path, since: int) -> Iterator[Path]:
    """Yield the files at or below a path that have come or changed since a time, caches aside."""
    if path.is_symlink() or path.name in _CACHES:
        return
    if not path.is_dir():
        if path.lstat().st_ctime_ns > since:
            yield path
    elif not (path / "CACHEDIR.TAG").exists():
        for inner in path.iterdir():
            yield from _written(inner, since)


def _remove(clone: Clone, agent: Started, tip: str, *, cancel: bool = False) -> None:
    """Remove all that an agent has. Its branch goes only if it is still at `tip`."""
    client, worktree = clone.client, _worktree(clone, agent)
    for found in processes.standing_in(agent.worktree):
        if found.env.get(sessions.STARTED) == agent.handle:
            processes.end(found.pid, found.started)
    worktree.remove()
    folders.remove(agent.worktree)  # git stops at a read-only folder
    worktree.repository.run("worktree", "remove", "--force", agent.worktree)  # if that was gone
    if tip and not fast_forward.checkout_of(clone.repository, agent.handle):
        worktree.repository.run("update-ref", "-d", HEADS + agent.handle, tip)
    isolation.forget_worker(clone, agent.worktree)
    folders.remove(client.workspace.agent_folder(client.path(), agent.handle))
    client.call(agents.forget_agent, agent.handle, cancel=cancel)
