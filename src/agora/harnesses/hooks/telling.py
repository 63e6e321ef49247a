"""Show an agent its new messages while it works."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from agora.harnesses.hooks.hook import Hook
from agora.record import flags
from agora.refusal import Step
from agora.square import names
from agora.square.messaging.messages import Page
from agora.square.sessions import lifecycle
from agora.system.files import make_folder
from agora.text import listed


def after_tool(hook: Hook) -> None:
    tell(hook, hook.add_context)


def tell(hook: Hook, say: Callable[[str], None], *, recap: str = "", remind: bool = False) -> None:
    """Show what is new, and only then mark it as told.

    With `remind`, the answers that the agent owes are listed even if nothing is new.
    """
    client = hook.client
    with _one_at_a_time(hook):
        if not (news := client.call(lifecycle.session_news)):
            return
        page = Page([], 0) if hook.subagent else news.page  # the mail is its parent's
        mail, whole, previewed = _mail(hook, page)
        parts = [recap, mail, _owed_answers(hook, page) if mail or remind else ""]
        if news.edited:
            from agora.harnesses.hooks.briefing import briefing

            parts.append(briefing(hook, news.edited))
        if text := "\n".join(filter(None, parts)):
            say(text)
        client.call(
            lifecycle.note_told,
            whole=whole,
            previewed=previewed,
            briefed=news.edited,
            recapped=bool(recap),
        )
        _link(hook, news.handle)


def forget(hook: Hook) -> None:
    """Remove the files of a session that has ended."""
    from agora.harnesses.hooks.behind import told_file

    link = hook.client.workspace.link(hook.id)
    for file in (link, f"{link}.lock", told_file(hook)):
        with suppress(OSError):
            os.remove(file)


def _mail(hook: Hook, page: Page) -> tuple[str, list[str], list[str]]:
    """Format new messages. Return the text, the ids shown whole, and the ids cut short."""
    if not page.messages:
        return "", [], []
    from agora.views.transcript import excerpt, heading

    text, whole = excerpt(page, hook.client.clock(), Step("inbox", unread=True), hook.spell)
    cut = [m.id for m in page.messages if m not in whole and f"\n{heading(m)}, " in text]
    return f"Agora: new messages for you.\n{text}", [message.id for message in whole], cut


def _owed_answers(hook: Hook, page: Page) -> str:
    if not page.owed:
        return ""
    first = page.owed[0]
    answer = Step("post", thread=names.split_id(first)[0], reply_to=first, body="ANSWER")
    return (
        f"Agora: you owe an answer to {listed(list(page.owed))}. Reply, or decline if you cannot"
        f" answer: {hook.spell(answer)}"
    )


@contextmanager
def _one_at_a_time(hook: Hook) -> Iterator[None]:
    """Hold the session's lock.

    Tools run in parallel, and without it each one's hook would tell the same news.
    """
    path = f"{hook.client.workspace.link(hook.id)}.lock"
    try:
        make_folder(os.path.dirname(path))
        lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError:  # a home that cannot be written to is no reason to withhold mail
        yield
        return
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def _link(hook: Hook, handle: str) -> None:
    """Link the session's id to its flag in the square.

    The hook's shell test needs the link, since it knows only the id.
    """
    client = hook.client
    link = client.workspace.link(hook.id)
    flag = flags.path(client.path(), handle, client.caller().session)
    with suppress(OSError):
        if os.path.islink(link) and os.readlink(link) != flag:
            os.remove(link)
        os.symlink(flag, link)
