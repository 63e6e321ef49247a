"""Read and write the files of a forum. A bad one is refused by name, with the cause."""

import json
import tomllib
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from pydantic import BaseModel, ValidationError

from agora.refusal import Refusal
from agora.system.files import save
from agora.text import listed, one_line

Shape = TypeVar("Shape", bound=BaseModel)
HOUSE = Path(__file__).with_name("house")  # the personas, topics and samples that Agora ships


def bad_file(file: Path, cause: str, step: str = "Correct the file, then try again.") -> Refusal:
    return Refusal("bad_file", f"Cannot use {file}: {one_line(cause, 600)}.", step)


def read_toml(file: Path) -> dict[str, Any]:
    """Parse a TOML file. A missing file counts as empty."""
    try:
        return tomllib.loads(_text(file)) if file.exists() else {}
    except (ValueError, RecursionError) as fault:
        raise bad_file(file, f"it is not TOML: {fault}") from None


def read_json(file: Path) -> object:
    try:
        return json.loads(_text(file), parse_constant=_no_number)
    except (ValueError, RecursionError) as fault:
        raise bad_file(file, f"it is not JSON: {fault}") from None


def _no_number(word: str) -> NoReturn:
    raise ValueError(
        f"{word} is not a JSON number"
    )  # a site that passed it on would serve broken JSON


def shaped(file: Path, data: object, shape: type[Shape], within: str = "") -> Shape:
    """Validate a file's data against a model, or refuse with the faults.

    `within` says which part of the file the data is.
    """
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            place = [str(step + 1 if isinstance(step, int) else step) for step in fault["loc"]]
            where = ".".join(filter(None, [within, *place]))
            cause = _CAUSES.get(fault["type"], fault["msg"].removeprefix("Value error, "))
            faults.append(f"{where}: {cause}" if where else cause)
        raise bad_file(file, listed(faults, 3)) from None


def write(file: Path, content: bytes) -> None:
    try:
        save(str(file.absolute()), content, durable=True)
    except OSError as fault:
        raise cannot_write(file, fault) from None


def cannot_write(file: Path, fault: OSError) -> Refusal:
    return Refusal("bad_file", f"Cannot write {file}: {fault.strerror}.", "Check the path.")


_CAUSES = {
    "extra_forbidden": "no such key",
    "missing": "missing",
    "model_type": "should be a set of keys and values",
}


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except OSError as fault:
        raise bad_file(file, str(fault.strerror), "Check the path.") from None
    except UnicodeDecodeError:
        raise bad_file(file, "it is not UTF-8", "Save it as UTF-8.") from None
