"""`agora sync`: bringing the trunk into a worktree, with its uncommitted edits kept."""

import os
import tempfile
from pathlib import Path

from agora.client.base import Client
from agora.git import fast_forward, hazards, trees
from agora.git.checkouts import git_at
from agora.git.command import require_merges
from agora.git.commits import Committer
from agora.git.trees import DELETED, Pending, Scratch
from agora.refusal import Refusal
from agora.shipping import manifests, merging
from agora.shipping.config import Clone
from agora.shipping.merging import Merged, Merger
from agora.shipping.trunk import TrunkDestination
from agora.square.work.claims import named
from agora.square.work.landings import Synced
from agora.system.commands import Show
from agora.text import one_line, storable

BACKUP = "refs/worktree/agora/before-sync"  # one for each worktree, with a reflog


def sync(client: Client, *, show: Show | None = None) -> Synced:
    """Bring the trunk into this worktree, and resolve conflicts as a landing does.

    Uncommitted edits stay uncommitted. Markers are left only where both sides changed the same
    words. No check is run.
    """
    clone = Clone(client)
    here = clone.repository
    with trees.scratch(here, clone.env, keep=True) as scratch:
        require_merges(scratch.git)
        trunk = TrunkDestination(clone, scratch)
        git = git_at(here.worktree, clone.env)
        if (command := fast_forward.unfinished(here)) or git("ls-files", "--unmerged"):
            said = f"A {command or 'merge'} is under way in this worktree."
            raise Refusal("unfinished", said, "Finish it first. `git status` says what is left.")
        tip, head = trunk.newest(), git("rev-parse", "HEAD")
        if scratch.holds(head, tip):
            return Synced(storable(trunk.branch), head, [], [], [], False, "", "")
        if not git.ask("merge-base", head, tip):
            said = f"This worktree shares no history with {one_line(storable(trunk.branch))}."
            raise Refusal("no_trunk", said, "Correct `trunk` in .agora.toml.")
        names = (storable(trunk.branch), storable(here.branch or "HEAD"))
        return _sync(Merger(clone, scratch, resolves=True, show=show), tip, head, names)


def _sync(merger: Merger, tip: str, head: str, names: tuple[str, str]) -> Synced:
    clone, scratch = merger.clone, merger.scratch
    git = git_at(clone.repository.worktree, clone.env)
    committed = merger.branch(tip, head, names)[0]
    edits = _edits_among(scratch, head, committed.tree)
    if edits == head:
        files = committed
    elif committed.conflicts:
        files = merger.branch(tip, edits, names)[0]
    else:
        files = merger.options(scratch.commit(committed.tree, head), edits, names, head)[0]
    _refuse_losses(scratch, edits, files.tree)
    new = head if committed.conflicts else _merge_commit(scratch, tip, head, committed, names)
    git("update-ref", "--create-reflog", "-m", "agora sync", BACKUP, edits)
    _write_files(scratch, edits, files.tree)
    _write_index(scratch, head, committed.tree, files)
    if committed.conflicts:
        Path(clone.repository.git_dir, "MERGE_MSG").write_text(_message(committed, names))
        Path(clone.repository.git_dir, "MERGE_HEAD").write_text(f"{tip}\n")
    else:
        git("update-ref", "-m", "agora sync", "HEAD", new, head)
    if committed.conflicts and edits != head:
        clone.warn(
            f"`git merge --abort` would drop your uncommitted edits to"
            f" {named(sorted(map(storable, scratch.changes(head, edits))))}."
            f" To get one back: git restore --source {BACKUP} FILE"
        )
    changed = scratch.changes(edits, files.tree)
    if manifests.among(clone.config.prepare, changed) and clone.config.prepare:
        clone.warn("The dependencies have changed. Run: agora prepare")
    if any(entry.startswith("160000") for entry in changed.values()):
        clone.warn("A submodule has moved. Run: git submodule update")
    parts = [files] if files is committed or committed.conflicts else [committed, files]
    return Synced(
        names[0],
        new,
        sorted(map(storable, changed)),
        sorted({storable(path) for part in parts for path in part.resolved}),
        list(map(storable, files.conflicts)),
        bool(committed.conflicts),
        storable("\n".join(filter(None, (part.hunks for part in parts)))),
        storable(files.left),
    )


def _edits_among(scratch: Scratch, head: str, tree: str) -> str:
    """A commit of the uncommitted edits that the merge touches, or `head` if there are none.

    Its second parent has what was staged, so that the backup holds that too.
    """
    here = scratch.repository
    pending = scratch.pending(here)
    hidden = fast_forward.hidden_edits(scratch, here)
    incoming = scratch.changes(head, tree)
    if apart := fast_forward.touching([*pending.nested, *hidden], incoming):
        raise _in_the_way(sorted(apart))
    if not (touched := fast_forward.touching(pending.changes, incoming)):
        return head
    unstaged = [path for path in pending.unstaged if path in touched]
    found = scratch.changes(head, scratch.snapshot(here, Pending({}, unstaged, pending.nested, [])))
    edited = scratch.edit(head, {path: found[path] for path in touched if path in found})
    staged = scratch.snapshot(here, Pending({}, [], [], []))
    return scratch.commit(edited, head, scratch.commit(staged, head))


def _refuse_losses(scratch: Scratch, old: str, tree: str) -> None:
    """Refuse to write over an ignored file, or an edit that the merge has not taken in."""
    here = scratch.repository
    kept = scratch.changes("HEAD", old)
    others = [path for path in scratch.pending(here).changes if path not in kept]
    new = scratch.commit(tree, "HEAD")
    lost = set(hazards.overwritten(git_at(here.worktree, scratch.env), new))
    lost |= {
        path
        for path in fast_forward.touching(others, scratch.changes(old, tree))
        if scratch.entry(old, path) == DELETED
        and os.path.lexists(os.path.join(here.worktree, path))
    }
    if lost:
        raise _in_the_way(sorted(lost))


def _in_the_way(paths: list[str]) -> Refusal:
    said = f"The trunk's files would overwrite {named([storable(path) for path in paths])}."
    return Refusal("in_the_way", f"{said} Nothing was changed.", "Move that away, and sync again.")


def _merge_commit(
    scratch: Scratch, tip: str, head: str, merged: Merged, names: tuple[str, str]
) -> str:
    if scratch.holds(tip, head) and merged.tree == scratch.tree(tip):
        return tip
    return Committer(scratch).commit(merged.tree, _message(merged, names), head, tip)


def _message(merged: Merged, names: tuple[str, str]) -> str:
    marks = "".join(f"{merging.RESOLVED}: {one_line(storable(p), 4096)}\n" for p in merged.resolved)
    return f"Merge {names[0]} into {names[1]}\n" + (f"\n{marks}" if marks else "")


def _write_files(scratch: Scratch, old: str, tree: str) -> None:
    """Take the files from one tree to another. Git refuses if one has changed meanwhile."""
    here = scratch.repository
    index = os.path.join(tempfile.mkdtemp(dir=scratch.folder), "index")
    git = scratch.git_in(here.worktree, GIT_INDEX_FILE=index)
    git("read-tree", f"{old}^{{tree}}")
    git.run("update-index", "-q", "--refresh")
    git("read-tree", "-m", "-u", "--no-recurse-submodules", old, tree)


def _write_index(scratch: Scratch, head: str, tree: str, files: Merged) -> None:
    """Stage the merge, and mark the conflicts as git does, with this worktree's side as ours."""
    git = git_at(scratch.repository.worktree, scratch.env)
    entries = scratch.changes(head, tree) | dict.fromkeys(files.stages, DELETED)
    lines = trees.index_lines(entries, len(head))
    for path, stages in files.stages.items():
        lines += "".join(f"{e} {(0, 1, 3, 2)[n]}\t{path}\0" for n, e in stages.items())
    git("update-index", "-z", "--index-info", input=lines)
    if git.ask("config", "--type=bool", "core.sparseCheckout") == "true":
        # Without this mark, a file outside the sparse checkout would count as deleted.
        staged = (p for p, e in entries.items() if e != DELETED)
        there = (p for p in staged if scratch.entry(files.tree, p) != DELETED)
        outside = "".join(f"{p}\0" for p in there if not os.path.lexists(f"{git.folder}/{p}"))
        git("update-index", "--skip-worktree", "-z", "--stdin", input=outside)
    git.run("update-index", "-q", "--unmerged", "--refresh")
