"""The messages of the commits that Agora makes for a team."""

import re
import textwrap
from collections.abc import Sequence

from agora.team.job_context import fit

_WIDTH = 72
_ROOM = 4000  # bytes of a body
_MARK = re.compile(r"\b(agora)-(?=\w+\s*:)", re.IGNORECASE)


def message(subject: str, body: str, marks: Sequence[str] = ()) -> str:
    """Join a subject and a body, which may be a seat's words, with Agora's own trailers.

    Agora reads those back to learn what was merged, so no other text may look like one.
    """
    lines = (
        textwrap.fill(line, _WIDTH, break_long_words=False, break_on_hyphens=False)
        for line in fit(body, _ROOM).strip().split("\n")
    )
    words = (_MARK.sub(r"\1 ", text) for text in (subject, "\n".join(lines)))
    return "\n\n".join(filter(None, [*words, "\n".join(marks)])) + "\n"
