"""Cutting a charter's Markdown down to what bears on one reader."""

import re
from collections.abc import Collection, Iterator

from agora.square.seats.powers import POWERS

KINDS = ("member", "owner", "delegate", "operator")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+(.*))?")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})(.*)")
_ITEM = re.compile(rf"(?:[-*+]|\d+[.)])\s+[*_`]*({'|'.join(POWERS)})[*_`]*\s*[:.(—–-]", re.I)


def obstacle(text: str) -> str | None:
    """Why the charter cannot be cut, if it cannot."""
    headed = {kind for _, level, title in _lines(text) if level == 2 for kind in _in(title, KINDS)}
    missing = [kind for kind in KINDS if kind not in headed]
    return f"It has no `##` heading for: {', '.join(missing)}." if missing else None


def cut(text: str, kinds: Collection[str], powers: Collection[str]) -> tuple[str, list[str]]:
    """The common sections and those of these kinds, and the kinds and powers that are left out."""
    kept: list[str] = []
    left_out: list[str] = []
    section: list[str] = []  # the kinds that the section is for; none if it is common
    part: list[str] = []  # the powers that the subsection is about
    item: list[str] = []  # the power that the list item is about
    depth = 0
    for line, level, title in _lines(text):
        if level in (1, 2):
            section, part = _in(title, KINDS) if level == 2 else [], []
        elif level > 2 and (level <= depth or not part):
            part, depth = _in(title, POWERS), level
        if level > 0 or line[:1].strip():
            item = [found[1].lower()] if level == 0 and (found := _ITEM.match(line)) else []
        mine = [kind for kind in section if kind in kinds]
        about = (item or part) if mine == ["delegate"] else []
        if section and not mine:
            left_out += section
        elif about and not any(power in powers for power in about):
            left_out += [f"delegate: {power}" for power in about]
        else:
            kept.append(line)
    return "\n".join(kept).rstrip() + "\n", list(dict.fromkeys(left_out))


def _lines(text: str) -> Iterator[tuple[str, int, str]]:
    """Each line with its heading's level and title. The level is 0 for prose and -1 for code."""
    opened = ""
    for line in re.split(r"\r\n|\r|\n", text):
        fence = _FENCE.match(line)
        if opened:
            yield line, -1, ""
            if fence and fence[1].startswith(opened) and not fence[2].strip():
                opened = ""
        elif fence:
            opened = fence[1]
            yield line, -1, ""
        elif heading := _HEADING.fullmatch(line):
            yield line, len(heading[1]), heading[2] or ""
        else:
            yield line, 0, ""


def _in(title: str, names: tuple[str, ...]) -> list[str]:
    words = {word.removesuffix("s") for word in re.findall(r"[^\W\d_]+", title.lower())}
    return [name for name in names if name in words]
