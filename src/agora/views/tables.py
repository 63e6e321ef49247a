"""Listings as compact text."""

from collections.abc import Iterable, Sequence

from agora.text import one_line, size
from agora.views.fence import ROOM, THE_REST, fence


class Table:
    """Rows that print inside a fence, because any cell may hold another seat's words.

    `empty` is what to say when there are no rows.
    """

    def __init__(
        self,
        columns: Sequence[str],
        rows: Iterable[Sequence[object]],
        empty: str,
        widest: int = 300,
    ) -> None:
        self.columns = columns
        self.rows = [[one_line(str(cell), widest) for cell in row] for row in rows]
        self.empty = empty

    def text(self, room: int = ROOM) -> str:
        if not self.rows:
            return self.empty
        lines = []
        for row in (self.columns, *self.rows):
            line = " | ".join(cell or "-" for cell in row)
            if (room := room - size(line) - 1) < 0:
                break
            lines.append(line)
        left = len(self.rows) + 1 - max(len(lines), 1)
        return fence("\n".join(lines)) + (f"\n{left:,} more; {THE_REST}." if left else "")


def together(tables: Sequence[Table], room: int = ROOM) -> str:
    """Format several tables within `room` bytes. What one leaves unused goes to the later ones."""
    texts: list[str] = []
    filled = sum(bool(table.rows) for table in tables)
    for table in tables:
        texts.append(table.text(room // max(filled, 1)))
        room, filled = room - size(texts[-1]), filled - bool(table.rows)
    return "\n".join(texts)
