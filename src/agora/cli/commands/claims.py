"""`claim`, `release`, `claims` and `guard`."""

from agora.cli.parser import Arg, Args, command, duration, flag, repeated, text, usage
from agora.cli.shell import Shell
from agora.client import claiming
from agora.refusal import Refusal
from agora.square.messaging.threads import CLAIMS
from agora.views import claims as views

PATHS = Arg("paths", nargs="*", metavar="PATH")


@command(
    Arg("paths", nargs="+", metavar="PATH", help="a file, a folder/ or a quoted glob: * ? **"),
    *text("reason", "WHY", "what you are going to do there"),
    duration("--ttl", "how long the claim lasts (the setting claim_ttl)"),
    Arg("--thread", default=CLAIMS, metavar="T", help=f"where it is announced ({CLAIMS})"),
    duration("--wait", "wait this long for the paths to be free, then exit 3", default=0),
    flag("--take", "end the claims in the way; needs -m, and their holders are told"),
    repeated("--share", "share", "A,B", "let these seats edit and commit the paths too"),
    repeated("--unshare", "unshare", "A,B", "take that back"),
    example="agora claim src/auth/ 'tests/**/test_auth*.py' -m 'Moving sessions to Redis'",
)
def claim(shell: Shell, args: Args) -> None:
    """Hold paths, all or none, so that the others work elsewhere. Claiming again renews."""
    held = claiming.claim(
        shell.client,
        args.paths,
        shell.text("reason", required=False),
        ttl=args.ttl,
        thread=args.thread,
        take=args.take,
        wait=args.wait,
        share=args.share,
        unshare=args.unshare,
    )
    theirs = claiming.shared_with_caller(shell.client, held)
    shell.done({"claims": held, "more": 0}, views.held(held, theirs, shell.client.clock()))


@command(PATHS, flag("--all", "all of your claims"), example="agora release src/auth/")
def release(shell: Shell, args: Args) -> None:
    """Give up your claims on these paths and inside them."""
    if bool(args.paths) == args.all:
        raise usage("Name either paths or --all.", "release")
    ended = claiming.release(shell.client, args.paths or None)
    shell.done({"claims": ended, "more": 0}, views.released(ended))


@command(
    Arg("path", nargs="?", help="only the claims that overlap it"), example="agora claims src/"
)
def claims(shell: Shell, args: Args) -> None:
    """List who holds what."""
    client = shell.client
    held = claiming.claims(client, args.path)
    shell.table(
        {"claims": held, "more": 0}, views.table(held, client.clock(), client.workspace.repo)
    )


@command(
    PATHS,
    flag("--staged", "check the commit under way, as the installed guard does"),
    example="agora guard src/auth/login.py",
)
def guard(shell: Shell, args: Args) -> None:
    """Exit 1 if another seat holds one of the paths.

    `agora guard install` puts this check before every commit, and `agora guard uninstall` ends it.
    """
    if bool(args.paths) == args.staged:
        raise usage("Name paths, or --staged, install or uninstall.", "guard")
    if args.staged:
        _guard_commit(shell)
    else:
        claiming.guard(shell.client, args.paths)
        shell.done({"claims": [], "more": 0}, "No other seat holds that.")


@command(example="agora guard install")
def install_guard(shell: Shell, args: Args) -> None:
    """Check claims before every commit, beside the hooks that are there."""
    from agora.client import commit_guard

    hook = commit_guard.install_guard(shell.client)
    shell.done({"hook": hook}, f"The guard runs from {hook}.")


@command(example="agora guard uninstall")
def uninstall_guard(shell: Shell, args: Args) -> None:
    """Take the guard out, and leave the hook as it was before."""
    from agora.client import commit_guard

    hook = commit_guard.uninstall_guard(shell.client)
    shell.done({"hook": hook}, f"The guard is out of {hook}.")


def _guard_commit(shell: Shell) -> None:
    from agora.client.commit_guard import ANYWAY, guard_staged

    try:
        guard_staged(shell.client)
    except Refusal as refusal:
        if refusal.code == "already_claimed":
            shell.note(f"To commit all the same, on the record: {ANYWAY}='why' git commit ...")
            raise
        shell.warn(f"Could not check the claims, so this commit goes through unchecked. {refusal}")
    if shell.json:
        shell.data({"claims": [], "more": 0})
