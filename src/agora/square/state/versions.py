"""Versioning for values, files and phases: an event records the hash of each version."""

from collections.abc import Sequence
from hashlib import sha256

from agora.refusal import Refusal, Step
from agora.square.call import Call
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Message

CONTENT = {"stored_values": "value", "files": "content", "phases": "note"}  # table: column


def digest(content: bytes) -> str:
    return sha256(content).hexdigest()


def record(
    call: Call,
    thread: str,
    event: str,
    said: str,
    content: bytes,
    *,
    to: Sequence[str] = (),
    **facts: object,
) -> Message:
    """Put a change on the chain, with the size and hash of its content in place of the content."""
    threads.add_member(call, thread, call.seat)
    facts |= {"size": len(content), "sha256": digest(content)}
    return messages.event(call, thread, event, said, to=to, reply_to=None, author="", **facts)


def require_version(name: str, found: int, expected: int | None, reread: Step) -> None:
    """Refuse a write that expected another version.

    `found` and `expected` are 0 for what does not exist.
    """
    if expected is None or expected == found:
        return
    if expected < 0:
        raise Refusal(
            "bad_version",
            f"There is no version {expected}.",
            "Versions count from 1, and 0 means that it must not exist yet.",
        )
    fact = f"{name} is at version {found}" if found else f"{name} does not exist (version 0)"
    wanted = f"version {expected}" if expected else "it not to exist"
    raise Refusal("version_conflict", f"{fact}, and you expected {wanted}.", reread)


def require_intact(event: Message, content: bytes) -> None:
    if digest(content) != event.data.get("sha256"):
        raise Refusal(
            "altered",
            f"The stored content does not match the hash in {event.id}: it was changed outside"
            " Agora.",
            "Store it again, or restore a backup.",
        )


def erase(call: Call, message: Message) -> None:
    """Erase the content that a message vouches for, if any, as part of its retraction."""
    for table, column in CONTENT.items():
        sql = f"UPDATE {table} SET {column} = NULL WHERE thread = ? AND seq = ?"
        call.db.write(sql, message.thread, message.seq)
    for file in message.data.get("attachments", ()):
        if seq := call.db.value(
            "SELECT seq FROM files"
            " WHERE thread = ? AND name = ? AND version = ? AND content IS NOT NULL",
            message.thread,
            file["name"],
            file["version"],
        ):
            call.warn(
                f"Its attachment {file['name']} is still stored. Retracting"
                f" {message.thread}#{seq} erases that."
            )
