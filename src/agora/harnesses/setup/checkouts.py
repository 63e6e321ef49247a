"""A repository's worktrees, and the links by which one set of files serves them all."""

import os
import re
import shlex
from pathlib import Path

from agora.git.command import Git
from agora.harnesses.setup.changes import Change, prune, real
from agora.harnesses.setup.wiring import File, Own
from agora.workspace.workspace import Workspace

JOURNAL = "agora-setup.json"
SCRIPT = "agora-links"  # in the git folder: the only place that names the main checkout
# `git worktree add` gives zeros as the former head. As in the guard, no script means no work.
BLOCK = f"""\
# Links the harnesses' Agora settings into a new worktree; `agora setup --remove` ends it.
agora_links="$(git rev-parse --git-common-dir)/{SCRIPT}"
case "$1" in *[!0]*) ;; *) if [ -f "$agora_links" ]; then sh "$agora_links" || :; fi ;; esac
""".encode()


class Checkouts:
    """`main` holds the files. Without a main checkout, each worktree is `alone` and has its own."""

    def __init__(self, workspace: Workspace) -> None:
        repository = workspace.require_repository()
        self.env, self.common = workspace.env, Path(repository.common)
        self.git = Git(repository.worktree, self.env)
        self.here = Path(self.git("rev-parse", "--show-toplevel"))
        records = self.git("worktree", "list", "--porcelain", "-z").split("\0\0")[:-1]
        folders = [Path(r.split("\0")[0].removeprefix("worktree ")).resolve() for r in records]
        if repository.git_dir == repository.common:
            folders[0] = self.here  # of a submodule, git lists the git folder instead
        self.alone = not (folders[0] / ".git").exists()
        self.all = [self.here] if self.alone else [f for f in folders if (f / ".git").exists()]
        self.main, *self.linked = self.all
        self.journal = Path(repository.git_dir if self.alone else self.common, JOURNAL)

    def tracked(self, path: Path) -> bool:
        """Whether any repository tracks the file, which a link may lead into."""
        path = real(path)
        git = Git(str(path.parent), self.env)
        return git.ask("--literal-pathspecs", "ls-files", "--error-unmatch", path.name) is not None

    def is_link(self, worktree: Path, name: str) -> bool:
        """Whether setup made this link, even if the main checkout has been moved since."""
        path = worktree / name
        if not path.is_symlink():
            return False
        target = path.readlink()
        moved = target.is_absolute() and target.match(name) and not target.exists()
        return target == self.main / name or moved

    def link(self, worktree: Path, name: str, *, wanted: bool) -> Change | None:
        path, target = worktree / name, self.main / name
        if real(path.parent) == real(target.parent):
            return None  # its owner has linked the whole folder
        old = _shown(path.readlink()) if self.is_link(worktree, name) else None
        new = _shown(target) if wanted else None
        if old == new or (old is None and os.path.lexists(path)):
            return None

        def make() -> None:
            if old:
                path.unlink()
            if wanted:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.symlink_to(target)
            else:
                prune(path, lambda folder: folder != worktree)

        return Change(path, old, new, make)

    def script(self, names: list[str]) -> str:
        return (
            f"main={shlex.quote(str(self.main))}\n"
            f"for name in {shlex.join(names)}; do\n"
            '  if [ -e "$main/$name" ] && [ ! -e "$name" ] && [ ! -L "$name" ]; then\n'
            '    mkdir -p "$(dirname "$name")" && ln -s "$main/$name" "$name"\n'
            "  fi\n"
            "done\n"
        )

    def shares_hooks(self, folder: Path) -> bool:
        """Whether git's hooks are user-level, or lie among a worktree's files."""
        scope = self.git.ask("config", "--show-scope", "core.hooksPath") or "local"
        inside = folder.is_relative_to(self.here) and not folder.is_relative_to(self.common)
        return inside or not re.match("local|worktree", scope) or self.tracked(folder)


def linked_name(file: File) -> str:
    """What another worktree links to, and git is told to overlook."""
    return str(Path(file.path).parent if isinstance(file, Own) and file.folder else file.path)


def _shown(target: Path) -> bytes:
    return os.fsencode(f"a link to {target}")
