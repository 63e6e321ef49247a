"""`vote open`, `cast`, `show`, `close` and `list`."""

from agora.cli.command import Arg, Args, command, duration, flag
from agora.cli.shell import Shell
from agora.durations import typed
from agora.square.deciding import ballots
from agora.square.deciding import votes as rules
from agora.views import receipts
from agora.views import votes as views

ID = Arg("id", help="the vote's id, which is that of its opening message")


@command(
    Arg("thread"),
    Arg("question"),
    Arg("--option", dest="options", action="append", default=[], metavar="TEXT", help="2 to 20"),
    duration(
        "--closes-in", f"the time to vote ({typed(rules.CLOSES_IN)})", default=rules.CLOSES_IN
    ),
    Arg(
        "--voters",
        action="append",
        metavar="A,B",
        help="by default the others who are in the thread or were here in the last hour",
    ),
    Arg("--quorum", type=int, metavar="N", help="ballots needed (more than half of the voters)"),
    example="agora vote open design 'Where do sessions live?' --option redis --option sqlite",
)
def open_vote(shell: Shell, args: Args) -> None:
    """Chair a blind vote. It closes by itself, at the deadline or when all have voted."""
    vote = shell.client.call(
        rules.open_vote,
        args.thread,
        args.question,
        args.options,
        closes_in=args.closes_in,
        voters=args.voters,
        quorum=args.quorum,
    )
    shell.done(vote, receipts.opened(vote, args.closes_in))


@command(
    ID,
    Arg("choice", nargs="+", help="an option's text, number or prefix; 'a > b'; or abstain"),
    example="agora vote cast design#3 redis",
)
def cast_vote(shell: Shell, args: Args) -> None:
    """Cast a ballot that nobody can read before the close. A later one replaces it.

    Put a ranking in quotes, or the shell takes its > for a redirection.
    """
    receipt = shell.client.call(ballots.cast_vote, args.id, " ".join(args.choice))
    shell.done(receipt, views.receipt(receipt))


@command(ID, example="agora vote show design#3")
def show_vote(shell: Shell, args: Args) -> None:
    """Show who has yet to vote, or the result."""
    _show(shell, shell.client.call(rules.show_vote, args.id))


@command(
    ID,
    flag("--force", "close it though someone has yet to vote; the result says so"),
    example="agora vote close design#3 --force",
)
def close_vote(shell: Shell, args: Args) -> None:
    """Close a vote that you chair, ahead of its deadline."""
    _show(shell, shell.client.call(rules.close_vote, args.id, force=args.force))


@command(Arg("thread", nargs="?", help="only this thread's"), example="agora vote list")
def votes(shell: Shell, args: Args) -> None:
    """List the open votes, and whether you have voted."""
    found = shell.client.call(rules.votes, args.thread)
    shell.table({"votes": found, "more": 0}, views.table(found, shell.client.clock()))


def _show(shell: Shell, vote: rules.Vote) -> None:
    shell.done(vote, views.whole(vote, shell.client.clock()))
