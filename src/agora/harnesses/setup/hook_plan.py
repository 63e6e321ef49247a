"""Plan the changes to git's hooks: the commit guard, and the links for a new worktree."""

import os
from pathlib import Path

from agora.client.commit_guard import guard_script
from agora.client.git_hooks import GUARD, LINKS, Hook, Snippet, Stopgap
from agora.client.hook_managers import Hooks
from agora.harnesses.setup.changes import Change, read, write
from agora.harnesses.setup.checkouts import Checkouts
from agora.harnesses.setup.journal import Journal
from agora.workspace.workspace import Workspace


class HookPlan:
    """The planned changes to git's hooks.

    `scripts` are for the journal to write. The journal's note `hooks` names those that setup
    installed.
    """

    def __init__(self, workspace: Workspace, checkouts: Checkouts, journal: Journal) -> None:
        self.hooks, self.checkouts, self.journal = Hooks(workspace), checkouts, journal
        self.scripts: dict[Path, str] = {}
        self.changes: dict[Path, Change] = {}
        self.steps: list[str] = []

    def plan(self, *, guard: bool, links: list[str]) -> None:
        scripts = {GUARD: guard and os.fsdecode(guard_script())}
        scripts[LINKS] = bool(links) and self.checkouts.script(links)
        for snippet, script in scripts.items():
            path = self.checkouts.common / snippet.script
            self.journal.adopt(path)  # `agora guard install` writes it too
            self._add(snippet, path, str(script)) if script else self._remove(snippet, path)

    def _add(self, snippet: Snippet, path: Path, script: str) -> None:
        hooks, old, new = self.hooks, read(path), os.fsencode(script)
        # What `agora guard install` put in is renewed, but is not for `--remove` to take out.
        ours = old is None or path in self.journal.records
        if ours:
            self.scripts[path] = script
        elif old != new:
            self.changes[path] = Change(path, old, new, lambda: write(path, old, new))
        if self.checkouts.shares_hooks(hooks.folder, husky=hooks.husky):
            if hook := hooks.gaps(snippet).get(hooks.here):
                self.steps.append(
                    f"git: core.hooksPath leads to hooks that are not this clone's alone, so"
                    f" add these lines to {hook.path} yourself:\n{hook.block.decode().rstrip()}"
                )
            return
        for hook in hooks.missing(snippet):
            noted = ours and not isinstance(hook, Stopgap)
            self._change(hook, wanted=True, note=snippet.hook if noted else "")
        for hook in hooks.doubled(snippet):
            self._change(hook, wanted=False)
        if advice := hooks.advice(snippet):
            self.steps.append(f"git: {advice}")

    def _remove(self, snippet: Snippet, script: Path) -> None:
        ours = snippet.hook in self.journal.notes.get("hooks", [])
        for hook in self.hooks.installed(snippet):
            if ours or (isinstance(hook, Stopgap) and script in self.journal.records):
                self._change(hook, wanted=False, note=snippet.hook)

    def _change(self, hook: Hook, *, wanted: bool, note: str = "") -> None:
        """Plan to add or remove a hook's block. Two snippets in one file make one change."""
        old = read(hook.path)
        earlier = self.changes.get(hook.path, Change(hook.path, old, old, lambda: None))
        new = (hook.with_block if wanted else hook.without_block)(earlier.new or b"")

        def make() -> None:
            earlier.make()
            hook.install() if wanted else hook.uninstall()
            if note:
                others = set(self.journal.notes.get("hooks", [])) - {note}
                self.journal.notes["hooks"] = sorted(others | {note} if wanted else others)

        self.changes[hook.path] = Change(hook.path, old, new or None, make)
