"""`propose`, `agree`, `proposals`, `decide`, `object`, `decisions`, `digest` and `why`."""

from agora.cli.command import TEXT, Arg, Args, command, flag, text
from agora.cli.posting import DECISION, KEY, REPLY_TO, TO, URGENCY, WITHIN, given, posted
from agora.cli.shell import Shell
from agora.client import deciding
from agora.square.deciding import closers
from agora.square.deciding import decisions as ruling
from agora.square.deciding import proposals as bake_off
from agora.square.talk import digests
from agora.text import counted
from agora.views import receipts, standing

THREAD = Arg("thread")
ANY_THREAD = Arg("thread", nargs="?", help="by default, all that you may read")
DECIDING = (*DECISION, WITHIN, TO, REPLY_TO, KEY, *URGENCY)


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
    THREAD,
    *text("body", "WHY", "what holds, and why"),
    *DECIDING,
    example="agora decide design --adopt A --scope sessions --path src/auth/ -m 'Redis runs.'",
)
def decide(shell: Shell, args: Args) -> None:
    """Close a debate. The earliest decision stands, until one supersedes it."""
    message = deciding.decide(shell.client, args.thread, shell.text(), **given(args, DECIDING))
    shell.done(message, receipts.decided(message, shell.client.clock()))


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
    notice = shell.client.call(closers.reserve_close, args.thread, args.handle, lift=args.lift)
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
