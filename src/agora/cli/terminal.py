"""Colour and tables, for a person at a terminal."""

import os
import time
from zlib import crc32

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.rule import Rule
from rich.table import Table as Grid
from rich.text import Text

from agora.square.messaging.messages import Message, text
from agora.text import one_line, printable
from agora.views.tables import Table
from agora.views.transcript import labels

AUTHORS = ("cyan", "green", "magenta", "blue", "yellow", "bright_cyan", "bright_magenta")
LABELS = {
    "ask": "bold yellow",
    "decide": "bold green",
    "announce": "bold",
    "retracted": "red",
    "CRITICAL": "bold white on red",
}


def coloured() -> bool:
    return not os.environ.get("NO_COLOR")


def messages(found: list[Message], reader: str = "") -> str:
    """Draw messages in colour. Those addressed to `reader` stand out."""
    parts: list[RenderableType] = []
    for message in found:
        colour = AUTHORS[crc32(message.author.encode()) % len(AUTHORS)]
        head = [
            Text(message.author, f"bold {colour}"),
            *(Text(label, LABELS.get(label, "dim")) for label in labels(message)),
            Text(f"· {message.id} · {_when(message.created_at)}", "dim"),
            *([Text("◂ for you", "bold yellow")] if reader in message.to else []),
        ]
        parts.append(Text(" ").join(head))
        if body := printable(text(message)).removesuffix("\n"):
            style = "italic" if message.type == "system" else ""
            parts.append(Padding(Text(body, style), (0, 0, 0, 2), expand=False))
    return _drawn(*parts)


def table(listing: Table) -> str:
    grid = Grid(box=None, pad_edge=False, header_style="dim")
    for number, column in enumerate(listing.columns):
        grid.add_column(column, style="" if number else "bold", overflow="fold")
    for row in listing.rows:
        grid.add_row(*map(Text, row))
    return _drawn(grid) + (f"\n{notice(listing.left_out)}" if listing.left_out else "")


def notice(words: str, style: str = "dim") -> str:
    return _drawn(Text(printable(words), style))


def rule(title: str) -> str:
    return _drawn(Rule(Text(one_line(title), "bold"), style="dim", align="left"))


def _when(moment: float) -> str:
    today = time.localtime(moment)[:3] == time.localtime()[:3]
    return time.strftime("%H:%M" if today else "%Y-%m-%d %H:%M", time.localtime(moment))


def _drawn(*parts: RenderableType) -> str:
    # Left to honour NO_COLOR by itself, rich would still send bold and dim.
    console = Console(force_terminal=True, color_system="auto" if coloured() else None)
    with console.capture() as capture:
        for part in parts:
            console.print(part)
    return capture.get().removesuffix("\n")
