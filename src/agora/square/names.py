"""Handles, thread names and message ids, as people type them and as they are stored."""

from collections.abc import Iterable

from agora.refusal import Refusal
from agora.square import limits
from agora.text import quoted

JOINERS = "-_."


def folded(text: str) -> str:
    """Convert text to lower case and NFC, so that a name has one spelling."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    return normalize("NFC", text.lower())


def is_letter(character: str) -> bool:
    """Return whether a character is a letter, a digit or a combining mark.

    Scripts such as Devanagari are written with combining marks.
    """
    if character.isascii() or character.isalnum():
        return character.isalnum()
    from unicodedata import category

    return category(character) in ("Mn", "Mc")


def slug(text: str) -> str:
    """Turn any text into the nearest valid name. The result may be empty."""
    plain = "".join(c if is_letter(c) or c in JOINERS else " " for c in folded(text[:200]))
    return "-".join(plain.split())[:48].strip(JOINERS)


def name(text: str, what: str) -> str:
    """Check and normalise a handle or a thread name.

    `@bo` and `#design` are taken as `bo` and `design`.
    """
    found = folded(text.strip()).removeprefix("@" if what == "handle" else "#")
    limits.at_most(limits.NAME, len(found), f"characters a {what}", "Choose a shorter one.")
    # It names a folder too, and 64 characters can be more bytes than a file system allows.
    size = len(found.encode(errors="replace"))
    limits.at_most(240, size, f"bytes a {what}", "Choose a shorter one.")
    if not (found[:1].isalnum() and all(is_letter(c) or c in JOINERS for c in found)):
        raise Refusal(
            "bad_name",
            f"{quoted(text)} cannot be a {what}: use letters, digits, '-', '_' and '.', and begin"
            " with a letter or a digit.",
            f"Try {slug(text)}." if slug(text) else f"Choose another {what}.",
        )
    return found


def handle(text: str) -> str:
    return name(text, "handle")


def handles(given: str | Iterable[str]) -> list[str]:
    """Parse `["a", "b"]` or `"a, b"` into handles, without duplicates."""
    words = (given if isinstance(given, str) else ",".join(given)).replace(",", " ").split()
    once = list(dict.fromkeys(words))
    limits.at_most(limits.RECIPIENTS, len(once), "recipients")
    return list(dict.fromkeys(map(handle, once)))


def run_handle(thread: str, role: str) -> str:
    """Return the handle of a run's seat. It is not a valid name, so nobody can type it."""
    return f"{thread}:{role}"


def of_a_run(handle: str) -> bool:
    return ":" in handle


def is_id(text: str) -> bool:
    return "#" in text.strip()[1:]


def split_id(id: str, thread: str = "") -> tuple[str, int]:
    """Split an id such as `design#3` into thread and number. Given `thread`, `3` is enough."""
    named, _, seq = str(id).strip().rpartition("#")
    if not ((named or thread) and seq.isascii() and seq.isdigit() and len(seq) < 16):
        raise Refusal(
            "bad_id", f"{quoted(str(id))} is not a message id.", "Write it like design#3."
        )
    return named or thread, int(seq)
