"""Turning a file's bytes into plain lines and back, so that a merge keeps how it was written."""

from typing import NamedTuple

from agora.shipping.resolve.diff import three_way

BOM = "\ufeff"


class Encoding(NamedTuple):
    """What is taken off a file before it is merged, and put back afterwards."""

    bom: bool
    crlf: bool
    final_newline: bool

    def encode(self, text: str) -> bytes:
        text = text if self.final_newline else text.removesuffix("\n")
        text = text.replace("\n", "\r\n") if self.crlf else text
        return (BOM * self.bom + text).encode(errors="surrogateescape")


def decode(*versions: bytes) -> tuple[list[str], Encoding]:
    """Return the base, ours and theirs as plain lines, and how to encode their merge."""
    texts = [content.decode(errors="surrogateescape") for content in versions]
    mixed = any(0 < text.count("\r\n") < text.count("\n") for text in texts)
    found = [
        Encoding(text.startswith(BOM), "\r\n" in text and not mixed, text[-1:] in ("", "\n"))
        for text in texts
    ]
    texts = [text.removeprefix(BOM) for text in texts]
    texts = [text if mixed else text.replace("\r\n", "\n") for text in texts]
    texts = [text if text[-1:] in ("", "\n") else text + "\n" for text in texts]
    return texts, Encoding(*map(three_way, *found))


def printable(text: str) -> str:
    """Replace the bytes that were not UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="replace")
