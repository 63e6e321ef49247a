"""One of a project's worktrees: a worker's work, kept apart from the context block."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from agora.git import checkouts, hazards, trees
from agora.git.command import Git
from agora.git.trees import HooklessGit
from agora.git.trunk import find_trunk
from agora.shipping import includes, prepare
from agora.shipping.config import Clone
from agora.team import rule_files


class Worktree(checkouts.Worktree):
    def __init__(self, folder: str, repository: Git, clone: Clone) -> None:
        super().__init__(folder, repository)
        self._clone = clone

    def point(self, commit: str, branch: str = "") -> None:
        super().point(commit, branch)
        if self._inner("index").exists():
            self._reveal(self.git)

    def untracked(self, git: Git | None = None) -> list[str]:
        """New files, and with a closing slash the repositories that lie inside."""
        options = ("--others", "--exclude-standard", *checkouts.LITTER)
        found = (git or self.git)("ls-files", "-z", *options).split("\0")[:-1]
        return sorted(set(found) - prepare.litter(self._require()))

    def tree(self, base: str) -> tuple[str, list[str]]:
        """The files as they are, without the block, and the paths that it withholds.

        Those stay as in `base`: stray links, and the copies of the person's ignored files.
        """
        with tempfile.TemporaryDirectory(prefix="agora-") as folder:
            git = HooklessGit(
                self.folder, self.git.env, GIT_INDEX_FILE=os.path.join(folder, "index")
            )
            with suppress(FileNotFoundError):
                shutil.copy2(self._inner("index"), git.env["GIT_INDEX_FILE"])
            self._reveal(git)
            self._unlink_repositories(git)
            git("add", "--update", "--sparse")
            new = "".join(f"{path}\0" for path in self.untracked(git) if not path.endswith("/"))
            if new:
                git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", input=new)
            for path in rule_files.paths(self.folder):
                self._stage_own_text(git, path)
            tree = git("write-tree")
            withheld = {*self._stray_links(git, base, tree), *self._included(base, tree)}
            if not withheld:
                return tree, []
            paths = "".join(f"{path}\0" for path in withheld)
            from_input = ("--pathspec-from-file=-", "--pathspec-file-nul")
            git("reset", "--quiet", *from_input, base, input=paths)
            return git("write-tree"), sorted(withheld)

    def put(self, block: str) -> None:
        """Write the context block into the rule files.

        Git is told to overlook them first, so that no `git add` ever finds the block.
        """
        paths = rule_files.wanted(self.folder, self.git.env)
        hidden = self._hidden(self.git)
        if visible := [path for path in paths if path not in hidden]:
            for path in visible:
                if not Path(self.folder, path).exists():
                    Path(self.folder, path).touch()
            # A worker's git may hold the index. What it then commits is cleaned when it is taken.
            self.git.run("add", "--intent-to-add", "--force", "--", *visible)
            self.git.run("update-index", "--skip-worktree", "--", *visible)
        for path in paths:
            rule_files.put(self.folder, path, block)

    def _stray_links(self, git: Git, base: str, tree: str) -> list[str]:
        """List the links that must not be committed. Those of the trunk come with a sync."""
        if not (stray := hazards.stray_links(git, base, tree)):
            return []
        with trees.scratch(self._clone.repository, self._clone.env) as scratch:
            trunk = find_trunk(scratch, self._clone.config.trunk).commit
            return [p for p in stray if scratch.entry(tree, p) != scratch.entry(trunk, p)]

    def _included(self, base: str, tree: str) -> set[str]:
        """List the added files that are copies of the person's ignored ones.

        A worker that rewrites .gitignore would otherwise have the person's keys committed.
        """
        added = ("diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", base, tree)
        main = self._clone.repository.main
        new = self.git(*added).split("\0")[:-1]
        shared = {path for path in new if os.path.lexists(os.path.join(main, path))}
        return shared and shared & includes.listed(self._clone).keys()

    def _unlink_repositories(self, git: Git) -> None:
        """Unstage repositories inside, which `git add` takes for submodules without their files."""
        entries = git("ls-files", "-z", "--stage").split("\0")
        for path in (entry.partition("\t")[2] for entry in entries if entry.startswith("160000")):
            named = ("config", "-f", ".gitmodules", "--fixed-value", "--get-regexp", "path$", path)
            if any(Path(self.folder, path).glob("*")) and not git.ask(*named):
                git("update-index", "--force-remove", "--", path)

    def _stage_own_text(self, git: Git, path: str) -> None:
        text = rule_files.content(self.folder, path)
        if (own := rule_files.own(text)) == text and text:
            return
        if not (text or os.path.lexists(os.path.join(self.folder, path))):
            return
        if not own and git.ask("cat-file", "-s", f"HEAD:{path}") != "0":
            git("update-index", "--force-remove", "--", path)
        elif mode := git("ls-files", "--stage", "--", path)[:6]:
            blob = git("hash-object", "-w", "--stdin", f"--path={path}", input=os.fsdecode(own))
            git("update-index", "--cacheinfo", f"{mode},{blob},{path}")

    def _hidden(self, git: Git) -> list[str]:
        paths = (*rule_files.NAMES, *rule_files.paths(self.folder))
        entries = git("ls-files", "-z", "-t", "--", *paths).split("\0")
        return [entry[2:] for entry in entries if entry.startswith("S ")]

    def _reveal(self, git: Git) -> None:
        if hidden := self._hidden(git):
            git("update-index", "--no-skip-worktree", "--", *hidden)
