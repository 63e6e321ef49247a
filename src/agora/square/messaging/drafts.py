"""Preparing a message: its thread, its recipients, and the asks that it settles."""

from collections.abc import Sequence
from typing import Any

from agora.refusal import Refusal, Step
from agora.square import limits, names
from agora.square.call import SQUARE, Call, Spend
from agora.square.messaging import messages, threads
from agora.square.messaging.messages import Message
from agora.square.seats.identity import all_handles, existing, handles_among
from agora.text import listed, quoted


class Draft:
    """A message that is not yet sent. Every operation that speaks for a seat fills one in."""

    def __init__(
        self,
        call: Call,
        thread: str,
        body: str,
        *,
        to: Sequence[str] = (),
        reply_to: str | None = None,
    ) -> None:
        self.call = call
        self.body = body
        self.data: dict[str, Any] = {"operator": True} if call.operator else {}
        self.parent = parent_of(call, thread, reply_to) if reply_to else None
        self.thread = threads.for_writing(call, thread)
        self.to = self._named(to)
        if threads.kind(call, self.thread) == "direct":
            self.address(threads.members(call, self.thread))
        known, absent = mentioned(call, body)
        self.address(known)
        # The mentioned names that no seat has yet, with the parts of an ask that each is to owe.
        self.absent: dict[str, list[int]] = {name: [] for name in absent}

    def address(self, seats: Sequence[str]) -> list[str]:
        """Add recipients, and return those of them who will get it."""
        others = [seat for seat in seats if seat not in (self.call.seat, SQUARE)]
        others = [seat for seat in others if not names.of_a_run(seat)]  # these read no mail
        reached = [seat for seat in others if threads.may_read(self.call, self.thread, seat)]
        for seat in others:
            if seat not in reached:
                self.call.warn(f"{seat} cannot read {self.thread}, and was not told.")
        self.to = list(dict.fromkeys([*self.to, *reached]))
        return reached

    def send(self, type: str, key: str | None = None) -> Message:
        limits.at_most(limits.RECIPIENTS, len(self.to), "recipients")
        threads.add_member(self.call, self.thread, self.call.seat)
        message = messages.append(
            self.call,
            self.thread,
            type,
            self.body,
            to=self.to,
            reply_to=self.parent.id if self.parent else None,
            data=self.data,
            key=key or None,
        )
        if self.absent:
            from agora.square.messaging import held_mail

            held_mail.hold(self.call, message, self.absent)
        return message

    def _named(self, to: Sequence[str]) -> list[str]:
        """Check the named recipients. A wrong name is refused, where a wrong mention only warns."""
        call, thread = self.call, self.thread
        public = threads.kind(call, thread) == "public"
        advice = " To reach a seat that has yet to join, @mention it instead." if public else ""
        named = [existing(call, handle, advice) for handle in names.handles(to)]
        if outside := [seat for seat in named if not threads.may_read(call, thread, seat)]:
            raise Refusal(
                "not_a_member",
                f"{listed(outside)} cannot read {thread}.",
                Step("invite_to_thread", thread=thread, handles=outside)
                if threads.kind(call, thread) == "private"
                else "Post it in a thread that all of you can read.",
            )
        return named


def mentioned(call: Call, text: str) -> tuple[list[str], list[str]]:
    """Return the seats that a text mentions, and the mentioned names that no seat has."""
    if "@" not in text:
        return [], []
    from agora.square.messaging.mentions import beginnings, mentions

    possible = beginnings(text, 10)
    handles = set(all_handles(call) if possible is None else handles_among(call, possible))

    def find(spend: Spend) -> tuple[list[str], list[str]]:
        # Each backtick or tilde may begin code whose end is looked for in all the rest.
        spend((text.count("`") + text.count("~")) * len(text) + 1000 * text.count("@"))
        return mentions(text, handles)

    known, unknown = call.outside_lock(("mentions", text, frozenset(handles)), find)
    return known, list(dict.fromkeys(word.rstrip(names.JOINERS) for word in unknown))


def sent_before(call: Call, key: str | None, thread: str, body: str) -> Message | None:
    """Return the message that the caller has already stored under this key, or None."""
    if not key:
        return None
    limits.at_most(limits.KEY, len(key), "characters a key", "Use a shorter key.")
    for first in messages.select(call, "WHERE author = ? AND key = ?", call.seat, key):
        same_text = first.body == body or first.data.get("retracted")
        if not same_text or first.thread != threads.stored_name(call, thread):
            raise Refusal(
                "key_reused",
                f"You used the key {quoted(key)} for another message, {first.id}.",
                "Give this message a key of its own.",
            )
        return first
    return None


def parent_of(call: Call, thread: str, reply_to: str) -> Message:
    thread = threads.stored_name(call, thread)
    parent = messages.find(call, reply_to, thread)
    if parent.thread != thread:
        raise Refusal(
            "other_thread",
            f"{parent.id} is not in {thread}. A reply stays in the thread of what it answers.",
            Step("post", thread=parent.thread, reply_to=parent.id, body="..."),
        )
    return parent
