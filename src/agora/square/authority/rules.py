"""The rules: a screenful that every seat is handed with `whoami`."""

from agora.square import limits
from agora.square.authority import editions
from agora.square.authority.editions import Edition
from agora.square.call import Call, for_admin, for_guests, reads, unmetered, writes
from agora.text import size

LENGTH = 4000  # bytes


@reads
@for_guests
def read_rules(call: Call, *, version: int | None = None) -> Edition:
    """The rules in force, or an earlier version. Version 0 is the default."""
    if version is None:
        return editions.in_force(call, "rules")
    return editions.numbered(call, "rules", version)


@writes
@for_admin
@for_guests
@unmetered
def set_rules(call: Call, text: str) -> Edition:
    """Publish the next version of the rules."""
    advice = "Every session reads them. Move the detail to the charter."
    limits.at_most(LENGTH, size(text), "bytes of rules", advice)
    return editions.publish(call, "rules", text)
