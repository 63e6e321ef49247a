"""Asking and deciding: proposals, decisions, digests, obligations and votes."""

from agora.cli.commands.posting import TO, posted
from agora.cli.parser import TEXT, Arg, Args, command, duration, flag, text
from agora.cli.shell import Shell
from agora.client import deciding
from agora.durations import typed
from agora.square.deciding import decisions as ruling
from agora.square.deciding import obligations
from agora.square.deciding import proposals as bake_off
from agora.square.deciding import votes as voting
from agora.square.talk import digests
from agora.text import counted
from agora.views import receipts, standing
from agora.views import votes as vote_views

THREAD = Arg("thread")
ANY_THREAD = Arg("thread", nargs="?", help="by default, all that you may read")


@command(
    THREAD,
    *TEXT,
    Arg("--revise", metavar="LABEL", help="make it a new revision of that proposal"),
    TO,
    example="agora propose design -m 'Keep sessions in Redis.'",
)
def propose(shell: Shell, args: Args) -> None:
    """Put a proposal under the next label: A, B, C."""
    message = shell.client.call(
        bake_off.propose, args.thread, shell.text(), revise=args.revise, to=args.to
    )
    shell.done(message, receipts.proposed(message))


@command(
    THREAD,
    Arg("label"),
    Arg("--if", dest="condition", metavar="CONDITION", help="noted, but it does not count"),
    example="agora agree design A",
)
def agree(shell: Shell, args: Args) -> None:
    """Agree to a proposal's current revision."""
    message = shell.client.call(bake_off.agree, args.thread, args.label, condition=args.condition)
    shell.done(message, receipts.agreed(message))


@command(THREAD, example="agora proposals design")
def proposals(shell: Shell, args: Args) -> None:
    """List a thread's proposals: who counts for each, and who does not and why."""
    found = shell.client.call(bake_off.proposals, args.thread)
    shell.table({"proposals": found, "more": 0}, standing.proposals(found))


@command(
    Arg("id"),
    *text("body", "WHY", "your objection"),
    example="agora object design#9 -m 'Redis is not in the staging cluster.'",
)
def object_to(shell: Shell, args: Args) -> None:
    """Stop a decision that has not landed yet."""
    posted(shell, shell.client.call(ruling.object_to, args.id, shell.text()))


@command(
    THREAD,
    Arg("handle", nargs="?", help="by default, you"),
    flag("--lift", "let anyone decide again"),
    example="agora thread reserve design bo",
)
def reserve_close(shell: Shell, args: Args) -> None:
    """Reserve the close of a thread for one seat. For its owner, or an operator."""
    notice = shell.client.call(ruling.reserve_close, args.thread, args.handle, lift=args.lift)
    shell.done(notice, notice.body)


@command(
    ANY_THREAD,
    flag("--all", "also those that are pending or have ended"),
    Arg("--export", metavar="DIR", help="write those in force as MADR files"),
    example="agora decisions --export docs/decisions",
)
def decisions(shell: Shell, args: Args) -> None:
    """List the decisions in force."""
    if args.export:
        from agora.client.madr import export_decisions

        files = export_decisions(shell.client, args.export, args.thread)
        said = f"Wrote {counted(len(files), 'decision')} to {args.export}."
        shell.done({"files": files, "more": 0}, said)
    else:
        found = shell.client.call(ruling.decisions, args.thread, all=args.all)
        shell.table(
            {"decisions": found, "more": 0}, standing.decisions(found, shell.client.clock())
        )


@command(ANY_THREAD, example="agora digest design")
def digest(shell: Shell, args: Args) -> None:
    """Fold a thread into its open questions, decisions and claims, with no model."""
    client = shell.client
    found = client.call(digests.digest, args.thread)
    shell.table(found, *standing.digest(found, client.clock(), client.workspace.repo))


@command(Arg("path"), example="agora why src/auth/login.py")
def why(shell: Shell, args: Args) -> None:
    """Show the decisions, claims and proofs that bear on a file."""
    client = shell.client
    found = deciding.why(client, args.path)
    shell.table(found, *standing.why(found, client.clock(), client.workspace.repo))


@command(example="agora owed")
def owed(shell: Shell, args: Args) -> None:
    """Show the answers that you owe, the oldest first, and those that you wait for.

    Settle one with `agora post THREAD --reply-to ID -m TEXT`, or the same with --decline.
    """
    found = shell.client.call(obligations.owed)
    shell.table(found, *standing.owed(found, shell.client.clock()))


@command(Arg("id"), *text("reason", "WHY", "what became of it"), example="agora resolve design#3")
def resolve(shell: Shell, args: Args) -> None:
    """Withdraw an ask of yours, so that nobody owes an answer to it."""
    notice = shell.client.call(obligations.resolve, args.id, shell.text("reason", required=False))
    shell.done(notice, receipts.withdrew(notice))


VOTE = Arg("id", help="the vote's id, which is that of its opening message")


@command(
    Arg("thread"),
    Arg("question"),
    Arg("--option", dest="options", action="append", default=[], metavar="TEXT", help="2 to 20"),
    duration(
        "--closes-in", f"the time to vote ({typed(voting.CLOSES_IN)})", default=voting.CLOSES_IN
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
        voting.open_vote,
        args.thread,
        args.question,
        args.options,
        closes_in=args.closes_in,
        voters=args.voters,
        quorum=args.quorum,
    )
    shell.done(vote, receipts.opened(vote, args.closes_in))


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


@command(VOTE, example="agora vote show design#3")
def show_vote(shell: Shell, args: Args) -> None:
    """Show who has yet to vote, or the result."""
    _show_vote(shell, shell.client.call(voting.show_vote, args.id))


@command(
    VOTE,
    flag("--force", "close it though someone has yet to vote; the result says so"),
    example="agora vote close design#3 --force",
)
def close_vote(shell: Shell, args: Args) -> None:
    """Close a vote that you chair, ahead of its deadline."""
    _show_vote(shell, shell.client.call(voting.close_vote, args.id, force=args.force))


@command(Arg("thread", nargs="?", help="only this thread's"), example="agora vote list")
def votes(shell: Shell, args: Args) -> None:
    """List the open votes, and whether you have voted."""
    found = shell.client.call(voting.votes, args.thread)
    shell.table({"votes": found, "more": 0}, vote_views.table(found, shell.client.clock()))


def _show_vote(shell: Shell, vote: voting.Vote) -> None:
    shell.done(vote, vote_views.whole(vote, shell.client.clock()))
