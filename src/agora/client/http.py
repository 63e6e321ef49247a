"""A minimal HTTP client. Importing `http.client` would double the time that a command takes."""

import socket
from contextlib import suppress
from typing import Any, BinaryIO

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


def post(
    address: Address, path: str, headers: dict[str, str], body: bytes
) -> tuple[int, dict[str, str], bytes]:
    """Send a POST, and return the status, the lower-case headers and the body.

    Raises OSError unless a whole response arrives.
    """
    headers = {"Host": address.authority, "Connection": "close", **headers}
    lines = [f"POST {address.prefix}{path} HTTP/1.1", f"Content-Length: {len(body)}"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    with _connect(address) as connection, connection.makefile("rb") as answer:
        connection.settimeout(TIMEOUT)
        # A hub that refuses a body closes before all of it is sent, and its answer says why.
        with suppress(ConnectionError):
            connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        try:
            return _read(answer)
        except (ValueError, IndexError):
            raise OSError("the answer was cut short, or is not HTTP") from None


def _connect(address: Address) -> socket.socket:
    host: Any = address.host.encode()  # as bytes, it needs no IDNA codec
    try:
        connection = socket.create_connection((host, address.port), CONNECT)
        if not address.tls:
            return connection
        import ssl

        with connection:  # wrapping detaches it
            return ssl.create_default_context().wrap_socket(
                connection, server_hostname=address.host
            )
    except OSError as fault:
        raise NotSent(fault.strerror or str(fault)) from None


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
