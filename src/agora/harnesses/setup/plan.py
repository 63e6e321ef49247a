"""Plan every change of setup before any is made."""

import shutil
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from agora.client.base import Client
from agora.harnesses import wiring
from agora.harnesses.harness import Harness, load, load_all
from agora.harnesses.setup import documents, exclusions, merging
from agora.harnesses.setup.changes import Change, Fault, real
from agora.harnesses.setup.checkouts import Checkouts, linked_name
from agora.harnesses.setup.hook_plan import HookPlan
from agora.harnesses.setup.journal import Journal, Wanted, all_entries
from agora.harnesses.wiring import PROGRAM, Entry, File, Own, Settings, Site
from agora.text import listed

GIT = "git"  # the owner of what serves every harness
OWN_FILE = "Commit it, or ignore it yourself, then run `agora setup` again."
SKIPPED = "agora-skipped"  # in the git folder: what would have gone into a submodule


class SetupPlan:
    """All the changes that one run of setup will make.

    `wired` maps each harness that will be set up afterwards to the name it calls Agora by.
    """

    def __init__(self, client: Client) -> None:
        self.client, self.env = client, client.workspace.env
        self.checkouts = Checkouts(client.workspace)
        self.project = Journal(self.checkouts.journal, self.checkouts.main)
        # Repositories share the user's files, so those have one journal between them.
        self.user = Journal(Path(client.workspace.home, ".setup.json"), Path("/"))
        self.wired: dict[str, str] = dict(self.project.notes.get("wired", {}))
        self.wanted: dict[tuple[Journal, Path], tuple[Wanted, str]] = {}
        self.changes: list[Change] = []
        self.faults: list[Fault] = []
        self.steps: list[str] = []
        self.theirs: dict[str, Path] = {}  # untracked, with something of the person's in them
        self.skipped: dict[Path, set[str]] = {}  # the skills that each submodule lacks
        self.hook_changes: list[Change] = []  # those of `changes` that are to git's hooks
        worktrees = [str(worktree) for worktree in self.checkouts.all]
        self.site = Site(str(self.checkouts.main), worktrees, self.env, self._planned)

    def wire(self, harness: Harness, program: str, flags: Collection[str] = ()) -> None:
        self.wired[harness.name] = program
        self._forget(self.project, harness.name)
        for file in harness.files():
            for path in self._places(harness, file):
                if submodule := self.checkouts.layout.submodule(path):
                    self._skip(harness, file, path, submodule)
                else:
                    self._want(self.project, path, harness.name, file, program)
        if harness.extra and harness.extra.flag in flags:
            self._forget(self.user, owner := self._user_owner(harness))
            for file in harness.extra.files(self.site):
                self._want(self.user, Path(file.path), owner, file, program)
        elif harness.extra and not self.has_extra(harness):
            flag = f"agora setup --harness {harness.name} --{harness.extra.flag}"
            self.steps.append(f"{harness.name}: {harness.extra.step} Or run `{flag}`.")

    def unwire(self, harness: Harness) -> None:
        self.wired.pop(harness.name, None)
        self._forget(self.project, harness.name)
        self._forget(self.user, self._user_owner(harness))

    def has_extra(self, harness: Harness, *, main_only: bool = False) -> bool:
        """Return whether the user-level files hold what they need, from setup or their owner."""
        main = self.site.main
        site = Site(main, [main], self.env, self._planned) if main_only else self.site
        for file in harness.extra.files(site) if harness.extra else []:
            with suppress(OSError):
                if _serves(file, Path(file.path).read_bytes()):
                    continue
            return False
        return True

    def finish(self) -> None:
        """Add what the harnesses share, and turn all that is wanted into changes."""
        main, submodule = self.checkouts.main, self.checkouts.layout.submodule
        files = [file for name in self.wired for file in load(name).files()]
        files = [file for file in files if not submodule(main / file.path)]
        self._forget(self.project, GIT)
        self._exclude(files)
        # A link that git does not ignore would be committed with an agent's work.
        names = {linked_name(file) for file in files if file.link} - self.theirs.keys()
        links = [] if self.checkouts.alone else sorted(names)
        self._git_hooks(links)
        for journal, path in self.wanted:
            self._change(journal, path)
        for harness in load_all():
            for name in (linked_name(file) for file in harness.files() if file.link):
                for worktree in self.checkouts.linked:
                    wanted = name in links and not self.checkouts.in_submodule(worktree, name)
                    change = self.checkouts.link(worktree, name, wanted=wanted)
                    if change and all(change.path != other.path for other in self.changes):
                        self.changes.append(change._replace(owners=(harness.name,)))
        for folder, names in self.skipped.items():
            self.steps.append(
                f"{folder} is a submodule, so setup skipped {listed(sorted(names))}."
                f" Take them from {self.checkouts.common / SKIPPED}, and commit them there."
            )

    def _places(self, harness: Harness, file: File) -> list[Path]:
        """List a file's paths: in the main checkout, and in each worktree that has its own copy."""
        places, checkouts = [self.checkouts.main / file.path], self.checkouts
        if checkouts.layout.submodule(places[0]):
            return places
        for worktree in checkouts.linked if file.link else []:
            path = worktree / file.path
            if checkouts.layout.submodule(path):
                places.append(path)
                continue
            if isinstance(file, Own) or not path.exists() or real(path) == real(places[0]):
                continue
            served = worktree == checkouts.here or real(path) in self.project.records
            if served or not checkouts.tracked(path):
                places.append(path)
            elif path.is_file() and PROGRAM.encode() not in path.read_bytes():
                self.steps.append(
                    f"{harness.name}: git tracks {path}. Commit the main checkout's copy and merge"
                    " it there, or run `agora setup` in that worktree."
                )
        return places

    def _skip(self, harness: Harness, file: File, path: Path, submodule: Path) -> None:
        """Plan a copy of a submodule's file, for the person to add.

        A skipped skill is only reported as a step. Any other file is a fault.
        """
        if real(path).is_relative_to(submodule) and self._has_already(real(path), file):
            return
        copy = self.checkouts.common / SKIPPED / file.path
        self._want(self.project, copy, harness.name, file, PROGRAM)
        if isinstance(file, Own) and file.folder:
            self.skipped.setdefault(submodule, set()).add(linked_name(file))
            return
        fix = f"Add what is in {copy} to it yourself, and commit it in the submodule."
        cause = f"it lies in the submodule {submodule}"
        self.faults.append(Fault(path, cause, owners=(harness.name,), fix=fix))

    def _has_already(self, path: Path, file: File) -> bool:
        """Return whether a submodule's file already has what Agora needs.

        What an earlier release left in it does not count.
        """
        journal = self.project
        if path in journal.records and self.checkouts.committed(path):  # it is theirs by now
            del journal.records[path]
            self.wanted.pop((journal, path), None)
        with suppress(OSError, ValueError):
            left = journal.change(path, {}, file.format if isinstance(file, Settings) else "").new
            return left is not None and _serves(file, left)
        return False

    def _want(self, journal: Journal, path: Path, owner: str, file: File, program: str) -> None:
        path = real(path)  # two harnesses may reach one file through a link
        if program != PROGRAM and self.checkouts.tracked(path):
            program = PROGRAM
        wanted = self.wanted.get((journal, path), (journal.wanted(path), ""))[0]
        wanted[owner] = file.text(program) if isinstance(file, Own) else file.entries(program)
        if isinstance(file, Own):  # the newest text holds for every owner
            wanted = dict.fromkeys(wanted, wanted[owner])
        self.wanted[journal, path] = wanted, file.format if isinstance(file, Settings) else ""

    def _forget(self, journal: Journal, owner: str) -> None:
        for path, record in journal.records.items():
            if owner in record.wanted:
                self.wanted.setdefault((journal, path), (journal.wanted(path), record.format))
                self.wanted[journal, path][0].pop(owner, None)

    def _user_owner(self, harness: Harness) -> str:
        return f"{harness.name} {self.checkouts.journal.parent}"

    def _change(self, journal: Journal, path: Path) -> None:
        wanted, format = self.wanted[journal, path]
        owners = tuple(owner.split()[0] for owner in wanted)
        try:
            change = journal.change(path, wanted, format)
        except (OSError, ValueError) as fault:
            entries = all_entries(wanted)
            paste = merging.snippet(format, entries) if entries else ""
            self.faults.append(Fault(path, cause(fault), paste, owners))
            return
        self.changes.append(change._replace(owners=owners))
        if any(isinstance(t, str) and t.encode() != change.new for t in wanted.values()):
            self.steps.append(f"{path} is not as setup wrote it. To renew it, delete it first.")

    def _planned(self, name: str) -> tuple[Any, list[Entry]]:
        path = real(self.checkouts.main / name)
        wanted, format = self.wanted.get((self.project, path), ({}, ""))
        if not wanted:
            return {}, []
        with suppress(OSError, ValueError):
            content = self.project.change(path, wanted, format).new
            return documents.parse(format, content or b"").data, all_entries(wanted)
        return {}, []

    def _exclude(self, files: list[File]) -> None:
        ours, self.theirs = exclusions.sort(self.checkouts, self.project, files)
        linked = {linked_name(file) for file in files if file.link and not self.checkouts.alone}
        for name, path in self.theirs.items():
            self.steps.append(
                f"{path} holds something of your own, so git is not told to ignore {name}"
                + (", and other worktrees get no link to it" if name in linked else "")
                + f". {OWN_FILE}"
            )
        if entries := [wiring.item("lines", value=f"/{name}") for name in ours]:
            exclude = Settings(str(self.checkouts.exclude), lambda _: entries)
            self._want(self.project, self.checkouts.exclude, GIT, exclude, PROGRAM)

    def _git_hooks(self, links: list[str]) -> None:
        hooks = HookPlan(self.client.workspace, self.checkouts, self.project)
        hooks.plan(guard=bool(self.wired), links=links)
        for path, script in hooks.scripts.items():
            self.wanted[self.project, path] = {GIT: script}, ""
        self.hook_changes = list(hooks.changes.values())
        self.changes += self.hook_changes
        self.steps += hooks.steps


def _serves(file: File, content: bytes) -> bool:
    """Return whether a file with this content has what Agora needs from it."""
    with suppress(ValueError):
        if isinstance(file, Own):
            return True
        data = documents.parse(file.format, content).data
        return all(merging.holds(data, entry) for entry in file.entries(PROGRAM))
    return False


def cause(fault: Exception) -> str:
    return " ".join(((isinstance(fault, OSError) and fault.strerror) or str(fault)).split())


def on_path(program: str, client: Client) -> bool:
    return bool(shutil.which(program, path=client.workspace.env.get("PATH", "")))


def program(client: Client) -> str:
    """Return the name to call Agora by: its full path only if `agora` is not on PATH."""
    if on_path(PROGRAM, client):
        return PROGRAM
    beside = (Path(sys.argv[0]).absolute(), Path(sys.executable).with_name(PROGRAM))
    return next((str(p) for p in beside if p.name == PROGRAM and p.is_file()), PROGRAM)
