"""One look at a clone's worktrees: their collisions, changes and distance from the trunk.

It tells no seat, and runs no check.
"""

import os
from typing import NamedTuple

from agora.client.base import Client
from agora.git import survey, trees
from agora.refusal import Refusal
from agora.shipping import config
from agora.shipping.sweep import Sweep, folder, snapshots
from agora.square.page.agents import Agent
from agora.square.page.collisions import Changed, KnownCollision
from agora.square.work.collisions import KINDS, forget_collisions
from agora.text import storable
from agora.workspace.workspace import Workspace

_OLD_GIT = "Conflicts are not shown, since finding them takes git 2.38 or later."


class Standing(NamedTuple):
    """One worktree against the trunk. `differs` says that merging it would change the trunk."""

    branch: str
    head: str
    ahead: int
    behind: int
    dirty: int
    differs: bool


class Overview(NamedTuple):
    """What one look found. `worktrees` are by their folders, and `trunk` is its local branch.

    `clone` is empty unless it has looked at one. `faults` say what it could not look at.
    """

    clone: str = ""
    collisions: tuple[KnownCollision, ...] = ()
    changes: tuple[Changed, ...] = ()
    faults: tuple[str, ...] = ()
    worktrees: dict[str, Standing] = {}  # noqa: RUF012
    trunk: str = ""
    github: tuple[str, ...] = ()  # why pull requests are not followed, if whoever looks does that

    def with_known(self, known: list[KnownCollision]) -> list[KnownCollision]:
        """List these collisions, and of the record's those that this look could not find."""
        told = [c for c in known if not self.clone or c.clone != self.clone or c.kind == "check"]
        return sorted([*self.collisions, *told], key=lambda c: KINDS.index(c.kind))

    def standing(self, agent: Agent) -> Standing | None:
        return None if agent.machine else self.worktrees.get(agent.worktree)

    def measured(self, agent: Agent) -> Agent:
        """Return the agent with what git says of its worktree."""
        if not (found := self.standing(agent)):
            return agent
        return agent._replace(
            branch=found.branch, ahead=found.ahead, behind=found.behind, dirty=found.dirty
        )


def look(client: Client, workspace: Workspace, *, resolving: bool) -> Overview:
    """Look at the workspace's clone. `resolving` also tries each conflict, which takes time."""
    try:
        return _look(client, workspace, resolving)
    except Refusal as refusal:
        return Overview(faults=(refusal.message,))
    except OSError as fault:  # a worktree may vanish under it
        return Overview(faults=(f"The radar failed ({fault.strerror}).",))


def _look(client: Client, workspace: Workspace, resolving: bool) -> Overview:
    repo, settings = storable(workspace.repo), config.approved(workspace)
    with trees.scratch(workspace.require_repository(), workspace.env) as scratch:
        stored = snapshots(client, scratch.repository)
        seen = survey.Survey(scratch, settings.trunk, sample=True, snapshots=stored)
        swept = Sweep(client, seen)
        found = swept.collisions(settings if resolving else None, None)
        standings = {
            folder(work): Standing(
                storable(work.branch),
                work.heads[0],
                len(work.commits),
                work.behind(),
                work.dirty,
                bool(work.changes),
            )
            for work in seen.works
            if not work.fault
        }
    clone = f":{storable(scratch.repository.common)}"
    unread = [folder(work) for work in seen.works if work.fault]
    client.call(forget_collisions, clone, found, unread=unread)
    left_out = [f"The radar leaves a worktree out. {w.fault}" for w in seen.works if w.fault]
    return Overview(
        clone,
        tuple(KnownCollision(repo, clone, c.kind, c.seats, c.paths, c.summary()) for c in found),
        tuple(
            Changed(repo, clone, branch or os.path.basename(place), f":{place}", paths)
            for place, branch, paths in swept.reports()
        ),
        (*left_out, *([] if seen.merges else [_OLD_GIT])),
        standings,
        storable(seen.base.local),
    )
