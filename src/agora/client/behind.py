"""Saying that the trunk has changed a file since this worktree forked.

`claim` and the edit hook ask all the time. So the answer is cached with the refs that it came from,
and git starts only when one of those has moved. It is advice: on any fault, nothing is said.
"""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from agora.client.base import Client
from agora.git.repository import Repository
from agora.refusal import Refusal
from agora.square import patterns
from agora.text import listed, one_line, storable
from agora.workspace.workspace import APPROVED_CONFIG, Workspace

_CACHE = "behind"  # the subject under which a workspace remembers a worktree's answer


class Behind(NamedTuple):
    """The files that the trunk, as of `commit`, has changed since a worktree forked."""

    trunk: str = ""
    commit: str = ""
    files: Sequence[str] = ()

    def among(self, workspace: Workspace, wanted: Sequence[str]) -> list[str]:
        """List those of the files that match one of the patterns."""
        if not self.files:
            return []
        files = [patterns.literal(file) for file in self.files]
        blind = workspace.require_repository().case_blind
        pairs = patterns.overlapping(wanted, files, case_blind=blind)
        return sorted({self.files[index] for _, index in pairs})

    def notice(self, files: Sequence[str]) -> str:
        changed = listed([one_line(file, 80) for file in files], 3)
        return (
            f"{one_line(self.trunk, 40)} has changed {changed} since this worktree forked."
            " To bring that in, with your edits kept: agora sync"
        )


def warn_if_behind(client: Client, wanted: Sequence[str]) -> None:
    """Warn if the trunk has changed a file that matches one of the patterns."""
    if client.has_files:
        behind = without_git(client.workspace) or ask_git(client.workspace)
        if files := behind.among(client.workspace, wanted):
            client.warn(behind.notice(files))


def without_git(workspace: Workspace) -> Behind | None:
    """Answer from git's files and the cache, or return None if git has to be asked."""
    repository = workspace.repository
    # A worker's base is its project's branch, and a merge under way may be the sync itself.
    if not repository or workspace.env.get("AGORA_RUN"):
        return Behind()
    if repository.merging or repository.rebased_from or not repository.commit_of("HEAD"):
        return Behind()
    try:
        named = _approved_trunk(workspace)
        if repository.branch == (named or _likely_trunk(repository)):
            return Behind()
        cached = json.loads(workspace.recall(_CACHE, repository.worktree) or "{}")
        if cached["named"] == named and cached["refs"] == _refs(repository, cached["local"]):
            return Behind(*cached["behind"])
    except OSError:
        return Behind()
    except (ValueError, LookupError, TypeError):
        pass  # there is no answer yet, or it is damaged
    return None


def ask_git(workspace: Workspace) -> Behind:
    """Ask git, and cache the answer. A failure is cached too, or each edit would repeat it."""
    from agora.git import trees
    from agora.git.behind import files_behind
    from agora.git.trunk import find_trunk

    repository, behind = workspace.require_repository(), Behind()
    with suppress(Refusal, OSError, ValueError):
        named = _approved_trunk(workspace)
        local = named or _likely_trunk(repository)
        # Read first: if a ref moves while git runs, the next call must ask again.
        refs = _refs(repository, local)
        with suppress(Refusal), trees.scratch(repository, workspace.env) as scratch:
            trunk = find_trunk(scratch, named)
            if trunk.local != local:
                local, refs = trunk.local, _refs(repository, trunk.local)
                trunk = find_trunk(scratch, named)
            if repository.branch != local:
                files = files_behind(scratch, refs["HEAD"], trunk.commit)
                behind = Behind(storable(trunk.branch), trunk.commit, list(map(storable, files)))
        answer = {"named": named, "local": local, "refs": refs, "behind": behind}
        workspace.remember(_CACHE, repository.worktree, json.dumps(answer))
    return behind


def _approved_trunk(workspace: Workspace) -> str:
    """The `trunk` of the approved `.agora.toml`, if it has one."""
    text = workspace.recall(APPROVED_CONFIG, workspace.require_repository().common)
    if "trunk" not in text:
        return ""
    import tomllib

    return str(tomllib.loads(text).get("trunk", "")).strip()


def _likely_trunk(repository: Repository) -> str:
    """Guess the trunk as `find_trunk` does, but without regard to what the worktrees track."""
    default = repository.ref("refs/remotes/origin/HEAD").removeprefix("ref: refs/remotes/origin/")
    for branch in filter(None, (default, "main", "master")):
        if any(repository.ref(f"refs/{kind}/{branch}") for kind in ("heads", "remotes/origin")):
            return branch
    return Repository(repository.common, repository.common).branch


def _refs(repository: Repository, trunk: str) -> dict[str, str]:
    """The commits that an answer depends on: HEAD's, the trunk's, and its copies' on remotes."""
    folder = os.path.join(repository.common, "refs", "remotes")
    remotes = {"origin", *(os.listdir(folder) if os.path.isdir(folder) else ())}
    refs = ["HEAD", f"refs/heads/{trunk}", *(f"refs/remotes/{name}/{trunk}" for name in remotes)]
    return {ref: repository.commit_of(ref) for ref in refs}
