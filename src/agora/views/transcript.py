"""Messages as compact text."""

from collections.abc import Callable, Iterator
from typing import Any

from agora.durations import ago, spoken
from agora.refusal import Step
from agora.square.messaging import messages
from agora.square.messaging.messages import Message, Page
from agora.text import counted, listed, size
from agora.views.fence import ROOM, fence, quote

PREVIEW = 1000  # bytes of a message that is too long for any page
Spelling = Callable[[Step], str]


def heading(message: Message) -> str:
    """Format a message's heading, as `design#3 ada ask to bo re #2`. It holds no free text."""
    return " ".join([message.id, message.author, *labels(message)])


def labels(message: Message) -> list[str]:
    data = message.data
    return [
        *(["(person)"] if data.get("operator") else []),
        *(["CRITICAL"] if data.get("critical") else []),
        "retracted" if data.get("retracted") else message.type,
        *([verdict(data["proof"])] if "proof" in data else []),
        *([f"to {listed(message.to, 8)}"] if message.to else []),
        *([f"re {message.reply_to.removeprefix(message.thread)}"] if message.reply_to else []),
        *([f"({'; '.join(known)})"] if (known := [*filter(None, facts(message))]) else []),
    ]


def facts(message: Message) -> Iterator[str | None]:
    """Yield short notes on what the square recorded with the message, or empty values to skip."""
    data = message.data
    get = data.get
    yield get("blocking") and "blocking"
    yield "interrupt" if get("urgency") == "interrupt" and not get("critical") else None
    for deed in ("answers", "declines"):
        yield get(deed) and f"{deed} {','.join(str(n) for n in data[deed] if n) or 'it'}"
    yield get("proposal") and f"proposal {data['proposal']}, revision {data['revision']}"
    yield get("agrees") and f"agrees to {data['agrees']}{', if' if get('condition') else ''}"
    yield (
        get("adopted")
        and f"adopts {data['adopted']}, agreed by {listed([*data['agreed']]) or 'nobody'}"
    )
    yield get("supersedes") and f"supersedes {data['supersedes']}"
    yield get("settles") and f"settles {data['settles']}"
    yield get("objects") and "objects"
    for file in get("attachments", ()):
        yield f"attaches {file['name']}@{file['version']}, {counted(file['size'], 'byte')}"
    for moment, then in (
        ("default_at", "the default holds"),
        ("lands_at", "lands unless objected to"),
    ):
        yield get(moment) and f"after {spoken(data[moment] - message.created_at)} {then}"


def verdict(proof: dict[str, Any]) -> str:
    """Format a proof's result, as `passed on tree 4b825dc642cb`."""
    result = f"failed (exit {proof['exit_code']:d})" if proof["exit_code"] else "passed"
    if proof["changed_during_run"]:
        return f"void ({result}, but the tree changed during the run)"
    return f"{result} on tree {proof['tree'][:12]}"


def entry(message: Message, now: float) -> str:
    head, words = f"{heading(message)}, {ago(now - message.created_at)}", messages.text(message)
    return f"{head}\n{quote(words)}" if words else head


def whole(found: list[Message], now: float) -> str:
    return fence("\n".join(entry(message, now) for message in found))


def excerpt(page: Page, now: float, again: Step, spell: Spelling) -> tuple[str, list[Message]]:
    """Format as much of a page as fits in 8 KB, and return it with the messages shown in full.

    `again` is the call that gave the page. Pinned messages come first. Then a page of unread
    messages keeps the oldest, and any other page the latest.
    """
    pinned, others = page.messages[: page.pinned], page.messages[page.pinned :]
    entries: dict[str, str] = {}
    cut: set[str] = set()
    room = ROOM
    for message in pinned + others[:: 1 if again.arguments.get("unread") else -1]:
        text = entry(message, now)
        if size(text) >= ROOM and not message.data.get("critical"):
            cut.add(message.id)
            text = text.encode()[:PREVIEW].decode(errors="ignore").rstrip("\n")
            rest = spell(Step("read", thread=message.id))
            text += f"\n(cut short, and not marked as seen; all of it: {rest})"
        if (room := room - size(text) - 1) < 0 and entries:
            break
        entries[message.id] = text
    taken = [message for message in page.messages if message.id in entries]
    left = page.more + len(page.messages) - len(taken)
    text = fence("\n".join(entries[message.id] for message in taken))
    rest = the_rest(left, taken[page.pinned :], again, spell)
    return f"{text}\n{rest}" if rest else text, [m for m in taken if m.id not in cut]


def the_rest(left: int, shown: list[Message], again: Step, spell: Spelling) -> str:
    """Say how to get the messages that were left out."""
    if not left:
        return ""
    if again.arguments.get("unread"):
        return f"{counted(left, 'more unread message')}: {spell(again)}"
    if not shown:  # pinned messages took all the room
        unread = Step(again.operation, unread=True)
        return f"{counted(left, 'more message')}; the unread ones: {spell(unread)}"
    earlier = Step(again.operation, **again.arguments, before=shown[0].id)
    return f"{counted(left, 'earlier message')}: {spell(earlier)}"
