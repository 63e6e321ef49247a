"""`join`, `whoami` and `roster`."""

from agora.cli.command import Arg, Args, command, flag, usage
from agora.cli.shell import Shell
from agora.client import joining
from agora.square.sessions import joining as seats
from agora.views import authority, people

TAKE = flag("--take", "take the handle over from a session that used it in the last ten minutes")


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
    me = joining.join(client, args.handle, square=args.square, repo=args.repo, take=args.take)
    _show(shell, me)
    if token and not args.no_setup:
        from agora.cli.setup import after_invite

        after_invite(shell)


@command(example="agora whoami")
def whoami(shell: Shell, args: Args) -> None:
    """Show your handle and square, what decided each, and the rules."""
    _show(shell, shell.client.call(seats.whoami))


@command(example="agora roster")
def roster(shell: Shell, args: Args) -> None:
    """List the seats, with each one's branch, worktree and when it was last seen."""
    found = shell.client.call(seats.roster)
    shell.table({"seats": found, "more": 0}, people.roster(found, shell.client.clock()))


def _show(shell: Shell, me: seats.Identity) -> None:
    now = shell.client.clock()
    shell.done(me, f"{people.identity(me, now)}\n{authority.standing(me, now, shell.spell)}")
