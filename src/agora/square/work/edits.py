"""An edit that a harness is about to make."""

from collections.abc import Sequence

from agora.square import limits
from agora.square.authority.gate import EVERYWHERE
from agora.square.authority.settings import setting
from agora.square.call import Call, for_guests, reads, while_blocked
from agora.square.seats import presence
from agora.square.work import claims, patterns
from agora.square.work.guard import held_and_blocked, trespasses

KEPT = 1800  # seconds that a claim has left, at the least, after an edit inside it
QUIET = 900  # seconds that a quiet claim lasts if its turn reports no end


@reads
@for_guests
@while_blocked
def before_edit(call: Call, files: Sequence[str]) -> None:
    """Refuse if another seat holds one of the files. Else keep your own claims on them alive.

    Where another seat shares the checkout, the rest become quiet claims until your turn ends.
    """
    limits.check_paths(len(files))
    blocked = EVERYWHERE in call.blocked
    if found := trespasses(call, files):
        if blocked:
            raise held_and_blocked()
        raise claims.already_claimed(call, list(dict.fromkeys(held for _, held in found)))
    if blocked or not call.seat:
        return
    wanted, worktree = [patterns.literal(file) for file in files], call.caller.worktree
    mine = claims.held_by_others(call, wanted, besides=(), quiet=False)
    until = call.now - call.lag + min(KEPT, setting(call, "claim_ttl"))
    for _, held in mine:
        sql = "UPDATE claims SET until = ? WHERE repo = ? AND path = ? AND until < ?"
        call.db.write(sql, until, held.repo, held.path, until)
    if presence.shares_checkout(call):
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
                call.now + QUIET,
                machine,
            )
    for file in files:
        sql = "INSERT INTO edits (seat, worktree, path) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        if call.db.write(sql, call.seat, worktree, file):
            call.stirred.add(call.seat)
