"""Finding the files that the trunk has changed, and whose new content a branch lacks."""

from agora.git.trees import Scratch


def files_behind(scratch: Scratch, head: str, trunk: str) -> list[str]:
    """List the files that the trunk has changed since `head` forked from it.

    A file is left out if the trunk's version is one that the branch has had. That is the branch's
    own work, which came back squashed, rebased or cherry-picked.
    """
    fork = scratch.git.ask("merge-base", head, trunk)
    if not (fork and (changed := scratch.changes(fork, trunk))):
        return []
    own = scratch.history(trunk, head) | set(scratch.changes(fork, head).items())
    return sorted(path for path, version in changed.items() if (path, version) not in own)
