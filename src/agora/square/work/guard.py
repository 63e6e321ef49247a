"""The guard: refusing an edit or a commit of a file that another seat has claimed."""

from collections.abc import Sequence
from typing import NamedTuple

from agora.refusal import Refusal, Step
from agora.square import limits, patterns
from agora.square.authority.settings import setting
from agora.square.call import SQUARE, Call, for_guests, reads, unmetered, while_blocked
from agora.square.messaging import messages, threads
from agora.square.messaging.threads import EVERYWHERE
from agora.square.seats import presence
from agora.square.work import claims
from agora.square.work.claims import Claim, already_claimed, held_by_others, holding, named

MIN_TTL_AFTER_EDIT = 1800  # seconds that a claim has left, at the least, after an edit inside it
QUIET_CLAIM_TTL = 900  # seconds that a quiet claim lasts if its turn reports no end


class ClaimedFile(NamedTuple):
    path: str
    claim: Claim


@reads
@for_guests
def guard(call: Call, paths: Sequence[str]) -> None:
    """Refuse if another seat holds one of these files, folders or globs."""
    wanted = patterns.checked(paths)
    if found := held_by_others(call, wanted):
        raise already_claimed(call, [(wanted[index], held) for index, held in found])


@reads
@for_guests
@unmetered
@while_blocked
def guard_commit(call: Call, files: Sequence[str], *, anyway: str = "") -> None:
    """Refuse a commit of files that another seat holds. The person is only warned.

    `anyway` is a reason to commit all the same. It goes on the record, and the holders are told.
    """
    if not (found := claimed_files(call, files)):
        return
    if EVERYWHERE in call.blocked:
        raise held_and_blocked()
    held = claims.distinct(claimed.claim for claimed in found)
    paths = list(dict.fromkeys(claimed.path for claimed in found))
    if anyway.strip():
        limits.check_size(anyway)
        owners = list(dict.fromkeys(claim.owner for claim in held))
        said = f"{call.seat or 'Someone'} bypassed the guard to commit {named(paths)}: {anyway}"
        # Afterwards, or all the files would be gone through again under the lock.
        call.afterwards(lambda step: _note_bypass(step, paths[: limits.PATHS], owners, said))
        call.warn(f"This commit bypasses the claims of {named(owners)}, who will be told.")
    # An editor's git has no terminal, so a caller with neither harness nor seat is the person too.
    elif call.operator or (call.admin and not call.seat):
        for claim in held[:5]:
            call.warn(f"{holding(claim, call.now)} Your commit goes through.")
    else:
        refusal = already_claimed(call, found)
        refusal.message = f"This commit changes {named(paths)}.\n{refusal.message}"
        raise refusal


@reads
@for_guests
@while_blocked
def before_edit(
    call: Call, files: Sequence[str], *, brief_again: bool = False, elsewhere: str | None = None
) -> None:
    """Refuse if another seat holds one of the files. Else keep the claims on them alive.

    Where another seat shares the checkout, the rest become quiet claims until your turn ends.
    With `brief_again`, your session is briefed on the files as after their first edit.
    `elsewhere` is the worktree that they lie in, if it is not yours.
    """
    limits.check_paths(len(files))
    limits.check_found(elsewhere or "")
    blocked = EVERYWHERE in call.blocked
    if found := claimed_files(call, files):
        if blocked:
            raise held_and_blocked()
        raise already_claimed(call, found)
    if blocked or not call.seat:
        return
    wanted, worktree = [patterns.literal(file) for file in files], call.caller.worktree
    mine = claims.held_by_others(call, wanted, besides=(), quiet=False)
    until = call.now - call.lag + min(MIN_TTL_AFTER_EDIT, setting(call, "claim_ttl"))
    for held in claims.distinct(held for _, held in mine):
        sql = "UPDATE claims SET until = ? WHERE repo = ? AND path = ? AND until < ?"
        call.db.write(sql, until, held.repo, held.path, until)
    if presence.shares_checkout(call) and _has_room(call, "quiet_claims", "owner"):
        machine = call.caller.machine
        for path in set(wanted) - {wanted[index] for index, _ in mine}:
            call.db.write(
                "INSERT INTO quiet_claims VALUES (?, ?, ?, ?, ?, ?)"
                " ON CONFLICT (machine, worktree, path)"
                " DO UPDATE SET owner = excluded.owner, until = excluded.until",
                worktree,
                path,
                call.caller.repo,
                call.seat,
                call.now + QUIET_CLAIM_TTL,
                machine,
            )
    if_known = "UPDATE SET briefed = 0" if brief_again else "NOTHING"
    sql = (
        "INSERT INTO edits (seat, worktree, path) VALUES (?, ?, ?)"
        f" ON CONFLICT (seat, worktree, path) DO {if_known}"
    )
    if not _has_room(call, "edits", "seat"):  # at worst it is briefed on a file again
        call.db.write("DELETE FROM edits WHERE seat = ?", call.seat)
    for file in files:
        if call.db.write(sql, call.seat, elsewhere or worktree, file):
            call.flags_to_clear.add(call.seat)


def _has_room(call: Call, table: str, column: str) -> bool:
    count: int = call.db.value(f"SELECT COUNT(*) FROM {table} WHERE {column} = ?", call.seat)
    return count < limits.HELD


def _note_bypass(call: Call, paths: list[str], owners: list[str], said: str) -> None:
    from agora.square.authority import rate_limit

    rate_limit.stop_flood(call, call.seat or SQUARE)
    thread = threads.for_writing(call, threads.CLAIMS)
    messages.event(
        call, thread, "guard_passed", said, to=owners, paths=paths, repo=call.caller.repo
    )


def held_and_blocked() -> Refusal:
    """Make the refusal for a blocked seat that touches another's claim.

    The guards fail open, so a plain `blocked` refusal would let a blocked seat past them.
    """
    return Refusal(
        "already_claimed",
        "Another seat holds that, and you are blocked from the square, so you cannot ask for it.",
        Step("blocks"),
    )


def claimed_files(
    call: Call, files: Sequence[str], *, besides: Sequence[str] | None = None, quiet: bool = True
) -> list[ClaimedFile]:
    """List the files that are held by a seat other than the caller, or than those in `besides`.

    A file that its holder shares with one of those is left out.
    """
    limits.check_found(*files)
    wanted = [patterns.literal(file) for file in files]
    held = held_by_others(call, wanted, besides=besides, quiet=quiet)
    return [ClaimedFile(files[index], claim) for index, claim in held]
