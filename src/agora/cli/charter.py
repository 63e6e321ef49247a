"""`rules` and `charter`."""

from agora.cli.command import Arg, Args, command, flag, usage
from agora.cli.shell import Shell
from agora.square.authority import charter, rules
from agora.views import authority as views

SET = Arg("--set", dest="file", metavar="FILE", help="publish this UTF-8 file; - reads stdin")
VERSION = Arg("--version", type=int, metavar="N", help="show that version; 0 is the default")


@command(SET, VERSION, example="agora rules")
def read_rules(shell: Shell, args: Args) -> None:
    """Show the rules, which `whoami` carries too. The admin publishes new ones with --set."""
    if args.file is not None:
        new = shell.client.call(rules.set_rules, _text(shell, args))
        shell.done(new, f"Version {new.version} of the rules is in force.")
    else:
        found = shell.client.call(rules.read_rules, version=args.version)
        shell.done(found, views.edition("Rules", found))


@command(
    flag("--full", "all of it, not only what bears on you"),
    Arg("--thread", metavar="T", help="add that thread's own; with --set or --version, only that"),
    SET,
    VERSION,
    example="agora charter --thread design",
)
def read_charter(shell: Shell, args: Args) -> None:
    """Read who may do what here: the parts for your kinds and powers.

    The admin publishes the square's with --set, and a thread's owner or an operator the thread's.
    """
    call, thread = shell.client.call, args.thread
    if args.file is not None:
        if thread is None:
            new = call(charter.set_charter, _text(shell, args))
        else:
            new = call(charter.set_thread_charter, thread, _text(shell, args))
        shell.done(new, f"Version {new.version} of the charter is in force.")
    elif args.version is None:
        found = call(charter.read_charter, full=args.full, thread=thread)
        shell.done(found, views.charter(found, shell.spell, styled=shell.styled))
    elif thread is None:
        old = call(charter.get_charter, version=args.version)
        shell.done(old, views.edition("Charter", old))
    else:
        old = call(charter.get_charter, version=args.version, thread=thread)
        shell.done(old, views.addition(thread, old, styled=shell.styled))


def _text(shell: Shell, args: Args) -> str:
    if args.version is not None:
        raise usage("--set publishes the next version, and takes no --version.", shell.name)
    args.body = None  # there is no -m here
    return shell.text()
