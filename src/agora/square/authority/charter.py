"""The charter, which says who is who, and the rules, which every seat gets with `whoami`.

Both are published in editions. Version 0 is the package's, and is never stored. A reader leaves
a receipt, and unless it is an operator gets only the parts of the charter that bear on it.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from agora.refusal import Refusal, Step
from agora.square import limits
from agora.square.call import SQUARE, Call, for_admin, for_guests, reads, unmetered, writes
from agora.square.messaging import messages, threads
from agora.square.messaging.threads import LOG
from agora.square.seats import powers
from agora.square.seats.powers import POWERS
from agora.text import size

LENGTH = 4000  # bytes
KINDS = ("member", "owner", "delegate", "operator")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+(.*))?")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})(.*)")
_ITEM = re.compile(rf"(?:[-*+]|\d+[.)])\s+[*_`]*({'|'.join(POWERS)})[*_`]*\s*[:.(—–-]", re.I)


class Edition(NamedTuple):
    """One version of the rules or of a charter.

    `event` is the id of the message that holds the text, and None for the default.
    """

    version: int
    text: str
    author: str
    event: str | None


class Charter(NamedTuple):
    """The charter as one reader gets it.

    `left_out` names what was filtered out, and `why_whole` says why a charter cannot be filtered.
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
    """Read the parts of the charter that apply to you, or with `full` all, and record that you did.

    An operator always gets all. With `thread`, that thread's own charter comes with it.
    """
    thread = None if thread is None else threads.for_reading(call, thread)
    edition = in_force(call, "charter")
    kinds, held = powers.kinds(call), powers.delegated(call, call.seat)
    why_whole = why_unfilterable(edition.text)
    sliced = not (full or call.operator or why_whole)
    text, left_out = filtered(edition.text, kinds, held) if sliced else (edition.text, [])
    if call.seat and receipt(call) != edition.version:
        call.db.write("DELETE FROM charter_receipts WHERE seat = ?", call.seat)
        call.db.insert("charter_receipts", seat=call.seat, version=edition.version)
    addition = published(call, "charter", thread) if thread else None
    return Charter(
        edition.version, text, kinds, held, sliced, left_out, why_whole, thread, addition
    )


@reads
@for_guests
def get_charter(call: Call, *, version: int | None = None, thread: str | None = None) -> Edition:
    """Get one version of the square's or a thread's charter as published, without a receipt."""
    where = "" if thread is None else threads.for_reading(call, thread)
    if version is not None:
        return numbered(call, "charter", version, where)
    if not where:
        return in_force(call, "charter")
    if edition := published(call, "charter", where):
        return edition
    raise Refusal("no_such_version", f"{where} has no charter of its own.", Step("read_charter"))


@writes
@for_admin
@for_guests
@unmetered
def set_charter(call: Call, text: str) -> Edition:
    """Publish the next version of the square's charter."""
    limits.check_size(text)
    edition = publish(call, "charter", text)
    if why_whole := why_unfilterable(edition.text):
        call.warn(f"Every reader will get all of it. {why_whole}")
    return edition


@writes
def set_thread_charter(call: Call, thread: str, text: str) -> Edition:
    """Publish a thread's own charter, which adds to the square's. For its owner or an operator."""
    limits.check_size(text)
    thread = threads.for_writing(call, threads.for_reading(call, thread))
    threads.require_owner(call, thread, "set its charter")
    return publish(call, "charter", text, thread)


@reads
@for_guests
def read_rules(call: Call, *, version: int | None = None) -> Edition:
    """Read the rules in force, or an earlier version. Version 0 is the default."""
    if version is None:
        return in_force(call, "rules")
    return numbered(call, "rules", version)


@writes
@for_admin
@for_guests
@unmetered
def set_rules(call: Call, text: str) -> Edition:
    """Publish the next version of the rules."""
    advice = "Every session reads them. Move the detail to the charter."
    limits.at_most(LENGTH, size(text), "bytes of rules", advice)
    return publish(call, "rules", text)


def published(call: Call, name: str, thread: str = "") -> Edition | None:
    """Return the latest version that was not retracted, or None."""
    sql = "SELECT version, seq FROM editions WHERE name = ? AND thread = ? ORDER BY version DESC"
    found = (_edition(call, thread, *row) for row in call.db.rows(sql, name, thread))
    return next(filter(None, found), None)


def in_force(call: Call, name: str) -> Edition:
    return published(call, name) or _default(name)


def numbered(call: Call, name: str, version: int, thread: str = "") -> Edition:
    if version == 0 and not thread:
        return _default(name)
    sql = "SELECT version, seq FROM editions WHERE name = ? AND thread = ?"
    known: dict[int, int] = dict(call.db.rows(sql, name, thread))
    if version in known and (edition := _edition(call, thread, version, known[version])):
        return edition
    fate = "was retracted" if version in known else "does not exist"
    raise Refusal(
        "no_such_version",
        f"Version {version} of the {name} of {thread or 'the square'} {fate}.",
        f"The latest version is {max(known, default=0)}. Leave the version out to get the"
        " one in force.",
    )


def publish(call: Call, name: str, text: str, thread: str = "") -> Edition:
    """Publish a text as the next version, unless the same text is already in force."""
    if not (text := text.removeprefix("\ufeff")).strip():
        raise Refusal("empty_text", f"The text of the {name} is empty.", "Write it in Markdown.")
    if (former := published(call, name, thread)) and former.text == text:
        return former
    sql = "SELECT COALESCE(MAX(version), 0) + 1 FROM editions WHERE name = ? AND thread = ?"
    version = call.db.value(sql, name, thread)
    by, flag = (call.seat, f" --thread {thread}") if thread else ("The admin", "")
    event = messages.event(
        call,
        thread or threads.for_writing(call, LOG),
        "published",
        f"{by} published version {version} of the {name}: agora {name}{flag}",
        author=call.seat if thread else SQUARE,
        name=name,
        version=version,
        text=text,
    )
    call.db.insert("editions", name=name, thread=thread, version=version, seq=event.seq)
    return Edition(version, text, event.author, event.id)


def why_unfilterable(text: str) -> str | None:
    """Explain why a charter cannot be filtered, or return None if it can."""
    headed = {
        kind for _, level, title in _lines(text) if level == 2 for kind in _named_in(title, KINDS)
    }
    missing = [kind for kind in KINDS if kind not in headed]
    return f"It has no `##` heading for: {', '.join(missing)}." if missing else None


def filtered(text: str, kinds: Collection[str], powers: Collection[str]) -> tuple[str, list[str]]:
    """Keep the common sections and those for these kinds and powers, and list what is left out."""
    kept: list[str] = []
    left_out: list[str] = []
    section: list[str] = []  # the kinds that the section is for; none if it is common
    part: list[str] = []  # the powers that the subsection is about
    item: list[str] = []  # the power that the list item is about
    depth = 0
    for line, level, title in _lines(text):
        if level in (1, 2):
            section, part = _named_in(title, KINDS) if level == 2 else [], []
        elif level > 2 and (level <= depth or not part):
            part, depth = _named_in(title, POWERS), level
        if level > 0 or line[:1].strip():
            item = [found[1].lower()] if level == 0 and (found := _ITEM.match(line)) else []
        mine = [kind for kind in section if kind in kinds]
        about = (item or part) if mine == ["delegate"] else []
        if section and not mine:
            left_out += section
        elif about and not any(power in powers for power in about):
            left_out += [f"delegate: {power}" for power in about]
        else:
            kept.append(line)
    return "\n".join(kept).rstrip() + "\n", list(dict.fromkeys(left_out))


def receipt(call: Call) -> int | None:
    """Return the version of the charter that the caller read last."""
    sql = "SELECT version FROM charter_receipts WHERE seat = ?"
    version: int | None = call.db.value(sql, call.seat)
    return version


def _edition(call: Call, thread: str, version: int, seq: int) -> Edition | None:
    event = messages.at(call, thread or LOG, seq)
    text = event.data.get("text")
    return Edition(version, text, event.author, event.id) if text else None


def _default(name: str) -> Edition:
    from pkgutil import get_data

    return Edition(0, (get_data(__name__, f"{name}.md") or b"").decode(), SQUARE, None)


def _lines(text: str) -> Iterator[tuple[str, int, str]]:
    """Yield each line with its heading level and title. Prose has level 0, and code -1."""
    opened = ""
    for line in re.split(r"\r\n|\r|\n", text):
        fence = _FENCE.match(line)
        if opened:
            yield line, -1, ""
            if fence and fence[1].startswith(opened) and not fence[2].strip():
                opened = ""
        elif fence:
            opened = fence[1]
            yield line, -1, ""
        elif heading := _HEADING.fullmatch(line):
            yield line, len(heading[1]), heading[2] or ""
        else:
            yield line, 0, ""


def _named_in(title: str, names: tuple[str, ...]) -> list[str]:
    words = {word.removesuffix("s") for word in re.findall(r"[^\W\d_]+", title.lower())}
    return [name for name in names if name in words]
