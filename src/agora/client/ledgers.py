"""Exporting and verifying ledgers, and recording their heads in git as a witness."""

import json
import os
from typing import BinaryIO, NamedTuple

from agora.client.base import Client, Path
from agora.git.command import AUTHOR, Git
from agora.record.verifier import Verdict, verify
from agora.refusal import Refusal, Step
from agora.square import names
from agora.square.talk import ledger as chains
from agora.square.talk.ledger import Ledger
from agora.text import listed
from agora.workspace.workspace import labelled

FILE = "heads.json"
STREAMED = 128 << 20  # bytes


class Witness(NamedTuple):
    ref: str
    commit: str
    threads: int


def ledger(client: Client, thread: str) -> Ledger:
    """A thread's whole chain in the format agora/0.4, checked against itself and the witness.

    A warning says why it is broken.
    """
    witnessed = _witnessed(client)
    try:
        found = client.call(chains.ledger, thread)
    except Refusal as refusal:
        if refusal.code != "no_such_thread" or names.folded(thread) not in witnessed:
            raise
        found = Ledger(names.folded(thread), 0, "", True, None, [])
    count, head = witnessed.get(found.channel) or witnessed.get(
        chains.disguised(found.channel), (0, "")
    )
    if not found.verified or not count:
        return found
    if count > found.count:
        client.warn(f"{found.channel} was cut short: git witnessed {count} messages in it.")
    elif found.turns[count - 1]["hash"] != head:
        client.warn(f"{found.channel} was rewritten at or before {count}: git holds another hash.")
    else:
        return found
    return found._replace(verified=False, broken_at=min(count, found.count + 1))


def witness(client: Client) -> Witness:
    """Record every chain's head in a git ref, so that `ledger` catches a later rewrite."""
    git, ref, earlier = _git(client), _ref(client), _witnessed(client)
    then = _for_git(
        client.call(chains.ledger_heads, {key: count for key, (count, _) in earlier.items()})
    )
    # Through a hub, a private thread that another seat witnessed is not shown, and stays as it was.
    unseen = {k: v for k, v in earlier.items() if client.remote and k.startswith(chains.DISGUISE)}
    if changed := [key for key in earlier if (unseen | then).get(key) != earlier[key]]:
        raise Refusal(
            "witness_disagrees",
            f"Since the last witness, {listed(changed)} was rewritten or cut short.",
            f"If a restore explains that, start afresh with `git update-ref -d {ref}`.",
        )
    if broken := client.call(chains.broken_chains):
        raise Refusal("broken_chain", f"{listed(broken)} does not verify.", Step("doctor"))
    heads = unseen | _for_git(client.call(chains.ledger_heads))
    blob = git("hash-object", "-w", "--stdin", input=json.dumps(heads, indent=1, sort_keys=True))
    tree = git("mktree", input=f"100644 blob {blob}\t{FILE}\n")
    parent = git.ask("rev-parse", "--verify", "--quiet", ref) or ""
    parents = ("-p", parent) if parent else ()
    commit = git("commit-tree", "--no-gpg-sign", *parents, "-m", "Witness the square", tree)
    git("update-ref", ref, commit, parent)
    return Witness(ref, commit, len(heads))


def verify_ledger(file: Path) -> Verdict:
    """Check an exported ledger, ours or another hub's, from the file alone."""
    if not isinstance(file, str | os.PathLike):  # `open` would take a number for a descriptor
        fact = f"verify_ledger(): file takes a path, not {type(file).__name__}."
        raise Refusal("bad_argument", fact, "Write the export to a file, and give its path.")
    try:
        with open(file, "rb") as content:
            # A file has an end, and a pipe or a device may not.
            text = content.read() if os.path.isfile(file) else _from_stream(content)
        export = json.loads(text)
    except MemoryError:
        raise _not_a_ledger(file, "it does not fit in memory") from None
    except OSError as fault:
        raise _not_a_ledger(file, str(fault.strerror)) from None
    except (ValueError, RecursionError) as fault:
        raise _not_a_ledger(file, f"it is not JSON ({fault})") from None
    match export:
        case {"channel": str(thread), "turns": list(turns), "head": str() | None as head} if all(
            isinstance(turn, dict) for turn in turns
        ):
            return verify(thread, turns, export.get("count", len(turns)), head or "")
    raise _not_a_ledger(file, "it lacks a `channel`, a `head` or a list of `turns`")


def _from_stream(stream: BinaryIO) -> bytearray:
    text = bytearray()
    while part := stream.read(1 << 20):
        if len(text) + len(part) > STREAMED:
            said = f"The limit is {STREAMED >> 20} MiB a ledger that is not read from a file."
            raise Refusal("too_large", said, "Save it to a file, and name that.")
        text += part
    return text


def _not_a_ledger(file: Path, cause: str) -> Refusal:
    return Refusal(
        "bad_ledger",
        f"Cannot verify {os.fspath(file)}: {cause}.",
        "Export one with `agora ledger THREAD > FILE`.",
    )


def _for_git(heads: dict[str, chains.Head]) -> dict[str, tuple[int, str]]:
    """Key the heads by label. Refs get pushed, so they must not name a private thread."""
    return {head.label: (head.length, head.hash) for head in heads.values()}


def _git(client: Client) -> Git:
    return Git(client.workspace.require_repository().worktree, client.workspace.env, **AUTHOR)


def _ref(client: Client) -> str:
    folder = os.path.realpath(client.path())
    return f"refs/agora/witness/{labelled(os.path.basename(folder), folder)}"


def _witnessed(client: Client) -> dict[str, tuple[int, str]]:
    if not client.workspace.repository:
        return {}
    text = _git(client).ask("cat-file", "blob", f"{_ref(client)}:{FILE}")
    return {key: (count, head) for key, (count, head) in json.loads(text or "{}").items()}
