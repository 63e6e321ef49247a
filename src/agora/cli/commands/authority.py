"""Who may do what: delegations, the pause, the rules and the charter, kicks and bans."""

from agora.cli.operations import command_for
from agora.cli.parser import Arg, Args, command, duration, flag, text, usage
from agora.cli.shell import Shell
from agora.durations import spoken
from agora.square.authority import blocks as blocking
from agora.square.authority import charter, pausing
from agora.square.authority import delegations as grants
from agora.square.authority.blocks import Block
from agora.square.authority.delegations import Delegation
from agora.square.authority.pausing import Pause
from agora.square.messaging.messages import Message
from agora.square.seats.powers import POWERS
from agora.square.talk import moderation
from agora.views import authority as views


@command_for(
    grants.delegate,
    Arg("--powers", required=True, action="append", metavar="P,P", help=", ".join(POWERS)),
    duration("--for", "how long; by default 1d", dest="ttl"),
    example="agora delegate ada --powers ruling,moderation --for 1d",
)
def delegate(shell: Shell, grant: Delegation) -> None:
    """As the admin, lend a seat some of an operator's powers for a time.

    It replaces any grant that the seat has.
    """
    shell.done(grant, f"{grant.handle} has {', '.join(grant.powers)} for {spoken(shell.args.ttl)}.")


@command_for(grants.undelegate, example="agora undelegate ada")
def undelegate(shell: Shell, event: Message) -> None:
    """As the admin, end a delegation now."""
    shell.done(event, event.body)


@command_for(grants.delegations, example="agora delegations")
def delegations(shell: Shell, found: list[Delegation]) -> None:
    shell.table({"delegations": found, "more": 0}, views.delegations(found, shell.client.clock()))


@command_for(
    pausing.pause,
    *text("reason", "WHY", "what members are told"),
    example="agora pause -m 'Back at two.'",
)
def pause(shell: Shell, paused: Pause) -> None:
    """As the admin, stop the square: members cannot write, and no deadline ages."""
    shell.done(paused, "The square is paused until `agora resume`.")


@command_for(pausing.resume, example="agora resume")
def resume(shell: Shell, event: Message) -> None:
    """As the admin, end the pause. Each deadline has the time left that it had."""
    shell.done(event, event.body)


SET = Arg("--set", dest="file", metavar="FILE", help="publish this UTF-8 file; - reads stdin")
VERSION = Arg("--version", type=int, metavar="N", help="show that version; 0 is the default")


@command(SET, VERSION, example="agora rules")
def read_rules(shell: Shell, args: Args) -> None:
    """Show the rules, which `whoami` carries too. The admin publishes new ones with --set."""
    if args.file is not None:
        new = shell.client.call(charter.set_rules, _text(shell, args))
        shell.done(new, f"Version {new.version} of the rules is in force.")
    else:
        found = shell.client.call(charter.read_rules, version=args.version)
        shell.done(found, views.edition("Rules", found))


@command(
    flag("--full", "all of it, not only what bears on you"),
    Arg("--thread", metavar="T", help="add that thread's own; with --set or --version, only that"),
    SET,
    VERSION,
    example="agora charter --thread design",
)
def read_charter(shell: Shell, args: Args) -> None:
    """Read who may do what here: the parts for your kinds and powers, or as an operator all.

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


WHERE = Arg("--thread", metavar="T", help="this thread, not the whole square")
WHY = text("reason", "WHY", "the reason")


@command_for(
    moderation.kick,
    WHERE,
    duration("--for", "how long; by default 15m", dest="ttl"),
    *WHY,
    example="agora kick bo --thread design --for 15m -m 'Flooding the thread.'",
)
def kick(shell: Shell, block: Block) -> None:
    """Shut a seat out for a time.

    An operator or a delegate with moderation may, and so may a thread's owner in that thread.
    """
    shell.done(block, blocking.term(block, shell.client.clock()))


@command_for(moderation.ban, WHERE, *WHY, example="agora ban bo -m 'Deletes the tests of others.'")
def ban(shell: Shell, block: Block) -> None:
    shell.done(block, blocking.term(block, shell.client.clock()))


@command_for(moderation.unban, WHERE, example="agora unban bo")
def unban(shell: Shell, event: Message) -> None:
    shell.done(event, event.body)


@command_for(blocking.blocks, example="agora blocks")
def blocks(shell: Shell, found: list[Block]) -> None:
    shell.table({"blocks": found, "more": 0}, views.blocks(found, shell.client.clock()))
