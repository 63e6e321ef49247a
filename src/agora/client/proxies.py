"""Decide whether a request goes through a proxy. Every use of HTTP asks `proxy_for`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from agora.refusal import Refusal

if TYPE_CHECKING:
    from httpx2 import HTTPTransport

_LOOPBACK = "localhost,127.0.0.1,::1"


def proxy_for(url: str, env: Mapping[str, str]) -> str:
    """Return the address of the proxy for `url`, or "" to connect directly.

    Loopback is always direct, since a proxy would take it for its own.
    """
    scheme = url.partition("://")[0].lower()
    if not (proxy := _variable(env, f"{scheme}_proxy") or _variable(env, "all_proxy")):
        return ""
    from urllib.parse import urlsplit

    try:
        parts = urlsplit(url)
        host, port = (parts.hostname or "").rstrip("."), parts.port
    except ValueError:  # whoever connects will say what is wrong with it
        return ""
    port = port or (443 if scheme == "https" else 80)
    spared = f"localhost,127.0.0.0/8,::1,0.0.0.0,{_variable(env, 'no_proxy')}"
    if any(_covers(entry, host, port) for entry in spared.lower().replace(",", " ").split()):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def through(proxy: str) -> str:
    """Name a proxy for an error, without its password. For no proxy, return ""."""
    scheme, _, rest = proxy.partition("://")
    return proxy and f" through the proxy {scheme}://{rest.rpartition('@')[2].rstrip('/')}"


def unusable(proxy: str) -> Refusal:
    return Refusal(
        "bad_proxy",
        f"Agora cannot connect{through(proxy)}.",
        "Give a proxy as http://HOST:PORT, or name the host to reach in NO_PROXY.",
    )


def transport(proxy: str) -> "HTTPTransport":
    """Build the transport for a client of httpx, which then reads no proxy's variable itself."""
    import httpx2

    try:
        return httpx2.HTTPTransport(proxy=proxy or None)
    except (ValueError, ImportError, httpx2.InvalidURL):  # SOCKS needs another package
        raise unusable(proxy) from None


def for_programs(env: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that make another program reach loopback directly too."""
    proxied = any(_variable(env, f"{scheme}_proxy") for scheme in ("http", "https", "all"))
    if not proxied or (spared := _variable(env, "no_proxy")) == "*":
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{spared},{_LOOPBACK}".lstrip(","))


def _variable(env: Mapping[str, str], name: str) -> str:
    return env.get(name, env.get(name.upper(), "")).strip()


def _covers(entry: str, host: str, port: int) -> bool:
    """Whether an entry of NO_PROXY names the host: as a domain, an address or a network."""
    from ipaddress import ip_address, ip_network

    name = entry.removesuffix(f":{port}") if entry.count(":") == 1 or "]" in entry else entry
    try:
        return ip_address(host) in ip_network(name.strip("[]"), strict=False)
    except ValueError:
        return name == "*" or f".{host}".endswith(f".{name.lstrip('*.')}")
