"""The inbox."""

from agora.square import limits
from agora.square.call import Call, reads
from agora.square.deciding.debts import owed_by
from agora.square.messaging import messages, seen
from agora.square.messaging.messages import Page
from agora.square.talk.reading import latest, shown

_MAIL = "JOIN deliveries d ON d.position = m.position WHERE d.recipient = ?"
_UNSEEN = " AND d.seen_at IS NULL AND d.critical = ? ORDER BY d.position LIMIT ?"


@reads
def inbox(
    call: Call,
    *,
    unread: bool = False,
    limit: int = limits.SHOWN,
    before: str | None = None,
    peek: bool = False,
    mark: bool = True,
) -> Page:
    """The messages addressed to you: unread critical ones, then those you owe, then the latest.

    With `unread`, only unseen ones, the oldest first. `peek` and `mark` are as for `read`.
    """
    limits.check_page(limit)
    mail = _MAIL + seen.unblocked(call)
    unseen = mail + _UNSEEN
    debts = [(t, seq) for t, seq, _ in owed_by(call, call.seat) if t not in call.blocked]
    leading = [debt for debt in debts if not (unread and seen.has_seen(call, call.seat, *debt))]
    pinned = messages.select(call, unseen, call.seat, 1, limit)
    pinned += [messages.at(call, *debt) for debt in leading[:limit]]
    first = {} if before else {message.id: message for message in pinned}
    if unread:
        others, total = messages.select(call, unseen, call.seat, 0, limit), seen.unread_mail(call)
    else:
        others, more, *_ = latest(call, mail, [call.seat], limit, before, order="d.position")
        total = len(others) + more
    pinned, others = list(first.values())[:limit], [m for m in others if m.id not in first]
    room = min(limit - len(pinned), len(others))
    found = pinned + (others[:room] if unread else others[len(others) - room :])
    if mark:
        shown(call, found, peek)
    return Page(found, total - len(found), len(pinned), tuple(f"{t}#{seq}" for t, seq in debts))
