"""A project's integration branch. Agora's own work changes only `agora/...` and its own worktrees.

Merges are made from objects alone, so none is ever half done in a worktree.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple, Protocol

from agora.client.base import Client
from agora.git import hazards, trees
from agora.git.checkouts import git_at, move_branch
from agora.git.command import AUTHOR
from agora.git.diffs import Compared
from agora.git.repository import Repository, find_repository
from agora.git.trees import HooklessGit
from agora.git.trunk import Trunk, find_trunk
from agora.git.worktrees import INTEGRATION, PROJECT_COPIES, PROJECT_LOCK
from agora.refusal import Refusal
from agora.shipping import prepare
from agora.shipping.config import Clone
from agora.square.teams import projects
from agora.system import locks
from agora.system.files import make_folder, save
from agora.team import branch_guard
from agora.team.worktree import Worktree

TRAILER = "Agora-Branch"  # in a merge commit: the task's branch


class Placed(Protocol):
    """What git needs to know of a project."""

    @property
    def name(self) -> str: ...
    @property
    def workdir(self) -> str: ...


class Merged(NamedTuple):
    """A merge commit. With `conflicts`, its files hold markers."""

    commit: str
    conflicts: list[str]


class Branches:
    def __init__(self, client: Client, project: Placed) -> None:
        if not (os.path.isdir(project.workdir) and (found := find_repository(project.workdir))):
            said = f"{project.workdir} is not in a git repository."
            raise Refusal("no_repository", said, "Start the project in one, or give --workdir.")
        self.common = found.common
        self.clone = Clone(client, found.worktree)
        self.home = home(client, project.name)
        self.branch = projects.branch(project.name)
        self.ahead = f"{self.branch}+ahead"
        env = {k: v for k, v in client.workspace.env.items() if not k.endswith("_PATHSPECS")}
        self.git = HooklessGit(
            found.worktree, env, **AUTHOR, GIT_TERMINAL_PROMPT="0", GIT_LITERAL_PATHSPECS="1"
        )
        self.integration = self.worktree(INTEGRATION)
        self._started_from = Path(self.home, "branches", "started-from")

    def worktree(self, name: str) -> Worktree:
        return Worktree(os.path.join(self.home, name), self.git, self.clone)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the project's lock on git. It ends with a process that is killed."""
        with locks.locked(os.path.join(self.home, PROJECT_LOCK)):
            yield

    def is_free(self, timeout: float) -> bool:
        """Whether the lock can be had. The supervisor asks first, since a job may hang with it."""
        with locks.locked_if_free(os.path.join(self.home, PROJECT_LOCK), timeout) as lock:
            return bool(lock)

    def commit_of(self, branch: str) -> str:
        return self.git.ask("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}") or ""

    def holds(self, commit: str, earlier: str) -> bool:
        return self.git.ask("merge-base", "--is-ancestor", earlier, commit) is not None

    def current(self) -> str:
        """The branch that has all merged work. Take the lock first.

        To move a branch that the person has checked out would show them changes that they never
        made. The work then collects on `ahead`, until the branch is free to catch up.
        """
        if not (ahead := self.commit_of(self.ahead)):
            return self.branch
        behind = self.commit_of(self.branch)
        if behind and self.holds(behind, ahead):
            ahead = behind
        elif self.in_use(self.branch) or (behind and not self.holds(ahead, behind)):
            return self.ahead
        move_branch(self.git, self.branch, ahead, behind)
        if not self.in_use(self.ahead):
            self.git("update-ref", "-d", f"refs/heads/{self.ahead}")
        return self.branch

    def advance(self, old: str, new: str) -> bool:
        """Move the merged work to `new`. False, and no move, if it no longer ends at `old`."""
        branch = self.current()
        if self.commit_of(branch) != old:
            return False
        if self.in_use(branch) and self.in_use(branch := self.ahead):
            said = f"{branch} is checked out, and Agora moves no branch that is."
            raise Refusal("branch_in_use", said, "Switch to another branch there.")
        move_branch(self.git, branch, new, self.commit_of(branch))
        self._show(new)
        return True

    def put_back(self) -> None:
        """Undo what workers did to branches that are not theirs, and lose none of their commits."""
        for branch, before, after in branch_guard.find(self.git):
            ref = f"refs/heads/{branch}"
            folder = self.git("for-each-ref", "--format=%(worktreepath)", ref)
            if os.path.dirname(folder) == self.home:  # its files are collected from there
                HooklessGit(folder, self.git.env)("update-ref", "--no-deref", "HEAD", after)
            elif self.in_use(branch):
                continue
            elif self.git("for-each-ref", "--format=%(refname)", "--contains", after) == ref:
                move_branch(self.git, f"{self.branch}+kept-{after[:7]}", after)
            self.git("update-ref", ref, before, after)

    def fork(self, commit: str) -> str:
        """Find the commit that a task's commit is compared with."""
        tip = self._merged_work()
        return self.git.ask("merge-base", tip, commit) or tip

    def in_use(self, branch: str) -> bool:
        """Whether any worktree is on the branch, or is rebasing it."""
        folders = [self.common, *map(str, Path(self.common).glob("worktrees/*"))]
        rebased = any(Repository(folder, folder).branch == branch for folder in folders)
        return rebased or bool(
            self.git("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
        )

    def start(self) -> None:
        """Make the integration branch and its worktree, if they are missing.

        A project that starts again keeps its branch, and moves up if that was all merged.
        """
        tip = self.commit_of(self.current())
        if not (tip and self.integration.place):
            head = self._head() or tip or self.commit(self.git("mktree"), "Start the repository")
            if self.commit_of("agora"):
                said = f"A branch is called agora, so git cannot make {self.branch}."
                raise Refusal("branch_in_the_way", said, "Rename it: git branch -m agora NAME")
            if not tip:
                self._note_start()
                move_branch(self.git, self.branch, head, "")
            elif head != tip and self.holds(head, tip):
                self._note_start()
                self.advance(tip, head)
            tip = self.commit_of(self.current())
        self._show(tip)

    def base(self) -> str:
        """The commit that the work goes on from, if there is one yet. Nothing is changed."""
        tip, head = self.commit_of(self.ahead) or self.commit_of(self.branch), self._head()
        moves_up = head and not (tip and (self.integration.place or not self.holds(head, tip)))
        return head if moves_up else tip

    def trunk(self) -> Trunk:
        with trees.scratch(self.clone.repository, self.clone.env) as scratch:
            return find_trunk(scratch, self.clone.config.trunk)

    def follows(self, trunk: Trunk, tip: str) -> bool:
        """Whether the project was started from the trunk, and so keeps up with it.

        Where no branch was noted, its history tells: the oldest commit of its own line that the
        trunk lacks is Agora's, or there is none.
        """
        if not (trunk.local and self.git.ask("merge-base", tip, trunk.commit)):
            return False
        if self._started_from.exists() and (name := os.fsdecode(self._started_from.read_bytes())):
            return name == trunk.local
        options = ("--first-parent", "--no-commit-header", "--format=%ce")
        oldest = self.git("rev-list", *options, tip, f"^{trunk.commit}").rpartition("\n")[2]
        return oldest in ("", AUTHOR["GIT_COMMITTER_EMAIL"])

    def _note_start(self) -> None:
        """Note the branch of `_head`, since one with no commits of its own looks like the trunk."""
        name = self.trunk().local if self.clone.config.trunk else self.clone.repository.branch
        save(str(self._started_from), os.fsencode(name), durable=True)

    def in_the_way(self, commit: str) -> list[str]:
        """The ignored files in the person's checkout that a merge of this commit would replace."""
        repository = self.clone.repository
        tops = {repository.worktree, repository.main} - {repository.common}
        found = (hazards.overwritten(git_at(top, self.git.env), commit) for top in tops)
        return sorted(set().union(*found))

    def _head(self) -> str:
        """Where a project starts: the trunk if the repository names one, else the person's HEAD."""
        head = self.git.ask("rev-parse", "--verify", "--quiet", "HEAD") or ""
        return self.trunk().commit if head and self.clone.config.trunk else head

    def _show(self, tip: str) -> None:
        worktree = self.integration
        if not worktree.whole or worktree.git.ask("rev-parse", "HEAD") != tip:
            worktree.show(tip)
            self.add_block(worktree)

    def commit(self, tree: str, message: str, *parents: str, author: str = "") -> str:
        git = HooklessGit(self.git.folder, self.git.env, GIT_AUTHOR_NAME=author or "Agora")
        flags = (word for parent in parents for word in ("-p", parent))
        return git("commit-tree", "--no-gpg-sign", *flags, tree, input=message.replace("\0", ""))

    def merge(self, ours: str, theirs: str, message: str) -> Merged:
        """Make the merge commit of a branch and a revision, and move no branch.

        A conflict's markers bear the name of `ours`.
        """
        refs = (f"refs/heads/{ours}", theirs)
        options = ("--write-tree", "-z", "--name-only", "--no-messages")
        done = self.git.run("merge-tree", *options, "--allow-unrelated-histories", *refs)
        if not done.stdout:
            raise self.git.failure("merge-tree", done)
        tree, *paths = os.fsdecode(done.stdout).split("\0")
        conflicts = (sorted(set(paths) - {""}) or ["."]) if done.returncode else []
        return Merged(self.commit(tree, message, *refs), conflicts)

    def keep_block(self, block: str) -> None:
        """Put the context block into the worktrees that workers read, and save it for later."""
        save(os.path.join(self.home, "context.md"), block)
        tasks = (self.worktree(folder.name) for folder in Path(self.home).glob("task-*[0-9]"))
        for worktree in (self.integration, *tasks):
            kept = ".kept-" in os.path.basename(worktree.folder)
            if worktree.whole and not (kept or self._blockless(worktree).exists()):
                worktree.put(block)

    def add_block(self, worktree: Worktree) -> None:
        """Put the kept context block into a worktree."""
        file = Path(self.home, "context.md")
        if file.exists() and not self._blockless(worktree).exists():
            worktree.put(file.read_bytes().decode())

    def withhold_block(self, worktree: Worktree) -> None:
        """Have a worktree that is yet to be made do without the context block."""
        if not worktree.whole:
            save(str(self._blockless(worktree)), "")

    def _blockless(self, worktree: Worktree) -> Path:
        return Path(self.home, "branches", f"{os.path.basename(worktree.folder)}.no-block")

    def task_branch(self, task: int, *, choose: bool = False) -> str:
        """Give the name of a task's branch, or with `choose` find it a free one.

        Its suffix is noted, because another square may have left a branch of that number.
        """
        note, name = Path(self.home, "branches", str(task)), f"{self.branch}-task-{task}"
        if choose and not note.exists():
            suffixes = (f".{number}" if number > 1 else "" for number in count(1))
            save(str(note), next(s for s in suffixes if not self.commit_of(name + s)), durable=True)
        return name + note.read_bytes().decode() if note.exists() else ""

    def landing(self, branch: str) -> str:
        """The commit that merged a task's branch. A fast-forward may have put it on a side line."""
        search = ("-1", "--merges", "--fixed-strings", f"--grep={TRAILER}: {branch};")
        return self.git("rev-list", *search, self._merged_work(), "--")

    def _merged_work(self) -> str:
        """Where the merged work is. The person may have taken it, and deleted its branch."""
        return self.commit_of(self.current()) or self.trunk().commit


def home(client: Client, project: str) -> str:
    """The real path of the folder with a project's worktrees and logs."""
    return os.path.realpath(os.path.join(client.path(), "projects", project))


def make_home(clone: Clone, project: str) -> None:
    """Make a new project's folder a link, if its worktrees should not lie in the square's."""
    link = Path(clone.client.path(), "projects", project)
    if os.path.lexists(link) or not clone.visible_folder:
        return
    # A square that was deleted may have left work under that name.
    names = (f"{project}.{number}" if number > 1 else project for number in count(1))
    folders = (Path(clone.visible_folder, "projects", name) for name in names)
    with clone.explained(str(link)), suppress(FileExistsError):  # another start was faster
        make_folder(str(link.parent))
        link.symlink_to(next(folder for folder in folders if not folder.exists()))
        make_folder(os.readlink(link))


def start(client: Client, project: Placed) -> str:
    """Make the integration branch and its worktree if they are missing. Gives the folder."""
    branches = Branches(client, project)
    with branches.locked():
        branches.start()
    return branches.integration.folder


def prepare_integration(client: Client, project: Placed) -> str:
    """The prepared worktree of the merged work. It is only read, so a failure is only logged."""
    folder = start(client, project)
    branches = Branches(client, project)
    try:
        if place := branches.integration.place:
            prepare.prepare_worktree(branches.clone, place, ours=True)
    except Refusal as refusal:
        client.warn(f"{folder} is not prepared. {refusal.message}")
    return folder


def result_branch(client: Client, project: Placed) -> str:
    """The branch for the person to merge."""
    branches = Branches(client, project)
    with branches.locked():
        return branches.current()


def retire(client: Client, project: Placed) -> None:
    """At the project's end, remove the worktrees that hold no work. Every branch stays."""
    branches = Branches(client, project)
    with branches.locked():
        branches.put_back()
        branches.current()
        for name in PROJECT_COPIES:
            branches.worktree(name).remove()


def compared(client: Client, project: Placed, task: int) -> Compared | None:
    """The commits between which a task's change lies, before or after its merge."""
    branches = Branches(client, project)
    with branches.locked():
        if not (branch := branches.task_branch(task)):
            return None
        if commit := branches.commit_of(branch):
            base = branches.fork(commit)
        if not commit or base == commit:
            commit = branches.landing(branch)
            base = commit and branches.git("rev-parse", f"{commit}^")
    return Compared(base, commit) if base else None


def diff(client: Client, project: Placed, task: int) -> str:
    """What a task's commits change, as a patch."""
    if not (commits := compared(client, project, task)):
        return ""
    options = ("-r", "--patch", "--stat", "--find-renames")
    settings = ("-c", "core.quotePath=false", "-c", "core.bigFileThreshold=1m")
    patch = Branches(client, project).git.run(*settings, "diff-tree", *options, *commits)
    return patch.stdout.decode(errors="replace")
