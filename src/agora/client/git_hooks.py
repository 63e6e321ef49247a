"""Putting a few lines into a git hook, beside whatever it runs already."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agora.git.command import Git
from agora.refusal import Refusal
from agora.workspace.workspace import Workspace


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
    def aside(self) -> Path:
        """Where a hook that cannot take the lines is kept, and run from."""
        return self.path.with_name(f"{self.path.name}.before-agora")

    @property
    def whole(self) -> bytes:
        then = f'earlier="$(dirname "$0")/{self.aside.name}"\n'
        then += 'if [ -x "$earlier" ]; then exec "$earlier" "$@"; fi\n'
        return b"#!/bin/sh\n" + self.block + then.encode()

    def with_block(self) -> bytes:
        content = self.content
        # A shell script keeps its name, by which some hook managers know what to run.
        shebang = re.match(rb"#!.*[/ ](sh|bash|dash|zsh|ksh)( .*)?\n", content)
        if shebang and not self.path.is_symlink() and os.access(self.path, os.X_OK):
            return shebang[0] + self.block + content[shebang.end() :]
        return self.whole

    def without_block(self) -> bytes:
        if self.content == self.whole:
            return Hook(self.aside, self.block).content
        return self.content.replace(self.block, b"")

    def install(self) -> None:
        if self.present:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if (content := self.with_block()) != self.whole:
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
            self.path.write_bytes(self.without_block())


def hooks_folder(workspace: Workspace) -> Path:
    top = workspace.require_repository().worktree
    return Path(top, Git(top, workspace.env)("rev-parse", "--git-path", "hooks")).resolve()
