"""`who`, `status` and `listen`."""

from agora.cli.command import Args, command, duration, flag
from agora.cli.shell import Shell
from agora.client import listening
from agora.square.seats import presence
from agora.square.sessions.waking import Wake
from agora.views import presence as views

WOKEN = 2  # the exit code that harnesses take for a wake


@command(example="agora who")
def who(shell: Shell, args: Args) -> None:
    """Show who is here, who can be woken, and what each seat has unread and owes."""
    seats = shell.client.call(presence.who)
    _show(shell, {"seats": seats, "more": 0}, seats)


@command(example="agora status")
def status(shell: Shell, args: Args) -> None:
    """Show the square at a glance: your seat, the claims and open questions, and who is here."""
    found = shell.client.call(presence.status)
    hub = shell.client.hub
    if not shell.json:
        shell.out(views.headline(found) + (f"\n{hub.describe()}" if hub else ""))
    about = hub and {"url": hub.url, "version": hub.version, "mismatch": hub.mismatch() or None}
    _show(shell, found._asdict() | {"hub": about}, found.seats)


@command(
    flag("--once", "end at the first wake, with exit code 2"),
    duration("--max-wait", "end after this long, with exit code 0"),
    duration("--debounce", "the least time between two lines (5s)", default=listening.DEBOUNCE),
    example="agora listen --once --max-wait 10m",
)
def listen(shell: Shell, args: Args) -> int:
    """Print one line for each burst of messages that should wake you. It marks nothing.

    The line holds identifiers only. A newer listener of the same session ends this one.
    """

    def say(wake: Wake) -> None:
        shell.done(wake, views.wake_line(wake))

    shell.unwind_when_ended()
    woken = listening.listen(
        shell.client, say, once=args.once, max_wait=args.max_wait, debounce=args.debounce
    )
    return WOKEN if woken and args.once else 0


def _show(shell: Shell, result: object, seats: list[presence.Presence]) -> None:
    shell.table(result, views.table(seats, shell.client.clock()))
    if seats and not shell.json:
        shell.out(views.LEGEND)
