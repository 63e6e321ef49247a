"""`web`: open the person's page."""

from agora.cli.page import open_link, serve
from agora.cli.parser import Arg, Args, command, flag, usage
from agora.cli.shell import Shell
from agora.square.authority import logins
from agora.web import addresses


@command(
    Arg("--port", type=int, help="by default the same for each square; 0 picks a free one"),
    flag("--no-open", "print the link, and start no browser"),
    example="agora web",
)
def web(shell: Shell, args: Args) -> None:
    """Open the page: what waits on you, who holds what, and who is stuck.

    It serves on loopback until Ctrl-C. Where a server runs already, or the square is behind a hub,
    it gives a fresh link to that one and ends.
    """
    client = shell.client
    if client.hub and args.port is not None:
        raise usage("This square is behind a hub, which serves its page: drop --port.", "web")
    url = client.hub.url if client.hub else addresses.running(client.path())
    if url and (args.port is None or url.endswith(f":{args.port}")):
        login = client.call(logins.create_login)
        open_link(shell, login, url, browser=not args.no_open, serving=False)
    else:
        serve(shell, client, args.port, browser=not args.no_open)
