"""Working out every change before any is made."""

import os
import shutil
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from agora.client import commit_guard
from agora.client.base import Client
from agora.client.git_hooks import Hook
from agora.git.command import Git
from agora.harnesses.setup import checkouts, documents, merging
from agora.harnesses.setup.changes import Change, Fault, read, real
from agora.harnesses.setup.checkouts import Checkouts, linked_name
from agora.harnesses.setup.journal import Journal, Wanted, all_entries
from agora.harnesses.setup.known import HARNESSES
from agora.harnesses.setup.merging import Entry
from agora.harnesses.setup.wiring import PROGRAM, File, Harness, Own, Settings, Site

GIT = "git"  # the owner of what serves every harness


class Plan:
    """`wired` maps each harness that will be set up afterwards to the name it calls Agora by."""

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
        self.site = Site(self.checkouts.main, self.checkouts.all, self.env, self._planned)

    def wire(self, harness: Harness, program: str, flags: Collection[str] = ()) -> None:
        self.wired[harness.name] = program
        self._forget(self.project, harness.name)
        for file in harness.files:
            for path in self._places(harness, file):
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

    def has_extra(self, harness: Harness) -> bool:
        """Whether the user-level files hold what they need, from setup or from their owner."""
        for file in harness.extra.files(self.site) if harness.extra else []:
            try:
                content = Path(file.path).read_bytes()
                if isinstance(file, Settings):
                    data = documents.parse(file.format, content).data
                    if not all(merging.holds(data, entry) for entry in file.entries(PROGRAM)):
                        return False
            except (OSError, ValueError):
                return False
        return True

    def finish(self) -> None:
        """Add what the harnesses share, and turn all that is wanted into changes."""
        files = [file for name in self.wired for file in HARNESSES[name].files]
        alone = self.checkouts.alone
        links = sorted({linked_name(file) for file in files if file.link and not alone})
        self._forget(self.project, GIT)
        self._exclude(files)
        self._git_hooks(links)
        for journal, path in self.wanted:
            self._change(journal, path)
        for harness in HARNESSES.values():
            for name in (linked_name(file) for file in harness.files if file.link):
                for worktree in self.checkouts.linked:
                    change = self.checkouts.link(worktree, name, wanted=name in links)
                    if change and all(change.path != other.path for other in self.changes):
                        self.changes.append(change._replace(owners=(harness.name,)))

    def _places(self, harness: Harness, file: File) -> list[Path]:
        """The file in the main checkout, and in each worktree that has one of its own."""
        places, checkouts = [self.checkouts.main / file.path], self.checkouts
        for worktree in checkouts.linked if file.link and isinstance(file, Settings) else []:
            path = worktree / file.path
            if not path.exists() or real(path) == real(places[0]):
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
        wanted, format = self.wanted[self.project, path]
        with suppress(OSError, ValueError):
            content = self.project.change(path, wanted, format).new
            return documents.parse(format, content or b"").data, all_entries(wanted)
        return {}, []

    def _exclude(self, files: list[File]) -> None:
        main = self.checkouts.main
        paths = {main / linked_name(f) for f in files if not self.checkouts.tracked(main / f.path)}
        paths |= {real(path) for path in paths}
        names = {str(path.relative_to(main)) for path in paths if path.is_relative_to(main)}
        git = Git(str(main), self.env)
        for name in sorted(names):
            if (main / name).is_file() and git.ask("check-ignore", name) is None:
                self.steps.append(f"git overlooks {name} from now on. To commit it: git add -f")
        if entries := [merging.item("lines", value=f"/{name}") for name in sorted(names)]:
            exclude = Settings(self.checkouts.common / "info/exclude", lambda _: entries)
            self._want(self.project, Path(exclude.path), GIT, exclude, PROGRAM)

    def _git_hooks(self, links: list[str]) -> None:
        guard = commit_guard.guard_hook(self.client)
        linker = Hook(guard.path.with_name("post-checkout"), checkouts.BLOCK)
        scripts = {
            guard: (commit_guard.SCRIPT, self.wired and os.fsdecode(commit_guard.guard_script())),
            linker: (checkouts.SCRIPT, links and self.checkouts.script(links)),
        }
        for hook, (name, script) in scripts.items():
            path, ours = self.checkouts.common / name, self.project.notes.get("hooks", [])
            if script and not (hook.present and path.exists() and path not in self.project.records):
                self.wanted[self.project, path] = {GIT: script}, ""
            if script and not hook.present and self.checkouts.shares_hooks(hook.path.parent):
                self.steps.append(
                    f"git: core.hooksPath leads to hooks that are not this clone's alone, so"
                    f" add these lines to {hook.path} yourself:\n{hook.block.decode().rstrip()}"
                )
            elif script and not hook.present:
                make = partial(self._set_hook, hook, wanted=True)
                self.changes.append(Change(hook.path, read(hook.path), hook.with_block(), make))
            elif not script and hook.path.name in ours:
                make = partial(self._set_hook, hook, wanted=False)
                new = hook.without_block() or None
                self.changes.append(Change(hook.path, read(hook.path), new, make))

    def _set_hook(self, hook: Hook, *, wanted: bool) -> None:
        hook.install() if wanted else hook.uninstall()
        ours = set(self.project.notes.get("hooks", [])) - {hook.path.name}
        self.project.notes["hooks"] = sorted(ours | ({hook.path.name} if wanted else set()))


def cause(fault: Exception) -> str:
    return " ".join(((isinstance(fault, OSError) and fault.strerror) or str(fault)).split())


def on_path(program: str, client: Client) -> bool:
    return bool(shutil.which(program, path=client.workspace.env.get("PATH", "")))


def program(client: Client) -> str:
    """The name to call Agora by: its full path only where the plain name leads nowhere."""
    if on_path(PROGRAM, client):
        return PROGRAM
    beside = (Path(sys.argv[0]).absolute(), Path(sys.executable).with_name(PROGRAM))
    return next((str(p) for p in beside if p.name == PROGRAM and p.is_file()), PROGRAM)
