"""Edit JSON in place, so that every byte outside the edit stays as its owner wrote it."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Keys = Sequence[str | int]
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """A member of an object or an item of a list. `value` is where the value starts."""

    key: str | int
    start: int
    value: int
    end: int


class JsonText:
    def __init__(self, text: str, newline: str, *, comments: bool) -> None:
        self.newline, self.comments = newline, comments
        self._load(text if text.strip() else "{}" + newline)
        indented = re.search(r'^[ \t]+(?=")', self.bare, re.MULTILINE)
        self.step = indented[0] if indented else "  "

    def put(self, keys: Keys, value: object) -> None:
        """Set a member, or add an item at a list's end."""
        opening, members, closing = self._open(keys[:-1])
        margin = self._margin(members[-1].start) if members else self._margin(opening) + self.step
        spread = "\n" in self.text[opening:closing] or not (members or self._on_one_line())
        line = self.newline + margin
        written = json.dumps(value, indent=self.step if spread else None, ensure_ascii=False)
        written = written.replace("\n", line)
        if old := next((member for member in members if member.key == keys[-1]), None):
            self._load(self.text[: old.value] + written + self.text[old.end :])
            return
        if isinstance(keys[-1], str):
            written = f"{json.dumps(keys[-1], ensure_ascii=False)}: {written}"
        # The comma follows the last value, and the new member follows any comment after that.
        comma = members[-1].end if members else opening + 1
        end = len(self.text[:closing].rstrip())
        written = (line if spread else " " if members else "") + written
        if spread and "\n" not in self.text[end:closing] and not members:
            written += self.newline + self._margin(opening)
        before = self.text[:comma] + ("," if members else "") + self.text[comma:end]
        self._load(before + written + self.text[end:])

    def delete(self, keys: Keys) -> None:
        opening, members, closing = self._open(keys[:-1])
        index = [member.key for member in members].index(keys[-1])
        start, end = len(self.text[: members[index].start].rstrip()), members[index].end
        after_comment = self.bare[start - 1] != self.text[start - 1]
        if after_comment and not re.match(r",?[ \t]*\r?\n", self.text[end:]):  # it needs its end
            start = members[index].start
        text = self.text[:start] + " " * (end - start) + self.text[end:]
        gone = set(range(start, end))
        if len(members) > 1:
            gone.add(self.bare.index(",", members[min(index, len(members) - 2)].end))
        elif not text[opening + 1 : closing].strip():
            gone.update(range(opening + 1, closing))
        self._load("".join(letter for at, letter in enumerate(text) if at not in gone))

    def _load(self, text: str) -> None:
        self.text = text
        # `bare` has spaces for comments, so that its positions are those of the text.
        self.bare = _STRING_OR_COMMENT.sub(_blank, text) if self.comments else text
        self.data: Any = json.loads(self.bare, object_pairs_hook=_once_each)

    def _open(self, keys: Keys) -> tuple[int, list[_Member], int]:
        """Return where the object or list at these keys opens, its members, and where it closes."""
        opening = self._skip(0)
        if keys:
            opening = next(m.value for m in self._open(keys[:-1])[1] if m.key == keys[-1])
        members: list[_Member] = []
        start = self._skip(opening + 1)
        while self.bare[start] not in "]}":
            key, value = len(members), start
            if self.bare[opening] == "{":
                key, end = _DECODER.raw_decode(self.bare, start)
                value = self._skip(end)
            members.append(_Member(key, start, value, _DECODER.raw_decode(self.bare, value)[1]))
            start = self._skip(members[-1].end)
        return opening, members, start

    def _skip(self, at: int) -> int:
        between = _BETWEEN.match(self.bare, at)
        return between.end() if between else at

    def _margin(self, at: int) -> str:
        line = self.text[self.text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _on_one_line(self) -> bool:
        return bool(self.data) and "\n" not in self.bare.strip()


def _blank(found: re.Match[str]) -> str:
    return found[0] if found[0][0] == '"' else re.sub(r"[^\r\n]", " ", found[0])


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {json.dumps(key)} is there twice")
        members[key] = value
    return members
