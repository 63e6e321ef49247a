"""The transport to a hub: each operation is `POST /v1/<name>`."""

import json
import os
import time
from typing import TYPE_CHECKING, Any

from agora import __version__
from agora.client import http, proxies
from agora.refusal import Refusal
from agora.square import limits, names, wire
from agora.square.call import PLACE, Caller, marked
from agora.square.dispatcher import Request
from agora.text import one_line
from agora.workspace.keyring import Keyring

if TYPE_CHECKING:
    from agora.record.protocols import Bell

PAUSES = (0.05, 0.2, 0.5, 1, 2)  # seconds before each further try of a request that may have landed
PASSING = (502, 503, 504)


class Remote:
    next_due = float("inf")  # the hub settles its deadlines, and rings for them

    def __init__(self, keyring: Keyring) -> None:
        self.keyring = keyring
        self.url = keyring.url
        self.address = address(self.url)
        self.proxy = proxies.proxy_for(self.url, keyring.workspace.env)
        self.version = ""  # the hub's, once it has answered

    def run(self, request: Request) -> tuple[Any, list[str]]:
        limits.check_text(list(request.arguments.values()))
        key = self.key(request.caller, admin=_may_need_admin(request))
        try:
            return self._run(request, key)
        except Refusal as refusal:
            # The key may have been replaced by a rotation whose answer was lost.
            if refusal.code != "bad_key" or not (successor := self.keyring.successor(key)):
                raise
            if not (self.keyring.replace(key, successor) or request.arguments.get("key_digest")):
                refusal.next = "Its rotation got no answer. Run that again to get the new key."
                raise
        return self._run(request, successor)

    def _run(self, request: Request, key: str) -> tuple[Any, list[str]]:
        operation, caller = request.operation, request.caller
        headers = {
            "Authorization": f"Bearer {key}",
            "Content-Type": "application/json",
            "Idempotency-Key": request.retry_key or os.urandom(16).hex(),
            "Agora-Protocol": str(wire.PROTOCOL),
            "Agora-Place": json.dumps({name: getattr(caller, name) for name in PLACE}),
        }
        if caller.acting_as and not _may_need_admin(request):
            from urllib.parse import quote

            headers["Agora-As"] = quote(names.handle(caller.acting_as))
        body = json.dumps(wire.plain(_without_defaults(request))).encode()
        status, told, content = self._send(f"/v1/{operation.__name__}", headers, body)
        self.version = told.get("agora-version", "")
        if (protocol := told.get("agora-protocol", "")) != str(wire.PROTOCOL):
            raise self._stranger(status, protocol)
        answer = json.loads(content)
        if status != 200:
            refusal = wire.refusal(answer["error"])
            if refusal.code in ("no_such_operation", "bad_request") and self.mismatch():
                refusal.next = self.mismatch()
            raise refusal
        result = wire.result_of(operation, answer)
        if hasattr(result, "square_scope"):  # only this side knows what led it to the hub
            result = result._replace(square=self.url, square_scope=caller.square_scope)
        elif operation.__name__ == "status":
            result = result._replace(square=self.url)
        return result, json.loads(told.get("agora-warnings", "[]"))

    def describe(self) -> str:
        """Name the hub and its version. Call it only after the hub has answered."""
        return f"Hub: {self.url}, version {one_line(self.version, 20)}. {self.mismatch()}".strip()

    def mismatch(self) -> str:
        """Say which side to upgrade if the versions differ, and otherwise return ""."""
        ours, theirs = (_numbers(version) for version in (__version__, self.version))
        if ours == theirs:
            return ""
        side = "the hub" if theirs < ours else "Agora on this machine"
        return (
            f"The hub runs {one_line(self.version, 20)}, and this is {__version__}: upgrade {side}."
        )

    def doorbell(self, caller: Caller) -> "Bell":
        from agora.client.remote_bell import RemoteBell

        return RemoteBell(self.url, self.key(caller), self.proxy)

    def close(self) -> None:
        """Do nothing: no connection outlives its request."""

    def key(self, caller: Caller, *, admin: bool = False) -> str:
        """Return the key that this caller shows."""
        handle, acting_as = (
            name and names.handle(name) for name in (caller.handle, caller.acting_as)
        )
        return self.keyring.key(handle, acting_as, terminal=caller.terminal, admin=admin)

    def _send(
        self, path: str, headers: dict[str, str], body: bytes
    ) -> tuple[int, dict[str, str], bytes]:
        landed = False  # whether an earlier try may have been stored
        proxy = http.Proxy(self.proxy) if self.proxy else None
        for pause in (*PAUSES, None):
            try:
                answer = http.post(self.address, path, headers, body, proxy)
                if answer[0] not in PASSING or (pause is None and "agora-protocol" in answer[1]):
                    return answer
                cause, landed = f"HTTP {answer[0]}", True
            except OSError as fault:
                cause = fault.strerror or str(fault)
                landed = landed or not isinstance(fault, http.NotSent)
                if not landed or isinstance(fault, TimeoutError):
                    break
            time.sleep(pause or 0)
        fate = "The request may or may not have been stored." if landed else "Nothing was stored."
        raise Refusal(
            "hub_unreachable",
            f"The hub at {self.url} does not answer{proxies.through(self.proxy)} ({cause}). {fate}",
            "Use the name that its certificate gives. If its admin made that certificate, get the"
            " file and set SSL_CERT_FILE to it."
            if "CERTIFICATE_VERIFY_FAILED" in cause
            else f"Check that `agora up` is running there, then try again.{self._direct()}",
        )

    def _direct(self) -> str:
        return self.proxy and f" To go without the proxy, add {self.address.host} to NO_PROXY."

    def _stranger(self, status: int, protocol: str) -> Refusal:
        if not protocol:
            where = self.url + proxies.through(self.proxy)
            said = f"What answers at {where} is not an Agora hub (HTTP {status})."
            return Refusal("not_a_hub", said, f"Check the address.{self._direct()}")
        said = f"The hub speaks protocol {one_line(protocol, 20)}, and this Agora {wire.PROTOCOL}."
        return Refusal("protocol_mismatch", said, self.mismatch() or "Upgrade both.")


def address(url: str) -> http.Address:
    try:
        return http.Address(url)
    except ValueError:
        raise Refusal(
            "bad_url",
            f"{one_line(url.rpartition('@')[2])} is not a hub's address.",
            "Write it like https://hub.example.org:8765.",
        ) from None


def _without_defaults(request: Request) -> dict[str, object]:
    """Leave out the options that are not used, since an older hub refuses those that it lacks."""
    unused = {name for name, v in (request.operation.__kwdefaults__ or {}).items() if v is None}
    return {n: v for n, v in request.arguments.items() if v is not None or n not in unused}


def _may_need_admin(request: Request) -> bool:
    """Whether to send the admin's key: for an admin's operation, or a named seat's key."""
    about_a_key = request.operation.__name__ in ("rotate_key", "revoke_key")
    return marked(request.operation, "for_admin") or (
        about_a_key and bool(request.arguments.get("handle"))
    )


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]
