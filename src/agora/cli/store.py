"""The `store` commands."""

from agora.cli.command import Arg, Args, command, text, usage
from agora.cli.shell import Shell
from agora.square import limits
from agora.square.state import json_values, store
from agora.views import receipts
from agora.views import shared as views

EXPECT_VERSION = Arg(
    "--expect-version", type=int, metavar="N", help="only if N is in force; 0: only if it is new"
)


@command(
    Arg("thread"),
    Arg("key"),
    Arg("value", nargs="?", help="""JSON, so a string is written '"like this"'"""),
    *text("body", "VALUE", "the value"),
    EXPECT_VERSION,
    example="""agora store set design schema '{"tables": 4}' --expect-version 0""",
)
def set_value(shell: Shell, args: Args) -> None:
    """Store a JSON value under a key of a thread.

    To change one that others change too, pass the version that you read as --expect-version.
    """
    stored = shell.client.call(
        store.set_value,
        args.thread,
        args.key,
        json_values.parsed(_typed(shell, args)),
        expect_version=args.expect_version,
    )
    shell.done(stored, receipts.stored(stored))


@command(Arg("thread"), Arg("key"), example="agora store get design schema --json")
def get_value(shell: Shell, args: Args) -> None:
    """Show a stored value and its version."""
    found = shell.client.call(store.get_value, args.thread, args.key)
    if shell.json:
        shell.data(found)
    else:
        shell.out(views.value(found, shell.client.clock(), styled=shell.styled))


@command(Arg("thread"), example="agora store list design")
def values(shell: Shell, args: Args) -> None:
    """List a thread's stored values."""
    found = shell.client.call(store.values, args.thread)
    shell.table({"values": found, "more": 0}, views.values(found, shell.client.clock()))


def _typed(shell: Shell, args: Args) -> str:
    given: list[str] = [way for way in (args.value, args.body, args.file) if way is not None]
    if len(given) != 1:
        raise usage("Give the value once: VALUE, -m - for stdin, or --file F.", shell.name)
    if args.file is None and given[0] != "-":
        return given[0]
    return shell.read(given[0], limits.VALUE, limits.value_too_large)
