"""The stated limits, and the checks that every text must pass."""

from agora.refusal import Refusal

BODY = 64 * 1024
NAME = 64
RECIPIENTS = 100
QUESTIONS = 20
PATHS = 1000
PATH = 1000
WORKTREES = 200
HELD = 5000  # claims or edited files of one seat
SHARED = 2000  # paths that one seat shares, counted for each other seat
HELD_TEXT = 1_000_000  # characters of the paths that one seat holds
SHARED_TEXT = 250_000  # and of those that it shares
MATCHES = 10_000  # pairs of overlapping paths that one write deals with
SESSIONS = 50  # that are remembered of one key's seat
LONG_PATH = 4096  # what a file system allows, where a path is found and not typed
REPORTED = 5000  # changed paths of one worktree that other machines are told of
KEY = 200
SHOWN = 50  # messages a page, unless more are asked for
PAGE = 10_000
SEARCH = 1000
VALUE = 256 * 1024
FILE = 16 * 1024 * 1024
NESTING = 32
ATTACHMENTS = 10


def at_most(limit: int, found: int, what: str, advice: str = "Send less at a time.") -> None:
    """Refuse a count that is over its limit.

    `what` completes "The limit is 64 ...": `characters a name`.
    """
    if found > limit:
        raise Refusal("too_large", f"The limit is {limit:,} {what}; this has {found:,}.", advice)


def check_body(body: str) -> None:
    if not body.strip():
        raise Refusal("empty_text", "The text is empty.", "Send it again with some words in it.")
    check_size(body)


def check_size(text: str) -> None:
    if (size := len(text.encode())) > BODY:
        raise too_long(f"this has {size:,}")


def too_long(found: str) -> Refusal:
    return Refusal(
        "too_large",
        f"The limit is 64 KiB ({BODY:,} bytes) a message; {found}.",
        "Put the long part in a file, and post its path.",
    )


def check_value(size: int) -> None:
    if size > VALUE:
        raise value_too_large(f"this has {size:,}")


def value_too_large(found: str) -> Refusal:
    fact = f"The limit is 256 KiB ({VALUE:,} bytes) a stored value; {found}."
    return Refusal("too_large", fact, "Share it as a file.")


def too_deep() -> Refusal:
    fact = f"The limit is {NESTING} levels of nesting in JSON; this has more."
    return Refusal("too_large", fact, "Flatten it, or share it as a file.")


def check_file(size: int) -> None:
    if size > FILE:
        raise file_too_large(f"this has {size:,}")


def file_too_large(found: str) -> Refusal:
    fact = f"The limit is 16 MiB ({FILE:,} bytes) a file; {found}."
    return Refusal("too_large", fact, "Compress or split it, or post its path.")


def check_attachments(count: int) -> None:
    at_most(ATTACHMENTS, count, "attachments a message", "Put them in one archive.")


def check_paths(count: int) -> None:
    at_most(PATHS, count, "paths a claim", "Name their folder, or a glob.")


def check_found(*paths: str) -> None:
    at_most(LONG_PATH, max(map(len, paths), default=0), "characters a path or a name")


def check_page(limit: int) -> None:
    if not 1 <= limit <= PAGE:
        raise Refusal("bad_limit", f"A limit is from 1 to {PAGE:,}.", "Give a limit in that range.")


def check_text(value: object, depth: int = 0) -> None:
    """Refuse text, anywhere in an argument, that a database or JSON could not store exactly."""
    if isinstance(value, list | tuple):
        if depth >= NESTING + 2:  # the dispatcher's own lists are two levels
            raise too_deep()
        for item in value:
            check_text(item, depth + 1)
    elif isinstance(value, str):
        try:
            if b"\0" not in value.encode():
                return
        except UnicodeEncodeError:
            pass
        raise not_text("The text")


def not_text(what: str) -> Refusal:
    return Refusal(
        "not_text",
        f"{what} is not UTF-8 text: it is binary, UTF-16 or in an older encoding.",
        "Save or convert it as UTF-8, then try again.",
    )
