"""`web`."""

import threading
import webbrowser
from contextlib import nullcontext

from agora.cli.command import Arg, Args, command, flag, usage
from agora.cli.help import spell
from agora.cli.shell import Shell
from agora.client.base import Client
from agora.durations import spoken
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
        _open(shell, login, url, browser=not args.no_open, serving=False)
    else:
        serve(shell, client, args.port, browser=not args.no_open)


def serve(shell: Shell, client: Client, port: int | None, *, browser: bool) -> None:
    """Serve the page alone, until Ctrl-C."""
    from agora.hub.server import Server

    # An agent's server can start no project, so the person's `agora web` must not find it.
    folder, agent = client.path(), bool(client.workspace.harness)
    if port is None:
        port = 0 if agent else addresses.usual_port(folder)
    login = client.call(logins.create_login)
    server = Server(
        folder, "127.0.0.1", port, in_shell=spell, workspace=client.workspace, page_only=True
    )
    with nullcontext() if agent else addresses.announced(folder, server.url):
        server.serve_until_stopped(
            lambda: _open(shell, login, server.url, browser=browser, serving=True)
        )


def _open(shell: Shell, login: logins.Login, url: str, *, browser: bool, serving: bool) -> None:
    link = addresses.link(url, login)
    result = {"url": url, "link": link, "handle": login.handle, "expires_at": login.expires_at}
    said = f"Open {link}\nIt logs you in as {login.handle}, once, within"
    said += f" {spoken(logins.LASTS['link'])}. `agora web` gives a fresh link."
    shell.done(result | {"serving": serving}, said + "\nCtrl-C stops the server." * serving)
    if browser and serving:  # a browser may hold on to its caller until it is closed
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
    elif browser:
        webbrowser.open(link)
