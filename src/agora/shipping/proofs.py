"""Running a command for a proof, and checking a proof against the files at hand."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from agora.client.base import Client
from agora.refusal import Refusal
from agora.square.talk.messages import Message
from agora.square.work import proofs
from agora.square.work.proofs import Proof, ProofCheck
from agora.text import quoted, storable

if TYPE_CHECKING:
    from agora.git.trees import Scratch


def prove(
    client: Client,
    thread: str,
    command: str | Sequence[str],
    *,
    reply_to: str | None = None,
    show: Callable[[bytes], object] | None = None,
    time_limit: float | None = None,
) -> Message:
    """Run a command here, and post its result with the hash of the tree that it ran on.

    A string is given to `sh -c`. `show` receives the output as it comes. After `time_limit`
    seconds the command is ended, and its exit code is 124.
    """
    import shlex

    from agora.git import trees
    from agora.git.trunk import find_trunk
    from agora.system import commands

    words = ["sh", "-c", command] if isinstance(command, str) else list(command)
    if not "".join(command).strip():
        raise Refusal("no_command", "There is no command to run.", "Name one, such as pytest.")
    spelt = storable(shlex.join(words))
    workspace = client.workspace
    with trees.scratch(workspace.require_repository(), workspace.env) as scratch:
        client.call(proofs.prepare_proof, thread, spelt, reply_to=reply_to)
        commit = scratch.resolve("HEAD")
        tree = _tree(scratch)
        head = commit or scratch.empty_commit()
        fork = scratch.git.ask("merge-base", find_trunk(scratch).commit, head)
        dirty = bool(scratch.changes(head, tree))
        paths = scratch.changes(fork or head, tree)
        outcome = commands.run(words, workspace.cwd, workspace.env, show=show, limit=time_limit)
        try:
            changed = list(scratch.changes(tree, _tree(scratch)))
        except Refusal as refusal:
            client.warn(f"The tree counts as changed, as it cannot be read now. {refusal.message}")
            changed = ["."]
    proof = Proof(
        command=spelt,
        folder=storable(os.path.relpath(workspace.cwd, workspace.worktree)),
        exit_code=outcome.exit_code,
        seconds=outcome.seconds,
        repo=storable(workspace.repo),
        commit=commit,
        tree=tree,
        dirty=dirty,
        changed_during_run=bool(changed),
        changed_paths=list(map(storable, changed)),
        paths=list(map(storable, paths)),
    )
    return client.call(proofs.record_proof, thread, proof, outcome.output, reply_to=reply_to)


def check_proof(client: Client, id: str, *, rev: str | None = None) -> ProofCheck:
    """Whether a proof passed and is for exactly the files here, or for those of a revision."""
    from agora.git import trees

    with trees.scratch(client.workspace.require_repository(), client.workspace.env) as scratch:
        if rev is None:
            tree: str | None = _tree(scratch)
        else:
            found = scratch.resolve(rev)  # apart, since `:/words` would swallow the suffix
            tree = found and scratch.resolve(f"{found}^{{tree}}")
    if not tree:
        raise Refusal(
            "no_such_revision",
            f"This repository has no revision {quoted(rev or '')}.",
            "Name a branch, a tag or a commit, and fetch it if it is another clone's.",
        )
    return client.call(proofs.judge_proof, id, tree)


def _tree(scratch: "Scratch") -> str:
    return scratch.snapshot(scratch.repository, scratch.pending(scratch.repository))
