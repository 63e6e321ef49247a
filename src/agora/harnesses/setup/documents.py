"""Edit every format of settings file through one interface."""

import json
import operator
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from typing import Any, Protocol

from agora.harnesses.setup.json_text import JsonText, Keys

BOM = "\ufeff"


class Document(Protocol):
    """A settings file that can be edited.

    Content that cannot be read, or kept as it is, raises a ValueError that gives the cause.
    """

    @property
    def data(self) -> Any: ...
    @property
    def text(self) -> str: ...
    def put(self, keys: Keys, value: object) -> None: ...
    def delete(self, keys: Keys) -> None: ...


class _Tree:
    """A document edited through a library that preserves how its lists and tables were written."""

    data: Any

    def put(self, keys: Keys, value: object) -> None:
        parent = reduce(operator.getitem, keys[:-1], self.data)
        if isinstance(parent, list):
            parent.append(value)
        else:
            parent[keys[-1]] = value

    def delete(self, keys: Keys) -> None:
        del reduce(operator.getitem, keys[:-1], self.data)[keys[-1]]


class Toml(_Tree):
    def __init__(self, text: str, newline: str) -> None:
        import tomlkit

        self.newline = newline
        try:
            self.data = tomlkit.parse(text)
        except tomlkit.exceptions.TOMLKitError as fault:
            raise ValueError(fault) from None
        self.mixed = text.count("\n") != text.count(newline)

    def put(self, keys: Keys, value: object) -> None:
        import tomlkit

        before = self.data.as_string()
        # Beside dotted keys, tomlkit can write a table that swallows the keys after it.
        for form in (value, tomlkit.item([0, value])[1]):  # an array's tables are inline
            with suppress(ValueError):
                super().put(keys, form)
                if tomlkit.parse(self.data.as_string()).unwrap() == self.data.unwrap():
                    return
            self.data = tomlkit.parse(before)
        raise ValueError(f"{'.'.join(map(str, keys))} would change what its other keys mean")

    @property
    def text(self) -> str:
        text: str = self.data.as_string()
        return text if self.mixed else text.replace("\r\n", "\n").replace("\n", self.newline)


class Yaml(_Tree):
    def __init__(self, text: str, newline: str) -> None:
        from agora.harnesses.setup import yaml_text

        self.original, self.newline = text.replace(newline, "\n"), newline
        self.data = yaml_text.load(self.original)

    @property
    def text(self) -> str:
        from agora.harnesses.setup import yaml_text

        return yaml_text.edited(self.original, self.data).replace("\n", self.newline)


class Lines(_Tree):
    """A list such as git's exclude file, under the one key `lines`."""

    def __init__(self, text: str, newline: str) -> None:
        self.newline = newline
        self.data = {"lines": text.removesuffix(newline).split(newline) if text else []}

    @property
    def text(self) -> str:
        return "".join(line + self.newline for line in self.data.get("lines", []))


_FORMATS: dict[str, Callable[[str, str], Document]] = {"toml": Toml, "yaml": Yaml, "lines": Lines}


def parse(format: str, content: bytes) -> Document:
    """Parse a file's content as json, jsonc (JSON with comments), toml, yaml or lines."""
    try:
        text = content.decode("utf-8-sig", "surrogateescape" if format == "lines" else "strict")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8") from None
    newline = "\r\n" if "\r\n" in text else "\n"
    if format in _FORMATS:
        return _FORMATS[format](text, newline)
    try:
        return JsonText(text, newline, comments=format == "jsonc")
    except json.JSONDecodeError as fault:
        raise ValueError(f"line {fault.lineno} {_json_fault(fault)}") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def encode(document: Document, before: bytes) -> bytes:
    mark = BOM if before.startswith(BOM.encode()) else ""
    return (mark + document.text).encode(errors="surrogateescape")


def _json_fault(fault: json.JSONDecodeError) -> str:
    before, rest = fault.doc[: fault.pos].rstrip(), fault.doc[fault.pos :]
    if rest.startswith(("//", "/*")):
        return "has a comment, which is not JSON"
    if "trailing comma" in fault.msg or (before.endswith(",") and rest.startswith(("}", "]"))):
        return "has a trailing comma, which is not JSON"
    return f"is not JSON ({fault.msg})"
