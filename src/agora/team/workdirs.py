"""The folder that a project works on. A missing or empty one becomes a new repository."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from agora.client.base import Client
from agora.git.command import AUTHOR
from agora.git.repository import find_repository
from agora.git.trees import HooklessGit
from agora.refusal import Refusal
from agora.shipping.config import Clone
from agora.text import storable
from agora.workspace.workspace import OWN_SQUARE, Workspace


class Provided(NamedTuple):
    """`workdir` is absolute. Call `keep` once the project is in the record."""

    workdir: str | None
    is_new: bool
    keep: Callable[[], None]


def repository(client: Client, workdir: str | None) -> str:
    """The top of the worktree that holds `workdir`, or else the caller's folder."""
    folder = _real(client, workdir)
    if not (os.path.isdir(folder) and (found := find_repository(folder))):
        raise Refusal(
            "no_repository",
            f"{storable(folder)} is not in a git repository.",
            "Give --workdir a repository, or a folder that is empty or does not exist yet."
            " To work on files that are there, run `git init` and commit them.",
        )
    return found.worktree


def has_square(client: Client) -> bool:
    """Whether the caller's folder, flags or environment lead to a square."""
    try:
        return bool(client.path())
    except Refusal as refusal:
        if refusal.code != "no_square":
            raise
        return False


@contextmanager
def provided(client: Client, workdir: str | None, project: str) -> Iterator[Provided]:
    """Have a repository in `workdir`, and move a client that has no square into it.

    All of that is undone at the end, unless it was kept.
    """
    folder, outside = _real(client, workdir), client.workspace
    moves, around = bool(workdir) and not has_square(client), find_repository(folder)
    is_new = bool(workdir) and _is_vacant(client, folder)
    with ExitStack() as undo:
        if is_new:
            _create(client, folder, undo)
        if moves:
            client.workspace = Workspace(repository(client, workdir), outside.env)
            client.workspace.home = outside.home
            undo.callback(setattr, client, "workspace", outside)
        if is_new:
            _note_absent(client, folder, project, undo, square=moves)
        if moves:
            undo.callback(client.close)

        def keep() -> None:
            undo.pop_all()
            if is_new:
                _share_square(client, folder)
                inside = f" It lies inside {storable(around.worktree)}." if around else ""
                client.warn(f"{storable(folder)} is now a git repository of its own.{inside}")
            if moves and outside.session_id:  # an agent's tools cannot change their folder
                outside.remember_square(client.path())
            elif moves and client.workspace.cwd != outside.cwd:
                client.warn(f"Run the project's commands in {storable(client.workspace.cwd)}.")

        yield Provided(workdir and folder, is_new, keep)


def _real(client: Client, workdir: str | None) -> str:
    return os.path.realpath(client.workspace.path(workdir or "."))


def _is_vacant(client: Client, folder: str) -> bool:
    """Whether it is missing or empty, and no repository around it tracks anything there.

    A submodule that was never checked out is an empty folder too.
    """
    try:
        if os.listdir(folder):
            return False
    except FileNotFoundError:
        pass
    except OSError:
        return False
    if not (around := find_repository(folder)):
        return True
    git = HooklessGit(around.worktree, client.workspace.env)
    return not git.ask("ls-files", "--", f":(literal){folder}")


def _create(client: Client, folder: str, undo: ExitStack) -> None:
    """Make a repository with an empty first commit, which needs no identity of the person's."""
    own = Path(folder, ".git")
    try:
        for above in reversed([path for path in own.parents if not path.exists()]):
            above.mkdir(exist_ok=True)
            undo.callback(_remove_if_empty, above)
        own.mkdir()  # of two starts at once, one fails here
    except OSError as fault:
        said = f"A repository cannot be made in {storable(folder)}: {fault.strerror}."
        raise Refusal("no_repository", said, "Give another --workdir.") from None
    undo.callback(_remove, own)
    git = HooklessGit(folder, client.workspace.env, **AUTHOR)
    git("init", "--quiet", f"--initial-branch={git.ask('config', 'init.defaultBranch') or 'main'}")
    first = git("commit-tree", "--no-gpg-sign", git("mktree"), input="Start the repository\n")
    git("update-ref", "HEAD", first)


def _note_absent(
    client: Client, folder: str, project: str, undo: ExitStack, *, square: bool
) -> None:
    """Have `undo` remove what a start makes for a new repository outside of it."""
    clone = Clone(client, folder)
    places = [Path(clone.place()).parent, Path(client.path(), "projects", project)]
    for place in [Path(client.path())] * square + places:
        if not os.path.lexists(place):
            for above in reversed([path for path in place.parents if not path.exists()]):
                undo.callback(_remove_if_empty, above)
            undo.callback(_remove, place)


def _share_square(client: Client, folder: str) -> None:
    """Have the commands that run in a new repository find the square that its project is in."""
    inside = Clone(client, folder).workspace
    if inside.square(OWN_SQUARE)[0] != client.path():
        client.workspace.remember("square", inside.require_repository().common, client.path())


def _remove(path: Path) -> None:
    if path.is_symlink():
        path.unlink()
    shutil.rmtree(path, ignore_errors=True)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
