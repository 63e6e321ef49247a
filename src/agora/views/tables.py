"""Listings as compact text."""

from collections.abc import Iterable, Sequence

from agora.text import one_line, size
from agora.views.fence import ROOM, THE_REST, fence


class Table:
    """Rows that print inside a fence, because any cell may hold another seat's words.

    `empty` is what to say when there are no rows. `left_out` says what the rows lack, and how to
    see it.
    """

    def __init__(
        self,
        columns: Sequence[str],
        rows: Iterable[Sequence[object]],
        empty: str,
        widest: int = 300,
        left_out: str = "",
    ) -> None:
        self.columns = columns
        self.rows = [[one_line(str(cell), widest) for cell in row] for row in rows]
        self.empty = left_out or empty
        self.left_out = left_out

    def text(self, room: int = ROOM) -> str:
        if not self.rows:
            return self.empty
        lines, room = [], room - size(self.left_out)
        for row in (self.columns, *self.rows):
            line = " | ".join(cell or "-" for cell in row)
            if (room := room - size(line) - 1) < 0:
                break
            lines.append(line)
        left = len(self.rows) + 1 - max(len(lines), 1)
        more = f"{left:,} more; {THE_REST}." if left else ""
        return "\n".join(filter(None, [fence("\n".join(lines)), more, self.left_out]))


def older(noun: str, found: Sequence[object], shown: int | None) -> str:
    """Say that older rows are left out, if a listing that asked for `shown` + 1 got them all."""
    if shown is None or len(found) <= shown:
        return ""
    return f"Older {noun} are left out; in a shell, --limit N gives more, and --json all."


def together(tables: Sequence[Table], room: int = ROOM) -> str:
    """Format several tables within `room` bytes. What one leaves unused goes to the later ones."""
    texts: list[str] = []
    filled = sum(bool(table.rows) for table in tables)
    for table in tables:
        texts.append(table.text(room // max(filled, 1)))
        room, filled = room - size(texts[-1]), filled - bool(table.rows)
    return "\n".join(texts)
