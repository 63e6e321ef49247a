"""The charter: who is who. Each reader pulls its own cut, and leaves a receipt."""

from typing import NamedTuple

from agora.refusal import Refusal, Step
from agora.square import limits
from agora.square.authority import charter_filter, editions, standing
from agora.square.authority.editions import Edition
from agora.square.call import Call, for_admin, for_guests, reads, unmetered, writes
from agora.square.messaging import threads
from agora.square.seats import powers


class Charter(NamedTuple):
    """`left_out` names what the cut lacks, and `why_whole` says why a charter cannot be cut.

    `addition` is the charter of `thread`, if it has one: another seat's words.
    """

    version: int
    text: str
    kinds: list[str]
    powers: list[str]
    sliced: bool
    left_out: list[str]
    why_whole: str | None
    thread: str | None
    addition: Edition | None


@reads
@for_guests
def read_charter(call: Call, *, full: bool = False, thread: str | None = None) -> Charter:
    """The parts of the charter that bear on you, or with `full` all. It records your receipt.

    With `thread`, that thread's own charter comes with it.
    """
    thread = None if thread is None else threads.for_reading(call, thread)
    edition = editions.in_force(call, "charter")
    kinds, held = powers.kinds(call), powers.delegated(call, call.seat)
    why_whole = charter_filter.obstacle(edition.text)
    sliced = not (full or why_whole)
    text, left_out = charter_filter.cut(edition.text, kinds, held) if sliced else (edition.text, [])
    if call.seat and standing.receipt(call) != edition.version:
        call.db.write("DELETE FROM charter_receipts WHERE seat = ?", call.seat)
        call.db.insert("charter_receipts", seat=call.seat, version=edition.version)
    addition = editions.published(call, "charter", thread) if thread else None
    return Charter(
        edition.version, text, kinds, held, sliced, left_out, why_whole, thread, addition
    )


@reads
@for_guests
def get_charter(call: Call, *, version: int | None = None, thread: str | None = None) -> Edition:
    """One version of the square's charter, or of a thread's, as it was published. No receipt."""
    where = "" if thread is None else threads.for_reading(call, thread)
    if version is not None:
        return editions.numbered(call, "charter", version, where)
    if not where:
        return editions.in_force(call, "charter")
    if edition := editions.published(call, "charter", where):
        return edition
    raise Refusal("no_such_version", f"{where} has no charter of its own.", Step("read_charter"))


@writes
@for_admin
@for_guests
@unmetered
def set_charter(call: Call, text: str) -> Edition:
    """Publish the next version of the square's charter."""
    limits.check_size(text)
    edition = editions.publish(call, "charter", text)
    if why_whole := charter_filter.obstacle(edition.text):
        call.warn(f"Every reader will get all of it. {why_whole}")
    return edition


@writes
def set_thread_charter(call: Call, thread: str, text: str) -> Edition:
    """As a thread's owner or an operator, publish what holds there on top of the square's texts."""
    limits.check_size(text)
    thread = threads.for_writing(call, threads.for_reading(call, thread))
    threads.require_owner(call, thread, "set its charter")
    return editions.publish(call, "charter", text, thread)
