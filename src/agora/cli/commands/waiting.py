"""`watch` and `tail`."""

import agora.views.data  # noqa: F401  (loaded before the wait, not after the wake)
from agora.cli.commands.reading import mark, show
from agora.cli.parser import Arg, Args, command, duration, flag, usage
from agora.cli.shell import Shell
from agora.client import waiting
from agora.refusal import Step
from agora.square.messaging.messages import Page
from agora.views import (
    notices,
    transcript,  # noqa: F401
)

INTERVAL = duration(
    "--interval", "how often to look even if no writer rings (5s)", default=waiting.RECHECK
)


@command(
    Arg("thread", nargs="?"),
    flag("--inbox", "wait for a message addressed to you: in the thread, or else in any"),
    duration("--timeout", "give up after this long, with exit code 3"),
    INTERVAL,
    example="agora watch --inbox --timeout 5m",
)
def watch(shell: Shell, args: Args) -> int:
    """Wait for another seat's unseen message, print it and mark it as seen."""
    if not (args.thread or args.inbox):
        raise usage("Name a thread, --inbox, or both.", "watch")
    page = waiting.watch(
        shell.client,
        args.thread,
        inbox=args.inbox,
        timeout=args.timeout,
        interval=args.interval,
        mark=False,
    )
    if not page.messages:
        shell.done({"messages": [], "more": 0}, notices.nothing_came(args.timeout))
        return 3
    again = (
        Step("read", thread=args.thread, unread=True) if args.thread else Step("inbox", unread=True)
    )
    mark(shell, show(shell, page, again))
    return 0


@command(
    Arg("thread", nargs="?", help="by default, all that you may read"),
    flag("--from-start", "begin with what was said before"),
    INTERVAL,
    example="agora tail design --from-start",
)
def tail(shell: Shell, args: Args) -> None:
    """Follow messages live until interrupted. It marks nothing.

    With --json it prints one object a line.
    """
    found = waiting.batches(
        shell.client, args.thread, from_start=args.from_start, interval=args.interval
    )
    for batch in found:
        if shell.json:
            for message in batch:
                shell.data(message)
        else:
            show(shell, Page(batch, 0), None)
