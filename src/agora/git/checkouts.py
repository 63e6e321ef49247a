"""The checkouts that Agora makes: worktrees to work in, and private copies to check in.

Each step can be cut short by a kill, and then done again.
"""

import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from agora.git import submodules
from agora.git.command import Git
from agora.git.repository import Repository, find_repository
from agora.git.trees import HooklessGit
from agora.system import folders

# What running a project leaves behind, for repositories that do not ignore it.
LITTER = [
    f"--exclude={pattern}"
    for pattern in ("__pycache__/", "node_modules/", ".venv/", ".DS_Store", ".????????.draft")
]
_WHOLE = "agora-whole"  # in a worktree's git folder, unless a checkout is under way
_POINTER = b"version https://git-lfs"
_READ_TREE = ("-c", "checkout.workers=0", "read-tree", "--reset", "-u", "--no-recurse-submodules")


def git_at(folder: str, env: Mapping[str, str]) -> Git:
    """Git for a checkout's top. It asks for no password, and takes no repository further up."""
    plain = {name: value for name, value in env.items() if not name.endswith("_PATHSPECS")}
    above = os.path.dirname(folder)
    return HooklessGit(folder, plain, GIT_CEILING_DIRECTORIES=above, GIT_TERMINAL_PROMPT="0")


def move_branch(git: Git, branch: str, new: str, *old: str) -> None:
    """Point one of Agora's own branches at a commit.

    The caller holds Agora's lock, so a lock of git's own was left by a killed job.
    """
    if place := find_repository(git.folder):
        with suppress(FileNotFoundError, NotADirectoryError):
            Path(place.common, "refs/heads", f"{branch}.lock").unlink()
    git("update-ref", "--create-reflog", f"refs/heads/{branch}", new, *old)


def edited(git: Git) -> list[str]:
    """The committed files and submodules that are no longer as they were, litter aside."""
    changed = git("diff", "--name-only", "-z", "--ignore-submodules=untracked", "HEAD", "--")
    harmless = changed and git("ls-files", "-z", "--cached", "--ignored", *LITTER)
    return sorted(set(changed.split("\0")) - set(harmless.split("\0")) - {""})


def copy_crypt_keys(repository: Repository, git_dir: str) -> None:
    """Copy git-crypt's keys into a checkout's own git folder, where it looks for them.

    They are copied, since `git-crypt lock` would delete the person's through a link.
    """
    keys, copy = (os.path.join(folder, "git-crypt") for folder in (repository.common, git_dir))
    if os.path.isdir(keys) and os.path.realpath(keys) != os.path.realpath(copy):
        shutil.copytree(keys, copy, dirs_exist_ok=True)


def fetch_large_files(git: Git, warn: Callable[[str], object]) -> None:
    """Replace the pointers of Git LFS that a checkout has left, as with --skip-smudge."""
    paths = git("ls-files", "-z", "--", ":(attr:filter=lfs)").split("\0")[:-1]

    def pointers() -> bool:
        files = (Path(git.folder, path) for path in paths)
        small = (file for file in files if file.is_file() and file.stat().st_size < 1024)
        return any(file.read_bytes().startswith(_POINTER) for file in small)

    if not pointers():
        return
    if not (git.ask("config", "filter.lfs.clean") and git.ask("lfs", "version")):
        warn("Git LFS is not set up, so its files are only pointers. Run: git lfs install")
        return
    git.run("lfs", "checkout")  # from this machine's store, if that has them
    if pointers():
        git("lfs", "pull")
    if pointers():
        warn("Some files of Git LFS are still only pointers. See: git lfs pull; git lfs fsck")


class Worktree:
    """A worktree of the person's repository, in a folder of Agora's."""

    def __init__(self, folder: str, repository: Git) -> None:
        self.folder = folder
        self.repository = repository
        # Should its `.git` be lost, git must not take a repository further up for this one.
        above = os.path.dirname(folder)
        self.git = HooklessGit(folder, repository.env, GIT_CEILING_DIRECTORIES=above)

    @property
    def place(self) -> Repository | None:
        """The worktree as a `Repository`, or None if the folder is not one of that repository's."""
        found, main = find_repository(self.folder), find_repository(self.repository.folder)
        if found and main and (found.worktree, found.common) == (self.folder, main.common):
            return found
        return None

    @property
    def whole(self) -> bool:
        """Whether its last checkout finished, so that a changed file is somebody's work."""
        return bool(self.place) and self._inner(_WHOLE).exists()

    def show(self, commit: str, branch: str = "") -> None:
        """Check out exactly this commit, on the branch if one is given. Edits are dropped."""
        if not self.place:
            self._set_aside()
            add = ("worktree", "add", "--force", "--force", "--detach", "--no-checkout")
            self.repository(*add, self.folder, commit)
        for inherited in ("config.worktree", "info/sparse-checkout"):  # it needs every file
            self._inner(inherited).unlink(missing_ok=True)
        self._inner(_WHOLE).unlink(missing_ok=True)
        copy_crypt_keys(place := self._require(), place.git_dir)
        self.point(commit, branch)
        self.git(*_READ_TREE, commit)
        # One that stayed behind would be committed as a step back. Edits in it are kept.
        if any(submodules.present(self.git)):
            submodules.check_out(self.git, place.checkouts, lambda _: None, move=["--detach"])
        self._inner(_WHOLE).touch()

    def point(self, commit: str, branch: str = "") -> None:
        """Move the head and leave the files. Nobody else may be at work here."""
        for lock in ("index.lock", "HEAD.lock"):
            self._inner(lock).unlink(missing_ok=True)
        if branch:
            move_branch(self.git, branch, commit)
            self.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")
        else:
            self.git("update-ref", "--no-deref", "HEAD", commit)
        for unfinished in ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"):
            self._inner(unfinished).unlink(missing_ok=True)
        for unfinished in ("rebase-merge", "rebase-apply", "sequencer"):
            shutil.rmtree(self._inner(unfinished), ignore_errors=True)

    def submodules_with_work(self, *, anywhere: bool = False) -> list[str]:
        """The submodules that hold work which no commit of this worktree can carry."""
        if not self.whole:
            return []
        return submodules.holding_work(self.git, self._require().main, *LITTER, anywhere=anywhere)

    def remove(self) -> None:
        if self.place:
            self._inner(_WHOLE).unlink(missing_ok=True)
            self.repository.run("worktree", "remove", "--force", "--force", self.folder)

    def _set_aside(self) -> None:
        """Rename a folder that is in the way.

        It may hold work, as when a project moves to another repository.
        """
        if os.path.isdir(self.folder) and os.listdir(self.folder):
            aside = f"{self.folder}.kept-{os.urandom(3).hex()}"
            os.rename(self.folder, aside)
            if os.path.isfile(os.path.join(aside, ".git")):
                HooklessGit(aside, self.git.env).run("worktree", "repair")

    def _require(self) -> Repository:
        place = self.place
        assert place
        return place

    def _inner(self, name: str) -> Path:
        return Path(self._require().git_dir, name)


class PrivateCopy:
    """A checkout with a git folder of its own, which borrows the objects, refs and settings.

    The person's repository does not list it, and what git does in it reaches none of their refs.
    `objects` is the object folder that has its commits, and `index` a file outside it.
    """

    def __init__(
        self, folder: str, index: str, repository: Repository, env: Mapping[str, str], objects: str
    ) -> None:
        self.folder = folder
        self.repository = repository
        self.git = git_at(folder, env)
        self._source = git_at(repository.worktree, env)
        self._index = index
        self._objects = objects

    def show(self, commit: str, warn: Callable[[str], object]) -> set[str]:
        """Check out this commit, and return its files' paths, with those in its submodules.

        Only the files that differ are written. Others that lie around are left.
        """
        self._renew(commit)
        self.git(*_READ_TREE, commit)
        submodules.check_out(
            self.git, self.repository.checkouts, warn, move=["--force", "--detach"]
        )
        fetch_large_files(self.git, warn)
        # With its date, by which git knows which files it has to read again.
        shutil.copy2(os.path.join(self.folder, ".git", "index"), self._index)
        paths = set(self.git("ls-files", "-z").split("\0")[:-1])
        for path, inner in submodules.present(self.git):
            names = inner("ls-files", "-z").split("\0")[:-1]
            paths.update(f"{path}/{name}" for name in (".git", *names))
        return paths

    def edited(self, commit: str) -> list[str]:
        """The files that differ from the commit, whatever was done to the git folder since."""
        self._renew(commit)
        return edited(self.git)

    def clear(self) -> None:
        folders.remove(self._index)
        folders.remove(self.folder)

    def _renew(self, commit: str) -> None:
        """Make the git folder anew. Only the submodules' own are kept."""
        git_dir, common = Path(self.folder, ".git"), Path(self.repository.common)
        for folder in (Path(self.folder), git_dir):
            if folders.stamp(str(folder)) != ():
                folders.remove(str(folder))
                folder.mkdir(parents=True)
        for name in set(os.listdir(git_dir)) - {"modules"}:
            folders.remove(str(git_dir / name))
        for name in ("refs", "objects/info", "info", "hooks"):
            (git_dir / name).mkdir(parents=True)
        shared = ("refs/heads", "refs/tags", "refs/remotes")
        files = {
            "HEAD": commit,
            # Both, because git-lfs does not follow an alternate's own alternates.
            "objects/info/alternates": f"{self._objects}\n{common / 'objects'}",
            "packed-refs": self._source(
                "for-each-ref", "--format=%(objectname) %(refname)", *shared
            ),
            "config": _settings(common, "sha256" if len(commit) == 64 else "sha1"),
        }
        for name, text in files.items():
            (git_dir / name).write_bytes(os.fsencode(text and f"{text}\n"))
        for name in ("shallow", "info/exclude", "info/attributes"):
            with suppress(FileNotFoundError):
                shutil.copyfile(common / name, git_dir / name)
        with suppress(FileNotFoundError):
            shutil.copy2(self._index, git_dir / "index")
        copy_crypt_keys(self.repository, str(git_dir))


def _settings(common: Path, hashes: str) -> str:
    """The git config of a private copy.

    It includes the repository's own, and overrides what would leave out files or hide a change.
    """

    def quoted(path: Path) -> str:
        return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    lines = [
        f"[lfs]\nstorage = {quoted(common / 'lfs')}",
        f"[include]\npath = {quoted(common / 'config')}",
        "[core]\nbare = false\nsparseCheckout = false\nsplitIndex = false\nfsmonitor = false",
        "ignoreStat = false\nuntrackedCache = false\nhooksPath = .git/hooks",
        "repositoryFormatVersion = 0" if hashes == "sha1" else "repositoryFormatVersion = 1",
        "" if hashes == "sha1" else f"[extensions]\nobjectFormat = {hashes}",
        # It sees only some of the objects' users, so it must not prune any.
        "[gc]\nauto = 0\n[maintenance]\nauto = false",
    ]
    return "\n".join(lines)
