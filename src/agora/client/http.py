"""A minimal HTTP client. Importing `http.client` would double the time that a command takes."""

import socket
from contextlib import suppress
from typing import Any, BinaryIO

from agora.client import proxies

TIMEOUT = 60  # seconds of silence from a hub that has taken the request
CONNECT = 5


class NotSent(OSError):
    """No connection was made, so the other side cannot have acted."""


class Address:
    """The parts of a hub's URL, which may have a path if a proxy stands before the hub."""

    def __init__(self, url: str) -> None:
        scheme, _, rest = url.partition("://")
        self.tls = scheme == "https"
        self.authority, slash, path = rest.partition("/")
        self.prefix = (slash + path).rstrip("/")
        host, colon, port = self.authority.rpartition(":")
        if not (colon and port.isdigit()):
            host, port = self.authority, "443" if self.tls else "80"
        self.host, self.port = host.strip("[]"), int(port)
        plain = url.isascii() and url.isprintable() and not set(url) & set(" @?#\\")
        if scheme not in ("http", "https") or not (plain and self.host and self.port < 65536):
            raise ValueError(url)


class Proxy:
    """Where an HTTP proxy listens, and the headers with which to log in to it."""

    def __init__(self, url: str) -> None:
        from base64 import b64encode
        from urllib.parse import unquote, urlsplit

        try:
            parts = urlsplit(url)
            self.host, self.port = parts.hostname or "", parts.port or 80
        except ValueError:
            raise proxies.unusable(url) from None
        if parts.scheme != "http" or not self.host:
            raise proxies.unusable(url)
        login = b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode()
        self.headers = {"Proxy-Authorization": f"Basic {login}"} if parts.username else {}


def post(
    address: Address, path: str, headers: dict[str, str], body: bytes, proxy: Proxy | None = None
) -> tuple[int, dict[str, str], bytes]:
    """Send a POST, and return the status, the lower-case headers and the body.

    Raises OSError unless a whole response arrives.
    """
    headers = {"Host": address.authority, "Connection": "close", **headers}
    headers["Content-Length"], target = str(len(body)), address.prefix + path
    if proxy and not address.tls:  # most proxies open a tunnel for TLS alone
        headers, target = headers | proxy.headers, f"http://{address.authority}{target}"
    with _connect(address, proxy) as connection, connection.makefile("rb") as answer:
        connection.settimeout(TIMEOUT)
        # A hub that refuses a body closes before all of it is sent, and its answer says why.
        with suppress(ConnectionError):
            connection.sendall(_head(f"POST {target}", headers) + body)
        try:
            return _read(answer)
        except (ValueError, IndexError):
            raise OSError("the answer was cut short, or is not HTTP") from None


def _head(request: str, headers: dict[str, str]) -> bytes:
    lines = [f"{request} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode()


def _connect(address: Address, proxy: Proxy | None) -> socket.socket:
    peer = proxy or address
    host: Any = peer.host.encode()  # as bytes, it needs no IDNA codec
    try:
        connection = socket.create_connection((host, peer.port), CONNECT)
        if not address.tls:
            return connection
        import ssl

        with connection:  # wrapping detaches it
            if proxy:
                _tunnel(connection, address, proxy)
            return ssl.create_default_context().wrap_socket(
                connection, server_hostname=address.host
            )
    except OSError as fault:
        raise NotSent(fault.strerror or str(fault)) from None


def _tunnel(connection: socket.socket, address: Address, proxy: Proxy) -> None:
    host = f"[{address.host}]" if ":" in address.host else address.host
    target = f"{host}:{address.port}"
    connection.sendall(_head(f"CONNECT {target}", {"Host": target, **proxy.headers}))
    with connection.makefile("rb", buffering=0) as answer:  # what follows the head is TLS's
        status = b"".join(answer.readline().split()[1:2])
        while answer.readline().strip():
            pass
    if status != b"200":
        raise OSError(f"HTTP {int(status)}" if status.isdigit() else "the answer is not HTTP")


def _read(answer: BinaryIO) -> tuple[int, dict[str, str], bytes]:
    status, headers, body = int(answer.readline().split()[1]), {}, b""
    while line := answer.readline().decode("latin-1").strip():
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    if "chunked" in headers.get("transfer-encoding", ""):
        while size := int(answer.readline().partition(b";")[0], 16):
            body += answer.read(size + 2)[:-2]
    elif len(body := answer.read(size := int(headers.get("content-length", -1)))) < size:
        raise ValueError
    return status, headers, body
