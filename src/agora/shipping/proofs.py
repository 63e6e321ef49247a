"""Running a command for a proof, and checking a proof against the files at hand."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from agora import durations
from agora.client.base import Client
from agora.refusal import Refusal
from agora.square.talk.messages import Message
from agora.square.work import proofs
from agora.square.work.proofs import Proof, ProofCheck
from agora.text import listed, one_line, quoted, storable

if TYPE_CHECKING:
    from agora.git.command import Git
    from agora.git.trees import Scratch
    from agora.shipping.checks import Result
    from agora.shipping.config import Clone


def prove(
    client: Client,
    thread: str,
    command: str | Sequence[str] | None = None,
    *,
    reply_to: str | None = None,
    show: Callable[[bytes], object] | None = None,
    time_limit: float | None = None,
) -> Message:
    """Run a command here, and post its result with the hash of the tree that it ran on.

    A string is given to `sh -c`. With no command, the repository's check runs on a copy of this
    worktree's files, in a prepared checkout. `show` receives the output as it comes. After
    `time_limit` seconds the command is ended, and its exit code is 124.
    """
    from agora.git import checkouts, trees
    from agora.shipping import checks
    from agora.shipping.config import Clone

    if command is not None and not "".join(command).strip():
        raise Refusal("no_command", "There is no command to run.", "Name one, such as pytest.")
    clone = Clone(client)
    here = clone.repository
    words = _words(clone.require_check("prove") if command is None else command)
    limit = durations.seconds(time_limit) if time_limit else clone.time_limit
    with trees.scratch(here, clone.env) as scratch:
        client.call(proofs.prepare_proof, thread, _spelt(words), reply_to=reply_to)
        trunk = clone.trunk(scratch)
        _refuse_edited_submodules(checkouts.git_at(here.worktree, clone.env))
        head, tree = scratch.resolve("HEAD"), _tree(scratch)
        proof = _proof(clone, scratch, trunk.commit, words, head, tree)
        if command is None:
            commit = (
                head if head and not proof.dirty else scratch.commit(tree, *filter(None, [head]))
            )
            result = checks.check(clone, scratch, commit, words[-1], limit=limit, show=show)
        else:
            result = _run_here(clone, scratch, tree, words, limit, show)
            folder = os.path.relpath(clone.workspace.cwd, here.worktree)
            proof = proof._replace(folder=storable(folder))
    return _post(client, thread, proof, result, reply_to)


def _run_here(
    clone: "Clone",
    scratch: "Scratch",
    tree: str,
    words: list[str],
    limit: float,
    show: Callable[[bytes], object] | None,
) -> "Result":
    """Run a command in the caller's folder, and find the files that changed meanwhile."""
    from agora.shipping import isolation
    from agora.shipping.checks import Result
    from agora.system import ports

    top = clone.repository.worktree
    tracked = set(scratch.git("ls-tree", "-r", "-z", "--name-only", tree).split("\0"))
    with ports.leased(top) as port:
        outcome = isolation.run(
            clone,
            top,
            words,
            tracked,
            port=port,
            limit=limit,
            folder=clone.workspace.cwd,
            show=show,
            stdin=None,
        )
    try:
        changed = list(scratch.changes(tree, _tree(scratch)))
    except Refusal as refusal:
        clone.warn(f"The tree counts as changed, as it cannot be read now. {refusal.message}")
        changed = ["."]
    return Result(_spelt(words), *outcome, changed)


def prove_result(
    clone: "Clone", scratch: "Scratch", thread: str, commit: str, result: "Result"
) -> Message:
    """Post the proof of a check that Agora has run on a commit, in a checkout of its own."""
    from agora.git.trunk import find_trunk

    tree = scratch.git("rev-parse", f"{commit}^{{tree}}")
    trunk = find_trunk(scratch, clone.config.trunk).commit
    proof = _proof(clone, scratch, trunk, _words(result.command), commit, tree)
    return _post(clone.client, thread, proof, result, None)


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


def _words(command: str | Sequence[str]) -> list[str]:
    return ["sh", "-c", command] if isinstance(command, str) else list(command)


def _spelt(words: list[str]) -> str:
    import shlex

    return storable(shlex.join(words))


def _refuse_edited_submodules(git: "Git") -> None:
    from agora.git import submodules

    if edited := [one_line(storable(path)) for path in submodules.edited(git)]:
        raise Refusal(
            "submodule_edited",
            f"The submodule {listed(edited)} has uncommitted edits, which no proof can cover.",
            "Commit them inside the submodule, or undo them.",
        )


def _proof(
    clone: "Clone", scratch: "Scratch", trunk: str, words: list[str], commit: str | None, tree: str
) -> Proof:
    """What is known of a proof before its run."""
    head = commit or scratch.empty_commit()
    fork = scratch.git.ask("merge-base", trunk, head)
    return Proof(
        command=_spelt(words),
        folder=".",
        exit_code=1,
        seconds=0,
        repo=storable(clone.workspace.repo),
        commit=commit,
        tree=tree,
        dirty=bool(scratch.changes(head, tree)),
        changed_during_run=False,
        changed_paths=[],
        paths=list(map(storable, scratch.changes(fork or head, tree))),
    )


def _post(
    client: Client, thread: str, proof: Proof, result: "Result", reply_to: str | None
) -> Message:
    proof = proof._replace(
        exit_code=result.exit_code,
        seconds=result.seconds,
        changed_during_run=bool(result.edited),
        changed_paths=list(map(storable, result.edited)),
    )
    return client.call(proofs.record_proof, thread, proof, result.output, reply_to=reply_to)


def _tree(scratch: "Scratch") -> str:
    return scratch.snapshot(scratch.repository, scratch.pending(scratch.repository))
