"""Running a check on a commit, in a checkout that holds nothing else but what `prepare` made.

The checkouts are kept, one for each check that runs at the same time.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from agora.git import hazards
from agora.git.checkouts import PrivateCopy
from agora.git.trees import Scratch
from agora.refusal import Refusal
from agora.shipping import includes, isolation, manifests, prepare
from agora.shipping.config import FILE, Clone
from agora.shipping.python_hook import Checkouts
from agora.system import commands, folders, locks, ports
from agora.system.commands import Show
from agora.system.files import save
from agora.system.folders import Stamp
from agora.text import listed, one_line, storable

_SHAPING = (".gitattributes", ".gitmodules")  # they change what a checkout's other files hold


class Result(NamedTuple):
    """`edited` are the commit's own files that the check changed, so that it tested other code."""

    command: str
    exit_code: int
    seconds: float
    output: str
    edited: list[str]

    @property
    def passed(self) -> bool:
        return not (self.exit_code or self.edited)

    @property
    def ran(self) -> bool:
        return self.exit_code not in commands.CANNOT_RUN

    def report(self) -> str:
        """The command, the end of its output and how it ended. It holds others' words."""
        files = listed([one_line(storable(path)) for path in self.edited])
        end = f"Exit {self.exit_code}."
        if self.edited and not self.exit_code:
            end = f"It passed only after it had changed {files}. Commit that change too."
        return "\n".join(filter(None, (f"$ {one_line(self.command)}", self.output, end)))

    def cannot_run(self, where: str) -> Refusal:
        return Refusal(
            "check_cannot_run",
            f"The check cannot run in a fresh checkout of {where}:\n{self.report()}",
            f"Install what it needs, or have `prepare` in {FILE} do so: see `agora setup`.",
            quotes=True,
        )


def check(
    clone: Clone,
    scratch: Scratch,
    commit: str,
    command: str,
    *,
    limit: float | None = None,
    show: Show | None = None,
) -> Result:
    """Run a shell command on exactly this commit's files, in a prepared checkout."""
    with clone.explained(clone.place()), _free_slot(clone, scratch) as slot:
        with ports.leased(slot.copy.folder) as port:
            tracked = slot.fill(commit, port, show)
            outcome = isolation.run(
                clone,
                slot.copy.folder,
                ["sh", "-c", command],
                tracked,
                port=port,
                limit=limit or clone.time_limit,
                show=show,
                hold=[slot.lock],
            )
        return Result(command, *outcome, slot.copy.edited(commit))


def attempt(
    clone: Clone,
    scratch: Scratch,
    commit: str,
    command: str,
    *,
    limit: float | None = None,
    show: Show | None = None,
) -> Result | Refusal:
    """Like `check`, but a refusal that may be this commit's doing is given, not raised."""
    try:
        return check(clone, scratch, commit, command, limit=limit, show=show)
    except Refusal as refusal:
        if refusal.code not in ("prepare_failed", "other_checkout", "git_failed"):
            raise
        return refusal


def without_stray_links(clone: Clone, scratch: Scratch, base: str, commit: str) -> str:
    """The commit without its new links to outside folders, which a check could empty."""
    commit, stray = hazards.without_stray_links(scratch, base, commit)
    for path in stray:
        name = one_line(storable(path))
        clone.warn(f"The check leaves out the link {name}. Replace it by running: agora prepare")
    return commit


def remove_checkouts(clone: Clone) -> None:
    """Delete the kept checkouts that no check is using."""
    for lock_file in Path(clone.place()).glob("*/lock"):
        with clone.explained(clone.place()), locks.locked_if_free(str(lock_file)) as lock:
            for kept in lock_file.parent.iterdir() if lock else ():
                if kept != lock_file:
                    folders.remove(str(kept))


@contextmanager
def _free_slot(clone: Clone, scratch: Scratch) -> Iterator["_Slot"]:
    for number in count(1):
        folder = clone.place(str(number))
        with locks.locked_if_free(os.path.join(folder, "lock")) as lock:
            if lock:
                yield _Slot(clone, scratch, folder, lock.fileno())
                return


class _Inventory(NamedTuple):
    """What `prepare` made, for which manifests, and if it built the project, for which tree.

    `consumed` are the included files that it changed, with their stamps in the main checkout.
    """

    fingerprint: str
    tree: str
    made: dict[str, Stamp]
    consumed: dict[str, Stamp]


class _Slot:
    """One kept checkout. Whoever makes this holds its lock."""

    def __init__(self, clone: Clone, scratch: Scratch, folder: str, lock: int) -> None:
        self.clone = clone
        self.scratch = scratch
        self.lock = lock
        self.file = Path(folder, "inventory.json")
        # Some tools name a project after its folder.
        top = os.path.join(folder, "files", clone.repository.folder_name or "repository")
        index = os.path.join(folder, "index")
        self.copy = PrivateCopy(top, index, clone.repository, clone.env, scratch.objects)

    def fill(self, commit: str, port: int, show: Show | None) -> set[str]:
        """Make it hold the commit, the included files and what `prepare` makes. Gives its paths."""
        listing = self.scratch.git("ls-tree", "-r", "-z", "--full-tree", commit).split("\0")[:-1]
        entries = {path: facts for facts, path in (entry.split("\t", 1) for entry in listing)}
        self._refuse_links(entries)
        fingerprint = self._fingerprint(entries)
        tree = self.scratch.git("rev-parse", f"{commit}^{{tree}}")
        included = includes.listed(self.clone)
        kept = self._inventory()
        if kept and kept.fingerprint == fingerprint and kept.tree in ("", tree):
            with suppress(Refusal, OSError):  # the last check may have left it in any state
                tracked = self.copy.show(commit, self.clone.warn)
                if self._restore(tracked, included, kept):
                    return tracked
        self.file.unlink(missing_ok=True)
        self.copy.clear()
        tracked = self.copy.show(commit, self.clone.warn)
        includes.copy(self.clone, self.copy.folder, included.keys() - tracked)
        if self.clone.config.prepare:
            folder = self.copy.folder
            prepare.run_command(self.clone, folder, tracked, port, show=show, hold=[self.lock])
            self.copy.show(commit, self.clone.warn)  # it may have changed a lock file
        kept = self._take_inventory(fingerprint, tree, tracked, included)
        save(str(self.file), json.dumps(kept))
        return tracked

    def _refuse_links(self, entries: dict[str, str]) -> None:
        """Through a link to another checkout's folder, `npm ci` or a test would empty that."""
        links = {p: facts for p, facts in entries.items() if facts.startswith(hazards.LINK)}
        asked = "".join(f"{facts.split()[2]}\n" for facts in links.values())
        answers = self.scratch.git("cat-file", "--batch=//link//", input=asked) if links else ""
        others = Checkouts(self.copy.folder, self.clone.repository.checkouts)
        for path, target in zip(links, answers.split("//link//\n")[1:], strict=False):
            leads = os.path.join(self.copy.folder, os.path.dirname(path), target.removesuffix("\n"))
            if os.path.isdir(leads := os.path.normpath(leads)) and others.moved_here(leads):
                raise Refusal(
                    "other_checkout",
                    one_line(storable(f"{path} is a link to {leads}, which a check could empty.")),
                    "Remove the link. `prepare` and .worktreeinclude give a checkout its own copy.",
                )

    def _fingerprint(self, entries: dict[str, str]) -> str:
        command = self.clone.config.prepare
        paths = [
            *manifests.among(command, entries),
            *(p for p, facts in entries.items() if p.endswith(_SHAPING) or " commit " in facts),
        ]
        return manifests.fingerprint(command, ((path, entries[path]) for path in paths))

    def _inventory(self) -> _Inventory | None:
        with suppress(FileNotFoundError, ValueError, TypeError):
            fingerprint, tree, *listings = json.loads(self.file.read_bytes())
            made, consumed = ({p: tuple(s) for p, s in each.items()} for each in listings)
            return _Inventory(fingerprint, tree, made, consumed)
        return None

    def _take_inventory(
        self, fingerprint: str, tree: str, tracked: set[str], included: dict[str, Stamp]
    ) -> _Inventory:
        top, sources = self.copy.folder, folders.parents(tracked)
        # Bytecode of the project's own files could outlive a change within the same second.
        for folder in ("", *sources):
            if (cache := os.path.join(folder, "__pycache__")) not in sources:
                folders.remove(os.path.join(top, cache))
        found = folders.walk(top, skip=".git")
        given = tracked | sources | folders.parents(included)
        made = {
            p: stamp for p, stamp in found.items() if p not in given and included.get(p) != stamp
        }
        consumed = {p: s for p, s in included.items() if p not in tracked and found.get(p) != s}
        if built := manifests.built_from_source(top, tracked, made.keys() - consumed.keys()):
            self.clone.warn(
                f"`prepare` may build the project's own code ({one_line(storable(built))}), so it"
                " runs for every tree. It is faster to build in `check`, or to install with -e."
            )
        return _Inventory(fingerprint, tree if built else "", made, consumed)

    def _restore(self, tracked: set[str], included: dict[str, Stamp], kept: _Inventory) -> bool:
        """Remove all that the last check left. False if it has changed what `prepare` made."""
        top = self.copy.folder
        found = folders.walk(top, skip=".git")
        if not (kept.made.items() <= found.items() and kept.consumed.items() <= included.items()):
            return False
        if not tracked.isdisjoint(kept.made):
            return False
        plain = {p: s for p, s in included.items() if p not in kept.consumed and p not in tracked}
        sources = folders.parents(tracked)
        installed = folders.parents([*kept.made, *plain]) - sources
        for path in sorted(found.keys() - tracked - kept.made.keys()):
            above, cache, _ = f"{path}/".partition("/__pycache__/")
            if found[path] == () and (path in sources or path in installed):
                continue
            # The bytecode of installed packages stays, or each check would compile them again.
            if plain.get(path) != found[path] and not (cache and above in installed):
                folders.remove(os.path.join(top, path))
        includes.copy(self.clone, top, {p for p in plain if found.get(p) != plain[p]})
        return True
