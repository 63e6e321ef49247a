"""Reading threads and the inbox, and marking what was read."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice

from agora.square import limits, names
from agora.square.call import SQUARE, Call, for_guests, reads
from agora.square.deciding.debts import owed_by
from agora.square.messaging import messages, seen, threads
from agora.square.messaging.messages import Message, Page
from agora.square.messaging.threads import ALL_HIDDEN, HIDDEN, READABLE

_MAIL = "JOIN deliveries d ON d.position = m.position WHERE d.recipient = ?"
_UNSEEN = " AND d.seen_at IS NULL AND d.critical = ? ORDER BY d.position LIMIT ?"
_FIRST = 500  # messages at the square's start, among which a seat's unread ones are looked for
_FEW = 10_000  # seen messages, past which it is cheaper to ask each thread


@reads
@for_guests
def read(
    call: Call,
    thread: str | None = None,
    *,
    unread: bool = False,
    limit: int = limits.SHOWN,
    before: str | None = None,
    since: float | None = None,
    peek: bool = False,
    mark: bool = True,
) -> Page:
    """Read the latest messages of a thread, or of all; with `unread`, the oldest unseen ones.

    Given a message id for `thread`, that message. What is returned counts as seen, unless `peek`
    leaves that to `ack`. `mark=False` leaves no trace, for a caller that acknowledges by id.
    `since` leaves out what is older than so many seconds.
    """
    limits.check_page(limit)
    if thread and names.is_id(thread):
        page = Page([messages.find(call, thread)], 0)
    elif since is not None:
        only = threads.for_reading(call, thread) if thread else ""
        page = _recent(call, only, since, limit, before, unread=unread)
    elif unread:
        only = threads.for_reading(call, thread) if thread else ""
        page = _unread(call, only, limit) if only else _unread_anywhere(call, limit)
    elif thread:
        page = _latest_of(call, threads.for_reading(call, thread), limit, before)
    else:
        total = threads.readable_messages(call)
        where = f"WHERE m.thread NOT IN {HIDDEN}"
        page = latest(call, where, [*threads.reader(call)], limit, before, total=total)
    if mark:
        shown(call, page.messages, peek)
    return page


@reads
def thread_news(call: Call, thread: str) -> Page:
    """Get a thread's oldest unseen messages, if any unseen message is worth waking for.

    It is not worth waking because another seat made the thread, left it or sealed a ballot.
    """
    thread = threads.for_reading(call, thread)
    for gap in seen.gaps(call, thread):
        if call.db.row(
            "SELECT 1 FROM messages m WHERE thread = ? AND seq >= ? AND seq < ?"
            " AND (type <> 'system' OR author = ? OR EXISTS (SELECT 1 FROM deliveries d"
            " WHERE recipient = ? AND d.position = m.position)) LIMIT 1",
            thread,
            gap.start,
            gap.stop,
            SQUARE,
            call.seat,
        ):
            return _unread(call, thread, limits.SHOWN)
    return Page([], 0)


@reads
def thread_mail(call: Call, thread: str) -> Page:
    """Get a thread's oldest unseen messages that are addressed to you, critical ones first."""
    thread = threads.for_reading(call, thread)
    # No index serves this spelling, so the query walks the unseen mail and not the whole thread.
    mail, values = f"{_MAIL} AND m.thread || '' = ?", (call.seat, thread)
    pinned = messages.select(call, mail + _UNSEEN, *values, 1, limits.SHOWN)
    found = pinned + messages.select(call, mail + _UNSEEN, *values, 0, limits.SHOWN - len(pinned))
    total = call.db.value(f"SELECT COUNT(*) FROM messages m {mail} AND d.seen_at IS NULL", *values)
    return Page(found, total - len(found), len(pinned))


@reads
@for_guests
def ack(call: Call, targets: Sequence[str] = (), *, later: bool = False) -> int:
    """Mark messages, or whole threads, as seen, and count them. By default, what you peeked at.

    With `later` the messages only count as peeked at.
    """
    places: list[tuple[str, int]] = []
    whole: dict[str, int] = {}
    count, targets = 0, [targets] if isinstance(targets, str) else targets
    limits.at_most(limits.PAGE, len(targets), "messages or threads to mark")
    for target in dict.fromkeys(targets):
        if names.is_id(target):
            message = messages.find(call, target)
            places.append((message.thread, message.seq))
        elif (thread := threads.for_reading(call, target)) and call.seat:
            count += 0 if thread in whole else seen.unread(call, thread)
            whole[thread] = seen.length(call, thread)
    places = [place for place in places if place[0] not in whole]
    call.in_batches(list(whole.items()), _mark_threads, among=len(targets))
    if not targets:
        places = call.db.rows("SELECT thread, seq FROM peeks WHERE seat = ?", call.seat)
    return count + _mark(call, places, later)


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
    """Read the messages addressed to you: unread critical ones, those you owe, then the latest.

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
        sql = f"SELECT COUNT(*) FROM deliveries d WHERE recipient = ?{seen.unblocked(call)}"
        count = call.db.value(sql, call.seat)
        others, more, *_ = latest(
            call, mail, [call.seat], limit, before, order="d.position", total=count
        )
        total = len(others) + more
    pinned, others = list(first.values())[:limit], [m for m in others if m.id not in first]
    room = min(limit - len(pinned), len(others))
    found = pinned + (others[:room] if unread else others[len(others) - room :])
    if mark:
        shown(call, found, peek)
    return Page(found, total - len(found), len(pinned), tuple(f"{t}#{seq}" for t, seq in debts))


def latest(
    call: Call,
    where: str,
    values: Sequence[object],
    limit: int,
    before: str | None,
    *,
    order: str = "m.position",
    total: int | None = None,
) -> Page:
    """Return the last messages that meet a condition. A known `total` saves counting them."""
    if before:
        where += f" AND {order} < ?"
        values = [*values, messages.position(call, messages.find(call, before))]
    found = messages.select(call, f"{where} ORDER BY {order} DESC LIMIT ?", *values, limit)
    if len(found) < limit:
        total = len(found)
    elif total is None or before:
        where = where.replace(HIDDEN, ALL_HIDDEN)  # a count may go over very many rows
        total = int(call.db.value(f"SELECT COUNT(*) FROM messages m {where}", *values))
    return Page(found[::-1], total - len(found))


def shown(call: Call, found: list[Message], peek: bool) -> None:
    _mark(call, [(message.thread, message.seq) for message in found], peek)


def _latest_of(call: Call, thread: str, limit: int, before: str | None) -> Page:
    last = seen.length(call, thread)
    if before:
        last = min(last, names.split_id(before, thread)[1] - 1)
    first = max(1, last - limit + 1)
    rest = "WHERE thread = ? AND seq BETWEEN ? AND ? ORDER BY seq"
    return Page(messages.select(call, rest, thread, first, last), first - 1)


def _recent(
    call: Call, thread: str, since: float, limit: int, before: str | None, *, unread: bool
) -> Page:
    condition, values = messages.recent(call, since, thread)
    where, order = f"WHERE {condition}", "m.seq" if thread else "m.position"
    if not thread:
        where += f" AND m.thread NOT IN {HIDDEN}"
        values += threads.reader(call)
    if unread:
        where, values = f"{where} AND {seen.UNSEEN}", [*values, call.seat]
        found = messages.select(call, f"{where} ORDER BY {order} LIMIT ?", *values, limit)
        total = call.db.value(f"SELECT COUNT(*) FROM messages m {where}", *values)
        return Page(found, total - len(found))
    if thread and before:
        values.append(names.split_id(before, thread)[1])
        where, before = f"{where} AND m.seq < ?", None
    return latest(call, where, values, limit, before, order=order)


def _unread(call: Call, thread: str, limit: int) -> Page:
    found = [messages.at(call, thread, seq) for seq in islice(_unseen(call, thread), limit)]
    return Page(found, seen.unread(call, thread) - len(found))


def _unread_anywhere(call: Call, limit: int) -> Page:
    """Find the oldest unseen messages, from the square's start or else from its end."""
    from heapq import merge

    sql = "SELECT COALESCE(SUM(last_seq - first_seq + 1), 0) FROM seen WHERE seat = ?"
    done = call.db.value(sql, call.seat)
    done -= call.db.value(f"{sql} AND thread IN {ALL_HIDDEN}", call.seat, *threads.reader(call))
    total = threads.readable_messages(call) - done
    if total <= 0:
        return Page([], 0)
    rest = f"WHERE position <= ? AND {seen.UNSEEN} AND thread NOT IN {HIDDEN}"
    reach = _FIRST + limit + (2 * done if done < min(total, _FEW) else 0)
    values = (reach, call.seat, *threads.reader(call), limit)
    found = messages.select(call, f"{rest} ORDER BY position LIMIT ?", *values)
    if len(found) < min(limit, total):
        among = [_in_order(call, thread) for _, thread in sorted(_behind(call, total))[:limit]]
        found = [message for _, message in islice(merge(*among), limit)]
    return Page(found, total - len(found))


def _mark_threads(call: Call, lengths: Sequence[tuple[str, int]]) -> None:
    for thread, length in lengths:
        seen.mark(call, thread, 1, length)


def _behind(call: Call, total: int) -> Iterator[tuple[int, str]]:
    """Yield each thread that has some of the `total` unseen messages, and where they begin."""
    mine = "FROM seen WHERE seat = ? AND thread = name"
    unread = f"count - COALESCE((SELECT SUM(last_seq - first_seq + 1) {mine}), 0)"
    first = f"COALESCE((SELECT last_seq {mine} AND first_seq = 1), 0) + 1"
    for thread, count, position in call.db.each(
        f"SELECT name, {unread}, (SELECT position FROM messages WHERE thread = name"
        f" AND seq = {first}) FROM threads WHERE {READABLE} ORDER BY updated_at DESC",
        call.seat,
        call.seat,
        *threads.reader(call),
    ):
        if count and position:
            yield position, thread
        if (total := total - count) <= 0:
            return


def _in_order(call: Call, thread: str) -> Iterator[tuple[int, Message]]:
    for seq in _unseen(call, thread):
        message = messages.at(call, thread, seq)
        yield messages.position(call, message), message


def _unseen(call: Call, thread: str) -> Iterator[int]:
    return chain.from_iterable(seen.gaps(call, thread))


def _mark(call: Call, places: Sequence[tuple[str, int]], later: bool) -> int:
    if not call.seat:
        return 0  # a guest has nowhere to keep what it has seen
    new = [place for place in dict.fromkeys(places) if not seen.has_seen(call, call.seat, *place)]
    call.in_batches(new, partial(_store, later=later), among=len(places))
    return len(new)


def _store(call: Call, places: Sequence[tuple[str, int]], *, later: bool) -> None:
    for thread, seq in places:
        if later:
            sql = "INSERT INTO peeks VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
            call.db.write(sql, call.seat, thread, seq)
        else:
            seen.mark(call, thread, seq, seq)
