"""`notify`: where alerts go."""

from agora.agents import alerts
from agora.agents.alerts import Destination
from agora.cli.parser import Arg, Args, command
from agora.cli.shell import Shell
from agora.square import limits
from agora.text import one_line

_NONE = """No alerts are set up. To have them:
  agora notify add desktop
  agora notify add ntfys://ntfy.sh/TOPIC     or any other Apprise address
  agora notify add --command 'COMMAND'"""


@command(example="agora notify list")
def destinations(shell: Shell, args: Args) -> None:
    """List where alerts go. Whatever newly needs you alerts once, and a burst is one alert."""
    _show(shell, alerts.destinations(shell.client), "")


@command(
    Arg(
        "address",
        nargs="?",
        default="",
        help="desktop, or an Apprise address; - reads it from stdin",
    ),
    Arg(
        "--command",
        default="",
        metavar="CMD",
        help="run this shell command, with the alert on stdin",
    ),
    example="agora notify add ntfys://ntfy.sh/my-secret-topic",
)
def add_destination(shell: Shell, args: Args) -> None:
    """Send alerts to the desktop, to ntfy, Slack, Discord, e-mail or a webhook, or to a command.

    It holds for all of your squares on this machine. Only the admin can.
    """
    piped = args.address == "-"
    address = shell.read("-", limits.BODY, limits.too_long) if piped else args.address
    added = alerts.add_destination(shell.client, address, command=args.command)
    shell.done(added, f"Alerts go to {one_line(added.shown)}. Try it: agora notify test")


@command(
    Arg("number", type=int, help="as `agora notify` lists it"), example="agora notify remove 1"
)
def remove_destination(shell: Shell, args: Args) -> None:
    """Send no more alerts to a destination."""
    gone = alerts.remove_destination(shell.client, args.number)
    shell.done(gone, f"Alerts no longer go to {one_line(gone.shown)}.")


@command(example="agora notify test")
def test_alerts(shell: Shell, args: Args) -> int:
    """Send a test alert to each destination. Exit 1 if one fails."""
    found = alerts.test_alerts(shell.client)
    _show(shell, found, ": sent")
    return int(any(each.fault for each in found))


def _show(shell: Shell, found: list[Destination], fine: str) -> None:
    lines = [f"{d.number}  {one_line(d.shown)}{f': {d.fault}' if d.fault else fine}" for d in found]
    shell.done({"destinations": found, "more": 0}, "\n".join(lines) or _NONE)
