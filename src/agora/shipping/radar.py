"""The radar: collisions that nobody announced. Git's machinery loads when it is first used."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from agora import durations
from agora.client.base import Client
from agora.refusal import Refusal
from agora.square.work import collisions
from agora.square.work.collision_news import TOLD_AT_ONCE
from agora.square.work.collisions import Collision, report_changes
from agora.text import storable

if TYPE_CHECKING:
    from agora.shipping.config import Clone
    from agora.shipping.sweep import Sweep

INTERVAL = 5.0


class Radar(NamedTuple):
    """The gravest collisions come first. None is ever left out, so `more` is 0."""

    collisions: list[Collision]
    more: int = 0

    @property
    def failed(self) -> bool:
        return any(collision.kind in collisions.FAILURES for collision in self.collisions)


def radar(
    client: Client,
    *,
    notify: bool = False,
    check: str | bool | None = None,
    time_limit: float | None = None,
    show: Callable[[bytes], object] | None = None,
) -> Radar:
    """Trial-merge the worktrees that touch the same files, and each with the trunk.

    `notify` tells the seats of new collisions. `check` is a shell command to run on the merge of
    all worktrees, or True for the repository's own. Each run has `time_limit` seconds, and `show`
    receives its output as it comes.
    """
    _require_merges(client)
    return _sweeper(client, notify, check, time_limit, show)()


def notify_seats(client: Client) -> None:
    """Tell the seats of the new collisions of the caller's own worktrees, as a hook does.

    With an old git, those are only changes inside claims.
    """
    with _from_own_worktrees(client) as (swept, clone, told):
        found, gone = swept.against(told, swept.collisions(clone.config, None, told))
    common, reports = storable(clone.repository.common), swept.reports()
    if found or gone:
        _report(client, common, found, gone=gone)
    recalled = [storable(work.worktree.worktree) for work in swept.survey.works if work.recalled]
    client.call(report_changes, common, reports, notify=True, unsure=recalled or None)


def watch_radar(
    client: Client,
    *,
    notify: bool = False,
    check: str | bool | None = None,
    interval: float = INTERVAL,
    time_limit: float | None = None,
) -> Iterator[Radar]:
    """What the radar finds now, and then whenever that changes."""
    interval = durations.seconds(interval)
    _require_merges(client)
    sweep = _sweeper(client, notify, check, time_limit, None)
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
    from agora.shipping.config import Clone
    from agora.shipping.sweep import Sweep

    clone = Clone(client)
    with trees.scratch(clone.repository, clone.env) as scratch:
        seen = survey.Survey(scratch, clone.config.trunk, paths, sample=True)
        return Sweep(client, seen).changed_elsewhere(paths)


def last_changed_elsewhere(client: Client, paths: Sequence[str]) -> list[Collision]:
    """As `changed_elsewhere`, by the other worktrees' last snapshots, as a hook does."""
    with _from_own_worktrees(client) as (swept, _, _):
        return swept.changed_elsewhere(paths)


@contextmanager
def _from_own_worktrees(client: Client) -> Iterator[tuple["Sweep", "Clone", list[Collision]]]:
    """Look only at the worktrees in which the caller sits or has edited, and recall the others."""
    from agora.git import survey, trees
    from agora.shipping.config import Clone
    from agora.shipping.sweep import Sweep, snapshots

    clone = Clone(client)
    # Before the worktrees are listed, or a collision in a new one would pass for one that is gone.
    known = client.call(collisions.told_collisions, storable(clone.repository.common))
    own = [storable(client.workspace.worktree), *known.edited]
    with trees.scratch(clone.repository, clone.env) as scratch:
        stored = snapshots(client, clone.repository)
        seen = survey.Survey(scratch, clone.config.trunk, sample=True, snapshots=stored, own=own)
        yield Sweep(client, seen), clone, known.collisions


def _report(client: Client, clone: str, found: list[Collision], **options: Any) -> None:
    """Report collisions, again and again if there are more than one call tells of."""
    told = TOLD_AT_ONCE
    while told == TOLD_AT_ONCE:
        told = len(client.call(collisions.report_collisions, clone, found, **options))


def _require_merges(client: Client) -> None:
    from agora.git.command import Git, require_merges

    require_merges(Git(client.workspace.require_repository().worktree, client.workspace.env))


def _sweeper(
    client: Client,
    notify: bool,
    check: str | bool | None,
    time_limit: float | None,
    show: Callable[[bytes], object] | None,
) -> Callable[[], Radar]:
    """Make the function that does one sweep.

    Between its sweeps it remembers the warnings given and the trees checked.
    """
    from agora.git import survey, trees
    from agora.shipping.config import Clone
    from agora.shipping.sweep import Sweep, folder, snapshots

    if isinstance(check, str) and not check.strip():
        raise Refusal("no_command", "The check's command is empty.", "Name one, such as pytest.")
    clone, checker = Clone(client), None
    if check:
        from agora.shipping.blame import Checker

        command = check if isinstance(check, str) else clone.require_check("radar")
        checker = Checker(clone, command, time_limit and durations.seconds(time_limit), show)

    def sweep() -> Radar:
        with trees.scratch(clone.repository, clone.env) as scratch:
            stored = snapshots(client, clone.repository)
            seen = survey.Survey(scratch, clone.config.trunk, sample=not checker, snapshots=stored)
            clone.compare(scratch, seen.base)
            found = (swept := Sweep(client, seen)).collisions(clone.config, checker)
        unread = {folder(work): work.fault for work in seen.works if work.fault}
        for worktree, fault in unread.items():
            clone.warn(f"The radar leaves out {worktree}. {fault}")
        common = storable(scratch.repository.common)
        if notify:
            _report(client, common, found, checked=bool(check), unread=list(unread))
        return Radar(found + client.call(report_changes, common, swept.reports(), notify=notify))

    return sweep
