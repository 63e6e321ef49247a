"""What a restore must not undo: the keys, logins and powers that were ended, and the blocks."""

import json

from agora.record.transaction import Row
from agora.square import deadlines
from agora.square.authority import blocks, keys
from agora.square.call import Call
from agora.square.messaging import messages, threads
from agora.square.messaging.threads import EVERYWHERE, LOG
from agora.square.seats import identity
from agora.square.talk.retraction import ERASED
from agora.square.work import claims, landings
from agora.text import listed


def keep_in_force(former: Call, call: Call) -> str:
    """Carry that over from the `former` record into a backup, and say what was kept.

    Nothing is if the backup is of another square, or is the newer of the two.
    """
    sql = "SELECT hash FROM messages WHERE position = 1"
    same_id = keys.square_id(former) == keys.square_id(call) != ""
    if not (same_id or former.db.value(sql) == call.db.value(sql)):
        return ""
    call.db.write("DELETE FROM page_logins")
    if _leads_to(former, call):
        return ""
    kept = [*_keys(former, call), *_delegations(former, call), *_blocks(former, call)]
    if not kept:
        return ""
    said = f"The restore keeps in force {listed(kept, 50)}."
    messages.event(call, threads.for_writing(call, LOG), "restored", said)
    return said


def revived(former: Call, call: Call) -> list[str]:
    """Return the ids of the messages that the `former` record has erased and a backup has not."""
    erased = json.dumps(ERASED)
    tombstones = "SELECT thread, seq, hash FROM messages WHERE data = ? ORDER BY position"
    whole = "SELECT 1 FROM messages WHERE thread = ? AND seq = ? AND hash = ? AND data <> ?"
    return [
        f"{thread}#{seq}"
        for thread, seq, hash in former.db.rows(tombstones, erased)
        if call.db.row(whole, thread, seq, hash, erased)
    ]


def _leads_to(earlier: Call, later: Call) -> bool:
    """Return whether all of one record's log, where each such change is noted, is in the other."""
    count, head = earlier.db.row("SELECT count, head FROM threads WHERE name = ?", LOG) or (0, "")
    sql = "SELECT hash FROM messages WHERE thread = ? AND seq = ?"
    return not count or later.db.value(sql, LOG, count) == head


def _keys(former: Call, call: Call) -> list[str]:
    sql = "SELECT digest, kind, handle, expires_at, became FROM keys"
    valid, restored = set(former.db.rows(sql)), set(call.db.rows(sql))
    ended = restored - valid
    for digest, *_ in ended:
        call.db.write("DELETE FROM keys WHERE digest = ?", digest)
    # A key that replaced one of those goes on, unless the backup may know of its end.
    holders = {row[1:3] for row in ended} if _leads_to(call, former) else set()
    for row in valid - restored:
        if row[1:3] in holders:
            call.db.write("INSERT INTO keys VALUES (?, ?, ?, ?, ?)", *row)
    return sorted({_ended(row) for row in ended})


def _ended(key: Row) -> str:
    _, kind, handle, *_ = key
    return f"the end of {handle or 'the admin'}'s old {'invite' if kind == 'invite' else 'key'}"


def _delegations(former: Call, call: Call) -> list[str]:
    sql = "SELECT seat, powers FROM delegations"
    now: dict[str, str] = dict(former.db.rows(sql))
    ended = [
        seat
        for seat, powers in call.db.rows(f"{sql} WHERE until > ? ORDER BY seat", call.now)
        if not set(powers.split()) <= set(now.get(seat, "").split())
    ]
    for seat in ended:
        call.db.write("DELETE FROM delegations WHERE seat = ?", seat)
    return [f"the end of {seat}'s delegation" for seat in ended]


def _blocks(former: Call, call: Call) -> list[str]:
    sql = "SELECT seat, thread, until, session, imposed_as, seq FROM blocks ORDER BY seat, thread"
    restored, kept = {row[:3] for row in call.db.rows(sql)}, []
    for seat, thread, until, session, rank, seq in former.db.rows(sql):
        if (seat, thread, until) in restored or (until is not None and until <= call.now):
            continue
        if thread and not call.db.row("SELECT 1 FROM threads WHERE name = ?", thread):
            continue
        keys.ensure_seat(call, seat, operator=identity.is_operator(former, seat))
        deed, noun = ("banned", "ban") if until is None else ("kicked", "kick")
        reason = messages.at(former, thread or LOG, seq).data.get("reason", "")
        call.db.write("DELETE FROM blocks WHERE seat = ? AND thread = ?", seat, thread)
        event = blocks.announce(
            call, seat, thread, deed, f"{seat} stays {deed} from {{}}.", reason, until=until
        )
        row = (seat, thread, until, session, rank, event.seq)
        call.db.write("INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?)", *row)
        deadlines.expect(call, "blocks" if until else "votes", until or call.now)
        if thread == EVERYWHERE:
            claims.free(call, seat)
            landings.withdraw_unapproved(call, seat, f"{seat} is {deed}")
        kept.append(f"the {noun} of {seat}{' from a thread' if thread else ''}")
    return kept
