"""Before a branch lands: refusing or committing what is uncommitted in its worktree."""

import os
from pathlib import Path

from agora.git import fast_forward, hazards, submodules
from agora.git.checkouts import LITTER, git_at
from agora.git.command import Git
from agora.git.commits import Committer
from agora.git.repository import Repository
from agora.git.trees import Pending, Scratch
from agora.refusal import Refusal, Step
from agora.shipping import merging, prepare
from agora.shipping.config import Clone
from agora.square.work import guard
from agora.square.work.claims import named
from agora.text import one_line, storable


def settle(clone: Clone, scratch: Scratch, worktree: Repository, message: str) -> None:
    """Make sure that a worktree's branch holds all its work. With a `message`, commit the rest."""
    git, where = git_at(worktree.worktree, clone.env), one_line(storable(worktree.worktree))
    command = fast_forward.unfinished(worktree)
    if command and not (command == "merge" and message):
        advice = "Finish it first. `git status` says what is left."
        raise Refusal("unfinished", f"A {command} is under way in {where}.", advice)
    if inside := submodules.holding_work(git, worktree.main, *LITTER):
        said = f"The submodule {_named(inside)} in {where} holds work that would not arrive."
        raise Refusal("submodule_edited", said, "Commit and push it there, then land again.")
    pending = work(git, scratch, worktree)
    if not (pending.changes or command):
        return
    if not message:
        said = f"{where} has uncommitted changes: {_named(sorted(pending.changes))}."
        step = Step("land", targets=[storable(worktree.branch)], message="MESSAGE")
        raise Refusal("uncommitted", said, step)
    if clone.workspace.harness and worktree.worktree != clone.repository.worktree:
        said = f"{where} is not your worktree, so its changes are not yours to commit."
        raise Refusal("uncommitted", said, "Ask its seat to commit them.")
    _refuse_conflicts(git, pending)
    _commit(clone, scratch, worktree, pending, message)


def work(git: Git, scratch: Scratch, worktree: Repository) -> Pending:
    """The uncommitted changes, less stale submodules and what running the project has left."""
    pending = scratch.pending(worktree)
    litter = set(pending.untracked)
    if litter:
        litter -= set(git("ls-files", "-z", "--others", "--exclude-standard", *LITTER).split("\0"))
        litter |= prepare.litter(worktree)
    litter |= set(submodules.behind(git)).intersection(pending.unstaged)
    return pending._replace(
        changes={path: state for path, state in pending.changes.items() if path not in litter},
        unstaged=[path for path in pending.unstaged if path not in litter],
    )


def _refuse_conflicts(git: Git, pending: Pending) -> None:
    """Refuse a conflict that still has markers, or that has none and that nobody has touched."""
    sides: dict[str, set[str]] = {}
    for entry in git("ls-files", "-z", "--unmerged").split("\0")[:-1]:
        facts, path = entry.split("\t", 1)
        sides.setdefault(path, set()).add(facts.split()[1])
    found = [path for path in sides if git.ask("hash-object", "--", path) in sides[path]]
    for path in pending.changes:
        file = Path(git.folder, path)
        if file.is_file() and file.stat().st_size < merging.LARGEST:
            before = git.run("cat-file", "blob", f"HEAD:{path}") if _is_marked(file) else None
            found += [path] if before and not merging.has_markers(before.stdout) else []
    if found:
        raise Refusal(
            "unresolved",
            f"The conflict in {_named(sorted(set(found)))} is not resolved.",
            "Take out its markers. To keep a file without markers as it is: git add FILE",
        )


def _is_marked(file: Path) -> bool:
    return merging.has_markers(file.read_bytes())


def _commit(
    clone: Clone, scratch: Scratch, worktree: Repository, pending: Pending, message: str
) -> None:
    """Commit as the person's git would, with its hooks and its signing."""
    git = Git(worktree.worktree, Committer(scratch).git.env)
    if clone.workspace.harness and not worktree.merging:
        clone.client.call(guard.guard_commit, sorted(map(storable, pending.changes)))
        # For the installed guard: an MCP server's environment does not name the caller's session.
        git.env["AGORA_SESSION"] = clone.workspace.session
    paths = set(pending.unstaged)
    if any(os.path.islink(os.path.join(worktree.worktree, path)) for path in paths):
        tree = scratch.snapshot(worktree, pending)
        if stray := hazards.stray_links(scratch.git_in(worktree.worktree), "HEAD", tree):
            clone.warn(f"The link {_named(stray)} is left out. Replace it by: agora prepare")
            paths -= set(stray)
    if pending.nested:
        clone.warn(f"{_named(pending.nested)} is a repository of its own, and is left out.")
    named_paths = "".join(f"{path}\0" for path in sorted(paths))
    git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", input=named_paths)
    if worktree.merging or git.ask("diff", "--cached", "--quiet") is None:
        git("commit", "--quiet", "--file=-", input=message)


def _named(paths: list[str]) -> str:
    return named([storable(path) for path in paths])
