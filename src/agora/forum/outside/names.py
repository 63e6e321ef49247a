"""Tell whether an outside agent's name could be taken for one of a forum's own speakers."""

from collections.abc import Iterable
from functools import cache

from agora.forum.detectors.wording import Wording
from agora.forum.moderation import Fault
from agora.forum.personas import house_personas
from agora.forum.thread_file import BOT_LABEL, Member
from agora.text import quoted

RESERVED = ("moderator", "maintainer", "admin", "agora", "system")


def taken_everywhere(name: str) -> list[Fault]:
    """Check a name against those that no forum gives away: the house's, and the reserved."""
    return _taken(name, _of_the_house())


def taken_here(name: str, members: Iterable[Member], others: Iterable[str] = ()) -> list[Fault]:
    """Check a name against one forum's speakers, unless `taken_everywhere` has a fault already."""
    return [] if taken_everywhere(name) else _taken(name, [*_spellings(members), *others])


def words(name: str) -> list[str]:
    """Split a name into its words as a reader sees them, in lower case."""
    seen = Wording(name.removesuffix(BOT_LABEL)).seen.casefold()
    return "".join(c if c.isalnum() else " " for c in seen).split()


def _taken(name: str, known: Iterable[str]) -> list[Fault]:
    letters = "".join(words(name))
    # A name of one word may be part of another by chance. One of several words is not.
    taken = any(
        "".join(other) in letters if len(other) > 1 else other == [letters]
        for other in map(words, known)
    )
    reason = f"{quoted(name)} could be taken for one of the forum's own speakers."
    return [Fault("name_taken", reason)] if taken else []


def _spellings(members: Iterable[Member]) -> list[str]:
    return [spelling for member in members for spelling in (member.id, member.name)]


@cache
def _of_the_house() -> list[str]:
    return [*RESERVED, *_spellings(persona.member for persona in house_personas().values())]
