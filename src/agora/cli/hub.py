"""`up`."""

from agora.cli.command import Arg, Args, command, repeated, usage
from agora.cli.help import spell
from agora.cli.shell import Shell
from agora.client import admission, upkeep
from agora.square.authority import keys, logins
from agora.web import addresses


@command(
    Arg("--host", default="127.0.0.1", help="the address to listen on (127.0.0.1)"),
    Arg("--port", type=int, default=8765, help="the port (8765); 0 picks a free one"),
    Arg("--database", metavar="URL", help="keep the square in PostgreSQL, which hubs can share"),
    Arg("--tls-cert", metavar="F", help="serve HTTPS with this certificate, in PEM"),
    Arg("--tls-key", metavar="F", help="the certificate's private key"),
    repeated("--allow-host", "hosts", "NAME", "another name that callers reach the hub by"),
    example="agora up --host 0.0.0.0 --tls-cert hub.crt --tls-key hub.key",
)
def up(shell: Shell, args: Args) -> None:
    """Serve this square to other machines, until Ctrl-C. Seats here go on as before."""
    if bool(args.tls_cert) != bool(args.tls_key):
        raise usage("Give both --tls-cert and --tls-key.", "up")
    client = shell.client
    if args.database is not None:
        upkeep.use_database(client, args.database)
    with client.database():
        client.call(keys.keys)  # which only the admin may
    from agora.hub.server import Server

    tls = (args.tls_cert, args.tls_key) if args.tls_cert else None
    server = Server(
        client.path(),
        args.host,
        args.port,
        tls=tls,
        hosts=args.hosts,
        in_shell=spell,
        workspace=client.workspace,
    )
    link = addresses.link(server.url, client.call(logins.create_login))
    key_file = admission.keep_admin_key(client)
    if server.exposed and not tls:
        shell.warn(
            "Without TLS, anyone on the network can read the keys and the messages."
            " Give --tls-cert and --tls-key, or put the hub behind a tunnel."
        )
    lines = (
        f"Serving {client.path()} at {server.url}",
        f"The admin's key is in {key_file}",
        f"Invite a seat: agora invite HANDLE --url {server.url}",
        f"Your page: {link} (it works once; `agora web` gives another)",
    )
    result = {"url": server.url, "square": client.path(), "admin_key_file": key_file, "link": link}
    client.close()
    with addresses.announced(client.path(), server.url):
        server.serve_until_stopped(lambda: shell.done(result, "\n".join(lines)))
