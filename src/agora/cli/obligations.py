"""`owed` and `resolve`."""

from agora.cli.command import Arg, Args, command, text
from agora.cli.shell import Shell
from agora.square.deciding import obligations
from agora.views import receipts, standing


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
