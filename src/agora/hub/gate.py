"""What every request passes: the checks of Host and Origin, and the hub's version on the way out.

A web page can make its visitor's browser call a hub, directly or by pointing a name of its own at
the hub's address. The first shows in Origin, and the second in Host.
"""

import logging
from collections.abc import Collection
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agora import __version__
from agora.hub.responses import refuse
from agora.refusal import Refusal
from agora.square import wire
from agora.text import quoted

_STAMP = [(b"agora-version", __version__.encode()), (b"agora-protocol", b"%d" % wire.PROTOCOL)]
_STARTS = ("http.response.start", "websocket.accept", "websocket.http.response.start")


class Gate:
    other_names = "Use its own address, or start it with `--allow-host NAME`."

    def __init__(self, app: ASGIApp, *, hosts: Collection[str], any_address: bool) -> None:
        self.app = app
        self.hosts = {"localhost", "127.0.0.1", *map(_name, hosts)}
        self.any_address = any_address

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        started = False

        async def stamped(message: Message) -> None:
            nonlocal started
            if message["type"] in _STARTS:
                started = True
                message["headers"] = [*message.get("headers", ()), *_STAMP]
            await send(message)

        try:
            self._check(Headers(scope=scope))
            await self.app(scope, receive, stamped)
        except ClientDisconnect:
            pass
        except Exception as fault:
            if started:
                raise
            await refuse(_refusal(fault))(scope, receive, stamped)

    def _check(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        if not self._is_ours(name := _name(host)):
            raise Refusal(
                "bad_host",
                f"This hub does not answer to the name {quoted(name)}.",
                self.other_names,
            )
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            said = "This hub takes no requests from another site's pages."
            raise Refusal("bad_origin", said, "Call it from a program.")

    def _is_ours(self, name: str) -> bool:
        if name in self.hosts:
            return True
        try:
            return ip_address(name).is_loopback or self.any_address
        except ValueError:
            return False


def _name(host: str) -> str:
    """The host in a header, without its port or the brackets of an IPv6 address."""
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return name.lower().removesuffix(".")


def _refusal(fault: Exception) -> Refusal:
    if isinstance(fault, Refusal):
        return fault
    logging.getLogger(__name__).error("A request failed.", exc_info=fault)
    return Refusal("hub_failed", "The hub met a bug.", "Its admin finds the cause in its output.")
