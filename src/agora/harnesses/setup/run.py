"""Run setup, or undo it."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from agora.client.base import Client
from agora.harnesses import generic
from agora.harnesses.harness import Harness, load_all
from agora.harnesses.setup.changes import Change, Fault
from agora.harnesses.setup.plan import SetupPlan, cause, on_path, program
from agora.harnesses.wiring import PROGRAM
from agora.known_harnesses import HARNESSES
from agora.refusal import Refusal, did_you_mean
from agora.square import names
from agora.system.files import make_folder
from agora.text import quoted
from agora.workspace.workspace import Workspace

CHOICES = (*HARNESSES, "generic", "all")


class Changed(NamedTuple):
    path: str
    action: str  # create, change or delete
    diff: str


class Untouched(NamedTuple):
    path: str
    cause: str
    paste: str
    fix: str


class SetupResult(NamedTuple):
    """What setup did.

    `steps` remain for the person. `generic` is what any other agent needs, if asked for.
    """

    harnesses: list[str]
    changes: list[Changed]
    faults: list[Untouched]
    steps: list[str]
    limits: list[str]
    generic: str


def setup(
    client: Client,
    handle: str | None = None,
    *,
    harnesses: Collection[str] = (),
    flags: Collection[str] = (),
    remove: bool = False,
    dry_run: bool = False,
) -> SetupResult:
    """Wire these harnesses, or else those on PATH. `flags` may hold `trust` and `user`."""
    handle = None if handle is None else names.handle(handle)
    advice = generic.advice(program(client), handle) if "generic" in harnesses else ""
    if set(harnesses) == {"generic"}:
        return SetupResult([], [], [], [], [], advice)
    client.require_admin()
    plan = SetupPlan(client)
    chosen = _chosen(plan, harnesses, remove=remove)
    for harness in chosen:
        plan.unwire(harness) if remove else plan.wire(harness, program(client), flags)
    plan.finish()
    changes = plan.changes
    if not dry_run:
        try:
            _name_sessions(plan, chosen, "" if remove else handle)
            changes = _make(plan)
        finally:
            _save(plan)
    changes = [change for change in changes if change.old != change.new]
    return SetupResult(
        [harness.name for harness in chosen],
        [_changed(plan, change) for change in changes],
        [Untouched(shown(plan, f.path), f.cause, f.paste, f.fix) for f in plan.faults],
        plan.steps + ([] if remove else _further_steps(plan, changes)),
        [] if remove else [f"{h.name}: {limit}" for h in chosen for limit in h.limits],
        advice,
    )


def installed(client: Client) -> list[Harness]:
    return [h for h in load_all() if any(on_path(name, client) for name in h.programs)]


def shown(plan: SetupPlan, path: Path) -> str:
    here = plan.checkouts.here
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def _chosen(plan: SetupPlan, given: Collection[str], *, remove: bool) -> list[Harness]:
    for name in given:
        if name not in CHOICES:
            raise Refusal(
                "usage",
                f"There is no harness {quoted(name)}.{did_you_mean(name, CHOICES)}",
                f"Choose from {', '.join(CHOICES)}.",
            )
    given = given or [*plan.wired, *(() if remove else (h.name for h in installed(plan.client)))]
    if not given and not remove:
        raise Refusal(
            "no_harness",
            f"None of these is on PATH: {', '.join(HARNESSES)}.",
            "Name one with --harness. `--harness generic` prints what any other agent needs.",
        )
    return [h for h in load_all() if h.name in given or "all" in given]


def _make(plan: SetupPlan) -> list[Change]:
    made = []
    for change in plan.changes:
        try:
            change.make()
            made.append(change)
        except OSError as fault:
            plan.faults.append(Fault(change.path, cause(fault)))
        except Refusal as refusal:
            plan.faults.append(Fault(change.path, f"{refusal.message} {refusal.next}".rstrip(".")))
    return made


def _name_sessions(plan: SetupPlan, chosen: list[Harness], handle: str | None) -> None:
    """Save the handle that these harnesses' sessions are named after.

    An empty handle removes the names that setup gave.
    """
    named = set(plan.project.notes.get("named", []))
    for name in (harness.name for harness in chosen):
        if handle:
            plan.client.workspace.remember_prefix(name, handle)
            named.add(name)
        elif handle == "" and name in named:
            for worktree in plan.checkouts.all:
                Workspace(str(worktree), plan.env).remember_prefix(name, "")
            named.remove(name)
    plan.project.notes["named"] = sorted(named)


def _save(plan: SetupPlan) -> None:
    # A harness whose file could not be cleared is still there for the next `--remove` to find.
    left = {owner for record in plan.project.records.values() for owner in record.wanted}
    wired = {k: v for k, v in plan.project.notes.get("wired", {}).items() if k in left}
    notes = plan.project.notes | {"wired": wired | plan.wired}
    plan.project.notes = {name: note for name, note in notes.items() if note}
    for journal in (plan.project, plan.user):
        try:
            if journal is plan.user and journal.records:
                make_folder(str(journal.file.parent))
            journal.save()
        except OSError as fault:
            plan.faults.append(Fault(journal.file, f"{cause(fault)}, so --remove cannot undo this"))


def _changed(plan: SetupPlan, change: Change) -> Changed:
    action = "create" if change.old is None else "delete" if change.new is None else "change"
    return Changed(name := shown(plan, change.path), action, change.diff(name))


def _further_steps(plan: SetupPlan, changes: list[Change]) -> list[str]:
    steps = []
    if not on_path(PROGRAM, plan.client):
        steps.append(
            "`agora` is not on PATH. Untracked files name it by its full path, but tracked files"
            " and the agents' shells need it there: `pipx ensurepath` does that for pipx."
        )
    for change in changes:
        if change.owners and change.old is not None and plan.checkouts.tracked(change.path):
            steps.append(
                f"git tracks {shown(plan, change.path)}. Commit the change, so that it reaches"
                " other worktrees."
            )
    if plan.checkouts.alone:
        steps.append("This repository has no main checkout, so run `agora setup` in each worktree.")
    if changes:
        steps.append("Restart the agents: a running session keeps its old settings.")
    return steps
