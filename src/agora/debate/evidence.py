"""Check cited lines against the repository.

A verified quotation exists, but may still not support its claim.
"""

import os
import re

from pydantic import BaseModel

from agora.git.command import Git
from agora.workspace.workspace import Workspace

CONTEXT = "context"  # what is cited in place of a file, for the frame's context
MAX_FILE_SIZE = 1024 * 1024
MAX_MENTIONED = 3  # citations that are taken from one text
# `src/app.py:12`, but not the port in an address.
_CITATION = re.compile(
    r"(?<![\w./:@-])((?:[\w.-]{1,80}/){0,9}[\w.-]{0,80}\.[A-Za-z]\w{0,9}):(\d{1,7})\b"
)


class Evidence(BaseModel):
    file: str
    line: int
    quote: str
    verified: bool
    note: str = ""

    @property
    def verdict(self) -> str:
        return ("verified" if self.verified else "not verified") + (self.note and f": {self.note}")


class Sources:
    def __init__(self, workspace: Workspace, context: str) -> None:
        self.top = workspace.repository and workspace.worktree
        self.git = Git(workspace.worktree, workspace.env)
        self.context = context

    def evidence(self, text: str, cited: list[tuple[str, int, str]]) -> list[Evidence]:
        """Check each citation, and then each further `file:line` that the text mentions."""
        places = {(file, line) for file, line, _ in cited}
        mentioned = dict.fromkeys((file, int(line)) for file, line in _CITATION.findall(text))
        further = [(*place, "") for place in mentioned if place not in places][:MAX_MENTIONED]
        return [self._check(*citation) for citation in (*cited, *further)]

    def _check(self, file: str, line: int, quote: str) -> Evidence:
        verified, note = self._verdict(file, line, " ".join(quote.split()))
        return Evidence(file=file, line=line, quote=quote, verified=verified, note=note)

    def _verdict(self, file: str, line: int, quote: str) -> tuple[bool, str]:
        text = self.context if file == CONTEXT else self._read(file)
        if text is None:
            # One answer for all causes, so that it tells nothing about a file that is off limits.
            return False, "no such file, or it is off limits"
        lines = [" ".join(each.split()) for each in text.removesuffix("\n").split("\n")]
        if not quote:
            exists = bool(text) and 1 <= line <= len(lines)
            return exists, "the line exists, and nothing is quoted" if exists else "no such line"
        joined = " ".join(filter(None, lines))
        if quote not in joined:
            return False, "the quotation is not there"
        if file == CONTEXT:  # it is shown without line numbers
            return True, ""
        if 1 <= line <= len(lines):
            # A quotation may run on over the lines below, but it must begin on this one.
            begins = " ".join(filter(None, lines[line - 1 :])).find(quote)
            if 0 <= begins < len(lines[line - 1]):
                return True, ""
        return False, "the quotation is in the file, but not on that line"

    def _read(self, file: str) -> str | None:
        if not self.top:
            return None
        path = os.path.realpath(os.path.join(self.top, file))
        if not (path.startswith(self.top + os.sep) and os.path.isfile(path)):
            return None
        # Git lists nothing in .git or a submodule. A tracked file can still match an ignore rule.
        listing = ("--literal-pathspecs", "ls-files", "--cached", "--others", "--exclude-standard")
        if not self.git.ask(*listing, "--", path) or self.git.ask(
            "check-ignore", "--no-index", path
        ):
            return None
        try:
            with open(path, "rb") as source:
                content = source.read(MAX_FILE_SIZE + 1)
        except OSError:
            return None
        return content.decode("utf-8-sig", "replace") if len(content) <= MAX_FILE_SIZE else None
