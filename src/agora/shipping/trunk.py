"""The trunk as the queue's destination: how its commits are made, and how it moves."""

from functools import cached_property

from agora.git import commits, fast_forward
from agora.git.command import Git
from agora.git.commits import Commit, Committer
from agora.git.trees import Scratch
from agora.git.trunk import HEADS, REMOTES
from agora.refusal import Refusal
from agora.shipping import merging
from agora.shipping.config import FILE, Clone
from agora.shipping.merging import Merged, Merger
from agora.shipping.queue import Obstacle
from agora.square.teams import board
from agora.square.work import landings
from agora.square.work.claims import named
from agora.square.work.landings import Landing
from agora.text import one_line, storable

USUAL = ("main", "master")
NETWORK = 600  # seconds for a fetch or a push


class TrunkDestination:
    """This clone's trunk. With a `remote`, that one's copy counts and the local branch follows."""

    announces = True
    conflict_advice = "Run `agora sync` in the branch's worktree, fix what it reports, and land."

    def __init__(self, clone: Clone, scratch: Scratch, remote: str = "") -> None:
        self.clone = clone
        self.scratch = scratch
        self.config = clone.config
        self.remote = remote or (clone.github if self.config.land == "pr" else self.config.remote)
        self.branch = clone.trunk(scratch).local
        self.automatic = clone.config.land == "auto"
        self.check = clone.require_approved("check")
        self.limit = clone.time_limit
        self._pending: list[str] | None = None  # in the trunk's checkout, as of the last `tip`
        if not self.branch or not scratch.resolve("HEAD"):
            said = "This repository has no trunk with a commit to land on."
            raise Refusal("no_trunk", said, f'Commit first, or name one in {FILE}: trunk = "main"')
        if not self.config.trunk:
            self._refuse_a_doubtful_guess()

    def tip(self) -> str:
        fast_forward.repair(self.scratch)
        self._pending = None
        return self.newest()

    def newest(self) -> str:
        """The trunk's commit, after a fetch if there is a remote."""
        if self.remote and (fetched := self.fetch(self.branch)):
            return fetched
        found = self.clone.trunk(self.scratch)
        if found.branch == found.local:
            return found.commit
        local = self.scratch.resolve(HEADS + found.local)  # the trunk was named as origin/develop
        return local if local and not self.scratch.holds(found.commit, local) else found.commit

    def obstacle(self, old: str, new: str) -> Obstacle | None:
        if not (checkout := fast_forward.checkout_of(self.clone.repository, self.branch)):
            return None
        where = one_line(storable(checkout.worktree))
        if command := fast_forward.unfinished(checkout):
            return Obstacle(["."], f"A {command} is under way in {where}. Finish or abort it.")
        if self._pending is None:
            pending = self.scratch.pending(checkout)
            hidden = fast_forward.hidden_edits(self.scratch, checkout)
            self._pending = [*pending.changes, *pending.nested, *hidden]
        if not (paths := fast_forward.in_the_way(self.scratch, checkout, self._pending, old, new)):
            return None
        said = f"It would overwrite {named([storable(path) for path in paths])} in {where}."
        return Obstacle(paths, f"{said} Commit, stash or move what is there.")

    def write(self, landing: Landing, parent: str, merged: Merged) -> str:
        scratch, method = self.scratch, "undo" if landing.undoes else self.config.method
        tips, fork = merging.earlier(scratch, parent, landing.branch, landing.tip)
        own = commits.own_commits(scratch, landing.tip, *([fork] if fork else [parent, *tips]))
        if merged.tree == scratch.tree(parent) and not (own and method == "merge"):
            return parent
        marks = self.marks(landing)
        last = marks + merging.resolved_marks(merged.resolved)
        if method == "undo":
            return self._undo(landing, parent, merged.tree, last)
        if method == "merge":
            title = self.title(landing, own)
            message = f"Merge {landing.branch}{f': {title}' if title else ''}"
            return self.commit(merged.tree, message, last, parent, landing.tip)
        if method == "rebase":
            parent, own = self._replay(parent, own, marks, merged.tree)
        message = own[0].message if len(own) == 1 else self._squashed(landing, own)
        return self.commit(merged.tree, message, last, parent, like=own[-1] if own else None)

    def marks(self, landing: Landing) -> list[str]:
        """The trailers by which the trunk's history says what a landing has brought or undone."""
        marks = [f"{merging.LANDING}: {landing.id} {landing.branch} {landing.tip}"]
        if landing.undoes:
            undone = self.clone.client.call(landings.show_landing, landing.undoes)
            fork = self.scratch.git.ask("merge-base", undone.base, undone.tip) or undone.base
            marks.append(f"{merging.UNDOES}: {undone.id} {undone.branch} {fork}")
        return marks

    def proof_thread(self, landing: Landing) -> str:
        return landing.thread

    def advance(self, old: str, new: str) -> bool:
        scratch, local = self.scratch, self.scratch.resolve(HEADS + self.branch) or ""
        if self.remote:
            if pushed := self.push(self.branch, old, new):
                self.follow(new)
            return pushed
        # The person may have begun to edit while the check ran. The next round names the file.
        self._pending = None
        if (local and not scratch.holds(old, local)) or self.obstacle(old, new):
            return False
        if moved := fast_forward.move(scratch, self.branch, local, new):
            self._advise(old, new)
        return moved

    def _refuse_a_doubtful_guess(self) -> None:
        """Worktrees that are stacked on an agent's branch track it, as they would a trunk."""
        repository = self.clone.repository
        checkout = fast_forward.checkout_of(repository, self.branch)
        if self.branch in USUAL or not checkout or checkout.git_dir == checkout.common:
            return
        if usual := next((name for name in USUAL if self.scratch.resolve(HEADS + name)), ""):
            tracked = one_line(storable(self.branch))
            said = f"The trunk may be {usual}, or {tracked}, which the worktrees track."
            step = f'Name it in {FILE}, as trunk = "{usual}", and run `agora trust`.'
            raise Refusal("no_trunk", said, step)

    @cached_property
    def _committer(self) -> Committer:
        return Committer(self.scratch)

    def commit(
        self, tree: str, message: str, marks: list[str], *parents: str, like: Commit | None = None
    ) -> str:
        flags = ("--no-divider", "--if-exists=add", *(f"--trailer={mark}" for mark in marks))
        message = self.scratch.git("interpret-trailers", *flags, input=f"{message}\n")
        return self._committer.commit(tree, f"{message}\n", *parents, like=like)

    def title(self, landing: Landing, own: list[Commit]) -> str:
        """The title of its task, or else the subject of its only commit."""
        if landing.task:
            return self.clone.client.call(board.show_task, landing.task).title
        return own[0].message.partition("\n")[0] if len(own) == 1 else ""

    def _squashed(self, landing: Landing, own: list[Commit]) -> str:
        title = self.title(landing, own) or f"Land {landing.branch}"
        return "\n\n".join([title, *(f"* {commit.message}" for commit in own)])

    def _replay(
        self, parent: str, own: list[Commit], marks: list[str], last_tree: str
    ) -> tuple[str, list[Commit]]:
        """Replay all commits but the last, as far as they merge. Gives those that are left.

        Their commit gets the tree that was checked, whatever the replay has made.
        """
        merger = Merger(self.clone, self.scratch, resolves=bool(self.check))
        for done, commit in enumerate(own[:-1]):
            base = self.scratch.resolve(f"{commit.id}^") or self.scratch.empty_commit()
            step = merger.options(parent, commit.id, (self.branch, commit.id), base)[0]
            if step.conflicts:
                self.clone.warn(
                    f"The commits from {commit.id[:12]} on conflict, so they land as one."
                )
            if step.conflicts or step.tree == last_tree:
                return parent, own[done:] if step.conflicts else [commit]
            if step.tree != self.scratch.tree(parent):
                parent = self.commit(step.tree, commit.message, marks, parent, like=commit)
        return parent, own[-1:]

    def _undo(self, landing: Landing, parent: str, tree: str, marks: list[str]) -> str:
        undone = self.clone.client.call(landings.show_landing, landing.undoes)
        message = f"Revert {undone.branch}\n\nThis undoes {undone.base[:12]}..{undone.commit[:12]}."
        return self.commit(tree, message, marks, parent)

    def _network(self, *words: str) -> tuple[int, str]:
        """Run git with the person's hooks, since LFS uploads in one. Gives its code and errors."""
        git = Git(self.clone.repository.main, self.scratch.env, GIT_TERMINAL_PROMPT="0", LC_ALL="C")
        done = git.run(*words, timeout=NETWORK)
        return done.returncode, one_line(done.stderr.decode(errors="replace"), 600)

    def fetch(self, branch: str) -> str:
        """Fetch a branch of the remote, and give its commit. Empty if it has no such branch."""
        copy = f"{REMOTES}{self.remote}/{branch}"
        found = self.fetch_refs(f"+{HEADS}{branch}:{copy}")
        return (found and self.scratch.resolve(copy)) or ""

    def fetch_refs(self, refspec: str) -> bool:
        """Fetch what a refspec names. False if the remote has no such ref."""
        remote = self.remote
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc")
        code, said = self._network("fetch", *options, "--", remote, refspec)
        if code and "couldn't find remote ref" not in said:
            step = f"Check the connection, and `remote` in {FILE}. Then run the command again."
            raise Refusal("fetch_failed", f"Cannot fetch from {remote}: {said}", step, quotes=True)
        return not code

    def push(self, branch: str, old: str, new: str) -> bool:
        """Move a branch of the remote, never by force. False if it is no longer at `old`."""
        remote = self.remote
        code, said = self._network("push", "--quiet", "--", remote, f"{new}:{HEADS}{branch}")
        if code and self.fetch(branch) in (old, ""):  # else another was first, or it did arrive
            step = "The landing stays in the queue. Fix what the remote reports, and land again."
            raise Refusal("push_failed", f"Cannot push to {remote}: {said}", step, quotes=True)
        return not code

    def follow(self, new: str) -> None:
        """Bring the local branch up to the remote's. The landing stands even if that fails."""
        local = self.scratch.resolve(HEADS + self.branch) or ""
        why = "It has commits that were never pushed."
        try:
            if not local or self.scratch.holds(new, local):
                self._pending = None
                if obstacle := self.obstacle(local or new, new):
                    why = obstacle.advice
                elif fast_forward.move(self.scratch, self.branch, local, new):
                    return self._advise(local or new, new)
        except Refusal as refusal:
            why = refusal.message
        name = one_line(storable(self.branch))
        self.clone.warn(f"It is on {self.remote}, but this clone's {name} stays behind. {why}")
        return None

    def _advise(self, old: str, new: str) -> None:
        changes = self.scratch.changes(old, new).values()
        if any(entry.startswith("160000") for entry in changes):
            self.clone.warn("A submodule has moved. In the trunk's checkout: git submodule update")
        if self.clone.client.remote and not self.remote:
            self.clone.warn(f'Only this clone has that. To push, set remote = "origin" in {FILE}.')
