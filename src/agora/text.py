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
    """The text with everything escaped that could move a cursor. Tabs and newlines stay."""
    return text.replace("\r\n", "\n").translate(_ESCAPES)


def one_line(text: str, most: int = 200) -> str:
    """The text on a single line of at most `most` characters."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= most else line[: most - 1] + "…"


def quoted(text: str, most: int = 80) -> str:
    """The text on one line, in quotation marks that it cannot close."""
    return '"' + one_line(text, most).replace('"', "'") + '"'


def storable(name: str) -> str:
    """A path or a branch may hold bytes that are not UTF-8. This spells them out."""
    return name.encode(errors="backslashreplace").decode()


def size(text: str) -> int:
    """The length in bytes."""
    return len(text.encode(errors="replace"))


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 message`, `2 messages`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: list[str], most: int = 5) -> str:
    """`a, b and 3 more`."""
    rest = len(items) - most
    return ", ".join(items[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def unspaced(character: str) -> bool:
    """Whether the character's script joins words without spaces, as Chinese and Thai do."""
    code = ord(character)
    return (
        0x0E00 <= code <= 0x0EFF  # Thai, Lao
        or 0x1000 <= code <= 0x109F  # Burmese
        or 0x1780 <= code <= 0x17FF  # Khmer
        or 0x3040 <= code <= 0x9FFF  # kana, Han
        or 0xAC00 <= code <= 0xD7AF  # Hangul, whose particles attach to the word before
        or 0x20000 <= code <= 0x323AF
    )
