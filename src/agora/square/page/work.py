"""The work screen's data: the queue, and what the record knows of one branch's commit."""

from typing import NamedTuple

from agora.square import limits
from agora.square.call import Call, internal, reads
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Message
from agora.square.work import landings
from agora.square.work.landings import Landing

PROOFS = 300  # the latest, among which a commit's is looked for
_OPEN = "state IN ('queued', 'waiting')"
_NO_PROJECTS = "? IN ('', repo) AND asker NOT IN (SELECT name || '.supervisor' FROM projects)"


class Queue(NamedTuple):
    """The open landings in their order, and the latest that have ended. A project's are left out.

    `undone` has the ids of those that a later landing has reverted.
    """

    open: list[Landing]
    ended: list[Landing]
    undone: set[str]


class Reviewed(NamedTuple):
    """A commit's latest landing, whether that is `undone`, and its proof or else the commit's."""

    landing: Landing | None
    undone: bool
    proof: Message | None


@reads
@internal
def landing_queue(call: Call, repo: str) -> Queue:
    """List a repository's landings, or with "" those of all."""
    waiting = f"{_NO_PROJECTS} AND {_OPEN} ORDER BY number LIMIT ?"
    latest = f"{_NO_PROJECTS} AND NOT {_OPEN} ORDER BY state_seq DESC LIMIT ?"
    ended = landings.select(call, latest, repo, landings.ENDED)
    undone = {landing.id for landing in ended if _is_undone(call, landing)}
    return Queue(landings.select(call, waiting, repo, limits.SHOWN), ended, undone)


@reads
@internal
def reviewed(call: Call, repo: str, branch: str, commit: str, *, id: str = "") -> Reviewed:
    """Get the landing `id`, or else the latest of a branch's commit, or with "" of any."""
    latest = "repo = ? AND branch = ? AND ? IN ('', tip) ORDER BY number DESC LIMIT 1"
    found = [landings.find(call, id)] if id else landings.select(call, latest, repo, branch, commit)
    landing = found[0] if found else None
    thread, _, seq = (landing.proof if landing else "").rpartition("#")
    readable = f"m.thread NOT IN {threads.HIDDEN} AND m.type = 'proof' AND m.body <> ''"
    if seq.isdigit():
        rest = f"WHERE {readable} AND m.thread = ? AND m.seq = ?"
        proofs = messages.select(call, rest, *threads.reader(call), thread, int(seq))
    else:
        proofs = _of_commit(call, readable, repo, landing.tip if landing else commit)
    return Reviewed(landing, bool(landing and _is_undone(call, landing)), next(iter(proofs), None))


def _of_commit(call: Call, readable: str, repo: str, commit: str) -> list[Message]:
    """The proofs that ran on exactly a commit's files, the latest first."""
    recent = "SELECT position FROM proofs WHERE repo = ? ORDER BY position DESC LIMIT ?"
    rest = f"WHERE {readable} AND m.position IN ({recent}) AND m.data LIKE ?"
    values = (*threads.reader(call), repo, PROOFS, f"%{commit}%")
    found = messages.select(call, f"{rest} ORDER BY m.position DESC", *values)
    return [
        m for m in found if (m.data["proof"]["commit"], m.data["proof"]["dirty"]) == (commit, 0)
    ]


def _is_undone(call: Call, landing: Landing) -> bool:
    sql = "SELECT 1 FROM landings WHERE undoes = ? AND state = 'landed'"
    return bool(call.db.row(sql, landings.number(landing.id)))
