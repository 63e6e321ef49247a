"""A seat's last words, and what it has stopped at. Hooks report them, and the person sees them."""

import re

from agora.refusal import Refusal
from agora.square import limits
from agora.square.call import Call, for_guests, internal, unmetered, writes

STALLS = ("permission", "limit", "error")
WORDS = 4000  # characters that are kept
DETAIL = 300
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_LIST = re.compile(r"\s*(?:[-*•]|\w[.)])\s")
_ASKS = re.compile(r"""[?؟][*_"'”)\]]*(?:\s|\Z)|？""")


@writes
@for_guests
@unmetered
def report_stop(call: Call, last_words: str = "", *, stall: str = "", detail: str = "") -> None:
    """Report the words that ended your turn, or that you have stopped at something.

    `stall` is permission, limit or error, and `detail` says more. Only the person sees these.
    """
    if stall not in ("", *STALLS):
        raise Refusal("bad_argument", "That is no stall.", f"Use one of {', '.join(STALLS)}.")
    limits.check_size(last_words)
    if not call.seat:
        return
    if last_words.strip():
        _store(call, call.seat, last_words=last_words.strip()[-WORDS:])
    if not stall and (detail := question_in(last_words[-WORDS:])):
        stall = "question"
    set_stall(call, call.seat, stall, detail)


@writes
@for_guests
@unmetered
@internal
def note_transcript(call: Call, path: str) -> None:
    """Note where the harness logs your session."""
    limits.check_found(path)
    if call.seat:
        _store(call, call.seat, transcript=path)


def set_stall(call: Call, seat: str, stall: str, detail: str = "") -> None:
    """Note what a seat has stopped at. An empty `stall` says that it goes on."""
    if not stall:
        call.db.write("UPDATE activity SET stall = '' WHERE seat = ? AND stall <> ''", seat)
        return
    # Claude Code reports one prompt twice, and only the first time with its command.
    if detail or call.db.value("SELECT stall FROM activity WHERE seat = ?", seat) != stall:
        _store(call, seat, stall=stall, detail=detail[:DETAIL], since=call.now)
        call.flags_to_clear.add(seat)  # so that the hook after its next tool ends the stall
        call.needs_person = call.rings = True


def question_in(words: str) -> str:
    """Find the question that a text ends with, perhaps before a list of choices, or give ""."""
    marked = _CODE.sub(lambda code: code[0].replace("?", "\0").replace("\n", " "), words)
    for line in reversed([line for line in marked.splitlines() if line.strip()]):
        if _ASKS.search(line):
            return line.replace("\0", "?").strip()[-DETAIL:]
        if not _LIST.match(line):
            break
    return ""


def _store(call: Call, seat: str, **columns: object) -> None:
    call.db.write("INSERT INTO activity (seat) VALUES (?) ON CONFLICT DO NOTHING", seat)
    sets = ", ".join(f"{column} = ?" for column in columns)
    call.db.write(f"UPDATE activity SET {sets} WHERE seat = ?", *columns.values(), seat)
