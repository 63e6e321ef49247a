"""Build the checks of `doctor` for each harness. A harness's limit is information, not a fault."""

from collections.abc import Collection, Iterator
from pathlib import Path

from agora.client.base import Client
from agora.client.doctor import Check
from agora.client.git_hooks import GUARD
from agora.harnesses.harness import Harness, load
from agora.harnesses.hooks.faults import recent_faults
from agora.harnesses.setup import exclusions
from agora.harnesses.setup.changes import real
from agora.harnesses.setup.checkouts import JOURNAL, linked_name
from agora.harnesses.setup.plan import OWN_FILE, SetupPlan, on_path
from agora.harnesses.setup.run import installed, shown
from agora.refusal import Refusal
from agora.text import counted, listed


def harness_checks(client: Client) -> list[Check]:
    """Compare the files with what setup would write now, without changing anything."""
    repository = client.workspace.repository
    if not repository or repository.worktree == repository.common:
        return []
    if not any(Path(git, JOURNAL).exists() for git in (repository.common, repository.git_dir)):
        return list(_not_set_up(client, ()))
    try:
        plan = SetupPlan(client)
        for name, program in list(plan.wired.items()):
            plan.wire(load(name), program)
        plan.finish()
    except Refusal as refusal:
        return [Check("setup", False, refusal.message, str(refusal.next))]
    checks = [check for name in plan.wired for check in _checks(plan, load(name))]
    return [*checks, *_not_set_up(client, plan.wired), *_git_checks(plan), *_hook_faults(client)]


def _not_set_up(client: Client, wired: Collection[str]) -> Iterator[Check]:
    for harness in installed(client):
        if harness.name not in wired:
            fix = f"agora setup --harness {harness.name}"
            yield Check(harness.name, True, "installed, but not set up here", fix)


def _checks(plan: SetupPlan, harness: Harness) -> Iterator[Check]:
    name, again = harness.name, f"agora setup --harness {harness.name}"
    fix_file = f"Correct the file, then run: {again}"
    faults = [
        Check(name, False, f"{shown(plan, fault.path)}: {fault.cause}", fault.fix or fix_file)
        for fault in plan.faults
        if name in fault.owners
    ]
    if stale := [shown(plan, c.path) for c in plan.changes if c.old != c.new and name in c.owners]:
        faults.append(Check(name, False, f"missing or out of date: {listed(stale)}", again))
    for own in sorted({linked_name(f) for f in harness.files() if f.link} & plan.theirs.keys()):
        if any(not (worktree / own).exists() for worktree in plan.checkouts.linked):
            found = f"other worktrees lack {own}, since it holds something of your own"
            faults.append(Check(name, False, found, OWN_FILE))
    if not on_path(program := plan.wired[name], plan.client):
        fix = f"Put `agora` on PATH, or: {again}"
        faults.append(Check(name, False, f"its hooks and tools call {program}: not found", fix))
    works = not faults
    if (extra := harness.extra) and not plan.has_extra(harness):
        works = works and not extra.vital
        fine = not (extra.vital and harness in installed(plan.client))
        faults.append(Check(name, fine, extra.step, f"{again} --{extra.flag}"))
    yield from faults
    if works:
        yield Check(name, True, f"set up: {harness.works}", None)
    yield from (Check(name, True, f"limit: {limit}", None) for limit in harness.limits)


def _hook_faults(client: Client) -> Iterator[Check]:
    """Report recent hook errors, as information only.

    The log covers all of this user's repositories, and what failed then may work now.
    """
    if faults := recent_faults(client.workspace.env):
        last = f"the last in `{faults[-1].hook}`: {faults[-1].what}"
        yield Check("hooks", True, f"{counted(len(faults), 'fault')} in a day; {last}", None)


def _git_checks(plan: SetupPlan) -> Iterator[Check]:
    """Check the files that serve every harness, such as git's exclude list.

    The square's doctor checks whether git's hooks run.
    """
    changes = [change for change in plan.changes if change not in plan.hook_changes]
    script = real(plan.checkouts.common / GUARD.script)
    if plan.wired and not script.exists():  # as `agora guard uninstall` leaves it
        yield Check("git", True, "the commit guard is off", "agora guard install")
        changes = [change for change in changes if change.path != script]
    for change in changes:
        if change.old != change.new and not set(change.owners) & set(plan.wired):
            found = f"missing or out of date: {shown(plan, change.path)}"
            if hidden := [name for name in plan.theirs if exclusions.stops_excluding(change, name)]:
                found = f"git ignores {listed(hidden)}, so a pull could overwrite what you added"
            yield Check("git", False, found, "agora setup")
