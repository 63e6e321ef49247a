"""Converting a typed path to the repository-relative form that is the same in every worktree."""

import os

from agora.git.repository import find_repository, real_path
from agora.refusal import Refusal
from agora.text import quoted
from agora.workspace.workspace import Workspace


def in_repository(workspace: Workspace, typed: str | os.PathLike[str]) -> str:
    """Return a path relative to the repository's top, following symlinks. A folder ends in `/`."""
    top, typed = workspace.require_repository().worktree, os.fspath(typed)
    names = typed.split("/")
    wild = next((i for i, name in enumerate(names) if "*" in name or "?" in name), len(names))
    fixed = "/".join(names[:wild]) + ("/" if 0 < wild < len(names) else "")
    full = os.path.join(workspace.cwd, workspace.path(fixed) if fixed.startswith("~") else fixed)
    folder, name = os.path.split(full)
    # A link that leads out of the repository is still a file of the repository.
    spellings = (real_path(full), os.path.join(real_path(folder), name))
    found = next((p for p in (_from_top(workspace, p) for p in spellings) if p is not None), None)
    if found is None or not typed or ".." in found.split("/"):
        raise Refusal(
            "outside_repository",
            f"{quoted(typed, 200)} is not a path in the repository at {top}.",
            "Name a path inside the git repository that you are in.",
        )
    glob = [name for name in names[wild:] if name not in ("", ".")]
    path = "/".join(filter(None, [found, *glob]))
    is_folder = typed.endswith("/") or (not glob and os.path.isdir(full))
    return "**" if not path else f"{path}/" if is_folder else path


def worktree_of(workspace: Workspace, typed: str) -> str:
    """Return the one of this repository's worktrees that holds a file, or else the caller's."""
    return _holder(workspace, real_path(workspace.path(typed))) or workspace.worktree


def _from_top(workspace: Workspace, path: str) -> str | None:
    """Return the path relative to whichever of this repository's worktrees holds it, or None."""
    top = _holder(workspace, path)
    return None if top is None else path.removeprefix(top).strip("/")


def _holder(workspace: Workspace, path: str) -> str | None:
    holder = find_repository(path if os.path.isdir(path) else os.path.dirname(path))
    while holder and workspace.repository:
        if holder.common == workspace.repository.common:
            return holder.worktree
        parent = os.path.dirname(holder.worktree)  # a submodule lies within ours
        holder = find_repository(parent) if parent != holder.worktree else None
    return None
