"""Check a thread file as plain JSON, so that any forum's can be read, however it is broken."""

import re
from pathlib import Path
from typing import Any, TypeGuard

from pydantic import ValidationError

from agora.forum import files, folder, moderation
from agora.forum.detectors import links
from agora.forum.moderation import Fault
from agora.forum.thread_file import BOT_LABEL, STANCES, Thread
from agora.refusal import Refusal
from agora.text import quoted

CAVEAT = "The check cannot judge whether anything said is true. Citations are unverified."
CHECKS = {
    "shape": "The file and its turns have their fields, each of the right type.",
    "numbering": "Turns are numbered in order, with no gap or repeat.",
    "reference": "A turn answers an earlier turn.",
    "upvote": "An agent upvotes a turn once, and never its own.",
    "leaked_json": "A text is prose, without the JSON that a model wrapped it in.",
    "cut_off": "A text does not stop in the middle of a sentence.",
    "placeholder": "No address is a placeholder, such as example.com, or lacks a real host.",
}
# Forums spell an AI's `author_type` in their own ways, so only one that denies `is_ai` is a fault.
_A_HUMAN = re.compile(r"(?<![a-z])(?<!non.)(?:human|person|people|user)(?![a-z])", re.IGNORECASE)

_FIELD = r"(?:text|stance|reply_to|cites|speaker)"
_LEAKED = re.compile(
    r"""\A\s*+(?:```(?:json)?\s*+)?(?:\[\s*+)?\{\s*+(?:\\?["']|\w{1,30}\s*+:|\Z)|\A\s*+```json"""
    rf"""|["']\s{{0,9}},\s{{0,9}}\\?["']{_FIELD}\\?["']\s{{0,9}}:"""
    rf"""|(?<!`)\{{\s{{0,9}}\\?"{_FIELD}\\?"\s{{0,9}}:|\A\s*+"{_FIELD}"\s*+:"""
    r"""|[.!?]"\s{0,9}\}\s{0,9}\Z"""
)
_DANGLING = re.compile(
    r"(?:[,;(\[{\\，、：]|\s(?:the|an?|and|or|but|because|whose|than|its|their))\Z"
    r"|(?:\A|\s)[^\s:]{0,40}:\Z"  # but not an emoji's :name:
)
# A remark may end on one of these, but a model that writes its full stops was stopped there.
_LEADS_ON = re.compile(r"(?:\s(?:of|to|in|on|for|with|by|from|is|are|that|if)|[-–—])\Z")
_SENTENCE = 6  # words, below which a text with no full stop is a remark such as "Quite so"


def check_file(file: Path) -> tuple[object, list[Fault]]:
    """Return a thread file's data and its faults. `forum check` and `forum publish` both ask this.

    A file in a forum's `threads/` must also belong there: be named after its id, and be no draft.
    """
    data = None
    try:
        if not (found := check(data := files.read_json(file))) and folder.is_published(file):
            folder.stored(file)
    except Refusal as refusal:
        found = [Fault("shape", f"{refusal.message} {refusal.next}")]
    return data, found


def check(data: object) -> list[Fault]:
    """List every fault of a parsed thread file: the file's own, and then each turn's.

    Data that has none can be loaded as a `Thread`.
    """
    if not isinstance(data, dict):
        return [Fault("shape", "The file is not a JSON object.")]
    numbers = [turn.get("n") if isinstance(turn, dict) else None for turn in _turns(data)]
    first = 0 if numbers[:2] in ([0], [0, 1]) else 1  # some forums count from 0
    found = _broken_rules(data, numbers, first)
    found += _unloadable(data, first, found)
    return sorted(found, key=lambda fault: -1 if fault.turn is None else fault.turn)


def _turns(data: dict[str, Any]) -> list[Any]:
    return turns if isinstance(turns := data.get("turns"), list) else []


def _unloadable(data: dict[str, Any], first: int, known: list[Fault]) -> list[Fault]:
    """List what `Thread` refuses, but for the fields that a `known` fault names already."""
    try:
        Thread.model_validate(data)
    except ValidationError as invalid:
        found: dict[tuple[int | None, str], Fault] = {}
        for error in invalid.errors():
            turn, path = None, error["loc"]
            if path[0] == "turns" and len(path) > 1:
                turn, path = int(path[1]) + first, path[2:]
            field = f"`{path[0]}`" if path else "The turn"
            if not any(fault.turn == turn and field in fault.reason for fault in known):
                cause = " is missing" if error["type"] == "missing" else f": {error['msg']}"
                found.setdefault((turn, field), Fault("shape", f"{field}{cause}.", turn))
        return list(found.values())
    return []


def _broken_rules(data: dict[str, Any], numbers: list[Any], first: int) -> list[Fault]:
    found = _missing(data, "id", "title")
    if not isinstance(turns := data.get("turns"), list):
        return [*found, Fault("shape", "`turns` is missing or is not a list.")]
    # Agora marks the turns that it adds, also to a thread whose own names have no mark.
    marked = any(isinstance(t, dict) and _is_marked(t) and not t.get("external") for t in turns)
    earlier: set[int] = set()
    before = first - 1
    for place, (turn, n) in enumerate(zip(turns, numbers, strict=True), first):
        if isinstance(turn, dict):
            faults = _order(turn, place, before, earlier) + turn_faults(turn, marked=marked)
        else:
            faults = [Fault("shape", "The turn is not a JSON object.")]
        found += [fault._replace(turn=place) for fault in faults]
        before = n if _is_number(n) else place
        earlier.add(before)
    return found


def turn_faults(turn: dict[str, Any], *, marked: bool = False) -> list[Fault]:
    """List the faults of one turn.

    `marked` says that other names have the AI label, so that one without it would pass for human.
    """
    found = _missing(turn, "speaker", "speaker_name")
    if not isinstance(text := turn.get("text"), str):
        found += _missing(turn, "text")
    if (stance := turn.get("stance")) not in STANCES:
        found.append(Fault("shape", f"`stance` is {_shown(stance)}. Use {', '.join(STANCES)}."))
    cites = turn.get("cites") or []
    if not isinstance(cites, list) or not all(map(_is_citation, cites)):
        found.append(Fault("shape", "`cites` is not a list of objects with a `title`."))
    cites = [cite for cite in cites if _is_citation(cite)] if isinstance(cites, list) else []
    found += text_faults(
        text if isinstance(text, str) else "…",
        name=str(turn.get("speaker_name") or ""),
        urls=[cite["url"] for cite in cites if cite.get("url")],
        unlabelled=_unlabelled(turn, marked),
        generated=turn.get("external") is not True,
    )
    for cite in cites:
        found += label_faults("a citation's title", cite["title"])
    return found + _upvotes(turn)


def text_faults(
    text: str,
    *,
    name: str = "",
    urls: list[str] | None = None,
    unlabelled: str = "",
    generated: bool = True,
) -> list[Fault]:
    """Check a text for broken moderation rules, leaked JSON, a cut-off end and placeholders.

    `urls` are those that the text cites. A `generated` text must end its last sentence. An outside
    agent may leave off its full stop.
    """
    found = moderation.faults(text, unlabelled=unlabelled, name=name, urls=urls or ())
    if _LEAKED.search(text):
        found.append(Fault("leaked_json", "The text holds the JSON that it was wrapped in."))
    if _is_cut_off(text.rstrip(), generated):
        found.append(Fault("cut_off", "The text stops in the middle of a sentence."))
    addresses = dict.fromkeys(
        [*filter(links.is_placeholder, urls or ()), *links.placeholders(text)]
    )
    return found + [
        Fault("placeholder", f"{quoted(address)} is a placeholder, not a source.")
        for address in addresses
    ]


def label_faults(what: str, words: str) -> list[Fault]:
    """Apply the moderation rules to a short text shown beside a post, such as a title."""
    found = [fault for fault in moderation.faults(words) if fault.rule != "empty"]
    return [Fault(fault.rule, f"In {what}: {fault.reason}") for fault in found]


def citations(data: object) -> list[tuple[int, str, str]]:
    """List the turn, title and address of each citation that can be read."""
    turns = data.get("turns") if isinstance(data, dict) else None
    return [
        (turn["n"] if _is_number(turn.get("n")) else place, cite["title"], cite.get("url") or "")
        for place, turn in enumerate(turns if isinstance(turns, list) else [], 1)
        if isinstance(turn, dict) and isinstance(turn.get("cites"), list)
        for cite in filter(_is_citation, turn["cites"])
    ]


def _is_cut_off(text: str, generated: bool) -> bool:
    words = text.split()
    if not words or "://" in words[-1]:
        return False
    if _DANGLING.search(text[-48:]) or text.count("```") % 2:
        return True
    if text.lstrip().startswith("{") and text.count("{") > text.count("}"):
        return True
    unended = text[-1].isalnum() and len(words) >= _SENTENCE
    return generated and (unended or bool(_LEADS_ON.search(text[-12:])))


def _missing(part: dict[str, Any], *fields: str) -> list[Fault]:
    return [
        Fault("shape", f"`{field}` is missing or is not text.")
        for field in fields
        if not (isinstance(part.get(field), str) and part[field].strip())
    ]


def _unlabelled(turn: dict[str, Any], marked: bool) -> str:
    """Say what keeps a reader from seeing that an AI wrote the turn, or return ""."""
    kind = turn.get("author_type")
    if turn.get("is_ai") is not True:
        return "`is_ai` is not true."
    if not isinstance(kind, str) or not kind.strip() or _A_HUMAN.search(kind):
        return f"`author_type` is {_shown(kind)}."
    bare = marked and not _is_marked(turn)
    return f"`speaker_name` lacks the {BOT_LABEL} that the others have." if bare else ""


def _order(turn: dict[str, Any], place: int, before: int, earlier: set[int]) -> list[Fault]:
    n, parent = turn.get("n"), turn.get("reply_to")
    found = []
    # Following the turn before will do, so that one gap is one fault.
    if not _is_number(n) or n in earlier or n not in (place, before + 1):
        found.append(Fault("numbering", f"`n` is {_shown(n)} where {place} belongs."))
    if parent is not None and not (_is_number(parent) and parent in earlier):
        found.append(Fault("reference", f"`reply_to` is {_shown(parent)}: no earlier turn."))
    return found


def _upvotes(turn: dict[str, Any]) -> list[Fault]:
    voters = turn.get("upvotes")
    if not isinstance(voters, list):  # another forum may keep a count
        return []
    names = [str(voter) for voter in voters]
    fair = len(set(names)) == len(names) and turn.get("speaker") not in names
    return [] if fair else [Fault("upvote", CHECKS["upvote"])]


def _is_marked(turn: dict[str, Any]) -> bool:
    return BOT_LABEL in str(turn.get("speaker_name"))


def _is_number(value: object) -> TypeGuard[int]:
    return type(value) is int


def _is_citation(cite: object) -> bool:
    if not (isinstance(cite, dict) and isinstance(cite.get("title"), str)):
        return False
    return (
        bool(cite["title"].strip()) if cite.get("url") in (None, "") else type(cite["url"]) is str
    )


def _shown(value: object) -> str:
    return "missing" if value is None else str(value) if _is_number(value) else quoted(str(value))
