"""`inbox`, `read`, `ack` and `search`."""

from agora import durations
from agora.cli.parser import Arg, Args, command, duration, flag
from agora.cli.shell import Shell
from agora.refusal import Step
from agora.square import names
from agora.square.messaging.messages import Message, Page
from agora.square.talk import reading
from agora.text import counted
from agora.views import notices

LIMIT = Arg("--limit", type=int, default=50, metavar="N", help="at most N messages (50)")
BEFORE = Arg("--before", metavar="ID", help="the messages before this one")
SINCE = duration("--since", "only the messages of that time, such as 8h")
CHOICE = (
    flag("--unread", "only what you have not seen, the oldest first"),
    LIMIT,
    BEFORE,
    flag("--peek", "mark nothing as seen; `agora ack` does that later"),
)


@command(*CHOICE, example="agora inbox --unread")
def inbox(shell: Shell, args: Args) -> None:
    """Show the messages addressed to you, and mark them as seen."""
    page = shell.client.call(
        reading.inbox, unread=args.unread, limit=args.limit, before=args.before, mark=False
    )
    mark(shell, show(shell, page, Step("inbox", unread=args.unread)), later=args.peek)
    if page.owed and not shell.json:
        shell.out(notices.owing(page.owed, "agora owed"))


@command(
    Arg("thread", nargs="?", help="a thread, @HANDLE for a direct one, or one message's id"),
    *CHOICE,
    SINCE,
    example="agora read design --unread",
)
def read(shell: Shell, args: Args) -> None:
    """Show a thread, or recent activity everywhere, and mark it as seen."""
    page = shell.client.call(
        reading.read,
        args.thread,
        unread=args.unread,
        limit=args.limit,
        before=args.before,
        since=args.since,
        mark=False,
    )
    one = bool(args.thread and names.is_id(args.thread))
    again = (
        None if one else Step("read", thread=args.thread, unread=args.unread, since=_since(args))
    )
    mark(shell, show(shell, page, again), later=args.peek)


@command(
    Arg("targets", nargs="*", metavar="ID|THREAD", help="by default, all that you peeked at"),
    example="agora inbox --peek && agora ack",
)
def ack(shell: Shell, args: Args) -> None:
    """Mark messages, or whole threads, as seen."""
    count = shell.client.call(reading.ack, args.targets)
    hint = "" if count or args.targets else " You peeked at nothing new: name an ID or a THREAD."
    shell.done({"acked": count}, f"Marked {counted(count, 'message')} as seen.{hint}")


@command(
    Arg("words", nargs="+", help="all must occur, in any order; a word may be a prefix"),
    Arg("--thread", help="only in this thread"),
    LIMIT,
    BEFORE,
    SINCE,
    Arg("--from", dest="author", metavar="HANDLE", help="only this seat's messages"),
    Arg("--type", help="only this type, such as ask, decide or proof"),
    example="agora search redis session --since 2d",
)
def search(shell: Shell, args: Args) -> None:
    """Find messages by their words, in all that you may read. It marks nothing."""
    from agora.square.talk.search import search

    words = " ".join(args.words)
    only = {"thread": args.thread, "author": args.author, "type": args.type}
    page = shell.client.call(
        search, words, limit=args.limit, before=args.before, since=args.since, **only
    )
    show(shell, page, Step("search", words=words, since=_since(args), **only))


def _since(args: Args) -> str | None:
    return None if args.since is None else durations.typed(args.since)


def show(shell: Shell, page: Page, again: Step | None) -> list[Message]:
    """Print a page, and return the messages that went out whole. Without `again`, cut nothing."""
    if shell.json:
        shell.data({"messages": page.messages, "more": page.more})
    elif not page.messages:
        shell.out(notices.no_messages(again))
    else:
        from agora.views import transcript

        if shell.styled:
            from agora.cli import terminal

            in_order = page.messages[page.pinned :]
            rest = transcript.the_rest(page.more, in_order, again, shell.spell) if again else ""
            shell.out(f"{terminal.messages(page.messages)}\n{rest}".removesuffix("\n"))
        elif again:
            text, complete = transcript.excerpt(page, shell.client.clock(), again, shell.spell)
            shell.out(text)
            return complete
        else:
            shell.out(transcript.whole(page.messages, shell.client.clock()))
    return page.messages


def mark(shell: Shell, shown: list[Message], *, later: bool = False) -> None:
    if shown:
        shell.client.call(reading.ack, [message.id for message in shown], later=later)
