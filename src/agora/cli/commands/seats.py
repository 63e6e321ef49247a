"""Seats and their presence: `join`, `whoami`, `roster`, `who`, `status` and `listen`."""

from agora.cli.parser import Arg, Args, command, duration, flag, usage
from agora.cli.shell import Shell
from agora.client import joining, listening
from agora.square.sessions import attendance
from agora.square.sessions import joining as seats
from agora.square.sessions.attendance import Status
from agora.square.sessions.waking import Wake
from agora.views import authority, people
from agora.views import presence as presence_views

TAKE = flag("--take", "take the handle over from a session that used it in the last ten minutes")
ALL = flag("--all", "also the seats that left long ago; --json always has all")


@command(
    Arg("token", nargs="*", help="an invite to a hub, as `agora invite` printed it"),
    Arg("--handle", metavar="H", help="by default, one is made from the branch"),
    TAKE,
    flag("--no-setup", "with an invite, leave the harnesses as they are"),
    Arg("--repo", metavar="NAME", help="this repository's name, if not that of its origin"),
    example="agora join --handle ada",
)
def join(shell: Shell, args: Args) -> None:
    """Take a seat, and see who else is here.

    The handle sticks to this session, or else to this worktree. So does --square, until
    `agora join --square repo`.
    """
    client, token = shell.client, "".join(args.token)  # a chat may have broken it into words
    if token and not token.startswith("AGORA"):
        raise usage("A handle is given with --handle.", "join")
    if token and (args.handle or args.square):
        raise usage("An invite names its own handle and square.", "join")
    if token:
        from agora.client.admission import accept_invite

        accept_invite(client, token)
    me = joining.join(
        client,
        args.handle,
        square=args.square,
        repo=args.repo,
        take=args.take,
        recent=not args.json,
    )
    _show_identity(shell, me)
    if token and not args.no_setup:
        from agora.cli.commands.setup import after_invite

        after_invite(shell)


@command(example="agora whoami")
def whoami(shell: Shell, args: Args) -> None:
    """Show your handle and square, what decided each, and the rules."""
    _show_identity(shell, shell.client.call(seats.whoami, recent=not args.json))


@command(ALL, example="agora roster")
def roster(shell: Shell, args: Args) -> None:
    """List the seats, the last seen first."""
    if args.json:
        shell.data({"seats": shell.client.call(seats.roster), "more": 0})
    else:
        found, now = _status(shell, args), shell.client.clock()
        shell.table(found, people.roster(found.seats, now, left_out=found.left_out))


def _show_identity(shell: Shell, me: seats.Identity) -> None:
    now = shell.client.clock()
    shell.done(me, f"{people.identity(me, now)}\n{authority.standing(me, now, shell.spell)}")


WOKEN = 2  # the exit code that harnesses take for a wake


@command(ALL, example="agora who")
def who(shell: Shell, args: Args) -> None:
    """List the seats, the last seen first: whether each is here, can be woken, and owes answers."""
    found = _status(shell, args)
    _show_presence(shell, {"seats": found.seats, "more": 0}, found)


@command(ALL, example="agora status")
def status(shell: Shell, args: Args) -> None:
    """Summarize the square: your seat, the claims and open questions, and who is here."""
    found = _status(shell, args)
    hub = shell.client.hub
    if not shell.json:
        shell.out(presence_views.headline(found) + (f"\n{hub.describe()}" if hub else ""))
    about = hub and {"url": hub.url, "version": hub.version, "mismatch": hub.mismatch() or None}
    _show_presence(shell, found._asdict() | {"hub": about}, found)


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
        shell.done(wake, presence_views.wake_line(wake))

    shell.unwind_when_ended()
    woken = listening.listen(
        shell.client, say, once=args.once, max_wait=args.max_wait, debounce=args.debounce
    )
    return WOKEN if woken and args.once else 0


def _status(shell: Shell, args: Args) -> Status:
    return shell.client.call(attendance.status, recent=not (args.all or args.json))


def _show_presence(shell: Shell, result: object, found: Status) -> None:
    now = shell.client.clock()
    shell.table(result, presence_views.table(found.seats, now, left_out=found.left_out))
    if found.seats and not shell.json:
        shell.out(presence_views.LEGEND)
