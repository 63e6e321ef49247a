"""Snapshots and trial merges that leave no trace in the repository."""

import io
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from agora.git.command import AUTHOR, Git
from agora.git.repository import Repository
from agora.refusal import Refusal
from agora.system import folders
from agora.system.files import save
from agora.text import storable

Changes = dict[str, str]  # a path, and the mode and blob that it came to have
DELETED = "deleted"
UNREAD = "unread"  # stands for the blob of a file that no snapshot has hashed yet
LARGE = 1 << 20  # bytes
_SAMPLES, _SAMPLE = 16, 4096  # how many pieces of a large file stand in for it, and their size
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.splitIndex=false",  # its shared half would be written into .git
    "core.safecrlf=false",
)
# A file that is in a folder's way is set aside by the merge as `name~COMMIT`.
_SET_ASIDE = re.compile(r"~[0-9a-f]{40,64}\Z")


class Pending(NamedTuple):
    """A worktree's uncommitted changes.

    `nested` are the repositories and worktrees that lie inside.
    """

    changes: Changes
    unstaged: list[str]
    nested: list[str]
    untracked: list[str]


class Merge(NamedTuple):
    """The result of a trial merge. Where it is not `clean`, the tree holds conflict markers.

    `stages` has each conflict's modes and blobs: 1 is the base, and 2 and 3 are the sides.
    """

    tree: str
    clean: bool
    conflicts: set[str]
    stages: dict[str, dict[int, str]]


class HooklessGit(Git):
    """Git without the user's hooks."""

    def run(
        self, *arguments: str, input: str = "", **options: Any
    ) -> subprocess.CompletedProcess[bytes]:
        settings = (word for setting in _SETTINGS for word in ("-c", setting))
        return super().run("--no-optional-locks", *settings, *arguments, input=input, **options)


class Scratch:
    """Git that reads the repository's objects, and writes its own to a temporary folder.

    To `keep` them, it writes them to the repository, where git prunes those that stay unused.
    """

    def __init__(
        self, repository: Repository, env: Mapping[str, str], folder: str, *, keep: bool = False
    ) -> None:
        self.repository = repository
        self.env = {name: value for name, value in env.items() if not name.endswith("_PATHSPECS")}
        self.folder = folder
        self.objects = os.path.join(repository.common if keep else folder, "objects")
        if not keep:
            _borrow(self.objects, os.path.join(repository.common, "objects"))
        # What needs only objects would still read the whole index, if there were one.
        self.git = self.git_in(repository.worktree, GIT_INDEX_FILE=os.path.join(folder, "none"))
        self._compared: dict[tuple[str, str], Changes] = {}
        self._trees: dict[str, str] = {}
        self._distances: dict[tuple[str, str], int] = {}

    def git_in(self, worktree: str, **extra: str) -> Git:
        return HooklessGit(worktree, self.env, GIT_OBJECT_DIRECTORY=self.objects, **AUTHOR, **extra)

    def resolve(self, revision: str) -> str | None:
        return self.git.ask("rev-parse", "--verify", "--quiet", "--end-of-options", revision)

    def is_stored(self, commit: str) -> bool:
        """Whether the repository itself has a commit, which is then no trial or stand-in."""
        git = HooklessGit(self.repository.worktree, self.env)
        return git.ask("cat-file", "-e", commit) is not None

    def distance(self, old: str, new: str) -> int:
        """The number of commits that `new` has and `old` lacks."""
        if old != new and (old, new) not in self._distances:
            self._distances[old, new] = int(self.git("rev-list", "--count", f"{old}..{new}"))
        return self._distances.get((old, new), 0)

    def tree(self, commit: str) -> str:
        """The tree of a commit that is named by its hash."""
        if commit not in self._trees:
            self._trees[commit] = self.git("rev-parse", f"{commit}^{{tree}}")
        return self._trees[commit]

    def holds(self, commit: str, earlier: str) -> bool:
        """Whether `earlier` is the commit or one of its ancestors."""
        ask = ("merge-base", "--is-ancestor", earlier, commit)
        return commit == earlier or self.git.ask(*ask) is not None

    def entry(self, tree: str, path: str) -> str:
        """A path's mode and blob in a tree, or `DELETED`."""
        listing = self.git("--literal-pathspecs", "ls-tree", "-z", "--full-tree", tree, "--", path)
        return " ".join(listing.partition("\t")[0].split()[::2]) or DELETED

    def read(self, names: Sequence[str], most: int) -> list[bytes]:
        """The content of each blob. One that is missing or has more than `most` bytes is empty."""
        asked = [f"{name}\0" for name in names]
        sizes = self.git("cat-file", "-z", "--batch-check", input="".join(asked))
        found = re.findall(r"^([0-9a-f]+) blob (\d+)$| (?:missing|ambiguous)$", sizes, re.MULTILINE)
        small = [
            (blob, int(size)) if blob and int(size) <= most else ("", 0) for blob, size in found
        ]
        wanted = "".join(f"{blob}\n" for blob, _ in small if blob)
        content = io.BytesIO(self.git.run("cat-file", "--batch=", input=wanted).stdout)
        return [content.read(size + 2)[1:-1] if blob else b"" for blob, size in small]

    def store(self, content: bytes) -> str:
        return self.git("hash-object", "-w", "--no-filters", "--stdin", input=os.fsdecode(content))

    def edit(self, tree: str, changes: Changes) -> str:
        """A tree with these paths changed."""
        if not changes:
            return self.tree(tree)
        index = os.path.join(tempfile.mkdtemp(dir=self.folder), "index")
        git = self.git_in(self.repository.worktree, GIT_INDEX_FILE=index)
        git("-c", "core.sparseCheckout=false", "read-tree", tree)
        git("update-index", "-z", "--index-info", input=index_lines(changes, len(tree)))
        return git("write-tree")

    def pending(self, worktree: Repository, only: Sequence[str] = ()) -> Pending:
        listing = self.git_in(worktree.worktree)(
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=dirty",
            "--",
            *(f":(literal){path}" for path in only),
        )
        pending = Pending({}, [], [], [])
        for line in listing.split("\0")[:-1]:
            if line.endswith("/"):
                pending.nested.append(line[3:-1])
                continue
            pending.changes[line[3:]] = DELETED if "D" in line[:2] else UNREAD
            if line[1] != " ":
                pending.unstaged.append(line[3:])
            if line[1] == "?":
                pending.untracked.append(line[3:])
        return pending

    def snapshot(
        self, worktree: Repository, pending: Pending, sampled: Collection[str] = ()
    ) -> str:
        """The tree that `git add -A` and a commit would give.

        Of the files in `sampled` it holds only a sample, which tells them from others. Such a tree
        is good for a trial merge, and never for a checkout or a proof.
        """
        index = os.path.join(tempfile.mkdtemp(dir=self.folder), "index")
        with (
            suppress(FileNotFoundError),
            open(os.path.join(worktree.git_dir, "index"), "rb") as original,
        ):
            with open(index, "wb") as copy:
                shutil.copyfileobj(original, copy)
            # Git rereads the files that are no older than the index. A newer date would hide an
            # edit made in the instant of the last `git add`.
            written = os.fstat(original.fileno()).st_mtime_ns
            os.utime(index, ns=(written, written))
        git = self.git_in(worktree.worktree, GIT_INDEX_FILE=index)
        # Naming the files spares a second walk of the worktree. It fails where a link has taken a
        # folder's place, or where somebody at work has changed a file's kind since.
        named = "".join(f"{path}\0" for path in pending.unstaged if path not in sampled)
        update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        if git.run(*update, input=named).returncode:
            outside = (f":(exclude,literal){path}" for path in (*pending.nested, *sampled))
            git("add", "--all", "--sparse", "--", ".", *outside)
        if sampled:
            entries = self._samples(worktree, sampled)
            git("update-index", "--add", "--replace", "-z", "--index-info", input=entries)
        return git("write-tree")

    def commit(self, tree: str, *parents: str) -> str:
        flags = (word for parent in parents for word in ("-p", parent))
        return self.git("commit-tree", "--no-gpg-sign", "-m", "Trial", *flags, tree)

    def pack(self, commit: str, *parents: str) -> bytes:
        """The objects of a trial commit that the repository lacks."""
        command = ("pack-objects", "--revs", "--local", "--window=0", "--stdout", "-q")
        done = self.git.run(*command, input="\n^".join((commit, *parents)) + "\n")
        if done.returncode:
            raise self.git.failure(command[0], done)
        return done.stdout

    def unpack(self, pack: bytes) -> bool:
        """Take in what `pack` gave. False if it is damaged."""
        return not self.git.run("unpack-objects", "-q", input=os.fsdecode(pack)).returncode

    def empty_commit(self) -> str:
        return self.commit(self.git("mktree"))

    def changes(self, old: str, new: str) -> Changes:
        """The paths that differ between two trees. A rename counts as a change of both names."""
        if (old, new) not in self._compared:
            self._compared[old, new] = {} if old == new else dict(self._differences(old, new))
        return self._compared[old, new]

    def history(self, old: str, new: str) -> set[tuple[str, str]]:
        """Every change that any commit between the two has made."""
        commits = self.git("rev-list", f"{old}..{new}")
        return set(self._differences("--stdin", "--no-commit-id", input=f"{commits}\n"))

    def merge(self, one: str, other: str) -> Merge:
        command = ("merge-tree", "--write-tree", "-z", "--no-messages", one, other)
        done = self.git.run(*command)
        if not done.stdout:
            raise self.git.failure(command[0], done)
        tree, *entries = os.fsdecode(done.stdout).split("\0")
        stages: dict[str, dict[int, str]] = {}
        for facts, path in (entry.split("\t", 1) for entry in entries if entry):
            stages.setdefault(path, {})[int(facts[-1])] = facts[:-2]
        return Merge(tree, not done.returncode, {_SET_ASIDE.sub("", p) for p in stages}, stages)

    def _samples(self, worktree: Repository, paths: Collection[str]) -> str:
        """Store a sample of each file, and give their entries for an index."""
        folder = tempfile.mkdtemp(dir=self.folder)
        files = {}
        for number, path in enumerate(paths):
            with suppress(OSError):  # somebody at work may have removed it since
                save(f"{folder}/{number}", _sample(os.path.join(worktree.worktree, path)))
                files[path] = f"{folder}/{number}\n"
        store = ("hash-object", "-w", "--no-filters", "--stdin-paths")
        blobs = self.git(*store, input="".join(files.values())).split()
        return "".join(f"100644 {blob}\t{path}\0" for path, blob in zip(files, blobs, strict=True))

    def _differences(self, *arguments: str, input: str = "") -> Iterator[tuple[str, str]]:
        options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
        fields = self.git("diff-tree", *options, *arguments, input=input).split("\0")[:-1]
        for facts, path in zip(fields[::2], fields[1::2], strict=True):
            _, mode, _, blob, status = facts.split()
            yield _SET_ASIDE.sub("", path), DELETED if status == "D" else f"{mode} {blob}"


@contextmanager
def scratch(
    repository: Repository, env: Mapping[str, str], *, keep: bool = False
) -> Iterator[Scratch]:
    """Open a `Scratch` in a temporary folder, which is deleted afterwards."""
    if keep and not folders.can_write(objects := os.path.join(repository.common, "objects")):
        raise Refusal(
            "not_writable",
            f"Cannot write to {storable(objects)}, as in a sandbox that protects git's folder.",
            "Use Agora's MCP tool of the same name, which runs outside it, or ask the person.",
        )
    with tempfile.TemporaryDirectory(prefix="agora-", ignore_cleanup_errors=True) as folder:
        yield Scratch(repository, env, folder, keep=keep)


def index_lines(changes: Changes, width: int) -> str:
    """The input of `git update-index -z --index-info`. `width` is that of a hash."""
    # Removals come first, so that a file can take the place of a folder.
    gone = (f"0 {'0' * width}\t{path}\0" for path, state in changes.items() if state == DELETED)
    kept = (f"{state}\t{path}\0" for path, state in changes.items() if state != DELETED)
    return "".join([*gone, *kept])


def large_untracked(worktree: Repository, pending: Pending) -> set[str]:
    """The new files that would take long to hash."""
    stamps = {path: folders.stamp(f"{worktree.worktree}/{path}") for path in pending.untracked}
    return {path for path, stamp in stamps.items() if stamp and stamp[1] > LARGE}


def _sample(path: str) -> bytes:
    """A file's size and some pieces of it. The NUL keeps git from merging it as text."""
    with open(path, "rb", 0) as file:
        size = os.fstat(file.fileno()).st_size
        starts = (n * max(0, size - _SAMPLE) // (_SAMPLES - 1) for n in range(_SAMPLES))
        return b"%d\0" % size + b"".join(os.pread(file.fileno(), _SAMPLE, at) for at in starts)


def _borrow(objects: str, lender: str) -> None:
    os.makedirs(os.path.join(objects, "info"), exist_ok=True)
    with open(os.path.join(objects, "info", "alternates"), "wb") as file:
        file.write(os.fsencode(lender) + b"\n")
