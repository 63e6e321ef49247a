"""Posting a message to a thread or to one seat.

Asks, decisions and attachments are imported only by a post that has them, for the sake of start-up.
"""

import re
from collections.abc import Sequence

from agora.refusal import Refusal, Step, did_you_mean
from agora.square import limits, names, upcalls
from agora.square.authority import rate_limit
from agora.square.call import Call, writes
from agora.square.deciding import debts
from agora.square.messaging.drafts import Draft, sent_before
from agora.square.messaging.messages import TYPES, Message
from agora.text import quoted


@writes
def post(
    call: Call,
    thread: str,
    body: str,
    *,
    to: Sequence[str] = (),
    type: str | None = None,
    reply_to: str | None = None,
    key: str | None = None,
    blocking: bool = False,
    questions: Sequence[str] = (),
    default: str | None = None,
    within: float | None = None,
    answers: Sequence[int] = (),
    decline: bool = False,
    critical: bool = False,
    interrupt: bool = False,
    attach: Sequence[str | tuple[str, bytes]] = (),
) -> Message:
    """Say something in a thread, which starts it if it is new. `to` and @mentions address it.

    An ask makes its addressees owe an answer, to it or to their numbered `questions`; unanswered
    `within` so many seconds, it goes ahead with `default`. A reply settles what you owe on its
    parent, or the parts in `answers`. A second post with the same `key` returns the first.
    `attach` takes the thread's files as `NAME` or `NAME@VERSION`, or a name and content to put.
    """
    if re.fullmatch(r"[^#]+#[0-9]+", thread):
        step = Step("post", thread=names.split_id(thread)[0], reply_to=thread, body="...")
        raise Refusal("bad_name", f"{quoted(thread)} is a message's id, not a thread.", step)
    # First, so that no type or key can store a text that was meant to stay secret.
    taken: Message | None = upcalls.intercept_post(call, thread, body, key)
    if taken:
        return taken
    asking = bool(blocking or questions or default is not None)
    type = _known_type(type or ("ask" if asking else "reply" if reply_to else "note"))
    _require(type == "ask" or not asking, "Blocking, questions and a default belong to an ask.")
    _require(
        within is None or type in ("ask", "decide"), "Only an ask or a decision has a deadline."
    )
    _require(type != "decide" or not attach, "A decision takes no attachment.")
    if answers or decline:
        _require(bool(reply_to) and type != "decide", "Only a reply answers parts, or declines.")
    if type == "decide":
        from agora.square.deciding.decisions import decide

        return decide(
            call,
            thread,
            body,
            to=to,
            reply_to=reply_to,
            key=key,
            within=within,
            critical=critical,
            interrupt=interrupt,
        )
    limits.check_body("".join([body, *questions]))
    if first := sent_before(call, key, thread, body):
        return first
    draft = Draft(call, thread, body, to=to, reply_to=reply_to)
    if draft.parent and (type == "reply" or not to):
        draft.address([draft.parent.author])
    if type == "reply" or answers or decline:
        debts.answer(draft, answers, decline=decline)
    debts.remind(draft)
    if draft.to and not draft.parent:
        upcalls.run("post_addressed", call, draft.thread, draft.to)
    draft.data |= rate_limit.urgency(call, critical=critical, interrupt=interrupt)
    if attach:
        from agora.square.state import files

        draft.data["attachments"] = files.attach(call, draft.thread, attach)
    if type != "ask":
        return draft.send(type, key)
    from agora.square.deciding.asks import ask

    return ask(draft, key, blocking=blocking, questions=questions, default=default, within=within)


@writes
def dm(
    call: Call,
    handle: str,
    body: str,
    *,
    type: str | None = None,
    reply_to: str | None = None,
    key: str | None = None,
) -> Message:
    """Write to one seat, in a thread that only the two of you can read: `post` to `@handle`."""
    return post(call, f"@{names.handle(handle)}", body, type=type, reply_to=reply_to, key=key)


def _require(condition: bool, rule: str) -> None:
    if not condition:
        raise Refusal("bad_argument", rule, "Drop that option, or change the type or the parent.")


def _known_type(typed: str) -> str:
    if (type := typed.lower()) not in TYPES:
        raise Refusal(
            "bad_type",
            f"{quoted(typed)} is not a type of message.{did_you_mean(type, TYPES)}",
            f"Use one of {', '.join(TYPES)}.",
        )
    return type
