"""`prove`."""

from contextlib import suppress

from agora.cli.command import RUN, TIME_LIMIT, Arg, Args, command, usage
from agora.cli.shell import OutputClosed, Shell
from agora.client.views.fence import quote
from agora.client.views.transcript import verdict
from agora.shipping import proofs
from agora.text import listed, one_line


@command(
    Arg("thread", nargs="?"),
    RUN,
    Arg("--reply-to", metavar="ID", help="the message that this answers; its author is told"),
    TIME_LIMIT,
    Arg("--check", metavar="ID", help="exit 0 only if this proof passed, on exactly this tree"),
    Arg("--rev", metavar="R", help="with --check: on this revision's tree, not the files here"),
    example="agora prove review --reply-to 4 -- pytest -q",
)
def prove(shell: Shell, args: Args) -> int:
    """Run a command, and post its result with the hash of the tree that it ran on.

    With no command, the check of .agora.toml runs on a prepared copy of this worktree. It exits as
    the command did. With --json the command's output goes to stderr.
    """
    shell.unwind_when_ended()
    if args.check is not None and not (args.thread or args.command or args.reply_to):
        return _check(shell, args)
    if not args.thread or args.check is not None or args.rev is not None:
        raise usage("Give either THREAD [-- CMD...] or --check ID [--rev R].", "prove")
    message = proofs.prove(
        shell.client,
        args.thread,
        args.command or None,
        reply_to=args.reply_to,
        time_limit=args.time_limit,
        show=shell.relay,
    )
    proof = message.data["proof"]
    if changed := proof["changed_paths"]:
        shell.warn(
            f"This proof holds for no tree: {one_line(listed(changed))} changed during the run."
            " If the command writes there, add that to .gitignore."
        )
    with suppress(OutputClosed):  # the exit code is still the command's
        shell.done(message, f"Posted {message.id}: proof {verdict(proof)}.")
    return int(proof["exit_code"])


def _check(shell: Shell, args: Args) -> int:
    check = proofs.check_proof(shell.client, args.check, rev=args.rev)
    shell.done(
        check,
        f"{check.id} holds: it passed on this very tree, {check.tree[:12]}."
        if check.holds
        else f"{check.id} does not hold: {'; '.join(check.reasons)}.",
    )
    if check.proof and not shell.json:
        where = "" if check.proof.folder == "." else f" in {one_line(check.proof.folder)}"
        shell.quote(f"{check.author} ran{where}:\n{quote(check.proof.command)}")
    return int(not check.holds)
