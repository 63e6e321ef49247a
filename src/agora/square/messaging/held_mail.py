"""Holding a message for a seat that it mentions, until that seat joins."""

from collections.abc import Mapping, Sequence

from agora.durations import spoken
from agora.refusal import did_you_mean
from agora.square import limits
from agora.square.call import BATCH, SQUARE, Call
from agora.square.messaging import messages, threads
from agora.square.messaging.mentions import longest_handle
from agora.square.messaging.messages import Message
from agora.square.seats import recent
from agora.text import listed

KEPT = 7 * 86400  # seconds
NAMES = 10  # that one message is held for
MESSAGES = 50  # that are held for one name


def hold(call: Call, message: Message, absent: Mapping[str, Sequence[int]]) -> None:
    """Hold a message for the names that no seat has, and warn its author, who may have mistyped.

    `absent` has the parts of an ask that each is to owe. Only a public message is held, because
    anyone may join under a name.
    """
    held = []
    if threads.kind(call, message.thread) == "public":
        _drop_expired(call)
        held = [name for name in list(absent)[:NAMES] if _has_room(call, name)]
    for name in held:
        call.db.insert(
            "held_mail",
            name=name,
            thread=message.thread,
            seq=message.seq,
            parts=" ".join(map(str, absent[name])),
            expires_at=call.now + KEPT,
        )
    hint = did_you_mean(next(iter(absent)), recent.handles(call))
    said = f"Nobody here is called {_mentions(list(absent))}.{hint}"
    if held:
        said += f" The message is held for {spoken(KEPT)}, in case {_mentions(held)} should join."
    if dropped := [name for name in absent if name not in held]:
        said += f" It is not held for {_mentions(dropped)}."
    call.warn(said)


def take(call: Call, handle: str) -> list[tuple[Message, set[int]]]:
    """Remove and return what is held for a new seat, oldest first, with the parts that it owes."""
    found: dict[tuple[str, int], set[int]] = {}
    # In a script without spaces, the words that follow a handle were held as part of its name.
    for name, thread, seq, parts in call.db.rows(
        "SELECT name, thread, seq, parts FROM held_mail"
        " WHERE name >= ? AND name < ? AND expires_at > ? ORDER BY name LIMIT ?",
        handle,
        f"{handle}\U0010ffff",
        call.now,
        BATCH,
    ):
        if longest_handle(name, [handle]):
            found.setdefault((thread, seq), set()).update(map(int, parts.split()))
            _delete(call, name, thread, seq)
    mail = [(messages.at(call, *place), parts) for place, parts in found.items()]
    return sorted(mail, key=lambda held: messages.position(call, held[0]))


def erase(call: Call, message: Message) -> None:
    """Forget the names that a retracted message mentioned, which were part of its text."""
    call.db.write("DELETE FROM held_mail WHERE thread = ? AND seq = ?", message.thread, message.seq)


def _has_room(call: Call, name: str) -> bool:
    if name == SQUARE or len(name) > limits.NAME:
        return False  # no seat can have that handle
    sql = "SELECT COUNT(*) FROM held_mail WHERE name = ? AND expires_at > ?"
    return bool(call.db.value(sql, name, call.now) < MESSAGES)


def _drop_expired(call: Call) -> None:
    """Delete more expired rows than one message can add, so that the table cannot grow with age."""
    sql = "SELECT name, thread, seq FROM held_mail WHERE expires_at <= ? LIMIT ?"
    for row in call.db.rows(sql, call.now, 2 * NAMES):
        _delete(call, *row)


def _delete(call: Call, name: str, thread: str, seq: int) -> None:
    sql = "DELETE FROM held_mail WHERE name = ? AND thread = ? AND seq = ?"
    call.db.write(sql, name, thread, seq)


def _mentions(names: Sequence[str]) -> str:
    return listed([f"@{name}" for name in names])
