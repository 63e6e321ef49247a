"""Making a checkout ready to run: its submodules, large and ignored files, then `prepare`."""

import json
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from agora.client.base import Client
from agora.git import checkouts, submodules, trees
from agora.git.command import Git
from agora.git.repository import Repository
from agora.refusal import Refusal
from agora.shipping import includes, isolation, manifests
from agora.shipping.config import FILE, Clone
from agora.shipping.python_hook import Checkouts
from agora.system import folders, locks, ports
from agora.system.commands import Show
from agora.system.files import save
from agora.text import listed, one_line, storable
from agora.workspace.workspace import labelled

DEPENDENCIES = ("node_modules", ".venv", "venv")
_NOTE = "agora-prepared.json"  # in the worktree's git folder, so that it goes with the worktree


class Prepared(NamedTuple):
    """`port` is the first of the worktree's ten. `command` is the `prepare` that ran, if any."""

    worktree: str
    port: int
    copied: list[str]
    command: str


class _Note(NamedTuple):
    """The last `prepare` in a worktree. `made` are the folders that it left there, and `litter`
    the files that git does not ignore, with their stamps.
    """

    fingerprint: str = ""
    made: Sequence[str] = ()
    litter: dict[str, list[int]] = {}  # noqa: RUF012


def prepare(client: Client, *, show: Show | None = None) -> Prepared:
    """Make this worktree ready to run, as every checkout of Agora's own is.

    It checks out submodules and LFS files, copies what `.worktreeinclude` lists, and runs the
    approved `prepare`. No file is overwritten by the copying. `show` gets the output as it comes.
    """
    clone = Clone(client)
    with trees.scratch(clone.repository, clone.env) as scratch:
        clone.trunk(scratch)
    clone.require_approved("prepare")
    return prepare_worktree(clone, clone.repository, again=True, show=show)


def prepare_worktree(
    clone: Clone,
    worktree: Repository,
    *,
    ours: bool = False,
    again: bool = False,
    show: Show | None = None,
) -> Prepared:
    """Prepare a worktree. Unless `again`, the command runs only if its last run is out of date.

    In one that is `ours`, what the command leaves or changes is kept from counting as work.
    """
    top, command = worktree.worktree, clone.config.prepare
    git = checkouts.git_at(top, clone.env)
    lock_file = os.path.join(clone.client.path(), "preparing", labelled("worktree", top))
    with clone.explained(top), locks.locked(lock_file) as lock:
        if again or ours:
            checkouts.lend_keys(worktree, worktree.git_dir)
        if again and not os.path.exists(os.path.join(worktree.git_dir, "index")):
            git.run("read-tree", "-m", "-u", "HEAD")  # made with --no-checkout, as git-crypt needs
        submodules.check_out(git, worktree.checkouts, clone.warn)
        checkouts.fetch_large_files(git, clone.warn)
        port = port_of(clone, top)
        tracked = set(git("ls-files", "-z").split("\0")[:-1])
        wanted = includes.listed(clone) if top != clone.repository.main else {}
        copied = includes.copy(clone, top, wanted.keys() - tracked)
        includes.adopt_environments(clone, top, DEPENDENCIES)
        note = _read_note(worktree)
        if not command or not (again or _is_outdated(note, command, top, tracked)):
            return Prepared(storable(top), port, sorted(map(storable, copied)), "")
        _unlink_dependencies(clone, top, tracked, ours=ours)
        _write_note(worktree, note._replace(fingerprint=""))
        before, edited = _untracked(git), checkouts.edited(git) if ours else []
        try:
            run_command(clone, top, tracked, port, show=show, hold=[lock.fileno()])
        finally:  # a run that fails leaves things too
            new = _untracked(git) - before
            if ours:
                note = _disown(git, note, new, edited)
            _write_note(worktree, note._replace(fingerprint=""))
        if new and not ours:
            names = listed([one_line(storable(path)) for path in sorted(new)])
            clone.warn(f"`prepare` left what git does not ignore: {names}. Add it to .gitignore.")
        made = [name for name in DEPENDENCIES if os.path.isdir(os.path.join(top, name))]
        fingerprint = _fingerprint(command, top, tracked)
        _write_note(worktree, note._replace(fingerprint=fingerprint, made=made))
        return Prepared(storable(top), port, sorted(map(storable, copied)), command)


def run_command(
    clone: Clone,
    top: str,
    tracked: Collection[str],
    port: int,
    *,
    show: Show | None,
    hold: Sequence[int],
) -> None:
    """Run the approved `prepare` in a checkout. A failure is a refusal that quotes its output."""
    command = clone.config.prepare
    code, _, output = isolation.run(
        clone,
        top,
        ["sh", "-c", command],
        tracked,
        port=port,
        limit=clone.time_limit,
        preparing=True,
        show=show,
        hold=hold,
    )
    if code:
        raise Refusal(
            "prepare_failed",
            f"`prepare` failed with exit code {code}:\n$ {one_line(command, 1000)}\n{output}",
            f"Fix what it reports, or change `prepare` in {FILE} and run `agora trust`.",
            quotes=True,
        )


def port_of(clone: Clone, top: str) -> int:
    """The first of a worktree's ten ports. All squares of this user share the list."""
    with clone.explained(registry := os.path.join(clone.workspace.home, ".ports")):
        return ports.assigned(registry, top)


def litter(worktree: Repository) -> set[str]:
    """The files that `prepare` made, that git does not ignore, and that nobody has edited since."""
    return {
        path
        for path, stamp in _read_note(worktree).litter.items()
        if folders.stamp(os.path.join(worktree.worktree, path)) == tuple(stamp)
    }


def _is_outdated(note: _Note, command: str, top: str, tracked: Collection[str]) -> bool:
    gone = any(not os.path.isdir(os.path.join(top, name)) for name in note.made)
    return gone or note.fingerprint != _fingerprint(command, top, tracked)


def _fingerprint(command: str, top: str, tracked: Collection[str]) -> str:
    files = {path: Path(top, path) for path in manifests.among(command, tracked)}
    return manifests.fingerprint(
        command,
        ((path, sha256(f.read_bytes()).hexdigest()) for path, f in files.items() if f.is_file()),
    )


def _unlink_dependencies(clone: Clone, top: str, tracked: Collection[str], *, ours: bool) -> None:
    """`npm ci` empties node_modules, and would empty another checkout's through a link."""
    others = Checkouts(top, clone.repository.checkouts)
    for folder in {"", *map(os.path.dirname, manifests.among(clone.config.prepare, tracked))}:
        for link in (os.path.join(top, folder, name) for name in DEPENDENCIES):
            if not (os.path.islink(link) and others.moved_here(link)):
                continue
            if not ours:
                said = f"{storable(link)} is a link into another checkout, which `prepare` would"
                raise Refusal("other_checkout", f"{said} change.", "Remove the link first.")
            os.remove(link)


def _untracked(git: Git) -> set[str]:
    """What is new and not ignored. A folder that is new as a whole ends in a slash."""
    options = ("--others", "--exclude-standard", "--directory", "--no-empty-directory")
    return set(git("ls-files", "-z", *options).split("\0")[:-1])


def _disown(git: Git, note: _Note, new: set[str], edited: list[str]) -> _Note:
    """Undo its changes to committed files, and hide from git what it made."""
    if changed := sorted(set(checkouts.edited(git)) - set(edited)):
        git.run("--literal-pathspecs", "checkout", "HEAD", "--", *changed)
    found = dict(note.litter)
    for path in new:
        if path.endswith("/"):
            save(os.path.join(git.folder, path, ".gitignore"), "*\n")
        else:
            found[path] = []
    stamps = {path: folders.stamp(os.path.join(git.folder, path)) for path in found}
    return note._replace(litter={path: list(stamp) for path, stamp in stamps.items() if stamp})


def _read_note(worktree: Repository) -> _Note:
    with suppress(FileNotFoundError):
        return _Note(**json.loads(Path(worktree.git_dir, _NOTE).read_bytes()))
    return _Note()


def _write_note(worktree: Repository, note: _Note) -> None:
    # Codex's sandbox cannot write there. The command then runs again the next time.
    with suppress(OSError):
        save(os.path.join(worktree.git_dir, _NOTE), json.dumps(note._asdict()))
