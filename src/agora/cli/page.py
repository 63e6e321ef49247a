"""Serve the person's page, and open a login link to it."""

import threading
import webbrowser
from contextlib import nullcontext

from agora.cli.help import spell
from agora.cli.shell import Shell
from agora.client.base import Client
from agora.durations import spoken
from agora.square.authority import logins
from agora.web import addresses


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
            lambda: open_link(shell, login, server.url, browser=browser, serving=True)
        )


def open_link(shell: Shell, login: logins.Login, url: str, *, browser: bool, serving: bool) -> None:
    link = addresses.link(url, login)
    result = {"url": url, "link": link, "handle": login.handle, "expires_at": login.expires_at}
    said = f"Open {link}\nIt logs you in as {login.handle}, once, within"
    said += f" {spoken(logins.TTL['link'])}. `agora web` gives a fresh link."
    shell.done(result | {"serving": serving}, said + "\nCtrl-C stops the server." * serving)
    if browser and serving:  # a browser may hold on to its caller until it is closed
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
    elif browser:
        webbrowser.open(link)
