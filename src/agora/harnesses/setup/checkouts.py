"""Find a repository's worktrees, and link them to one set of files."""

import os
import re
import shlex
from pathlib import Path

from agora.git.command import Git
from agora.git.layout import Layout
from agora.harnesses.setup.changes import Change, prune, real
from agora.harnesses.wiring import File, Own
from agora.workspace.workspace import Workspace

JOURNAL = "agora-setup.json"
# A file in a submodule's empty folder would keep git from checking the submodule out.
LINKING = """\
in_submodule() {
  folder=$1
  until [ -d "$folder" ]; do folder=$(dirname "$folder"); done
  top=$(pwd -P) folder=$(cd -P "$folder" && pwd -P)
  git config -f .gitmodules --get-regexp '^submodule[.].*[.]path$' | {
    while read -r line; do
      for path in "$top/$1" "$folder/"; do
        case $path in "$top/${line#*.path }"/*) exit 0 ;; esac
      done
    done
    exit 1
  }
}
for name; do
  if [ ! -e "$main/$name" ] || [ -e "$name" ] || [ -L "$name" ]; then continue; fi
  if [ -f .gitmodules ] && in_submodule "$name"; then
    echo "agora: $name lies in a submodule, so it is not linked. Run: agora setup" >&2
  else
    mkdir -p "$(dirname "$name")" && ln -s "$main/$name" "$name"
  fi
done
"""


class Checkouts:
    """The worktrees of a repository.

    `main` holds the files. Without a main checkout, each worktree is `alone` and has its own.
    """

    def __init__(self, workspace: Workspace) -> None:
        repository = workspace.require_repository()
        self.env, self.common = workspace.env, Path(repository.common)
        self.git = Git(repository.worktree, self.env)
        self.here = Path(self.git("rev-parse", "--show-toplevel"))
        self.layout = Layout(repository, self.env)
        first = repository.git_dir == repository.common
        self.alone = not first and self.common.name != ".git"
        main = self.here if first or self.alone else self.common.parent
        others = [] if self.alone else sorted(set(self.layout.worktrees) - {main})
        self.all = [main, *others]
        self.main, *self.linked = self.all
        self.exclude = real(self.common / "info/exclude")
        self.journal = Path(repository.git_dir if self.alone else self.common, JOURNAL)

    def tracked(self, path: Path) -> bool:
        """Return whether any repository tracks the file, which a link may lead into."""
        path = real(path)
        git = Git(str(path.parent), self.env)
        return git.ask("--literal-pathspecs", "ls-files", "--error-unmatch", path.name) is not None

    def committed(self, path: Path) -> bool:
        """Return whether a repository tracks the file just as it is."""
        git = Git(str(path.parent), self.env)
        same = git.ask("--literal-pathspecs", "diff", "--quiet", "HEAD", "--", path.name)
        return same is not None and self.tracked(path)

    def in_submodule(self, worktree: Path, name: str) -> bool:
        """Return whether a link of that name would be a submodule's folder, or lie in one."""
        return bool(self.layout.submodule(worktree / name / "_"))

    def is_link(self, worktree: Path, name: str) -> bool:
        """Return whether setup made this link, even if the main checkout has been moved since."""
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
                prune(path, lambda folder: folder not in {worktree, *self.layout.submodules})

        return Change(path, old, new, make)

    def script(self, names: list[str]) -> str:
        """Build the post-checkout hook's script, the only place that names the main checkout."""
        return f"main={shlex.quote(str(self.main))}\nset -- {shlex.join(names)}\n{LINKING}"

    def shares_hooks(self, folder: Path, *, husky: bool) -> bool:
        """Return whether git's hooks are user-level, or among a worktree's files without husky."""
        scope = self.git.ask("config", "--show-scope", "core.hooksPath") or "local"
        inside = folder.is_relative_to(self.here) and not folder.is_relative_to(self.common)
        return not re.match("local|worktree", scope) or (
            not husky and (inside or self.tracked(folder))
        )


def linked_name(file: File) -> str:
    """Return the path that another worktree links to, and that git is told to ignore."""
    return str(Path(file.path).parent if isinstance(file, Own) and file.folder else file.path)


def _shown(target: Path) -> bytes:
    return os.fsencode(f"a link to {target}")
