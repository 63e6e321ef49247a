"""Adding Agora's lines of shell to git's hooks, without disturbing what they already run."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agora.refusal import Refusal


class Snippet(NamedTuple):
    """Lines for the hook `hook`. They run `script` from the git folder, and without it do nothing.

    Only the script names a path of this machine, so a tracked or shared hook can carry the lines.
    Installed hooks are known by their exact text, so that must never change.
    """

    title: str
    hook: str
    script: str
    block: bytes

    @property
    def one_line(self) -> str:
        """The snippet as one command, for the settings of a hook manager."""
        return f'f="$(git rev-parse --git-common-dir)/{self.script}"; [ ! -f "$f" ] || sh "$f"'


GUARD = Snippet(
    "the commit guard",
    "pre-commit",
    "agora-guard",
    b"""\
# Agora's guard against committing files that another seat holds; `agora guard uninstall` ends it.
agora_guard="$(git rev-parse --git-common-dir)/agora-guard"
if [ -f "$agora_guard" ]; then sh "$agora_guard" || exit 1; fi
""",
)
# `git worktree add` gives zeros as the former head.
LINKS = Snippet(
    "the post-checkout hook",
    "post-checkout",
    "agora-links",
    b"""\
# Links the harnesses' Agora settings into a new worktree; `agora setup --remove` ends it.
agora_links="$(git rev-parse --git-common-dir)/agora-links"
case "$1" in *[!0]*) ;; *) if [ -f "$agora_links" ]; then sh "$agora_links" || :; fi ;; esac
""",
)
# Under husky, a new worktree has no hooks at all until `npm install` has run there.
HANDOVER = Snippet(
    GUARD.title,
    "post-checkout",
    GUARD.script,
    b"""\
# Gives a new worktree Agora's guard until husky runs there; `agora guard uninstall` ends it.
agora_guard="$(git rev-parse --git-common-dir)/agora-guard"
case "$1" in *[!0]*) ;; *) if [ -f "$agora_guard" ]; then sh "$agora_guard" new || :; fi ;; esac
""",
)


class Hook(NamedTuple):
    """A hook's file, and the lines of shell that Agora wants in it."""

    path: Path
    block: bytes

    @property
    def content(self) -> bytes:
        return self.path.read_bytes() if self.path.is_file() else b""

    @property
    def present(self) -> bool:
        return self.block in self.content

    @property
    def runs(self) -> bool:
        return self.present and os.access(self.path, os.X_OK)

    @property
    def aside(self) -> Path:
        """The path to which an existing hook is moved if the lines cannot be added to it."""
        return self.path.with_name(f"{self.path.stem}.before-agora")

    @property
    def whole(self) -> bytes:
        """The content of a hook file that Agora writes from scratch."""
        then = f'earlier="$(dirname "$0")/{self.aside.name}"\n'
        then += 'if [ -x "$earlier" ]; then exec "$earlier" "$@"; fi\n'
        return b"#!/bin/sh\n" + self.block + then.encode()

    def with_block(self, content: bytes) -> bytes:
        # A shell script keeps its name, by which some hook managers know what to run.
        shebang = re.match(rb"#!.*[/ ](sh|bash|dash|zsh|ksh)( .*)?\n", content)
        switched_off = self.path.exists() and not os.access(self.path, os.X_OK)
        if shebang and not self.path.is_symlink() and not switched_off:
            return shebang[0] + self.block + content[shebang.end() :]
        return self.whole

    def without_block(self, content: bytes) -> bytes:
        if content == self.whole:
            return Hook(self.aside, self.block).content
        return content.replace(self.block, b"")

    def install(self) -> None:
        if self.runs:
            return
        if self.present:  # in a hook that is switched off, and stays so
            self.uninstall()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if (content := self.with_block(self.content)) != self.whole:
            self.path.write_bytes(content)
            return
        if os.path.lexists(self.path):
            if os.path.lexists(self.aside):
                raise Refusal(
                    "hook_in_the_way",
                    f"{self.aside} holds an earlier hook, and {self.path} another.",
                    "Merge the two into one, then install again.",
                )
            self.path.rename(self.aside)
        self.path.write_bytes(content)
        self.path.chmod(0o755)

    def uninstall(self) -> None:
        if self.content == self.whole:
            self.path.unlink()
            with suppress(FileNotFoundError):
                self.aside.rename(self.path)
        elif self.present:
            self.path.write_bytes(self.without_block(self.content))


class HuskyFile(Hook):
    """A file such as `.husky/pre-commit`, which husky gives to `sh` whatever its mode."""

    @property
    def runs(self) -> bool:
        return self.present

    @property
    def whole(self) -> bytes:
        return b"#!/bin/sh\n" + self.block + b"# Other commands for this hook go here.\n"

    def with_block(self, content: bytes) -> bytes:
        if not content and not self.path.exists():
            return self.whole
        shebang = found[0] if (found := re.match(rb"#!.*\n", content)) else b""
        return shebang + self.block + content[len(shebang) :]


class Stopgap(Hook):
    """A hook in `.husky/_`, the ignored folder that husky writes anew at each `npm install`."""

    def install(self) -> None:
        super().install()
        if not (ignore := self.path.with_name(".gitignore")).exists():
            ignore.write_text("*")

    def uninstall(self) -> None:
        super().uninstall()
        folder = self.path.parent
        if folder.is_dir() and os.listdir(folder) == [".gitignore"]:
            (folder / ".gitignore").unlink()
            os.removedirs(folder)
