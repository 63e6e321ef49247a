"""Writing Markdown into a user's own folders."""

import os
import re
from contextlib import suppress

from agora.refusal import Refusal
from agora.system.files import save
from agora.text import one_line, printable


def write_files(files: dict[str, str], mark: str) -> list[str]:
    """Write all the files, or refuse if one would replace a file not starting with `mark`."""
    for file in files:
        if os.path.lexists(file) and not existing_bytes(file).startswith(mark.encode()):
            raise Refusal(
                "bad_file", f"{file} exists, and is not an earlier page.", "Name another folder."
            )
    for file, text in files.items():
        try:
            save(file, text)
        except OSError as fault:
            raise Refusal(
                "bad_file", f"Cannot write {file}: {fault.strerror}.", "Name another folder."
            ) from None
    return list(files)


def existing_bytes(file: str) -> bytes:
    with suppress(OSError), open(file, "rb") as content:
        return content.read()
    return b""


def as_block(text: str) -> str:
    """Wrap text in a code block, whose fence is longer than any run of backticks inside it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([f"{fence}text", printable(text).removesuffix("\n"), fence])


def as_line(text: str, most: int = 2000) -> str:
    """Put text on one line, and escape its Markdown."""
    return re.sub(r"[\\`*_\[\]<>&#!|~]", r"\\\g<0>", one_line(text, most))
