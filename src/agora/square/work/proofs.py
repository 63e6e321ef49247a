"""A proof: a command's result, tied to the exact tree that it ran on."""

from typing import NamedTuple

from agora.durations import spoken
from agora.refusal import Refusal, Step
from agora.square import limits, patterns
from agora.square.authority import gate, rate_limit
from agora.square.call import Call, for_guests, reads, unmetered, writes
from agora.square.deciding import debts
from agora.square.messaging import messages, threads
from agora.square.messaging.drafts import Draft, parent_of
from agora.square.messaging.messages import Message
from agora.text import listed, one_line, quoted

PATHS = 100  # of each list in a proof


class Proof(NamedTuple):
    """What a message of the type `proof` holds in `data["proof"]`.

    `folder` is where in the worktree the command ran. `dirty` says that `tree` is not `commit`'s.
    `paths` are the first that differ from the point where the worktree forked.
    """

    command: str
    folder: str
    exit_code: int
    seconds: float
    repo: str
    commit: str | None
    tree: str
    dirty: bool
    changed_during_run: bool
    changed_paths: list[str]
    paths: list[str]


class ProofCheck(NamedTuple):
    """Whether a proof holds for a tree, and if not, why.

    `tree` is the one that was asked about. A retracted proof leaves no `proof`.
    """

    id: str
    author: str
    holds: bool
    reasons: list[str]
    tree: str
    proof: Proof | None


@writes
def prepare_proof(call: Call, thread: str, command: str, *, reply_to: str | None = None) -> None:
    """Check, before the command runs, that its proof could be posted.

    The rate limit is charged here.
    """
    limits.check_size(command)
    gate.require_unpaused(call)
    if reply_to:
        parent_of(call, thread, reply_to)
    name = threads.stored_name(call, thread)
    # A new public thread waits for the proof, so that an interrupted run leaves no empty one.
    if threads.kind(call, name) or name.startswith("dm:"):
        threads.for_writing(call, name)
    rate_limit.charge(call)


@writes
@unmetered
def record_proof(
    call: Call, thread: str, proof: Proof, output: str, *, reply_to: str | None = None
) -> Message:
    """Post the result of a command as a proof. Mentions in its output address nobody."""
    check_hashes(*filter(None, [proof.commit]), proof.tree)
    proof = proof._replace(paths=proof.paths[:PATHS], changed_paths=proof.changed_paths[:PATHS])
    limits.check_size(proof.command)
    limits.check_found(proof.folder, proof.repo, *proof.paths, *proof.changed_paths)
    if not (proof.seconds >= 0 and abs(proof.exit_code) < 2**32):
        raise Refusal(
            "bad_proof", "The proof's duration or exit code is out of range.", "Use `agora prove`."
        )
    rate_limit.stop_flood(call, call.seat)
    limits.check_size(body := _body(proof, output))
    draft = Draft(call, thread, "", reply_to=reply_to)
    draft.body, draft.data["proof"] = body, proof._asdict()
    draft.address([draft.parent.author] if draft.parent else [])
    debts.answer(draft)
    message = draft.send("proof")
    call.db.insert(
        "proofs",
        position=messages.position(call, message),
        repo=proof.repo,
    )
    return message


@reads
@for_guests
def judge_proof(call: Call, id: str, tree: str) -> ProofCheck:
    """Check whether a proof passed, and is for exactly this tree."""
    message = messages.find(call, id)
    if message.type != "proof":
        raise Refusal(
            "not_a_proof",
            f"{message.id} is not a proof: its type is {message.type}.",
            Step("read", thread=message.id),
        )
    if message.data.get("retracted"):
        return ProofCheck(message.id, message.author, False, ["it was retracted"], tree, None)
    proof = Proof(**message.data["proof"])
    reasons = faults(proof)
    if proof.tree != tree:
        reasons.append(f"it ran on the tree {proof.tree[:12]}, and this is {tree[:12]}")
    return ProofCheck(message.id, message.author, not reasons, reasons, tree, proof)


def check_hashes(*hashes: str) -> None:
    for name in hashes:
        if len(name) not in (40, 64) or name.strip("0123456789abcdef"):
            step = "Use `agora prove` or `agora land`, which ask git."
            raise Refusal("bad_hash", f"{quoted(name)} is not a git hash.", step)


def touching(call: Call, path: str) -> list[Message]:
    """List the latest proofs whose tree had changed the path.

    Only this repository's last few hundred proofs are searched.
    """
    wanted, blind = patterns.checked(path), call.caller.case_blind
    latest = messages.select(
        call,
        "JOIN proofs p ON p.position = m.position"
        f" WHERE p.repo = ? AND m.thread NOT IN {threads.HIDDEN}"
        " ORDER BY p.position DESC LIMIT 300",
        call.caller.repo,
        *threads.reader(call),
    )
    changed = ((m, [*map(patterns.literal, m.data["proof"]["paths"])]) for m in latest if m.body)
    return [
        m for m, paths in changed if any(patterns.overlapping(wanted, paths, case_blind=blind))
    ][:10]


def faults(proof: Proof) -> list[str]:
    """List the reasons why a proof is not valid for any tree."""
    return [
        *([f"the command exited with {proof.exit_code:d}"] if proof.exit_code else []),
        *(["the tree changed during the run"] if proof.changed_during_run else []),
    ]


def _body(proof: Proof, output: str) -> str:
    state = f"commit {proof.commit[:12]}" if proof.commit else "no commit"
    state += " with uncommitted changes" if proof.dirty else ""
    where = f" in {one_line(proof.folder)}" if proof.folder != "." else ""
    changed = listed([one_line(path) for path in proof.changed_paths])
    lines = [
        f"$ {one_line(proof.command, 1000)}",
        f"Exit {proof.exit_code} after {spoken(proof.seconds)}{where}, on {state}.",
        f"Changed during the run: {changed}" if changed else "",
        output,
    ]
    return "\n".join(filter(None, lines))
