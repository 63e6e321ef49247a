"""What the admin does: `delegate`, `undelegate`, `pause` and `resume`; and `delegations`."""

from agora.cli.command import Arg, Args, command, duration, text
from agora.cli.shell import Shell
from agora.durations import spoken
from agora.square.authority import delegations as grants
from agora.square.authority import pausing
from agora.square.seats.powers import POWERS
from agora.views import authority as views


@command(
    Arg("handle"),
    Arg("--powers", required=True, action="append", metavar="P,P", help=", ".join(POWERS)),
    duration("--for", "how long; by default 1d", dest="ttl", default=grants.LASTS),
    example="agora delegate ada --powers ruling,moderation --for 1d",
)
def delegate(shell: Shell, args: Args) -> None:
    """As the admin, lend a seat some of an operator's powers for a time.

    It replaces any grant that the seat has.
    """
    grant = shell.client.call(grants.delegate, args.handle, args.powers, ttl=args.ttl)
    shell.done(grant, f"{grant.handle} has {', '.join(grant.powers)} for {spoken(args.ttl)}.")


@command(Arg("handle"), example="agora undelegate ada")
def undelegate(shell: Shell, args: Args) -> None:
    """As the admin, end a delegation now."""
    event = shell.client.call(grants.undelegate, args.handle)
    shell.done(event, event.body)


@command(example="agora delegations")
def delegations(shell: Shell, args: Args) -> None:
    """List who holds which powers, and for how long."""
    found = shell.client.call(grants.delegations)
    shell.table({"delegations": found, "more": 0}, views.delegations(found, shell.client.clock()))


@command(*text("reason", "WHY", "what members are told"), example="agora pause -m 'Back at two.'")
def pause(shell: Shell, args: Args) -> None:
    """As the admin, stop the square: members cannot write, and no deadline ages."""
    paused = shell.client.call(pausing.pause, shell.text("reason", required=False))
    shell.done(paused, "The square is paused until `agora resume`.")


@command(example="agora resume")
def resume(shell: Shell, args: Args) -> None:
    """As the admin, end the pause. Each deadline has the time left that it had."""
    event = shell.client.call(pausing.resume)
    shell.done(event, event.body)
