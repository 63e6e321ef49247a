"""The versions of the rules and the charters. Version 0 is the package's, and is never stored."""

from typing import NamedTuple

from agora.refusal import Refusal
from agora.square.call import SQUARE, Call
from agora.square.messaging import messages, threads
from agora.square.messaging.threads import LOG


class Edition(NamedTuple):
    """`event` is the id of the message that holds the text, and None for the default."""

    version: int
    text: str
    author: str
    event: str | None


def published(call: Call, name: str, thread: str = "") -> Edition | None:
    """The latest version that was not retracted."""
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
        f"The latest number is {max(known, default=0)}. Name none for the version in force.",
    )


def publish(call: Call, name: str, text: str, thread: str = "") -> Edition:
    """Put a text in force, unless it is so already."""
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


def _edition(call: Call, thread: str, version: int, seq: int) -> Edition | None:
    event = messages.at(call, thread or LOG, seq)
    text = event.data.get("text")
    return Edition(version, text, event.author, event.id) if text else None


def _default(name: str) -> Edition:
    from pkgutil import get_data

    return Edition(0, (get_data(__name__, f"{name}.md") or b"").decode(), SQUARE, None)
