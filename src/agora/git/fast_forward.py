"""Moving a branch forward, together with the files of the checkout that is on it."""

import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from agora.git import hazards
from agora.git.checkouts import git_at
from agora.git.command import Git
from agora.git.repository import Repository, find_repository
from agora.git.trees import DELETED, HooklessGit, Scratch
from agora.system import folders, locks
from agora.system.files import save

_JOURNAL = "agora-moving.json"  # in the git folder, for as long as a move is under way
_LOCK = "agora-moving"
_OUR_LOCKS = 60  # seconds after the journal, within which a lock file is taken for the move's
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}
_MERGE = ("merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash")


class _DetachedGit(HooklessGit):
    """Git that a kill of the caller does not stop half-way. It keeps the lock meanwhile."""

    def __init__(self, folder: str, env: Mapping[str, str], lock: int) -> None:
        super().__init__(folder, git_at(folder, env).env, GIT_REFLOG_ACTION="agora land")
        self.lock = lock

    def run(self, *arguments: str, input: str = "", **options: Any) -> CompletedProcess[bytes]:
        return super().run(*arguments, input=input, start_new_session=True, pass_fds=[self.lock])


def checkout_of(repository: Repository, branch: str) -> Repository | None:
    """The worktree that is on a branch, or is rebasing it."""
    for folder in repository.checkouts:
        found = find_repository(folder)
        ours = found and (found.worktree, found.common) == (folder, repository.common)
        if found and ours and found.worktree != found.common and found.branch == branch:
            return found
    return None


def unfinished(checkout: Repository) -> str:
    """The git command that is half done in a checkout, such as `rebase`, or nothing."""
    found = (what for name, what in _UNFINISHED.items() if Path(checkout.git_dir, name).exists())
    return next(found, "")


def touching(mine: Collection[str], theirs: Collection[str]) -> set[str]:
    """Those of `mine` that are one of `theirs`, lie inside one, or are a folder above one."""
    above = folders.parents(theirs)
    return {
        path
        for path in mine
        if path in above or any(each in theirs for each in (path, *folders.parents([path])))
    }


def hidden_edits(scratch: Scratch, checkout: Repository) -> list[str]:
    """The edited files that `git status` passes over: those with skip-worktree or its like."""
    git = git_at(checkout.worktree, scratch.env)
    entries = (entry.split("\t", 1) for entry in git("ls-files", "-z", "-v", "-s").split("\0")[:-1])
    return [
        path
        for facts, path in entries
        if facts[0] in "Ssh"
        and _is_file(checkout, path)
        and git.ask("hash-object", "--", path) != facts.split()[2]
    ]


def in_the_way(
    scratch: Scratch, checkout: Repository, pending: Collection[str], old: str, new: str
) -> list[str]:
    """The `pending` and the ignored files that a checkout would lose in going from old to new."""
    changes = scratch.changes(old, new)
    found = touching(pending, changes)
    places = {*changes, *folders.parents(changes)}
    present = (path for path in places if folders.stamp(f"{checkout.worktree}/{path}") is not None)
    before = scratch.changes(new, old)
    # Listing the ignored files is slow, and needless unless something stands where a file is new.
    if any(
        before.get(p) == DELETED or (p not in changes and _is_file(checkout, p)) for p in present
    ):
        ignored = hazards.overwritten(git_at(checkout.worktree, scratch.env), new)
        found |= touching(ignored, changes)
    return sorted(found)


def move(scratch: Scratch, branch: str, old: str, new: str) -> bool:
    """Move a branch from `old` to `new`. False if it has moved meanwhile."""
    repository, ref = scratch.repository, f"refs/heads/{branch}"
    checkout = checkout_of(repository, branch)
    words: tuple[str, ...] = ("update-ref", "--create-reflog", "-m", "agora land", ref, new, old)
    if checkout:
        settings = [f"branch.{branch}.mergeOptions=", "merge.verifySignatures=false"]
        settings += ["maintenance.auto=false", "gc.auto=0"]  # it would keep the lock
        words = (*(word for setting in settings for word in ("-c", setting)), *_MERGE, new)
    with locks.locked(os.path.join(repository.common, _LOCK)) as lock:
        if (scratch.resolve(ref) or "") != old:
            return False
        git = _DetachedGit((checkout or repository).worktree, scratch.env, lock.fileno())
        save(journal := os.path.join(repository.common, _JOURNAL), json.dumps([branch, old, new]))
        done = git.run(*words)
        if done.returncode not in (0, 1):  # with 1 it has refused, before it wrote anything
            _take_back(scratch, lock.fileno(), killed=done.returncode < 0)
        Path(journal).unlink(missing_ok=True)
    if done.returncode and (scratch.resolve(ref) or "") == old:
        raise git.failure("merge" if checkout else "update-ref", done)
    return not done.returncode


def repair(scratch: Scratch) -> None:
    """Wait for a move that is under way, and take back one whose git was cut short."""
    with locks.locked(os.path.join(scratch.repository.common, _LOCK)) as lock:
        if os.path.exists(os.path.join(scratch.repository.common, _JOURNAL)):
            _take_back(scratch, lock.fileno(), killed=True)


def _take_back(scratch: Scratch, lock: int, *, killed: bool) -> None:
    journal = Path(scratch.repository.common, _JOURNAL)
    branch, old, new = json.loads(journal.read_bytes())
    checkout = checkout_of(scratch.repository, branch)
    left = [Path(scratch.repository.common, "refs/heads", f"{branch}.lock")]
    if checkout:
        left += [Path(checkout.git_dir, f"{name}.lock") for name in ("HEAD", "ORIG_HEAD")]
    unmoved = (scratch.resolve(f"refs/heads/{branch}") or "") == old
    if checkout and unmoved:  # git lets go of the index before it moves the branch
        left.append(Path(checkout.git_dir, "index.lock"))
    for file in left if killed else ():
        with suppress(FileNotFoundError, NotADirectoryError):
            if 0 <= file.stat().st_mtime - journal.stat().st_mtime < _OUR_LOCKS:
                file.unlink()
    if checkout and old and unmoved:
        journal.touch()  # this may be cut short too, and leave a lock of its own
        _put_back(
            _DetachedGit(checkout.worktree, scratch.env, lock), scratch.changes(old, new), old
        )
    journal.unlink()


def _put_back(git: Git, changes: Mapping[str, str], old: str) -> None:
    """Return to `old` the files that are missing, empty or as `changes` has them. Edits stay."""
    written = [path for path, state in changes.items() if _was_written(git, path, state)]
    if not written:
        return
    for path in written:
        if folders.stamp(file := os.path.join(git.folder, path)):
            os.remove(file)
    named = ("--pathspec-from-file=-", "--pathspec-file-nul")
    git("--literal-pathspecs", "reset", "--quiet", *named, old, input="\0".join(written))
    known = set(git("ls-files", "-z").split("\0")).intersection(written)
    git("checkout-index", "--force", "-u", "-z", "--stdin", input="".join(f"{p}\0" for p in known))


def _was_written(git: Git, path: str, state: str) -> bool:
    file = os.path.join(git.folder, path)
    if (stamp := folders.stamp(file)) == ():
        return not os.listdir(file)
    if not (stamp and stamp[1]):
        return True
    if os.path.islink(file):
        return state.endswith(git("hash-object", "--stdin", input=os.readlink(file)))
    return state.endswith(git("hash-object", "--", path))


def _is_file(checkout: Repository, path: str) -> bool:
    return bool(folders.stamp(os.path.join(checkout.worktree, path)))
