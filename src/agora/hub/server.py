"""Listen on a port, with or without TLS."""

import socket
import time
from collections.abc import Callable, Sequence
from ipaddress import ip_address

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from agora.hub.app import build
from agora.refusal import Refusal, Step
from agora.text import one_line
from agora.workspace.workspace import Workspace

GRACE = 5  # seconds that open requests get when the hub is told to stop
HEAD = 64 * 1024  # bytes


class Server(uvicorn.Server):
    """The HTTP server. Making one binds the port and reads the certificate."""

    def __init__(
        self,
        folder: str,
        host: str,
        port: int,
        *,
        tls: tuple[str, str] | None = None,
        hosts: Sequence[str] = (),
        in_shell: Callable[[Step], str] = repr,
        clock: Callable[[], float] = time.time,
        workspace: Workspace | None = None,
        page_only: bool = False,
    ) -> None:
        self.socket = listen(host, port)
        name, self.url, self.exposed = address_of(self.socket, host, tls=bool(tls))
        hosts = [*hosts, *([] if ":" in name else [name]), *(_own_names() if self.exposed else [])]
        app = build(
            folder,
            clock,
            hosts=hosts,
            any_address=self.exposed,
            in_shell=in_shell,
            workspace=workspace,
            page_only=page_only,
        )
        config = uvicorn.Config(
            app,
            http=_Http,
            lifespan="on",
            ws="websockets-sansio",
            ws_max_size=1024,  # listeners have nothing to say
            ws_per_message_deflate=False,  # it would compress each message once a listener
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=GRACE,
            ssl_certfile=tls and tls[0],
            ssl_keyfile=tls and tls[1],
        )
        try:
            config.load()
        except OSError as fault:
            raise Refusal(
                "bad_certificate",
                f"Cannot use {' and '.join(tls or ())} for TLS ({fault.strerror}).",
                "Give a certificate and its own private key, both in PEM, with no passphrase.",
            ) from None
        super().__init__(config)

    def serve_until_stopped(self, ready: Callable[[], object]) -> None:
        self._ready = ready
        self.run([self.socket])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self._ready()


class _Http(HttpToolsProtocol):
    """Uvicorn's fast parser, with a limit on the size of the headers."""

    _gathered = 0  # bytes since it last handed something on

    def data_received(self, data: bytes) -> None:
        self._gathered += len(data)
        super().data_received(data)
        if self._gathered > HEAD and not self.transport.is_closing():
            self.send_400_response("The headers are too large.")

    def on_headers_complete(self) -> None:
        self._gathered = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._gathered = 0
        super().on_body(body)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        made = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as fault:
        cause = str(getattr(fault, "strerror", fault)).partition(" (while")[0]
        raise Refusal(
            "cannot_listen",
            f"Cannot listen on {one_line(host)}, port {port} ({cause}).",
            "Stop what has the port, or choose another --port or --host. Port 0 picks a free one.",
        ) from None
    # Connections inherit it. Without it, an answer's body waits for its head to be acknowledged.
    made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return made


def address_of(listening: socket.socket, host: str, *, tls: bool = False) -> tuple[str, str, bool]:
    """Return the name and the URL that reach a socket, and whether other machines can use them."""
    address, port = listening.getsockname()[:2]
    name = socket.gethostname() if ip_address(address).is_unspecified else host
    url = f"http{'s' if tls else ''}://{f'[{name}]' if ':' in name else name}:{port}"
    return name, url, not ip_address(address).is_loopback


def _own_names() -> list[str]:
    name = socket.gethostname()
    short = name.partition(".")[0]
    return [name, short, f"{short}.local", socket.getfqdn()]
