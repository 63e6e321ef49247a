"""Making anyone's text safe and short enough to show."""

_INVISIBLE = (
    *range(0x09),
    *range(0x0B, 0x20),
    *range(0x7F, 0xA0),
    *range(0x2028, 0x202F),  # line separators, and overrides that reorder what is shown
    *range(0x2066, 0x206A),
)
_ESCAPES = {code: f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}" for code in _INVISIBLE}


def printable(text: str) -> str:
    """Escape every character that could move a terminal's cursor. Tabs and newlines stay."""
    return text.replace("\r\n", "\n").translate(_ESCAPES)


def one_line(text: str, most: int = 200) -> str:
    """Put the text on a single line of at most `most` characters."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= most else line[: most - 1] + "…"


def quoted(text: str, most: int = 80) -> str:
    """Put the text on one line, in quotation marks that it cannot close."""
    return '"' + one_line(text, most).replace('"', "'") + '"'


def storable(name: str) -> str:
    """Escape the bytes in a path or a branch name that are not UTF-8, so that it can be stored."""
    return name.encode(errors="backslashreplace").decode()


def size(text: str) -> int:
    """Return the text's length in UTF-8 bytes."""
    return len(text.encode(errors="replace"))


def counted(count: int, noun: str, plural: str = "") -> str:
    """Format a count with its noun: `1 message`, `2 messages`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: list[str], most: int = 5) -> str:
    """Join the first `most` items and count the rest: `a, b and 3 more`."""
    rest = len(items) - most
    return ", ".join(items[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def unspaced(character: str) -> bool:
    """Return whether the character's script joins words without spaces, as Chinese and Thai do."""
    code = ord(character)
    return (
        0x0E00 <= code <= 0x0EFF  # Thai, Lao
        or 0x1000 <= code <= 0x109F  # Burmese
        or 0x1780 <= code <= 0x17FF  # Khmer
        or 0x3040 <= code <= 0x9FFF  # kana, Han
        or 0xAC00 <= code <= 0xD7AF  # Hangul, whose particles attach to the word before
        or 0x20000 <= code <= 0x323AF
    )
