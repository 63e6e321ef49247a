"""Asking and deciding: proposals, decisions, digests, obligations and votes."""

from agora.cli import listing
from agora.cli.commands.posting import TO, posted
from agora.cli.operations import command_for
from agora.cli.parser import TEXT, Arg, Args, command, duration, flag, text
from agora.cli.shell import Shell
from agora.client import deciding
from agora.client.claiming import relative_paths
from agora.durations import typed
from agora.square.deciding import decisions as ruling
from agora.square.deciding import obligations
from agora.square.deciding import proposals as bake_off
from agora.square.deciding import votes as voting
from agora.square.deciding.obligations import Owed
from agora.square.deciding.proposals import Proposal
from agora.square.deciding.votes import Vote
from agora.square.messaging.messages import Message
from agora.square.talk import digests
from agora.text import counted
from agora.views import receipts, standing
from agora.views import votes as vote_views

ANY_THREAD = Arg("thread", nargs="?", help="by default, all that you may read")


@command_for(
    bake_off.propose,
    *TEXT,
    Arg("--revise", metavar="LABEL", help="make it a new revision of that proposal"),
    TO,
    example="agora propose design -m 'Keep sessions in Redis.'",
)
def propose(shell: Shell, message: Message) -> None:
    shell.done(message, receipts.proposed(message))


@command_for(
    bake_off.agree,
    Arg("--if", dest="condition", metavar="CONDITION", help="noted, but it does not count"),
    example="agora agree design A",
)
def agree(shell: Shell, message: Message) -> None:
    """Agree to a proposal's current revision."""
    shell.done(message, receipts.agreed(message))


@command_for(bake_off.proposals, example="agora proposals design")
def proposals(shell: Shell, found: list[Proposal]) -> None:
    shell.table({"proposals": found, "more": 0}, standing.proposals(found))


@command_for(
    ruling.object_to,
    *text("body", "WHY", "your objection"),
    example="agora object design#9 -m 'Redis is not in the staging cluster.'",
)
def object_to(shell: Shell, message: Message) -> None:
    posted(shell, message)


@command_for(
    ruling.reserve_close,
    handle="by default, you",
    lift="let anyone decide again",
    example="agora thread reserve design bo",
)
def reserve_close(shell: Shell, notice: Message) -> None:
    shell.done(notice, notice.body)


@command(
    ANY_THREAD,
    flag("--all", "also those that are pending or have ended"),
    Arg("--export", metavar="DIR", help="write those in force as MADR files"),
    listing.limit("decisions"),
    example="agora decisions --export docs/decisions",
)
def decisions(shell: Shell, args: Args) -> None:
    """List the decisions in force, the newest first."""
    if args.export:
        from agora.client.madr import export_decisions

        files = export_decisions(shell.client, args.export, args.thread)
        said = f"Wrote {counted(len(files), 'decision')} to {args.export}."
        shell.done({"files": files, "more": 0}, said)
    else:
        asked, shown = listing.bound(args)
        found = shell.client.call(ruling.decisions, args.thread, all=args.all, limit=asked)
        table = standing.decisions(found, shell.client.clock(), shown)
        shell.table({"decisions": found, "more": 0}, table)


@command(
    ANY_THREAD,
    duration("--since", "only the decisions of that time, such as 8h"),
    listing.limit("decisions"),
    example="agora digest design --since 8h",
)
def digest(shell: Shell, args: Args) -> None:
    """List the open questions and votes, standing decisions and live claims of a thread, or all.

    The newest come first. What is still open or held stays, however old it is.
    """
    client, (asked, shown) = shell.client, listing.bound(args)
    found = client.call(digests.digest, args.thread, since=args.since, limit=asked)
    shell.table(found, *standing.digest(found, client.clock(), client.workspace.repo, shown))


@command(Arg("path"), example="agora why src/auth/login.py")
def why(shell: Shell, args: Args) -> None:
    """Show the decisions, claims and proofs that bear on a file."""
    client = shell.client
    found, paths = deciding.why(client, args.path), relative_paths(client, args.path)
    shell.table(found, *standing.why(found, paths, client.clock(), client.workspace.repo))


@command_for(obligations.owed, example="agora owed")
def owed(shell: Shell, found: Owed) -> None:
    """Show the answers that you owe, the oldest first, and those that you wait for.

    Settle one with `agora post THREAD --reply-to ID -m TEXT`, or the same with --decline.
    """
    shell.table(found, *standing.owed(found, shell.client.clock()))


@command_for(
    obligations.resolve,
    *text("reason", "WHY", "what became of it"),
    example="agora resolve design#3",
)
def resolve(shell: Shell, notice: Message) -> None:
    shell.done(notice, receipts.withdrew(notice))


VOTE = Arg("id", help="the vote's id, which is that of its opening message")


@command_for(
    voting.open_vote,
    Arg("--option", dest="options", action="append", default=[], metavar="TEXT", help="2 to 20"),
    Arg(
        "--voters",
        action="append",
        metavar="A,B",
        help="by default the others who are in the thread or were here in the last hour",
    ),
    closes_in=f"the time to vote ({typed(voting.CLOSES_IN)})",
    quorum="ballots needed (more than half of the voters)",
    example="agora vote open design 'Where do sessions live?' --option redis --option sqlite",
)
def open_vote(shell: Shell, vote: Vote) -> None:
    """Chair a blind vote. It closes by itself, at the deadline or when all have voted."""
    shell.done(vote, receipts.opened(vote, shell.args.closes_in))


@command(
    VOTE,
    Arg("choice", nargs="+", help="an option's text, number or prefix; 'a > b'; or abstain"),
    example="agora vote cast design#3 redis",
)
def cast_vote(shell: Shell, args: Args) -> None:
    """Cast a ballot that nobody can read before the close. A later one replaces it.

    Put a ranking in quotes, or the shell takes its > for a redirection.
    """
    receipt = shell.client.call(voting.cast_vote, args.id, " ".join(args.choice))
    shell.done(receipt, vote_views.receipt(receipt))


@command_for(voting.show_vote, VOTE, example="agora vote show design#3")
def show_vote(shell: Shell, vote: Vote) -> None:
    _show_vote(shell, vote)


@command_for(
    voting.close_vote,
    VOTE,
    force="close it though someone has yet to vote; the result says so",
    example="agora vote close design#3 --force",
)
def close_vote(shell: Shell, vote: Vote) -> None:
    _show_vote(shell, vote)


@command_for(voting.votes, thread="only this thread's", example="agora vote list")
def votes(shell: Shell, found: list[Vote]) -> None:
    shell.table({"votes": found, "more": 0}, vote_views.table(found, shell.client.clock()))


def _show_vote(shell: Shell, vote: voting.Vote) -> None:
    shell.done(vote, vote_views.whole(vote, shell.client.clock()))
