"""Finding the repository by reading its files. Starting `git` would double the cost of a post."""

import os


class Repository:
    """One worktree. `common` is the git folder that it shares with the repository's others."""

    def __init__(self, worktree: str, git_dir: str) -> None:
        self.worktree = true_case(worktree)
        self.git_dir = true_case(git_dir)
        self.common_as_typed = os.path.realpath(os.path.join(git_dir, _text(git_dir, "commondir")))
        same = self.common_as_typed == git_dir
        self.common = self.git_dir if same else true_case(self.common_as_typed)

    @property
    def branch(self) -> str:
        """The current branch, or the one that is being rebased. Empty on a detached head."""
        head = _text(self.git_dir, "HEAD")
        ref = head.removeprefix("ref: ") if head.startswith("ref: ") else ""
        if ref == "refs/heads/.invalid":  # the dummy that the reftable format keeps there
            from agora.git import reftable

            ref = reftable.head(self.git_dir)
        if not ref:
            ref = _text(self.git_dir, "rebase-merge/head-name")
            ref = ref or _text(self.git_dir, "rebase-apply/head-name")
        name = ref.removeprefix("refs/heads/")
        return "" if name == ref else name

    @property
    def rebased_from(self) -> str:
        """During a rebase, the commit that the branch was on before it."""
        git = self.git_dir
        return _text(git, "rebase-merge/orig-head") or _text(git, "rebase-apply/orig-head")

    @property
    def merging(self) -> list[str]:
        """During a merge, the commits that are being merged in."""
        return _text(self.git_dir, "MERGE_HEAD").split()

    @property
    def main(self) -> str:
        """The main checkout's folder. A bare repository has none, and then it is this worktree."""
        if self.git_dir == self.common:
            return self.worktree
        # A submodule's git folder lies elsewhere, and names its checkout.
        folder = os.path.join(self.common, self._setting("[core]", "worktree") or "..")
        found = find_repository(folder)
        return found.worktree if found and found.git_dir == self.common else self.worktree

    @property
    def checkouts(self) -> list[str]:
        """The folders of all its worktrees, the main one first. Some may have been deleted."""
        linked = os.path.join(self.common, "worktrees")
        folders = [self.main, self.worktree]
        for name in sorted(os.listdir(linked)) if os.path.isdir(linked) else ():
            if pointer := _text(linked, name, "gitdir"):
                folders.append(real_path(os.path.join(linked, name, pointer, "..")))
        return list(dict.fromkeys(folders))

    @property
    def folder_name(self) -> str:
        """The name of the main checkout's folder."""
        parent, name = os.path.split(self.common)
        return name.removesuffix(".git") if not name.startswith(".") else os.path.basename(parent)

    @property
    def name(self) -> str:
        """A name that is the same in every clone: the end of the origin's address, if any."""
        address = self._setting('[remote "origin"]', "url").replace(":", "/")
        # `git clone . copy` notes an origin that ends in "/.".
        last = os.path.basename(os.path.normpath(address).removesuffix(".git").rstrip("/"))
        return self.folder_name if last in ("", ".", "..") else last

    @property
    def case_blind(self) -> bool:
        """Whether the disk ignores the case of names, as git noted when it made the repository."""
        return self._setting("[core]", "ignorecase").lower() == "true"

    def ref(self, name: str) -> str:
        """What HEAD or a full ref holds: a commit, or `ref: ` and another ref.

        Empty if there is no such ref, as for every branch in the reftable format.
        """
        if loose := _text(self.git_dir if name == "HEAD" else self.common, name):
            return loose
        before, found, _ = f"{_text(self.common, 'packed-refs')}\n".partition(f" {name}\n")
        return before.rpartition("\n")[2] if found else ""

    def commit_of(self, name: str) -> str:
        """The commit of HEAD or of a full ref. Empty if git's files do not show it."""
        found = self.ref(name)
        if found.startswith("ref: "):
            found = self.ref(found.removeprefix("ref: "))
        return found if found.isalnum() else ""

    def _setting(self, section: str, name: str) -> str:
        inside = False
        for line in map(str.strip, _text(self.common, "config").splitlines()):
            key, _, value = line.partition("=")
            if line.startswith("["):
                inside = line.startswith(section)
            elif inside and key.strip().lower() == name:
                return value.strip().strip('"')
        return ""


def find_repository(folder: str) -> Repository | None:
    """The worktree that holds the folder, by whatever path it was reached."""
    folder = os.path.realpath(folder)
    while True:
        git = os.path.join(folder, ".git")
        if pointer := _text(git):  # a linked worktree or a submodule
            git = os.path.join(folder, pointer.removeprefix("gitdir:").strip())
        if os.path.exists(os.path.join(git, "HEAD")):
            return Repository(folder, os.path.realpath(git))
        if folder.endswith(".git") and _is_bare(folder):
            return Repository(folder, folder)
        if folder == (parent := os.path.dirname(folder)):
            return None
        folder = parent


def real_path(path: str | os.PathLike[str]) -> str:
    """The one spelling of a path: absolute, through symlinks, and in the disk's own case."""
    return true_case(os.path.realpath(path))


def true_case(path: str) -> str:
    """An absolute path, with each name that exists written as its folder lists it.

    Only a disk that ignores case, as macOS's does, can give another spelling than was typed.
    """
    found = ""
    for name in path.split("/")[1:]:
        # Asking for the opposite case spares other disks the listing.
        other = name.swapcase()
        if not name.isascii() or (other != name and os.access(f"{found}/{other}", os.F_OK)):
            name = _as_listed(f"{found}/", name)
        found += f"/{name}"
    return found


def _as_listed(folder: str, name: str) -> str:
    try:
        names = os.listdir(folder)
    except OSError:
        return name
    if name in names or not os.path.lexists(folder + name):
        return name
    from unicodedata import normalize

    wanted = normalize("NFD", name).casefold()
    return next((each for each in names if normalize("NFD", each).casefold() == wanted), name)


def _is_bare(folder: str) -> bool:
    return "bare = true" in _text(folder, "config")


def _text(*path: str) -> str:
    try:
        with open(os.path.join(*path), "rb") as file:
            return os.fsdecode(file.read()).strip()
    except OSError:
        return ""
