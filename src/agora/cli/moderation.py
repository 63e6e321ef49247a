"""`kick`, `ban`, `unban` and `blocks`."""

from agora.cli.command import Arg, Args, command, duration, text
from agora.cli.shell import Shell
from agora.square.authority import blocks as blocking
from agora.square.talk import moderation
from agora.views import authority as views

WHO = (Arg("handle"), Arg("--thread", metavar="T", help="this thread, not the whole square"))
WHY = text("reason", "WHY", "the reason")


@command(
    *WHO,
    duration("--for", "how long; by default 15m", dest="ttl", default=moderation.KICK),
    *WHY,
    example="agora kick bo --thread design --for 15m -m 'Flooding the thread.'",
)
def kick(shell: Shell, args: Args) -> None:
    """Shut a seat out for a time.

    An operator or a delegate with moderation may, and so may a thread's owner in that thread.
    """
    client, reason = shell.client, shell.text("reason")
    block = client.call(moderation.kick, args.handle, reason, thread=args.thread, ttl=args.ttl)
    shell.done(block, blocking.term(block, client.clock()))


@command(*WHO, *WHY, example="agora ban bo -m 'Deletes the tests of others.'")
def ban(shell: Shell, args: Args) -> None:
    """Shut a seat out until it is unbanned."""
    block = shell.client.call(moderation.ban, args.handle, shell.text("reason"), thread=args.thread)
    shell.done(block, blocking.term(block, shell.client.clock()))


@command(*WHO, example="agora unban bo")
def unban(shell: Shell, args: Args) -> None:
    """Lift a kick or a ban."""
    event = shell.client.call(moderation.unban, args.handle, thread=args.thread)
    shell.done(event, event.body)


@command(example="agora blocks")
def blocks(shell: Shell, args: Args) -> None:
    """List who is kicked or banned, from where, for how long and why."""
    found = shell.client.call(blocking.blocks)
    shell.table({"blocks": found, "more": 0}, views.blocks(found, shell.client.clock()))
