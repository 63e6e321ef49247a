"""Edit YAML so that only the edited lines change.

The library keeps comments and quotes, but folds long lines and indents in its own way. So an edit
is made to its rendering, and the lines that differ are carried over to the owner's text.
"""

import io
from difflib import SequenceMatcher
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

_LAYOUTS = [(2, 2), (2, 0), (4, 4), (4, 0)]  # the indents of a mapping and of a list's dashes


def load(text: str) -> Any:
    yaml = YAML()
    yaml.preserve_quotes = True
    try:
        data = yaml.load(text)
    except YAMLError as fault:
        raise ValueError(fault) from None
    return {} if data is None else data


def edited(text: str, data: Any) -> str:
    """Return the text changed to hold `data`, which is the result of `load` after an edit."""
    lines, unedited = text.removesuffix("\n").split("\n") if text else [], load(text)
    renderings = {layout: _render(unedited, *layout) for layout in _LAYOUTS}
    layout = max(_LAYOUTS, key=lambda layout: len(set(lines) & set(renderings[layout])))
    before, after = renderings[layout], _render(data, *layout)
    same = SequenceMatcher(None, before, lines, autojunk=False).get_matching_blocks()
    # Where a stretch of the rendering begins or ends in the text.
    place = {ours + n: theirs + n for ours, theirs, size in same for n in range(size + 1)}
    place.setdefault(0, 0)
    changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    for kind, start, end, new_start, new_end in reversed(changes):
        if kind != "equal" and start in place and end in place:
            lines[place[start] : place[end]] = after[new_start:new_end]
    result = "\n".join(lines) + ("\n" if text.endswith("\n") or not text else "")
    if load(result) != data:
        raise ValueError("its layout would not survive an edit")
    return result


def _render(data: Any, mapping: int, offset: int) -> list[str]:
    yaml = YAML()
    yaml.width = 1 << 20
    yaml.indent(mapping=mapping, sequence=offset + 2, offset=offset)
    yaml.dump(data, out := io.StringIO())
    return out.getvalue().removesuffix("\n").split("\n") if data else []
