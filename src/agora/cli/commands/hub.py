"""Other machines: `up`, invites and keys."""

import os

from agora.cli.help import spell
from agora.cli.operations import command_for
from agora.cli.parser import Arg, Args, command, duration, flag, repeated, usage
from agora.cli.shell import Shell
from agora.client import admission, upkeep
from agora.durations import spoken
from agora.square import limits
from agora.square.authority import keys as rules
from agora.square.authority import logins
from agora.square.authority.keys import Key, KeyHolder
from agora.views import people
from agora.views.tables import Table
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
        client.call(rules.keys)  # which only the admin may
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


URL = Arg("--url", required=True, help="the hub's address, as the other machine reaches it")
WHOSE = Arg("handle", nargs="?", help="by default your own; another's takes the admin")


@command(
    Arg("handle"),
    URL,
    duration("--ttl", "how long the token can be used (24h)", default=rules.INVITE_TTL),
    example="agora invite kim --url https://hub.example.org:8765",
)
def create_invite(shell: Shell, args: Args) -> None:
    """Print one line that, pasted on another machine, gives it a member's seat at this hub.

    It works once. `agora key revoke HANDLE` ends it early.
    """
    invite = admission.create_invite(shell.client, args.handle, args.url, ttl=args.ttl)
    shell.done(invite, f"agora join {invite.token}")


@command_for(
    rules.register,
    operator="make the seat an operator, for a person",
    example="agora register sam --operator",
)
def register(shell: Shell, made: Key) -> None:
    """Make a seat and print its key, for `agora seed-key` on the other machine."""
    shell.done(made, made.key)
    shell.note(f"That is the key of {made.handle}. It is not shown again.")


@command(
    URL,
    Arg("key", nargs="?", default="-", help="by default it is read from stdin"),
    example="agora seed-key --url https://hub.example.org:8765",
)
def seed_key(shell: Shell, args: Args) -> None:
    """Keep a key that `agora register` printed, and use its hub in this repository."""
    key = args.key
    if key == "-" and os.isatty(0):
        from getpass import getpass

        key = getpass("key: ")
    elif key == "-":
        key = (shell.content("-", limits.KEY) or b"").decode("utf-8-sig", errors="replace")
    me = admission.seed_key(shell.client, args.url, key)
    shell.done(me, people.identity(me, shell.client.clock()))


@command(WHOSE, flag("--admin", "the admin's key"), example="agora key rotate kim")
def rotate_key(shell: Shell, args: Args) -> None:
    """Replace a key. The old one stops working, and its connections end."""
    client = shell.client
    if args.admin and args.handle:
        raise usage("Name either a handle or --admin.", "key rotate")
    if args.admin:
        made = admission.rotate_admin_key(client)
    else:
        made = admission.rotate_key(client, args.handle)
    kept = client.keyring and made.handle in client.keyring.held()
    shell.done(made, f"The new key of {made.handle} is kept here." if kept else made.key)


@command_for(rules.revoke_key, WHOSE, example="agora key revoke kim")
def revoke_key(shell: Shell, _: None) -> None:
    shell.done({"revoked": True}, "Revoked.")


@command_for(rules.keys, example="agora key list")
def keys(shell: Shell, found: list[KeyHolder]) -> None:
    now = shell.client.clock()
    rows = ((k.kind, k.handle, spoken(k.expires_at - now) if k.expires_at else "") for k in found)
    shell.table(
        {"keys": found, "more": 0}, Table(("kind", "handle", "expires in"), rows, "No keys.")
    )
