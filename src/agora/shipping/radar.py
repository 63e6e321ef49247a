"""The radar: collisions that nobody announced. Git's machinery loads when it is first used."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from agora import durations
from agora.client.base import Client
from agora.refusal import Refusal
from agora.square.work import collisions
from agora.square.work.collisions import Collision
from agora.square.work.reports import report_changes
from agora.text import storable

INTERVAL = 5.0


class Radar(NamedTuple):
    """The gravest collisions come first. None is ever left out, so `more` is 0."""

    collisions: list[Collision]
    more: int = 0

    @property
    def failed(self) -> bool:
        return any(collision.kind in collisions.FAILURES for collision in self.collisions)


def radar(client: Client, *, notify: bool = False, check: str | None = None) -> Radar:
    """Trial-merge the worktrees that touch the same files, and each with the default branch.

    `notify` tells the seats of new collisions. `check` is a shell command to run on the merge of
    all worktrees.
    """
    return _sweeper(client, notify, check)()


def watch_radar(
    client: Client, *, notify: bool = False, check: str | None = None, interval: float = INTERVAL
) -> Iterator[Radar]:
    """What the radar finds now, and then whenever that changes."""
    interval = durations.seconds(interval)
    sweep = _sweeper(client, notify, check)
    last = None
    while True:
        found = sweep()
        if (now := [collision._replace(output="") for collision in found.collisions]) != last:
            last = now
            yield found
        time.sleep(interval)


def changed_elsewhere(client: Client, paths: Sequence[str]) -> list[Collision]:
    """An overlap for each other worktree that has changed some of these files.

    The paths are relative to the repository. No other file is looked at unless one is found.
    """
    from agora.git import survey, trees
    from agora.shipping.sweep import Sweep

    with trees.scratch(client.workspace.require_repository(), client.workspace.env) as scratch:
        return Sweep(client, survey.Survey(scratch, "", paths)).changed_elsewhere(paths)


def _sweeper(client: Client, notify: bool, check: str | None) -> Callable[[], Radar]:
    """Between its sweeps it remembers the warnings given and the trees checked."""
    from agora.git import survey, trees
    from agora.shipping.blame import Checker
    from agora.shipping.sweep import Sweep, folder

    if check is not None and not check.strip():
        raise Refusal("no_command", "The check's command is empty.", "Name one, such as pytest.")
    warned: set[str] = set()

    def warn(warning: str) -> None:
        if warning not in warned:
            warned.add(warning)
            client.warn(warning)

    checker = Checker(check, warn) if check else None

    def sweep() -> Radar:
        with trees.scratch(client.workspace.require_repository(), client.workspace.env) as scratch:
            seen = survey.Survey(scratch, "")
            found = (swept := Sweep(client, seen)).collisions(checker)
        unread = {folder(work): work.fault for work in seen.works if work.fault}
        for worktree, fault in unread.items():
            warn(f"The radar leaves out {worktree}. {fault}")
        clone = storable(scratch.repository.common)
        if notify:
            client.call(
                collisions.report_collisions, clone, found, checked=bool(check), unread=list(unread)
            )
        return Radar(found + client.call(report_changes, clone, swept.reports(), notify=notify))

    return sweep
