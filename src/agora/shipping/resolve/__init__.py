"""Merging a file that git could not, where that needs no understanding of the work.

Both sides' additions are kept, each whole, and edits of different words of one statement are
combined. Nothing here chooses between two changes of the same words. These are pure functions:
whether a result is good is for the repository's check to say.

`edits` reads what each side did, and `regions` finds where the two meet. There, `additions` joins
added lines and `words` merges a statement. `outline` and `syntax` hold the tests that a merge must
pass, and `conflict` chooses among the merges.
"""

from agora.shipping.resolve.conflict import Conflict, Hunk, Resolution

__all__ = ["Hunk", "Resolution", "candidates", "with_markers"]

MAX_BYTES = 1_000_000


def candidates(path: str, base: bytes, ours: bytes, theirs: bytes) -> list[Resolution]:
    """List up to three distinct safe merges of a file, the likeliest first.

    `ours` is the trunk, and `base` is empty if both sides added the file.
    """
    if not all(map(is_small_text, (base, ours, theirs))):
        return []
    conflict = Conflict(path, base, ours, theirs)
    return [conflict.render(choice) for choice in conflict.complete_choices()]


def with_markers(
    path: str, base: bytes, ours: bytes, theirs: bytes, labels: tuple[str, str]
) -> Resolution:
    """Resolve the hunks that are safe, and leave git's conflict markers at the others.

    A binary file cannot hold markers, so it stays as ours, with one empty hunk.
    """
    if any(b"\0" in content for content in (base, ours, theirs)):
        return Resolution(ours, [Hunk(1, "", "", "", "")])
    conflict = Conflict(path, base, ours, theirs)
    if not all(map(is_small_text, (base, ours, theirs))):
        return conflict.render({}, labels)
    complete = conflict.complete_choices()
    return conflict.render(complete[0] if complete else conflict.partial_choice(), labels)


def is_small_text(content: bytes) -> bool:
    if len(content) > MAX_BYTES or b"\0" in content:
        return False
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True
